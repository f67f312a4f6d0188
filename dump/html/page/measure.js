// Adds up the selected part of the series, with the meanings of dump/analysis/weights.h.

const LEVELS = [
  { color: "spinning", name: "one thread busy" },
  { color: "waiting", name: "up to half the CPUs" },
  { color: "ready", name: "over half" },
  { color: "busy", name: "all" },
];

/** @typedef {{from: number, to: number, stage: number, threads: Set<number>}} Chosen */

/** @param {number} busy */
function levelOf(busy) {
  const cpus = data.run.cpus.length;
  if (busy <= 1) return 0;
  if (busy >= cpus) return 3;
  return 2 * busy > cpus ? 2 : 1;
}

/**
 * Running totals of a rate over the selected time: a span's share is then one subtraction.
 * @param {Chosen} chosen
 * @param {(step: Step) => number} rate
 */
function accumulate(chosen, rate) {
  const totals = new Float64Array(steps.length + 1);
  steps.forEach((step, index) => {
    const time = Math.min(step.end, chosen.to) - Math.max(step.start, chosen.from);
    const counts = time > 0 && (chosen.stage < 0 || chosen.stage === step.stage);
    totals[index + 1] = totals[index] + (counts ? time * rate(step) : 0);
  });
  return totals;
}

/** @param {Chosen} chosen */
function chosenThreads(chosen) {
  return shownThreads.filter(({ index }) => chosen.threads.size === 0 || chosen.threads.has(index));
}

/** @template K @param {Map<K, number>} map @param {K} key @param {number} amount */
function addTo(map, key, amount) {
  map.set(key, (map.get(key) ?? 0) + amount);
}

/**
 * Charges waits to the roots of their chains.
 * @param {Map<number, number>} waits by cause and waiting activity, in one number
 */
function measureBlame(waits) {
  const blame = new Float64Array(activities.length);
  /** @type {Map<number, Map<string, number>>} For each object, the time by function. */
  const blameOfObjects = new Map();
  for (const [key, time] of waits) {
    const waiter = activities[key % activities.length];
    const culprits = blameOfObjects.get(waiter.object) ?? new Map();
    blameOfObjects.set(waiter.object, culprits);
    for (const [who, activity, share] of series.causes[Math.floor(key / activities.length)]) {
      const name = typeof who === "string" ? who : nodes[activities[activity].culprit].name;
      addTo(culprits, name, time * share);
      if (activity >= 0 && !waiter.idle) blame[activity] += time * share;
    }
  }
  return { blame, blameOfObjects };
}

/**
 * Figures for each activity and each thread.
 * @param {Chosen} chosen
 */
function measure(chosen) {
  const elapsed = accumulate(chosen, () => 1);
  const shared = LEVELS.map((_, level) => accumulate(chosen, (step) =>
    (step.busy > 0 && levelOf(step.busy) === level ? 1 / step.busy : 0)));
  const zeros = () => new Float64Array(activities.length);
  const [time, levels] = [zeros(), LEVELS.map(zeros)];
  /** @type {Map<number, number>} */
  const waits = new Map();

  const threadLooks = chosenThreads(chosen).map((thread) => {
    const looks = LOOKS.map(() => 0);
    for (const { first, after, activity, cause } of thread.spans) {
      const duration = elapsed[after] - elapsed[first];
      if (duration === 0) continue;
      time[activity] += duration;
      looks[activities[activity].look] += duration;
      if (cause >= 0) addTo(waits, cause * activities.length + activity, duration);
      if (activities[activity].look !== BUSY) continue;
      shared.forEach((totals, level) => (levels[level][activity] += totals[after] - totals[first]));
    }
    return { thread, looks };
  });

  const { blame, blameOfObjects } = measureBlame(waits);
  /** @param {(activity: Activity) => boolean} test */
  const timeIf = (test) => time.map((amount, index) => (test(activities[index]) ? amount : 0));
  return {
    wall: elapsed[steps.length], time, levels, threadLooks, blameOfObjects,
    busy: timeIf(({ look }) => look === BUSY),
    weights: {
      normalized: time.map((_, index) => levels.reduce((total, level) => total + level[index], 0)),
      cpu: timeIf(({ look }) => look <= SPINNING),
      wait: timeIf(({ look, idle }) => look !== BUSY && !idle),
      blame,
    },
  };
}

/** @typedef {ReturnType<typeof measure>} Measures */

/**
 * For each branch, the weight of it and all within it.
 * @param {Float64Array} weights
 */
function branchTotals(weights) {
  const totals = new Float64Array(tree.length);
  activities.forEach(({ branch }, index) => (totals[branch] += weights[index]));
  for (let branch = tree.length - 1; branch >= 0; branch--) {
    if (tree[branch].parent >= 0) totals[tree[branch].parent] += totals[branch];
  }
  return totals;
}

/**
 * For each node, the weight of the stacks that it is on.
 * @param {Float64Array} weights
 */
function nodeTotals(weights) {
  const totals = new Float64Array(nodes.length);
  branchTotals(weights).forEach((total, branch) => {
    if (!tree[branch].repeats) totals[tree[branch].node] += total;
  });
  return totals;
}

/**
 * For each node, the weight of the activities that are assigned to it.
 * @param {Float64Array} weights
 * @param {(activity: Activity) => number} nodeOf -1 for none
 */
function sumByNode(weights, nodeOf) {
  const totals = new Float64Array(nodes.length);
  activities.forEach((activity, index) => {
    const node = nodeOf(activity);
    if (node >= 0) totals[node] += weights[index];
  });
  return totals;
}
