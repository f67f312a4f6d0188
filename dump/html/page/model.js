// Unpacks the embedded data. Times are nanoseconds, apart from the summary's.
"use strict";

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const { summary, series } = data;
const { nodes } = series;
const NS_PER_S = 1e9;

const [BUSY, OVERHEAD, WASTING, SPINNING, READY, WAITING] = [0, 1, 2, 3, 4, 5];
const LOOKS = [
  { color: "busy", name: "busy" },
  { color: "unused", name: "in qprof's own code" },
  { color: "wasting", name: "wasting" },
  { color: "spinning", name: "spinning" },
  { color: "ready", name: "ready, no CPU" },
  { color: "waiting", name: "blocked on a lock or object" },
  { color: "io", name: "I/O or sleep" },
  { color: "idle", name: "idle or joining" },
];

/**
 * @typedef {{start: number, end: number, stage: number,
 *   running: number, busy: number, effective: number, nominal: number}} Step
 */
/**
 * @typedef {object} Span Steps `first` up to `after`, in which a thread did one thing.
 * @property {number} thread
 * @property {number} first
 * @property {number} after
 * @property {number} activity
 * @property {number} cpu
 * @property {number} cause
 * @property {number} awaited
 */
/** @typedef {Omit<Series["threads"][0], "spans"> & {index: number, spans: Span[]}} Thread */
/**
 * @typedef {object} Branch A place in the tree of stacks. Its parent comes before it.
 * @property {number} parent
 * @property {number} node
 * @property {number[]} children
 * @property {number} owner The innermost function.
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
  return unpackRows(series.steps, 7, ([gap, duration, ...figures]) => {
    const [stage, running, busy, effective, nominal] = figures;
    end += gap + duration;
    return { start: end - duration, end, stage, running, busy, effective, nominal };
  });
}

/** @returns {Thread[]} */
function unpackThreads() {
  return series.threads.map(({ spans, ...identity }, thread) => {
    let after = 0;
    return {
      ...identity, index: thread,
      spans: unpackRows(spans, 6, ([gap, count, activity, cpu, cause, awaited]) => {
        after += gap + count;
        return { thread, first: after - count, after, activity, cpu, cause, awaited };
      }),
    };
  });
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
      parent, node, children: [],
      owner: nodes[node].type === "function" ? node : outer?.owner ?? -1,
    });
  });
  return { tree, roots };
}

const steps = unpackSteps();
const threads = unpackThreads();
const shownThreads = threads.filter((thread) => thread.spans.length > 0);
const { tree, roots } = unpackTree();
const activities = series.activities.map(
  ([branch, look, idle, object, region, culprit, place, io], index) =>
    ({ index, branch, look, idle, object, region, culprit, place, io }));
const looksSeen = LOOKS.filter((_, look) => activities.some((activity) => activity.look === look));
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
 * The nodes of an activity's stack, each once, innermost first.
 * @param {Activity} activity
 * @param {boolean} own leaves out the frames of the thread's creator
 */
function stackNodes(activity, own) {
  /** @type {Set<number>} */
  const found = new Set();
  for (let branch = activity.branch; branch >= 0; branch = tree[branch].parent) {
    const { node } = tree[branch];
    if (own && nodes[node].type === "thread") break;
    found.add(node);
  }
  return [...found];
}

const nodeIndexes = new Map(nodes.map(({ type, id }, index) => [`${type} ${id}`, index]));

/**
 * The node of a function or object of the summary, or -1 if no snapshot has it.
 * @param {StackNode["type"]} type
 * @param {number | null} id
 */
const nodeOf = (type, id) => nodeIndexes.get(`${type} ${id ?? -1}`) ?? -1;

/**
 * Follows keys that are joined by dots; null if one is missing.
 * @param {Row} row
 * @param {string} path
 * @returns {any}
 */
const valueAt = (row, path) => path.split(".").reduce((value, key) => value?.[key], row) ?? null;

/** @param {ArrayLike<number>} numbers */
function sum(numbers) {
  return Array.from(numbers).reduce((total, number) => total + number, 0);
}
