// The columns of the tables.

const FIRST_BUCKET = 256;
const MAX_BLAMED = 5;
const REGION_PARTS = [
  { color: "busy", name: "work" },
  { color: "waiting", name: "imbalance" },
  { color: "spinning", name: "lock wait" },
  { color: "io", name: "task wait" },
];
const WAIT_STATES = [...LOOKS.slice(0, WAITING), { color: "waiting", name: "blocked" }];

/**
 * @template {{node: StackNode, instances?: number}} Row
 * @param {string} title
 * @param {(row: Row) => Weight} weight for the flame graph, where a click finds the name
 * @returns {Column<Row>}
 */
function nameColumn(title, weight) {
  return {
    title, meaning: "Click a name to find it in the call stacks.", type: "name",
    value: ({ node }) => node.name,
    show: (row) => {
      const { type, name, kind, place } = row.node;
      const { instances = 1 } = row;
      const detail = [type === "object" ? kind : "", place,
        instances > 1 ? counted(instances, "instance") : "",
      ].filter((text) => !name.includes(text)).join(", ");
      const find = () => findInFlame(name, weight(row));
      return withTooltip(button("plain", find, name, " ", quiet(detail)),
        () => [strong(name), quiet(detail)]);
    },
  };
}

/**
 * @template Row
 * @param {string} title
 * @param {string} meaning
 * @param {Category[]} categories
 * @param {(row: Row) => number[]} times
 * @returns {Column<Row>}
 */
function barColumn(title, meaning, categories, times) {
  return {
    title, meaning, type: "picture", value: (row) => sum(times(row)),
    show: (row, largest) => stackedBar(categories, times(row), largest),
  };
}

/** @param {ObjectRow} row */
function waitHistogram(row) {
  const counts = (row.counts ?? []).map((count) => count ?? 0);
  const bars = counts.map((count) => {
    const bar = element("span", "");
    bar.style.height = count ? `${10 + (90 * count) / Math.max(...counts)}%` : "0";
    return bar;
  });
  /** @param {number} bucket */
  const range = (bucket) => (bucket === counts.length - 1
    ? "longer" : `under ${formatTime(FIRST_BUCKET * 2 ** bucket)}`);
  return withTooltip(element("div", "histogram", ...bars), () => counts.flatMap((count, bucket) =>
    (count ? [element("span", "", `${range(bucket)}: `, strong(counted(count, "wait")))] : [])));
}

/** @param {ObjectRow} row */
function blameCell({ blame, wait }) {
  const lines = () => blame.slice(0, MAX_BLAMED).map(([name, time]) =>
    element("span", "", quiet(`${formatShare(time / wait)} `), name));
  return withTooltip(lines()[0], lines);
}

const EXACTNESS = conclusions.exact ? "Exact." : "Some are missing or merged: see the warnings.";

/** @type {Column<FunctionRow>[]} */
const FUNCTION_COLUMNS = [
  nameColumn("Function", (row) => (row.total > 0 ? "normalized" : "wait")),
  numberColumn("Self", "Normalized time: its share of the wall time, without its callees.",
    formatTime, (row) => sum(row.levels)),
  barColumn("By parallelism", "Self time, by how many threads were busy.", LEVELS,
    (row) => row.levels),
  numberColumn("Total", "Normalized time, with its callees.", formatTime, (row) => row.total),
  numberColumn("Busy", "CPU time in itself, summed over threads.", formatTime, (row) => row.busy),
  numberColumn("Waiting", "Time that threads waited in it.", formatTime, (row) => row.wait),
  numberColumn("Blame", "Time that it kept other threads waiting.", formatTime, (row) => row.blame),
  numberColumn("Parallelism", "The mean number of busy threads while it or a callee ran.",
    formatMean, (row) => row.parallelism),
  numberColumn("Calls", EXACTNESS, formatCount, (row) => row.calls),
];

