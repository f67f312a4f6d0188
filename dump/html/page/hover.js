// What a thread was doing at one step and, if it waited, the chain of threads in its way.

const LONGEST_CHAIN = 6;
const MAX_CALLERS = 5;
const HOVER_WIDTH = 80; // characters, for each name

/** enum awaited, of lib/contract/profile.h. */
const [AWAITED_HANDOFF, AWAITED_TIMEOUT, AWAITED_NEVER] = [-2, -3, -4];

/** How a thread that is waited for stands to the wait, by the object's family. */
const RELATIONS = {
  lock: "Held by", barrier: "Still to arrive:", signal: "Ended later by", join: "Waits for",
};

/**
 * "rebuild (index.c:88)".
 * @param {Activity} activity
 */
function describeCode({ culprit, place }) {
  const name = within(nodes[culprit].label, HOVER_WIDTH);
  return place && !name.includes(place) ? `${name} (${place})` : name;
}

/** @param {Activity} activity */
function describeState({ look, object, branch }) {
  const unbracketed = (/** @type {number} */ node) =>
    within(nodes[node].label.replace(/^\[(.*)\]$/, "$1"), HOVER_WIDTH);
  if (object >= 0) {
    const verb = look === SPINNING ? "spinning on" : "waiting for";
    return `${verb} ${unbracketed(object)}${look === READY ? ", with no CPU" : ""}`;
  }
  if (look !== WASTING && look <= READY) return LOOKS[look].name;
  return `${look === WASTING ? "wasting" : "blocked"} (${unbracketed(tree[branch].node)})`;
}

/**
 * The steps for which a thread went on doing the same, whoever was in its way meanwhile.
 * @param {Span} span
 */
function stayOf(span) {
  const { spans } = threads[span.thread];
  /** @param {number} index */
  const goesOn = (index) => spans[index]?.activity === spans[index + 1]?.activity &&
    spans[index].after === spans[index + 1].first;
  let first = firstWhere(spans.length, (index) => spans[index].after > span.first);
  let last = first;
  while (goesOn(first - 1)) first--;
  while (goesOn(last)) last++;
  return { first: spans[first].first, after: spans[last].after, isLast: last === spans.length - 1 };
}

/**
 * Why no thread is in the way of a wait, or "" if there is nothing to say.
 * @param {Span} span
 */
function describeFreeWait(span) {
  const { look, object } = activities[span.activity];
  const family = nodes[object]?.family;
  if (!family) return "";
  if (span.awaited === AWAITED_TIMEOUT) return "That wait later timed out.";
  if (look === READY) return "It has been woken, and waits for a CPU.";
  if (span.awaited === AWAITED_NEVER && stayOf(span).isLast) {
    return "It was still waiting when it was last seen.";
  }
  if (span.awaited === AWAITED_HANDOFF && family === "lock") return "Nobody holds it just now.";
  if (span.awaited === AWAITED_HANDOFF && family === "barrier") return "All have arrived.";
  return family === "lock" ? "Its holder is not known." : "Who ended that wait is not known.";
}

/** @param {Thread} thread @param {number} step @returns {Content[]} */
function describeOther(thread, step) {
  const span = spanAt(thread.spans, step);
  const name = [strong(thread.name), quiet(` (tid ${thread.tid})`)];
  if (span) {
    const activity = activities[span.activity];
    return [...name, `, ${describeState(activity)} in `, strong(describeCode(activity))];
  }
  if (thread.end <= steps[step].end) return [...name, ", which has exited"];
  return [...name, thread.start >= steps[step].start ? ", which has yet to start" : ""];
}

/** @param {Span} waiter @param {number} step @returns {Content[]} a line for each link */
function describeChain(waiter, step) {
  /** @type {Content[]} */
  const lines = [];
  const passed = new Set();
  /** @type {Span | undefined} */
  let span = waiter;
  while (span && !passed.has(span.thread)) {
    passed.add(span.thread);
    const { look, object } = activities[span.activity];
    const family = nodes[object]?.family;
    /** @type {number[]} */
    const [count, ...members] = series.awaited[span.awaited] ?? [0];
    if (count === 0 || look <= WASTING || (look === READY && family !== "lock")) {
      lines.push(describeFreeWait(span));
      break;
    }
    const more = count > members.length ? `; and ${count - members.length} more` : "";
    lines.push(element("span", "", `${RELATIONS[family ?? "join"]} `,
      ...describeOther(threads[members[0]], step),
      ...members.slice(1).map((other) => `; ${threads[other].name}`), more));
    span = spanAt(threads[members[0]].spans, step);
  }
  // The root matters most, so a long chain loses its middle.
  const excess = lines.length - LONGEST_CHAIN;
  if (excess > 1) lines.splice(LONGEST_CHAIN / 2, excess, quiet(`… through ${excess} more …`));
  const isStuck = series.causes[waiter.cause]?.some(([who]) => who === "[deadlock]");
  return [...lines, isStuck ? strong("This is a deadlock.") : ""].filter(Boolean);
}

/**
 * The innermost frames, outermost first.
 * @param {number} leaf
 */
function describeStack(leaf) {
  const labels = [];
  let branch = nodes[tree[leaf].node].type === "wait" ? tree[leaf].parent : leaf;
  for (; branch >= 0 && labels.length < MAX_CALLERS; branch = tree[branch].parent) {
    labels.unshift(within(nodes[tree[branch].node].label, HOVER_WIDTH / 2));
  }
  return (branch >= 0 ? ["…", ...labels] : labels).join(" › ");
}

/** @param {Span} span @param {number} step @returns {Content[]} */
function describeSpan(span, step) {
  const activity = activities[span.activity];
  const { first, after } = stayOf(span);
  const [start, end] = [steps[first].start, steps[after - 1].end];
  const where = span.cpu >= 0 ? ` on CPU ${span.cpu}` : "";
  const resolution = Math.min(NS_PER_S / 1000, end - start);
  return [
    element("span", "", painted(LOOKS[activity.look].color, "swatch"),
      strong(threads[span.thread].name), `: ${describeState(activity)}${where}`),
    `in ${describeCode(activity)}`,
    ...describeChain(span, step),
    quiet(describeStack(activity.branch)),
    quiet(`Seen so in ${counted(after - first, "snapshot")} (${formatTime(end - start)}), from ` +
      `${formatMoment(start, resolution)} s to ${formatMoment(end, resolution)} s`),
  ];
}
