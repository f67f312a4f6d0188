// A cell for each unit of dump/summary/table.h. dump/text/columns.c does the same for the text.

const NAME_WIDTH = 72; // characters
const PARTY_WIDTH = 20;
const FIRST_BUCKET = 256; // ns
const WAIT_BUCKETS = 28;
const MAX_PARTIES = 5;
const STATES = [
  { key: "busy_s", ...LOOKS[BUSY] }, { key: "waste_s", ...LOOKS[WASTING] },
  { key: "spin_s", ...LOOKS[SPINNING] }, { key: "ready_s", ...LOOKS[READY] },
  { key: "blocked_s", color: "waiting", name: "blocked" },
];

/**
 * @typedef {object} Unit
 * @property {"name" | "text" | "number" | "picture"} type
 * @property {(value: any, row: Row, largest: number) => Content} show
 * @property {(value: any, row: Row) => number | string | null} [order] else by the value
 * @property {(Category & {key: string})[]} [legend]
 */

/** @param {{key: string}[]} parts @param {Row} row */
const partsOf = (parts, row) => parts.map(({ key }) => (row[key] ?? 0) * NS_PER_S);

/** @param {{under_s: number | null, count: number}[]} buckets */
function waitHistogram(buckets) {
  const most = Math.max(...buckets.map(({ count }) => count));
  const bars = Array.from({ length: WAIT_BUCKETS }, () => element("span", ""));
  for (const { under_s: end, count } of buckets) {
    const bucket = end ? Math.round(Math.log2((end * NS_PER_S) / FIRST_BUCKET)) : WAIT_BUCKETS - 1;
    bars[bucket].style.height = `${10 + (90 * count) / most}%`;
  }
  return withTooltip(element("div", "histogram", ...bars), () =>
    buckets.map(({ under_s: end, count }) => element("span", "",
      end ? `under ${formatSeconds(end)}: ` : "longer: ", strong(counted(count, "wait")))));
}

/** @param {Row[]} parties @param {Row} row */
function partiesCell(parties, row) {
  /** @param {number} width */
  const lines = (width) => parties.slice(0, MAX_PARTIES).map((party) => element("span", "",
    quiet(`${formatShare(party.wait_s / row.wait_s)} `), within(party.function, width)));
  return withTooltip(lines(PARTY_WIDTH)[0], () => lines(NAME_WIDTH));
}

/** @type {Record<string, Unit>} */
const UNITS = {
  name: { type: "name", show: (name) => within(name, NAME_WIDTH) },
  text: { type: "text", show: (text) => text },
  id: {
    type: "number", show: (id, row) => (row.count > 1 ? `×${formatCount(row.count)}` : `${id}`),
  },
  time: { type: "number", show: formatSeconds },
  count: { type: "number", show: formatCount },
  number: { type: "number", show: formatNumber },
  share: { type: "number", show: formatShare },
  speedup: { type: "number", show: formatSpeedup },
  parallelism: {
    type: "number",
    show: (effective, row) => `${formatMean(effective)}/${formatMean(row.nominal_parallelism)}`,
  },
  levels: {
    type: "picture", legend: LEVELS, order: (levels) => sum(partsOf(LEVELS, levels)),
    show: (levels, _, largest) => stackedBar(LEVELS, partsOf(LEVELS, levels), largest),
  },
  states: {
    type: "picture", legend: STATES, order: (_, row) => sum(partsOf(STATES, row)),
    show: (_, row, largest) => stackedBar(STATES, partsOf(STATES, row), largest),
  },
  parties: {
    type: "text", show: partiesCell,
    order: (parties, row) => (row.wait_s > 0 ? parties[0]?.function ?? null : null),
  },
  histogram: {
    type: "picture", show: waitHistogram,
    order: (buckets, row) => (buckets.length > 0 ? row.wait_s / row.contended : null),
  },
};

/**
 * What a cell sorts by; null if it is empty.
 * @param {Column} column
 * @param {Row} row
 * @returns {number | string | null}
 */
function cellOrder({ key, unit, optional }, row) {
  const value = valueAt(row, key);
  if (value === null || (optional && unit === "time" && value === 0)) return null;
  const { order } = UNITS[unit];
  return order ? order(value, row) : value;
}

/**
 * A share is followed by its time, for which the text has no room.
 * @param {Column} column
 * @param {Row} row
 * @param {Row} holder the summary, with the selection's wall time
 * @param {number} largest of the column's values
 * @returns {Content[]}
 */
function cellContents(column, row, holder, largest) {
  if (column.unless && row[column.unless]) return [column.unless];
  if (cellOrder(column, row) === null) return ["–"];
  const value = valueAt(row, column.key);
  const shown = UNITS[column.unit].show(value, row, largest);
  if (!column.whole) return [shown];
  const whole = valueAt(holder, column.whole) ?? valueAt(row, column.whole);
  return [formatShare(whole > 0 ? value / whole : 0), " ", element("span", "quiet", shown)];
}
