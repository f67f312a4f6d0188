// What the tables' figures are made of. One description gives both a figure's sum for a selection
// and the stacks that it leads to, so the two cannot differ.

/** @typedef {number | string} Key What tells a table's rows apart, such as a node. */
/**
 * @typedef {object} Figure
 * @property {Weight} weight
 * @property {(activity: Activity) => number[]} frames The nodes that it is charged to.
 */
/**
 * @typedef {object} Makeup Of a table whose rows are frames.
 * @property {(row: Row) => Key} rowKey
 * @property {(node: number, activity: Activity) => Key | undefined} [nodeKey] else the node
 * @property {Record<string, Figure>} figures By the summary's key. A name leads to the first.
 * @property {(key: Key, sums: Row) => Row} [more] What is no plain sum.
 */

/** @type {Record<string, Figure["frames"]>} */
const FRAMES = {
  leaf: ({ branch }) => [tree[branch].owner],
  culprit: ({ culprit }) => [culprit],
  own: (activity) => stackNodes(activity, true),
  // A thread's work is also its creator's, unless it is the thread that was selected.
  all: (activity) => stackNodes(activity, chosen.threads.size > 0),
  object: ({ object }) => (object < 0 ? [] : [object]),
  region: ({ region, idle }) => (region < 0 || idle ? [] : [region]),
  wait: ({ branch }) => [tree[branch].node],
};

/**
 * All the time of some activities.
 * @param {(activity: Activity) => boolean} test
 * @param {Figure["frames"]} frames
 * @returns {Figure}
 */
function timeWhere(test, frames) {
  return { weight: "elapsed", frames: (activity) => (test(activity) ? frames(activity) : []) };
}

/** @type {Record<string, Figure>} */
const CODE_FIGURES = {
  total_normalized_s: { weight: "normalized", frames: FRAMES.all },
  self_wait_s: { weight: "wait", frames: FRAMES.culprit },
  blame_s: { weight: "blame", frames: FRAMES.culprit },
  total_wait_s: {
    weight: "wait",
    // A thread that only lacks a CPU is still at its creator's work.
    frames: (activity) =>
      (activity.look === READY && activity.object < 0 ? FRAMES.all : FRAMES.own)(activity),
  },
  self_normalized_s: { weight: "normalized", frames: FRAMES.leaf },
  self_busy_s: timeWhere(({ look }) => look <= OVERHEAD, FRAMES.leaf),
  waste_s: timeWhere(({ look }) => look === WASTING, FRAMES.leaf),
};

/** @param {Activity} activity @param {string} kind */
const waitsAt = ({ object }, kind) => nodes[object]?.kind === kind;

/** @type {Record<string, Makeup>} */
const MAKEUPS = {
  functions: {
    rowKey: ({ id }) => nodeOf("function", id),
    figures: CODE_FIGURES,
    more: functionParallelism,
  },
  modules: {
    rowKey: ({ name }) => name,
    nodeKey: (node) => nodes[node].module,
    figures: CODE_FIGURES,
  },
  objects: {
    rowKey: ({ id }) => nodeOf("object", id),
    figures: {
      wait_s: { weight: "elapsed", frames: FRAMES.object },
      held_s: { weight: "elapsed", frames: FRAMES.own },
      spin_s: timeWhere(({ look }) => look === SPINNING, FRAMES.object),
      ready_s: timeWhere(({ look }) => look === READY, FRAMES.object),
      blocked_s: timeWhere(({ look }) => look >= WAITING, FRAMES.object),
    },
    more: (node) => ({
      blame: [...measures.blameOfObjects.get(Number(node)) ?? []].sort((a, b) => b[1] - a[1])
        .map(([name, time]) => ({ function: name, wait_s: time / NS_PER_S })),
    }),
  },
  regions: {
    rowKey: ({ id }) => nodeOf("function", id),
    figures: {
      team_s: { weight: "elapsed", frames: FRAMES.region },
      work_s: timeWhere(({ object }) => object < 0, FRAMES.region),
      imbalance_s: timeWhere((activity) => waitsAt(activity, "omp_barrier"), FRAMES.region),
      task_wait_s: timeWhere((activity) => waitsAt(activity, "omp_taskwait"), FRAMES.region),
      lock_wait_s: timeWhere((activity) => activity.object >= 0 &&
        !waitsAt(activity, "omp_barrier") && !waitsAt(activity, "omp_taskwait"), FRAMES.region),
    },
  },
  io: {
    rowKey: ({ index }) => index,
    nodeKey: (_, { io }) => io,
    figures: { blocked_s: timeWhere(({ io }) => io >= 0, FRAMES.wait) },
  },
};

