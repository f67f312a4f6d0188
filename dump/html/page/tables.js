// Gives each table of the summary its rows, for the whole profile or the selection, and its clicks.

/** Columns of these units say what a row is, and hold for any selection. */
const LASTING_UNITS = ["name", "text", "id"];
const LASTING_KEYS = ["parent_pid", "nice", "start_s", "end_s", "count"];

/** @param {TableShape} shape @returns {Action} */
function actionOf({ key, columns }) {
  const makeup = MAKEUPS[key];
  return (row, column, sorted) => {
    if (key === "stages") return namesRow(column) ? () => chooseStage(row.id) : undefined;
    if (key in MEMBERS) {
      const members = namesRow(column) ? MEMBERS[key](row) : [];
      return members.length > 0 ? () => toggleThreads(members) : undefined;
    }
    if (!makeup) return undefined;
    const candidates = namesRow(column) ? [sorted?.key ?? "", ...Object.keys(makeup.figures)]
      : [column.key];
    const name = candidates.find((candidate) => hasStacks(makeup, row, candidate));
    const what = columns.find((each) => each.key === name)?.title ?? "waiting under it";
    return name === undefined ? undefined : () => follow(rowLead(makeup, row, name, what));
  };
}

/** @param {TableShape} shape @returns {Row[]} */
function wholeRows({ key }) {
  /** @type {Row[]} */
  const rows = summary[key];
  if (key === "io") return rows.map((row, index) => ({ ...row, index }));
  // A frame that only ever idles has nothing to show.
  if (key === "functions") {
    return rows.filter((row) => row.calls > 0 || Object.keys(CODE_FIGURES).some((at) => row[at]));
  }
  // A sum by group, process or priority that is the whole, or each thread alone, says nothing.
  const isIdle = key in MEMBERS && key !== "threads" &&
    (rows.length === 1 || (key === "groups" && rows.length === summary.threads.length));
  return isIdle ? [] : rows;
}

/**
 * What cannot be worked out from the snapshots, such as an exact count, is left out.
 * @param {TableShape} shape
 * @param {Row[]} rows
 * @returns {Row[]}
 */
function selectedRows({ key, columns }, rows) {
  const fleeting = columns.filter((column) =>
    !LASTING_UNITS.includes(column.unit) && !LASTING_KEYS.includes(column.key));
  const blank = Object.fromEntries(fleeting.map((column) => [column.key, null]));
  const summed = rows.flatMap((row) => {
    const sums = key in MEMBERS ? sumThreads(MEMBERS[key](row)) : sumFrames(MAKEUPS[key], row);
    return sums ? [/** @type {Row} */ ({ ...row, ...blank, ...sums })] : [];
  });
  const ranks = fleeting.filter(({ unit }) => unit === "time").map((column) => column.key);
  return summed.sort((a, b) => ranks.map((rank) => b[rank] - a[rank]).find(Boolean) ?? 0);
}

/** Under qprof-dump's own selection there are no exact totals of regions, but snapshots tell. */
function regionsSeen() {
  return summary.functions.filter((/** @type {Row} */ { role }) => role === "omp_region");
}

const tables = data.tables.filter(({ key }) => key !== "ledger_lines").map((shape) => {
  const follows = shape.key in MAKEUPS || shape.key in MEMBERS;
  const parent = byId(shape.key === "stages" ? "stage-table" : "tables");
  const table = new Table(shape, parent, actionOf(shape));
  return { shape, follows, table, rows: wholeRows(shape) };
});

function drawTables() {
  for (const { shape, follows, table, rows } of tables) {
    if (shape.key === "regions" && rows.length === 0) {
      table.draw(selectedRows(shape, regionsSeen()));
    } else if (choseAll() || !follows) {
      table.draw(rows, summary);
    } else {
      table.draw(selectedRows(shape, rows), { ...summary, wall_s: measures.wall / NS_PER_S });
    }
  }
}
