// A table of the summary, which sorts by any column and shows its first rows.

const FIRST_ROWS = 10;
const MORE_ROWS = 5; // times as many
const COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * What a click on a cell does, if anything. `sorted` is the column that the reader sorted by.
 * @typedef {(row: Row, column: Column, sorted?: Column) => (() => void) | undefined} Action
 */

/** @param {Column} column */
const namesRow = ({ key }) => key === "label" || key === "name";

class Table {
  /** @param {TableShape} shape @param {HTMLElement} parent @param {Action} action */
  constructor({ key, title, columns }, parent, action) {
    /** @param {Column} column The text has names last, where they can be long. */
    const place = (column) => (namesRow(column) ? 0 : column.unit === "text" ? 1 : 2);
    this.columns = [...columns].sort((a, b) => place(a) - place(b));
    this.action = action;
    /** @type {{column: Column, descending: boolean}[]} Later ones break ties. */
    this.order = [];
    this.limit = FIRST_ROWS;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row} */
    this.holder = summary;
    this.table = element("table", "");
    this.legend = element("span", "legend");
    this.more = button("", () => {
      this.limit *= MORE_ROWS;
      this.draw();
    });
    this.section = element("section", "", element("h2", "", title),
      element("div", "scroller", this.table), element("div", "table-foot", this.more, this.legend));
    this.section.id = key;
    parent.append(this.section);
  }

  /** Unknown values come last either way. */
  sortedRows() {
    const keyed = this.rows.map((row) =>
      ({ row, keys: this.order.map(({ column }) => cellOrder(column, row)) }));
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

  /** @param {Column} column @param {boolean} descending */
  sortBy(column, descending) {
    this.order = [{ column, descending }, ...this.order.filter((key) => key.column !== column)];
    this.draw();
    /** @type {HTMLElement | null} */ (this.table.querySelector("[aria-sort] button"))?.focus();
  }

  /** @param {Column[]} columns */
  headings(columns) {
    const sorted = this.order.find(({ column }) => columns.includes(column));
    return columns.map((column) => {
      const { type } = UNITS[column.unit];
      const isNumeric = type === "number" || type === "picture";
      const descending = column === sorted?.column ? !sorted.descending : isNumeric;
      const cell = element("th", type,
        button("plain", () => this.sortBy(column, descending), column.title));
      if (column === sorted?.column) {
        cell.setAttribute("aria-sort", sorted.descending ? "descending" : "ascending");
      }
      return withTooltip(cell, () => (column.meaning ? [column.meaning] : []));
    });
  }

  /** @param {Row} row @param {Column} column @param {number} largest */
  cell(row, column, largest) {
    const { type } = UNITS[column.unit];
    const contents = cellContents(column, row, this.holder, largest);
    const act = type === "picture" ? undefined : this.action(row, column, this.order[0]?.column);
    const cell = element("td", type, ...act ? [button("plain", act, ...contents)] : contents);
    if (!namesRow(column)) return cell;
    const details = [row.module, row.instances > 1 && counted(row.instances, "instance"),
      !act && "id" in row && "No snapshot saw it."];
    return withTooltip(cell, () => [strong(row[column.key]), ...details.filter(Boolean)]);
  }

  /** A column with nothing known is left out, as is a table with no rows. */
  draw(rows = this.rows, holder = this.holder) {
    Object.assign(this, { rows, holder });
    this.section.hidden = rows.length === 0;
    const columns = this.columns.filter((column) =>
      rows.some((row) => cellOrder(column, row) !== null));
    const largest = columns.map((column) => (UNITS[column.unit].legend
      ? rows.reduce((most, row) => Math.max(most, Number(cellOrder(column, row))), 0) : 0));
    const body = element("tbody", "");
    for (const row of this.sortedRows().slice(0, this.limit)) {
      body.append(element("tr", "",
        ...columns.map((column, index) => this.cell(row, column, largest[index]))));
    }
    this.table.replaceChildren(element("thead", "", element("tr", "", ...this.headings(columns))),
      body);
    this.legend.replaceChildren(...columns.flatMap(({ unit }) => UNITS[unit].legend ?? [])
      .filter(({ key }) => rows.some((row) => (row.levels_s ?? row)[key] > 0))
      .map((category) => legendKey(category)));
    this.more.hidden = rows.length <= this.limit;
    this.more.textContent = rows.length <= MORE_ROWS * this.limit
      ? `Show all ${formatCount(rows.length)}` : `Show more of the ${formatCount(rows.length)}`;
  }
}
