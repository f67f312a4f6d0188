// The flame graph, with callers above their callees.

const FLAME = { row: 22, narrowest: 0.0015, mostFrames: 4000, letter: 6.6 };

/** @type {Record<Weight, {name: string, meaning: string}>} */
const WEIGHTS = {
  normalized: {
    name: "Normalized time",
    meaning: "Each moment is divided among the threads busy in it, so width is wall time.",
  },
  cpu: { name: "CPU time", meaning: "Time on a CPU, busy or spinning, summed over threads." },
  wait: {
    name: "Waiting",
    meaning: "Where threads waited, summed over threads, apart from joins and idle workers.",
  },
  blame: {
    name: "Blame",
    meaning: "Each wait for an object is charged to what the thread in the way was running.",
  },
  elapsed: {
    name: "Thread time",
    meaning: "All of each thread's time, whatever its state, so joins and idling too.",
  },
};

/** The colours are also the frames' classes. */
const FRAME_KINDS = [
  { color: "program", name: "program" },
  { color: "system", name: "system" },
  { color: "openmp", name: "OpenMP" },
  { color: "object", name: "holding" },
  { color: "wait", name: "waiting or wasting" },
];

const flame = {
  weight: data.weight,
  zoom: -1, // a branch, or -1 for all
  totals: new Float64Array(), // for each branch
  /** @type {Lead | undefined} The row or finding whose stacks alone are shown. */
  lead: undefined,
  /** @type {Set<number>} Its own frames, as branches. */
  marked: new Set(),
};

/** @param {StackNode} node */
function frameClass({ type, kind }) {
  if (type !== "function") return type;
  if (kind?.startsWith("omp_")) return "openmp";
  return kind === "program" ? "program" : "system";
}

/** @param {number} branch */
const childrenOf = (branch) => (branch < 0 ? roots : tree[branch].children);

/** @param {number} branch */
function totalOf(branch) {
  return branch < 0 ? sum(roots.map((root) => flame.totals[root])) : flame.totals[branch];
}

/** @param {number} branch @returns {Content[]} */
function describeFrame(branch) {
  const total = totalOf(branch);
  if (branch < 0) return [strong("all"), formatTime(total)];
  const node = nodes[tree[branch].node];
  const self = total - sum(childrenOf(branch).map(totalOf));
  return [
    element("span", "", strong(node.label), " ",
      quiet(node.place || (node.module?.split("/").pop() ?? ""))),
    `${formatTime(total)}, ${formatShare(total / totalOf(-1))} of all`,
    node.type === "function" && self >= 1 ? `${formatTime(self)} in itself` : "",
  ];
}

/** @typedef {{branch: number, row: number, left: number, width: number}} Box */

/**
 * The zoomed frame's callers, then it and its callees, row by row.
 * @returns {Box[]}
 */
function layOutFlame() {
  const path = [flame.zoom];
  while (path[path.length - 1] >= 0) path.push(tree[path[path.length - 1]].parent);
  const boxes = path.reverse().map((branch, row) => ({ branch, row, left: 0, width: 1 }));
  const whole = totalOf(flame.zoom);
  for (let next = boxes.length - 1; next < Math.min(boxes.length, FLAME.mostFrames); next++) {
    let { left } = boxes[next];
    const wide = childrenOf(boxes[next].branch)
      .filter((child) => totalOf(child) >= FLAME.narrowest * whole);
    for (const branch of wide.sort((a, b) => totalOf(b) - totalOf(a))) {
      boxes.push({ branch, row: boxes[next].row + 1, left, width: totalOf(branch) / whole });
      left += totalOf(branch) / whole;
    }
  }
  return boxes;
}

/** For each node, does it match the search? Also shows the weight of those in the zoomed frame. */
function searchFlame() {
  const text = inputById("search").value.toLowerCase();
  const matches = nodes.map(({ label }) => text !== "" && label.toLowerCase().includes(text));
  let found = 0;
  const pending = flame.zoom < 0 ? [...roots] : [flame.zoom];
  for (let branch = pending.pop(); text && branch !== undefined; branch = pending.pop()) {
    if (matches[tree[branch].node]) found += flame.totals[branch];
    else for (const child of tree[branch].children) pending.push(child);
  }
  const share = `${formatTime(found)}, ${formatShare(found / totalOf(flame.zoom))}`;
  const scope = flame.zoom < 0 ? "" : " in the zoomed frame";
  byId("matches").textContent = text && `${found > 0 ? share : "no match"}${scope}`;
  return matches;
}

/**
 * What tells a C++ function from its neighbours comes last, so its scopes go first.
 * @param {string} label
 * @param {number} width in characters
 */
function frameText(label, width) {
  if (label.length <= width) return label;
  const parts = foldTemplates(label).join("").split("::");
  while (!label.startsWith("[") && parts.length > 1 && parts.join("::").length > width) {
    parts.shift();
  }
  return parts.join("::");
}

/** @param {number} branch */
function zoomFlame(branch) {
  flame.zoom = branch;
  drawFlame();
}

