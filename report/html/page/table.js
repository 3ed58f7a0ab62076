// A sortable table. It shows its first rows, and more on request.

import { byId, make } from "./dom.js";
import { formatCount, formatShare } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [width]
 * @property {boolean} [numeric] Right-aligned, and sorted from the greatest at first.
 * @property {(row: Row) => number | string} key What to sort by.
 * @property {(row: Row) => HTMLElement} cell
 */

const PAGE_ROWS = 100;

/**
 * @param {string} className
 * @param {string} text
 * @param {string} whole Shown on pointing, since the text may be cut.
 */
export function textCell(className, text, whole = text) {
  const cell = make("td", className, text);
  cell.title = whole;
  return cell;
}

/**
 * A percentage with a bar behind it.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} part
 * @param {() => number} whole
 * @returns {Column<Row>}
 */
export function shareColumn(title, part, whole, className = "") {
  const cell = (/** @type {Row} */ row) => {
    const share = formatShare(part(row), whole());
    const made = make("td", `share ${className}`, share);
    made.style.setProperty("--share", share);
    return made;
  };
  return { title, width: "92px", numeric: true, key: part, cell };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
export function numberColumn(title, key, format = formatCount) {
  const cell = (/** @type {Row} */ row) => make("td", "number", format(key(row)));
  return { title, width: "104px", numeric: true, key, cell };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} key
 * @param {string} className
 * @param {string} [width]
 * @returns {Column<Row>}
 */
export function textColumn(title, key, className, width) {
  return { title, width, key, cell: (row) => textCell(className, key(row)) };
}

/** @template Row */
export class SortableTable {
  /**
   * @param {string} id
   * @param {Column<Row>[]} columns The table starts sorted by the first.
   * @param {(row: Row) => void} [onChoose]
   * @param {(row: Row) => boolean} [isChosen]
   */
  constructor(id, columns, onChoose, isChosen) {
    this.onChoose = onChoose;
    this.isChosen = isChosen;
    this.columns = columns;
    this.sortColumn = columns[0];
    this.descending = true;
    this.limit = PAGE_ROWS;
    this.emptyText = "";
    /** @type {Row[]} */
    this.rows = [];
    this.headings = columns.map((column) => this.heading(column));
    this.body = make("tbody");
    this.foot = make("tfoot");
    byId(id).append(make("thead", "", make("tr", "", ...this.headings)), this.body, this.foot);
  }

  /** @param {Column<Row>} column */
  heading(column) {
    const button = make("button", "", column.title);
    button.addEventListener("click", () => {
      this.descending = column === this.sortColumn ? !this.descending : Boolean(column.numeric);
      this.sortColumn = column;
      this.show(this.rows, this.emptyText);
    });
    const heading = make("th", column.numeric ? "number" : "", button);
    heading.style.width = column.width ?? "";
    return heading;
  }

  /**
   * @param {Row[]} rows
   * @param {string} emptyText
   */
  show(rows, emptyText) {
    const sign = this.descending ? -1 : 1;
    const keyed = rows.map((row) => ({ row, key: this.sortColumn.key(row) }));
    keyed.sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)));
    this.rows = keyed.map(({ row }) => row);
    this.emptyText = emptyText;
    this.headings.forEach((heading, index) => {
      if (this.columns[index] !== this.sortColumn) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    });
    this.body.replaceChildren(...this.rows.slice(0, this.limit).map((row) => this.line(row)));
    this.markChosen();
    this.showFoot();
  }

  markChosen() {
    Array.from(this.body.children).forEach((line, index) => {
      line.setAttribute("aria-current", String(this.isChosen?.(this.rows[index]) ?? false));
    });
  }

  /** @param {Row} row */
  line(row) {
    const line = make("tr", "", ...this.columns.map((column) => column.cell(row)));
    const { onChoose } = this;
    if (!onChoose) return line;
    line.tabIndex = 0;
    line.addEventListener("click", () => onChoose(row));
    line.addEventListener("keydown", (event) => event.key === "Enter" && onChoose(row));
    return line;
  }

  showFoot() {
    const hidden = this.rows.length - this.limit;
    const more = make("button", "", `Show more (${formatCount(hidden)} left)`);
    more.addEventListener("click", () => {
      this.limit *= 2;
      this.show(this.rows, this.emptyText);
    });
    const cell = make("td", "", hidden > 0 ? more : this.emptyText);
    cell.colSpan = this.columns.length;
    this.foot.replaceChildren(make("tr", "", cell));
    this.foot.hidden = hidden <= 0 && this.rows.length > 0;
  }
}