/** @type {WeakMap<Makeup, WeakMap<Measures, Map<object, Map<Key, number>>>>} */
const knownTotals = new WeakMap(Object.values(MAKEUPS).map((makeup) => [makeup, new WeakMap()]));

/**
 * For each row, its part of a figure in the selection.
 * @param {Makeup} makeup
 * @param {Figure} figure
 * @param {Float64Array} [other] weights, in place of the figure's own
 * @returns {Map<Key, number>}
 */
function totalsOf(makeup, figure, other) {
  const cache = knownTotals.get(makeup)?.get(measures) ?? new Map();
  knownTotals.get(makeup)?.set(measures, cache);
  if (cache.has(other ?? figure)) return cache.get(other ?? figure);
  const { nodeKey } = makeup;
  const totals = new Map();
  (other ?? measures.weights[figure.weight]).forEach((weight, index) => {
    if (weight === 0) return;
    const frames = figure.frames(activities[index]);
    const keys = nodeKey ? new Set(frames.map((node) => nodeKey(node, activities[index]))) : frames;
    for (const key of keys) addTo(totals, key, weight);
  });
  cache.set(other ?? figure, totals);
  return totals;
}

/** @param {Key} node @param {Row} sums @returns {Row} */
function functionParallelism(node, sums) {
  const { total_normalized_s: total, self_normalized_s: self } = CODE_FIGURES;
  /** @param {Figure} figure @param {Float64Array} weights */
  const seconds = (figure, weights) =>
    (totalsOf(MAKEUPS.functions, figure, weights).get(node) ?? 0) / NS_PER_S;
  /** @param {Float64Array} weights */
  const mean = (weights) =>
    (sums.total_normalized_s > 0 ? seconds(total, weights) / sums.total_normalized_s : null);
  const levels = LEVELS.map(({ key }, level) => [key, seconds(self, measures.levels[level])]);
  return {
    effective_parallelism: mean(measures.busySums),
    nominal_parallelism: mean(measures.nominalSums),
    levels_s: sums.self_normalized_s > 0 ? Object.fromEntries(levels) : null,
  };
}

/**
 * A row's figures for the selection; null if it has no time there.
 * @param {Makeup} makeup
 * @param {Row} row
 */
function sumFrames(makeup, row) {
  const key = makeup.rowKey(row);
  const sums = Object.fromEntries(Object.entries(makeup.figures).map(([name, figure]) =>
    [name, (totalsOf(makeup, figure).get(key) ?? 0) / NS_PER_S]));
  return Object.values(sums).some(Boolean) ? { ...sums, ...makeup.more?.(key, sums) } : null;
}

/** @type {Map<number, number>} */
const niceValues = new Map(summary.threads.map((/** @type {Row} */ row) => [row.id, row.nice]));

/** @param {(thread: Thread) => Key | undefined} keyOf */
function groupThreads(keyOf) {
  /** @type {Map<Key | undefined, number[]>} */
  const groups = new Map();
  for (const thread of shownThreads) {
    if (!groups.has(keyOf(thread))) groups.set(keyOf(thread), []);
    groups.get(keyOf(thread))?.push(thread.index);
  }
  return (/** @type {Key} */ key) => groups.get(key) ?? [];
}

const groupKey = (/** @type {Thread} */ { group, index }) => (group < 0 ? -1 - index : group);
const inGroup = groupThreads(groupKey);
const inProcess = groupThreads(({ process }) => process);
const atPriority = groupThreads(({ index }) => niceValues.get(index));

/** @type {Record<string, (row: Row) => number[]>} For the tables whose rows are threads. */
const MEMBERS = {
  threads: ({ id }) => (threads[id].spans.length > 0 ? [id] : []),
  groups: (row) => inGroup(groupKey(threads[row.first_thread])),
  processes: ({ id }) => inProcess(id),
  priorities: ({ nice }) => atPriority(nice),
};

/**
 * The same as sumFrames(), for threads.
 * @param {number[]} members
 */
function sumThreads(members) {
  /** @param {number} first @param {number} last look */
  const seconds = (first, last = first) => sum(members.map((thread) =>
    sum(measures.threadLooks.get(thread)?.slice(first, last + 1) ?? []))) / NS_PER_S;
  const sums = {
    busy_s: seconds(BUSY, OVERHEAD), waste_s: seconds(WASTING), spin_s: seconds(SPINNING),
    ready_s: seconds(READY), blocked_s: seconds(WAITING, LOOKS.length),
  };
  return Object.values(sums).some(Boolean) ? sums : null;
}
