// A sortable table. It shows its first rows, and more on request.

import { byId, make, makeButton } from "./dom.js";
import { formatCount, formatShare } from "./format.js";
import { bindArrows, setTabStop } from "./keyboard.js";
import { nameElement, wholeName } from "./names.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [width]
 * @property {string} [className] Of its heading and its cells, so that a style can hide it.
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
 * @param {string} share
 */
export function shareCell(share) {
  const cell = make("td", "share", share);
  cell.style.setProperty("--share", share);
  return cell;
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} part
 * @param {() => number} whole
 * @returns {Column<Row>}
 */
export function shareColumn(title, part, whole, className = "") {
  const cell = (/** @type {Row} */ row) => shareCell(formatShare(part(row), whole()));
  return { title, width: "84px", className, numeric: true, key: part, cell };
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
  return { title, width: "88px", numeric: true, key, cell };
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

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => import("./profile.js").Name} name
 * @param {string} [width]
 * @returns {Column<Row>}
 */
export function nameColumn(title, name, width) {
  const cell = (/** @type {Row} */ row) => make("td", "", nameElement(name(row)));
  return { title, width, key: (row) => wholeName(name(row)), cell };
}

/**
 * @template Row
 * @typedef {object} TableContent
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows Those that the order does not tell apart stay in this one.
 * @property {string} empty What to say if there are none.
 * @property {string} [order] Until the user chooses one, spelled as in the state.
 * @property {string} [name] What the state keeps the order under; by default the element's id.
 * @property {(row: Row) => Partial<import("./state.js").State> | undefined} [choose]
 * @property {(row: Row) => boolean} [isChosen]
 * @property {(row: Row) => string} [className]
 */

/** @template Row */
export class SortableTable {
  /**
   * @param {string} id
   * @param {import("./state.js").Store} store
   */
  constructor(id, store) {
    this.store = store;
    this.element = byId(id);
    this.limit = PAGE_ROWS;
    /** @type {TableContent<Row>} */
    this.content = { columns: [], rows: [], empty: "" };
    this.order = "";
    /** @type {Row[]} */
    this.sorted = [];
    this.head = make("tr");
    this.body = make("tbody");
    this.foot = make("tfoot");
    this.element.append(make("thead", "", this.head), this.body, this.foot);
    this.element.tabIndex = -1;
    bindArrows(this.head, "button", "horizontal");
    bindArrows(this.body, "tr", "vertical");
  }

  /** @param {TableContent<Row>} content It is sorted and laid out only if its rows are new. */
  show(content) {
    const order = this.store.state.sort[content.name ?? this.element.id] ?? content.order ?? "";
    const isSame = content.rows === this.content.rows && order === this.order;
    if (content.name !== this.content.name) this.limit = PAGE_ROWS;
    this.content = content;
    this.order = order;
    if (!isSame) {
      this.sort();
      this.showHead();
      this.showRows();
    }
    const lines = [...this.body.rows];
    const chosen = lines.filter((_, i) => content.isChosen?.(this.sorted[i]));
    for (const line of lines) line.setAttribute("aria-current", String(chosen.includes(line)));
    setTabStop(lines, lines.find((line) => line === document.activeElement) ?? chosen[0]);
  }

  sortColumn() {
    return this.order ? this.content.columns.at(Math.abs(Number(this.order))) : undefined;
  }

  sort() {
    const sign = this.order.startsWith("-") ? -1 : 1;
    const column = this.sortColumn();
    const keyed = this.content.rows.map((row) => ({ row, key: column?.key(row) ?? 0 }));
    keyed.sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)));
    this.sorted = keyed.map(({ row }) => row);
  }

  showHead() {
    const findButtons = () => [...this.head.querySelectorAll("button")];
    const focused = findButtons().findIndex((button) => button === document.activeElement);
    this.head.replaceChildren(...this.content.columns.map((column, i) => this.heading(column, i)));
    const buttons = findButtons();
    setTabStop(buttons, buttons[focused]);
    buttons[focused]?.focus({ preventScroll: true });
  }

  /**
   * @param {Column<Row>} column
   * @param {number} index
   */
  heading(column, index) {
    const isSorted = column === this.sortColumn();
    const isDescending = this.order.startsWith("-");
    const order = `${(isSorted ? !isDescending : column.numeric) ? "-" : ""}${index}`;
    const name = this.content.name ?? this.element.id;
    const sort = () => this.store.go({ sort: { ...this.store.state.sort, [name]: order } });
    const className = `${column.numeric ? "number" : ""} ${column.className ?? ""}`;
    const heading = make("th", className, makeButton("", sort, column.title));
    heading.style.width = column.width ?? "";
    if (isSorted) heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    return heading;
  }

  /** @param {number} [focus] The row that gets the focus if the table had it; else the same one. */
  showRows(focus) {
    const { activeElement } = document;
    const hadFocus = [this.body, this.foot].some((part) => part.contains(activeElement));
    const index = focus ?? [...this.body.rows].findIndex((line) => line === activeElement);
    this.body.replaceChildren(...this.sorted.slice(0, this.limit).map((row) => this.line(row)));
    this.showFoot();
    const { rows } = this.body;
    if (hadFocus || activeElement === this.element)
      (rows[index] ?? rows[0] ?? this.element).focus({ preventScroll: true });
  }

  /** @param {Row} row */
  line(row) {
    const cells = this.content.columns.map((column) => {
      const cell = column.cell(row);
      if (column.className) cell.classList.add(column.className);
      return cell;
    });
    const line = make("tr", this.content.className?.(row), ...cells);
    line.tabIndex = -1;
    if (!this.content.choose?.(row)) return line;
    const choose = () => this.store.go(this.content.choose?.(row) ?? {});
    line.classList.add("choice");
    line.addEventListener("click", choose);
    line.addEventListener("keydown", (event) => event.key === "Enter" && choose());
    return line;
  }

  showFoot() {
    const hidden = this.sorted.length - this.limit;
    const showMore = () => {
      this.limit *= 2;
      this.showRows(this.limit / 2);
      this.show(this.content);
    };
    const more = makeButton("", showMore, `Show more (${formatCount(hidden)} left)`);
    const cell = make("td", "", hidden > 0 ? more : this.content.empty);
    cell.colSpan = this.content.columns.length;
    this.foot.replaceChildren(make("tr", "", cell));
    this.foot.hidden = hidden <= 0 && this.sorted.length > 0;
  }
}