/** @param {Box} box @param {number} room in characters, of the whole graph */
function makeFrame({ branch, row, left, width }, room) {
  const node = nodes[tree[branch]?.node];
  const label = branch < 0 ? `all: ${formatTime(totalOf(-1))}` : node.label;
  const frame = button(branch < 0 ? "system" : frameClass(node), () => zoomFlame(branch),
    width * room > 4 ? frameText(label, width * room) : "");
  frame.setAttribute("aria-label", label);
  frame.tabIndex = width > 0.05 ? 0 : -1;
  Object.assign(frame.style,
    { top: `${row * FLAME.row}px`, left: `${100 * left}%`, width: `${100 * width}%` });
  return withTooltip(frame, () => describeFrame(branch));
}

/** @param {Lead} lead */
function describeLead({ title, figure, weight }) {
  const seen = formatTime(totalOf(-1));
  const own = weight === flame.weight && figure !== undefined ? formatSeconds(figure) : seen;
  const [whole, what] = flame.weight === "normalized"
    ? [measures.wall, "the wall time"] : [sum(measures.weights[flame.weight]), "all"];
  const share = `${formatShare(totalOf(-1) / whole || 0)} of ${what}`;
  return [strong(title), ": ", element("span", "total", own),
    quiet(own === seen ? ` (${share})` : ` (snapshots saw ${seen}, ${share})`)];
}

function drawFlameControls() {
  byId("weight-meaning").textContent = `${WEIGHTS[flame.weight].meaning} Click a frame to zoom.`;
  for (const choice of byId("weights").children) {
    choice.setAttribute("aria-pressed", String(choice.textContent === WEIGHTS[flame.weight].name));
  }
  byId("zoom-out").hidden = flame.zoom < 0;
  byId("lead").hidden = !flame.lead;
  byId("lead-text").replaceChildren(...flame.lead ? describeLead(flame.lead) : []);
}

function drawFlame() {
  const { lead } = flame;
  const weights = measures.weights[flame.weight];
  flame.totals = branchTotals(
    lead ? weights.map((weight, index) => (lead.marks[index] ? weight : 0)) : weights);
  if (totalOf(flame.zoom) === 0) flame.zoom = -1;
  drawFlameControls();

  const matches = searchFlame();
  const boxes = totalOf(-1) > 0 ? layOutFlame() : [];
  const zoomed = boxes.findIndex(({ branch }) => branch === flame.zoom);
  const room = byId("flame").clientWidth / FLAME.letter;
  const frames = document.createDocumentFragment();
  boxes.forEach((box, index) => {
    const frame = frames.appendChild(makeFrame(box, room));
    frame.classList.toggle("match", Boolean(matches[tree[box.branch]?.node]));
    frame.classList.toggle("marked", flame.marked.has(box.branch));
    frame.classList.toggle("above", index < zoomed);
  });
  byId("flame-legend").replaceChildren(...FRAME_KINDS.filter(({ color }) =>
    frames.querySelector(`.${color}`)).map((kind) => legendKey(kind)));
  byId("flame").replaceChildren(boxes.length ? frames : "There is no such time here.");
  byId("flame").style.height = `${((boxes[boxes.length - 1]?.row ?? 0) + 1) * FLAME.row}px`;
}

function widestMark() {
  const marks = [...byId("flame").querySelectorAll(".marked")];
  return /** @type {HTMLElement | undefined} */ (marks.reduce((widest, mark) =>
    (mark.clientWidth > widest.clientWidth ? mark : widest), marks[0]));
}

/**
 * Shows a row's or a finding's stacks alone, with its frames marked and the widest in view.
 * @param {Lead} lead
 */
function follow(lead) {
  /** @type {Set<number>} */
  const marked = new Set();
  lead.marks.forEach((marks, index) => {
    for (let { branch } = activities[index]; marks && branch >= 0; branch = tree[branch].parent) {
      if (marks.includes(tree[branch].node)) marked.add(branch);
    }
  });
  inputById("search").value = "";
  Object.assign(flame, { lead, marked, weight: lead.weight, zoom: -1 });
  drawFlame();
  // It may be reached in so many ways that each is too narrow to see.
  if ((widestMark()?.clientWidth ?? 0) < FLAME.letter) {
    zoomFlame([...marked].reduce((most, each) => (totalOf(each) > totalOf(most) ? each : most)));
  }
  hideTooltip();
  const scroller = byId("flame-scroller");
  scroller.scrollTop = (widestMark()?.offsetTop ?? 0) - 0.7 * scroller.clientHeight;
  byId("flame-section").style.scrollMarginTop = `${byId("selection").offsetHeight}px`;
  byId("flame-section").scrollIntoView();
}

function dropLead() {
  if (flame.lead) Object.assign(flame, { lead: undefined, marked: new Set(), zoom: -1 });
}

function setUpFlame() {
  byId("weights").append(...Object.entries(WEIGHTS).map(([weight, { name }]) =>
    button("", () => {
      flame.weight = /** @type {Weight} */ (weight);
      drawFlame();
    }, name)));
  byId("search").addEventListener("input", drawFlame);
  byId("zoom-out").addEventListener("click", () => zoomFlame(-1));
  byId("all-stacks").addEventListener("click", () => {
    dropLead();
    drawFlame();
  });
}