/** @type {Column<ObjectRow>[]} */
const OBJECT_COLUMNS = [
  nameColumn("Object", (row) => (row.held > 0 ? "normalized" : "wait")),
  numberColumn("CPU lost", "Waiting for it that left a CPU without work.", formatTime,
    (row) => row.lost),
  numberColumn("Waiting", "Summed over threads, so it can exceed the wall time.", formatTime,
    (row) => row.wait),
  barColumn("By state", "The waiting, by the waiter's state.", WAIT_STATES, (row) => row.states),
  {
    title: "Blamed on", meaning: "What the thread in the way was running.", type: "text",
    value: ({ blame, wait }) => (wait > 0 ? blame[0]?.[0] : null), show: blameCell,
  },
  numberColumn("Held", "Summed over the holders.", formatTime, (row) => row.held || null),
  numberColumn("Uses", `Acquisitions, or calls that could have waited. ${EXACTNESS}`, formatCount,
    (row) => row.acquisitions),
  numberColumn("Waited", "The share of the uses that had to wait.", formatShare,
    (row) => (row.contended ?? NaN) / Math.max(row.acquisitions ?? NaN, row.contended ?? 0)),
  numberColumn("Longest", "The longest wait.", formatTime, (row) => row.longest || null),
  {
    title: "Length of waits", type: "picture", show: waitHistogram,
    meaning: "From under 256 ns on the left, doubling with each bar. The middle is 4 ms.",
    value: (row) => row.contended || null,
  },
];

/**
 * @param {number} part
 * @param {string} title
 * @param {string} meaning
 * @returns {Column<RegionRow>}
 */
function partColumn(part, title, meaning) {
  return numberColumn(title, meaning, formatShare, ({ parts }) => parts[part] / sum(parts));
}

/** @type {Column<RegionRow>[]} */
const REGION_COLUMNS = [
  nameColumn("Region", () => "normalized"),
  numberColumn("Wall", "The time from its start to its end.", formatTime, (row) => row.wall),
  numberColumn("Executions", EXACTNESS, formatCount, (row) => row.executions),
  numberColumn("Team", "The mean number of threads.", formatMean, (row) => row.team),
  numberColumn("Team time", "Summed over its threads.", formatTime, (row) => sum(row.parts)),
  barColumn("By use", "What the team's time went to.", REGION_PARTS, (row) => row.parts),
  partColumn(WORK, "Work", "Not waiting for another thread."),
  partColumn(IMBALANCE, "Imbalance", "Waiting at barriers."),
  partColumn(LOCK_WAIT, "Lock wait", "Waiting for critical sections and locks."),
  partColumn(TASK_WAIT, "Task wait", "Waiting for tasks."),
];

/** @type {Column<Measures["threadLooks"][0]>[]} */
const THREAD_COLUMNS = [
  {
    title: "Thread", meaning: "Click a name to select the thread.", type: "name",
    value: ({ thread }) => thread.name,
    show: ({ thread }) =>
      button("plain", () => toggleThread(thread.index), thread.name, " ", quiet(`${thread.tid}`)),
  },
  barColumn("By state", "Its time in each state.", LOOKS, (row) => row.looks),
  ...["Busy", "Spinning", "Ready", "Blocked", "I/O, sleep", "Idle"].map((title, look) =>
    numberColumn(title, LOOKS[look].name, formatTime,
      (/** @type {Measures["threadLooks"][0]} */ row) => row.looks[look])),
];

const tables = {
  functions: new Table("functions", FUNCTION_COLUMNS, ["Self", "Total"], LEVELS),
  objects: new Table("objects", OBJECT_COLUMNS, ["CPU lost", "Waiting"], WAIT_STATES.slice(1)),
  regions: new Table("regions", REGION_COLUMNS, ["Team time"], REGION_PARTS),
  threads: new Table("threads", THREAD_COLUMNS, ["Busy"], LOOKS),
};

/** @param {Measures} measures */
function drawTables(measures) {
  const whole = choseAll();
  tables.functions.draw((whole ? conclusions.functions : functionRows(measures))
    .filter(({ total, wait, blame, calls }) => total + wait + blame + (calls ?? 0) > 0));
  tables.objects.draw(whole ? conclusions.objects : objectRows(measures));
  tables.regions.draw(whole && conclusions.regions.length > 0
    ? conclusions.regions : regionRows(measures));
  tables.threads.draw(measures.threadLooks.filter(({ looks }) => sum(looks) > 0));
}
