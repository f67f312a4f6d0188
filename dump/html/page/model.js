// Unpacks the embedded data. Times are nanoseconds throughout.
"use strict";

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const { conclusions, series } = data;
const { nodes } = series;
const NS_PER_S = 1e9;

const [BUSY, SPINNING, READY, WAITING] = [0, 1, 2, 3];
const LOOKS = [
  { color: "busy", name: "busy" },
  { color: "spinning", name: "spinning" },
  { color: "ready", name: "ready, no CPU" },
  { color: "waiting", name: "blocked on an object" },
  { color: "io", name: "I/O or sleep" },
  { color: "idle", name: "idle or joining" },
];

/** @typedef {{start: number, end: number, busy: number, stage: number}} Step */
/**
 * @typedef {object} Span Steps `first` up to `after`, in which a thread did one thing.
 * @property {number} thread
 * @property {number} first
 * @property {number} after
 * @property {number} activity
 * @property {number} cpu
 * @property {number} cause
 */
/** @typedef {{name: string, tid: number, index: number, spans: Span[]}} Thread */
/**
 * @typedef {object} Branch A place in the tree of stacks. Its parent comes before it.
 * @property {number} parent
 * @property {number} node
 * @property {number[]} children
 * @property {number} owner The innermost function.
 * @property {boolean} repeats The same node is further out, so totals must not count this one.
 */

/**
 * @template T
 * @param {number[]} flat
 * @param {number} width
 * @param {(row: number[]) => T} unpack
 */
function unpackRows(flat, width, unpack) {
  return Array.from({ length: flat.length / width }, (_, row) =>
    unpack(flat.slice(row * width, (row + 1) * width)));
}

/** @returns {Step[]} */
function unpackSteps() {
  let end = 0;
  return unpackRows(series.steps, 4, ([gap, duration, busy, stage]) => {
    end += gap + duration;
    return { start: end - duration, end, busy, stage };
  });
}

/** @returns {Thread[]} */
function unpackThreads() {
  return series.threads.map(({ name, tid, spans }, thread) => {
    let after = 0;
    return {
      name, tid, index: thread,
      spans: unpackRows(spans, 5, ([gap, count, activity, cpu, cause]) => {
        after += gap + count;
        return { thread, first: after - count, after, activity, cpu, cause };
      }),
    };
  });
}

/** @param {Branch[]} tree @param {number[]} roots */
function markRepeats(tree, roots) {
  const open = new Int32Array(nodes.length);
  const pending = roots.map((branch) => ({ branch, entering: true }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const branch = tree[next.branch];
    open[branch.node] += next.entering ? 1 : -1;
    if (!next.entering) continue;
    branch.repeats = open[branch.node] > 1;
    pending.push({ branch: next.branch, entering: false });
    for (const child of branch.children) pending.push({ branch: child, entering: true });
  }
}

function unpackTree() {
  /** @type {Branch[]} */
  const tree = [];
  /** @type {number[]} */
  const roots = [];
  unpackRows(series.tree, 2, ([parent, node]) => {
    const outer = tree[parent];
    (outer?.children ?? roots).push(tree.length);
    tree.push({
      parent, node, children: [], repeats: false,
      owner: nodes[node].type === "function" ? node : outer?.owner ?? -1,
    });
  });
  markRepeats(tree, roots);
  return { tree, roots };
}

const steps = unpackSteps();
const threads = unpackThreads();
const shownThreads = threads.filter((thread) => thread.spans.length > 0);
const { tree, roots } = unpackTree();
const activities = series.activities.map(([branch, look, idle, object, region, culprit, place]) =>
  ({ branch, look, idle, object, region, culprit, place }));
const runStart = steps[0]?.start ?? 0;
const runEnd = steps[steps.length - 1]?.end ?? 1;

/** @typedef {typeof activities[0]} Activity */

/**
 * The first index for which a test holds, given that it then holds for all later ones.
 * @param {number} count
 * @param {(index: number) => boolean} holds
 */
function firstWhere(count, holds) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The step that holds a moment, or -1.
 * @param {number} moment
 */
function stepAt(moment) {
  const step = firstWhere(steps.length, (index) => steps[index].end > moment);
  return steps[step]?.start <= moment ? step : -1;
}

/** @param {Span[]} spans @param {number} step @returns {Span | undefined} */
function spanAt(spans, step) {
  const span = spans[firstWhere(spans.length, (index) => spans[index].after > step)];
  return span?.first <= step ? span : undefined;
}

/**
 * As in the text report.
 * @param {StackNode} node
 */
function nodeLabel(node) {
  if (node.type === "object") return `[${node.kind} ${node.name}]`;
  return node.type === "thread" ? `[thread ${node.name}]` : node.name;
}

/** @param {ArrayLike<number>} numbers */
function sum(numbers) {
  return Array.from(numbers).reduce((total, number) => total + number, 0);
}
