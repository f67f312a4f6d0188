// Adds up the selected part of the series, with the meanings of dump/analysis/weights.h.

const LEVELS = [
  { key: "serial", color: "spinning", name: "one thread busy" },
  { key: "low", color: "waiting", name: "up to half the CPUs" },
  { key: "high", color: "ready", name: "over half" },
  { key: "full", color: "busy", name: "all" },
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
  return shownThreads.filter(({ index }) => isChosen(chosen, index));
}

/** @template K @param {Map<K, number>} map @param {K} key @param {number} amount */
function addTo(map, key, amount) {
  map.set(key, (map.get(key) ?? 0) + amount);
}

/** @param {Chosen} chosen @param {number} thread */
const isChosen = (chosen, thread) => chosen.threads.size === 0 || chosen.threads.has(thread);

/**
 * Charges waits to the roots of their chains: `blame` is for the waiting that the chosen threads
 * caused, and `blameOfObjects` for that which they did themselves.
 * @param {Chosen} chosen
 * @param {Float64Array} elapsed
 */
function measureBlame(chosen, elapsed) {
  /** @type {Map<number, number>[]} By cause and waiting activity, in one number. */
  const [all, own] = [new Map(), new Map()];
  for (const { index, spans } of shownThreads) {
    for (const { first, after, activity, cause } of spans) {
      const duration = elapsed[after] - elapsed[first];
      if (cause < 0 || duration === 0) continue;
      addTo(all, cause * activities.length + activity, duration);
      if (isChosen(chosen, index)) addTo(own, cause * activities.length + activity, duration);
    }
  }
  const blame = new Float64Array(activities.length);
  /** @type {Map<number, Map<string, number>>} For each object, the time by function. */
  const blameOfObjects = new Map();
  for (const [key, time] of all) {
    const waiter = activities[key % activities.length];
    const ownTime = own.get(key);
    const culprits = blameOfObjects.get(waiter.object) ?? new Map();
    blameOfObjects.set(waiter.object, culprits);
    for (const [who, activity, share] of series.causes[Math.floor(key / activities.length)]) {
      const name = typeof who === "string" ? who : nodes[activities[activity].culprit].label;
      if (ownTime) addTo(culprits, name, ownTime * share);
      if (typeof who === "number" && !waiter.idle && isChosen(chosen, who)) {
        blame[activity] += time * share;
      }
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
  /** @param {(step: Step) => number} rate */
  const normalize = (rate) => ({
    totals: accumulate(chosen, (step) => (step.running > 0 ? rate(step) / step.running : 0)),
    sums: new Float64Array(activities.length),
  });
  const levels = LEVELS.map((_, level) =>
    normalize(({ running }) => Number(levelOf(running) === level)));
  const [busy, nominal] = [normalize((step) => step.busy), normalize((step) => step.nominal)];
  const normalizers = [...levels, busy, nominal];
  const time = new Float64Array(activities.length);

  const threadLooks = new Map(chosenThreads(chosen).map((thread) => {
    const looks = LOOKS.map(() => 0);
    for (const { first, after, activity } of thread.spans) {
      const duration = elapsed[after] - elapsed[first];
      if (duration === 0) continue;
      time[activity] += duration;
      looks[activities[activity].look] += duration;
      if (activities[activity].look > WASTING) continue;
      for (const { totals, sums } of normalizers) sums[activity] += totals[after] - totals[first];
    }
    return [thread.index, looks];
  }));

  const { blame, blameOfObjects } = measureBlame(chosen, elapsed);
  /** @param {(activity: Activity) => boolean} test */
  const timeIf = (test) => time.map((amount, index) => (test(activities[index]) ? amount : 0));
  const wall = elapsed[steps.length];
  return {
    wall, threadLooks, blameOfObjects,
    effective: accumulate(chosen, (step) => step.effective)[steps.length] / wall,
    nominal: accumulate(chosen, (step) => step.nominal)[steps.length] / wall,
    levels: levels.map(({ sums }) => sums),
    // Divided by normalized time, these are the mean parallelism while an activity ran.
    busySums: busy.sums,
    nominalSums: nominal.sums,
    weights: {
      normalized: time.map((_, index) => sum(levels.map(({ sums }) => sums[index]))),
      cpu: timeIf(({ look }) => look <= SPINNING),
      wait: timeIf(({ look, idle }) => look > WASTING && !idle),
      blame,
      elapsed: time,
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
