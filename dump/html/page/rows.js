// The tables' rows for a selection. Those for the whole profile come from qprof-dump.

const [WORK, IMBALANCE, LOCK_WAIT, TASK_WAIT] = [0, 1, 2, 3];

/** @param {Measures} measures @returns {FunctionRow[]} */
function functionRows({ levels, weights, busy }) {
  const owner = (/** @type {Activity} */ activity) => tree[activity.branch].owner;
  const culprit = (/** @type {Activity} */ activity) => activity.culprit;
  const selfLevels = levels.map((level) => sumByNode(level, owner));
  // Normalized time is busy time divided by the parallelism, so their ratio is its mean.
  const [total, totalBusy] = [nodeTotals(weights.normalized), nodeTotals(busy)];
  const selfBusy = sumByNode(busy, owner);
  const [wait, blame] = [sumByNode(weights.wait, culprit), sumByNode(weights.blame, culprit)];
  return nodes.map((node, index) => ({
    node, levels: selfLevels.map((level) => level[index]), total: total[index],
    busy: selfBusy[index], parallelism: totalBusy[index] / total[index],
    wait: wait[index], blame: blame[index],
  })).filter((row) => row.node.type === "function");
}

/** @param {Measures} measures @returns {ObjectRow[]} */
function objectRows({ time, blameOfObjects }) {
  const held = nodeTotals(time);
  const waits = [BUSY, SPINNING, READY, WAITING].map((state) =>
    sumByNode(time, ({ look, object }) => (Math.min(look, WAITING) === state ? object : -1)));
  return nodes.flatMap((node, index) => {
    const states = waits.map((wait) => wait[index]);
    if (node.type !== "object" || sum(states) + held[index] === 0) return [];
    const blame = [...blameOfObjects.get(index) ?? []].sort((a, b) => b[1] - a[1]);
    return [{ node, states, wait: sum(states), held: held[index], blame }];
  });
}

/** @param {Activity} activity */
function regionPart({ object }) {
  if (object < 0) return WORK;
  if (nodes[object].kind === "omp_barrier") return IMBALANCE;
  return nodes[object].kind === "omp_taskwait" ? TASK_WAIT : LOCK_WAIT;
}

/** @param {Measures} measures @returns {RegionRow[]} */
function regionRows({ time }) {
  const parts = [WORK, IMBALANCE, LOCK_WAIT, TASK_WAIT].map((part) => sumByNode(time, (activity) =>
    (regionPart(activity) === part && !activity.idle ? activity.region : -1)));
  return nodes.map((node, index) => ({ node, parts: parts.map((part) => part[index]) }))
    .filter((row) => sum(row.parts) > 0);
}
