// A table that sorts by any column and shows its first rows.

const FIRST_ROWS = 10;
const MORE_ROWS = 5; // times as many
const COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} meaning
 * @property {"name" | "text" | "number" | "picture"} type
 * @property {(row: Row) => number | string | null | undefined} value to sort by, if known
 * @property {(row: Row, largest: number) => Content} show
 */

/**
 * @template Row
 * @param {string} title
 * @param {string} meaning
 * @param {(value: number) => string} format
 * @param {(row: Row) => number | null | undefined} value
 * @returns {Column<Row>}
 */
function numberColumn(title, meaning, format, value) {
  return {
    title, meaning, type: "number",
    value: (row) => (Number.isFinite(value(row)) ? value(row) : null),
    show: (row) => format(value(row) ?? 0),
  };
}

/** @template Row */
class Table {
  /**
   * @param {string} id of its section
   * @param {Column<Row>[]} columns
   * @param {string[]} order the titles to sort by at first; later ones break ties
   * @param {Category[]} legend
   */
  constructor(id, columns, order, legend) {
    this.section = byId(id);
    this.columns = columns;
    this.order = order.flatMap((title) => columns.filter((column) => column.title === title))
      .map((column) => ({ column, descending: true }));
    this.limit = FIRST_ROWS;
    /** @type {Row[]} */
    this.rows = [];
    this.table = element("table", "");
    this.more = button("", () => {
      this.limit *= MORE_ROWS;
      this.draw();
    });
    this.section.append(element("div", "scroller", this.table), element("div", "table-foot",
      this.more, element("span", "legend", ...legend.map((each) => legendKey(each)))));
  }

  /** Unknown values come last either way. */
  sortedRows() {
    const keyed = this.rows.map((row) =>
      ({ row, keys: this.order.map(({ column }) => column.value(row) ?? null) }));
    return keyed.sort((a, b) => {
      for (let index = 0; index < a.keys.length; index++) {
        const [left, right] = [a.keys[index], b.keys[index]];
        if (left === right) continue;
        if (left === null || right === null) return left === null ? 1 : -1;
        const order = typeof left === "number" && typeof right === "number"
          ? left - right : COLLATOR.compare(String(left), String(right));
        return this.order[index].descending ? -order : order;
      }
      return 0;
    }).map(({ row }) => row);
  }

  /** @param {Column<Row>} column @param {boolean} descending */
  sortBy(column, descending) {
    this.order = [{ column, descending }, ...this.order.filter((key) => key.column !== column)];
    this.draw();
    /** @type {HTMLElement | null} */ (this.table.querySelector("[aria-sort] button"))?.focus();
  }

  /** @param {Column<Row>[]} columns */
  headings(columns) {
    const sorted = this.order.find(({ column }) => columns.includes(column));
    return columns.map((column) => {
      const isNumeric = column.type === "number" || column.type === "picture";
      const descending = column === sorted?.column ? !sorted.descending : isNumeric;
      const cell = element("th", column.type,
        button("plain", () => this.sortBy(column, descending), column.title));
      if (column === sorted?.column) {
        cell.setAttribute("aria-sort", sorted.descending ? "descending" : "ascending");
      }
      return withTooltip(cell, () => [column.meaning]);
    });
  }

  /** A column with nothing known is left out, as is a table with no rows. */
  draw(rows = this.rows) {
    this.rows = rows;
    this.section.hidden = rows.length === 0;
    /** @param {Column<Row>} column @param {Row} row */
    const isKnown = (column, row) => (column.value(row) ?? null) !== null;
    const columns = this.columns.filter((column) => rows.some((row) => isKnown(column, row)));
    const largest = columns.map(({ type, value }) => (type === "picture"
      ? rows.reduce((most, row) => Math.max(most, Number(value(row) ?? 0)), 0) : 0));
    /** @param {Row} row */
    const line = (row) => element("tr", "", ...columns.map((column, index) =>
      element("td", column.type, isKnown(column, row) ? column.show(row, largest[index]) : "–")));
    const body = element("tbody", "");
    for (const row of this.sortedRows().slice(0, this.limit)) body.append(line(row));
    this.table.replaceChildren(element("thead", "", element("tr", "", ...this.headings(columns))),
      body);
    this.more.hidden = rows.length <= this.limit;
    this.more.textContent = rows.length <= MORE_ROWS * this.limit
      ? `Show all ${formatCount(rows.length)}` : `Show more of the ${formatCount(rows.length)}`;
  }
}
