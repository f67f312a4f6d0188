// The flame graph, with callers above their callees.

const FLAME = { row: 22, narrowest: 0.0015, mostFrames: 4000 };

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
};

/** The colours are also the frames' classes. */
const FRAME_KINDS = [
  { color: "program", name: "program" },
  { color: "system", name: "system" },
  { color: "openmp", name: "OpenMP" },
  { color: "object", name: "holding" },
  { color: "wait", name: "waiting" },
];

const flame = {
  weight: data.weight,
  zoom: -1, // a branch, or -1 for all
  totals: new Float64Array(), // for each branch
  /** @type {Measures | undefined} */
  measures: undefined,
};

/** @param {StackNode} node */
function frameClass({ type, kind }) {
  if (type !== "function") return type;
  if (kind.startsWith("omp_")) return "openmp";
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
    element("span", "", strong(nodeLabel(node)), " ", quiet(node.place)),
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

/** For each node, does it match the search? Also shows the weight of the stacks that do. */
function searchFlame() {
  const text = inputById("search").value.toLowerCase();
  const matches = nodes.map((node) => text !== "" && nodeLabel(node).toLowerCase().includes(text));
  const within = new Uint8Array(tree.length);
  let found = 0;
  tree.forEach(({ parent, node }, branch) => {
    if (matches[node] && !within[parent]) found += flame.totals[branch];
    within[branch] = Number(matches[node] || within[parent] === 1);
  });
  const share = `${formatTime(found)}, ${formatShare(found / totalOf(-1))}`;
  byId("matches").textContent = text && (found > 0 ? share : "no match");
  return matches;
}

/** @param {Box} box @param {boolean[]} matches @param {boolean} isAbove the zoomed frame */
function makeFrame({ branch, row, left, width }, matches, isAbove) {
  const node = tree[branch]?.node;
  const label = branch < 0 ? `all: ${formatTime(totalOf(-1))}` : nodeLabel(nodes[node]);
  const frame = button(branch < 0 ? "system" : frameClass(nodes[node]), () => {
    flame.zoom = branch;
    drawFlame();
  }, width > 0.025 ? label : "");
  frame.classList.toggle("match", branch >= 0 && matches[node]);
  frame.classList.toggle("above", isAbove);
  frame.tabIndex = width > 0.05 ? 0 : -1;
  Object.assign(frame.style,
    { top: `${row * FLAME.row}px`, left: `${100 * left}%`, width: `${100 * width}%` });
  return withTooltip(frame, () => describeFrame(branch));
}

function drawFlame(measures = flame.measures) {
  if (!measures) return;
  flame.measures = measures;
  flame.totals = branchTotals(measures.weights[flame.weight]);
  if (totalOf(flame.zoom) === 0) flame.zoom = -1;
  hideTooltip();
  byId("weight-meaning").textContent = `${WEIGHTS[flame.weight].meaning} Click a frame to zoom.`;
  for (const choice of byId("weights").children) {
    choice.setAttribute("aria-pressed", String(choice.textContent === WEIGHTS[flame.weight].name));
  }

  const matches = searchFlame();
  const boxes = totalOf(-1) > 0 ? layOutFlame() : [];
  const zoomed = boxes.findIndex(({ branch }) => branch === flame.zoom);
  const frames = boxes.map((box, index) => makeFrame(box, matches, index < zoomed));
  byId("flame").replaceChildren(...frames, frames.length ? "" : "There is no such time here.");
  byId("flame-legend").replaceChildren(...FRAME_KINDS.filter(({ color }) =>
    frames.some((frame) => frame.classList.contains(color))).map((kind) => legendKey(kind)));
  byId("flame").style.height = `${((boxes[boxes.length - 1]?.row ?? 0) + 1) * FLAME.row}px`;
}

/**
 * Scrolls to the flame graph, with a name marked.
 * @param {string} name
 * @param {Weight} weight
 */
function findInFlame(name, weight) {
  inputById("search").value = name;
  Object.assign(flame, { weight, zoom: -1 });
  drawFlame();
  byId("flame-section").scrollIntoView();
}

function setUpFlame() {
  byId("weights").append(...Object.entries(WEIGHTS).map(([weight, { name }]) =>
    button("", () => {
      flame.weight = /** @type {Weight} */ (weight);
      drawFlame();
    }, name)));
  byId("search").addEventListener("input", () => drawFlame());
}
