// The tables under the flame graph: functions, the chosen one's calls, and source lines.

import { isChecked, onInput } from "./controls.js";
import { byId } from "./dom.js";
import { formatCount } from "./format.js";
import { SortableTable, numberColumn, shareColumn, textCell, textColumn } from "./table.js";

/**
 * @typedef {import("./measure.js").Measure} Measure
 * @typedef {import("./measure.js").FunctionRow} FunctionRow
 * @typedef {import("./measure.js").CallRow} CallRow
 * @typedef {import("./measure.js").LineRow} LineRow
 * @typedef {{func: number}} AnyRow
 * @typedef {Record<"flame" | "table", Measure>} Measures
 */

export class Details {
  /** @param {Measures} measures */
  constructor(measures) {
    this.profile = measures.table.tree.profile;
    const { functions, binaries, lines } = this.profile;
    this.measures = measures;
    /** @type {keyof Measures} Where the choice was made. Its calls and lines agree with that. */
    this.source = "table";
    /** @type {boolean[] | null} */
    this.matches = null;
    /** The function that the user chose, or -1 to follow the hottest. */
    this.chosen = -1;
    this.hottest = -1;

    const whole = () => this.measures.table.weight;
    const name = (/** @type {AnyRow} */ row) => functions[row.func].name;
    const binary = (/** @type {AnyRow} */ row) => binaries[functions[row.func].binary].name;
    const choose = (/** @type {AnyRow} */ row) => this.choose(row.func, this.source);
    const isChosen = (/** @type {AnyRow} */ row) => row.func === this.current();

    /** @type {import("./table.js").Column<FunctionRow>[]} */
    const functionColumns = [
      shareColumn("Self", (row) => row.self, whole),
      shareColumn("Total", (row) => row.total, whole, "total"),
      numberColumn("Samples", (row) => row.samples),
      textColumn("Function", name, "name"),
      textColumn("Binary", binary, "faint", "22%"),
    ];
    this.functions = new SortableTable(
      "functions",
      functionColumns,
      (row) => this.choose(row.func, "table"),
      isChosen,
    );

    /** @type {(title: string) => import("./table.js").Column<CallRow>[]} */
    const callColumns = (title) => [
      shareColumn("Total", (row) => row.weight, whole, "total"),
      textColumn(title, name, "name"),
    ];
    this.callers = new SortableTable("callers", callColumns("Called by"), choose);
    this.callees = new SortableTable("callees", callColumns("Calls"), choose);

    /** @param {LineRow} row */
    const placeCell = (row) => {
      const { file, line } = lines[row.line];
      return textCell("", `${file.slice(file.lastIndexOf("/") + 1)}:${line}`, `${file}:${line}`);
    };
    /** @param {LineRow} row */
    const placeKey = (row) => `${lines[row.line].file}:${String(lines[row.line].line).padStart(9)}`;
    /** @type {import("./table.js").Column<LineRow>[]} */
    const lineColumns = [
      shareColumn("Self", (row) => row.weight, whole),
      numberColumn("Samples", (row) => row.samples),
      { title: "Line", width: "16%", key: placeKey, cell: placeCell },
      textColumn("Function", name, "name faint", "24%"),
      textColumn("Source", (row) => lines[row.line].text, "name"),
    ];
    this.lines = new SortableTable("lines", lineColumns, choose);
    if (lines.length > 1 && !lines.some((line) => line.text))
      byId("lines-hint").textContent = "The source files were not found; see --source-map";
    onInput(["lines-of-chosen"], () => this.showLines());
  }

  current() {
    return this.chosen < 0 ? this.hottest : this.chosen;
  }

  /**
   * @param {number} func
   * @param {keyof Measures} source
   */
  choose(func, source) {
    this.chosen = this.profile.functions[func].binary < 0 ? -1 : func;
    this.source = this.chosen < 0 ? "table" : source;
    this.functions.markChosen();
    this.showCalls();
    this.showLines();
  }

  /**
   * @param {Measures} measures
   * @param {boolean[] | null} matches By function.
   */
  show(measures, matches) {
    this.measures = measures;
    this.matches = matches;
    const all = measures.table.functions();
    const rows = all.filter((row) => matches?.[row.func] ?? true);
    this.hottest = rows.length ? rows.reduce((a, b) => (b.self > a.self ? b : a)).func : -1;
    const part = matches ? `${formatCount(rows.length)} of ` : "";
    byId("functions-hint").textContent = part + formatCount(all.length);
    this.functions.show(rows, all.length ? "No function matches" : "No samples");
    this.showCalls();
    this.showLines();
  }

  showCalls() {
    const measure = this.measures[this.source];
    const func = this.current();
    byId("chosen").textContent = this.profile.functions[func]?.name ?? "";
    this.callers.show(measure.calls(func, "callers"), "None");
    this.callees.show(measure.calls(func, "callees"), "None");
  }

  showLines() {
    const only = isChecked("lines-of-chosen") ? this.current() : -1;
    const rows = this.measures[this.source]
      .lines()
      .filter(({ func }) => (only < 0 ? (this.matches?.[func] ?? true) : func === only));
    this.lines.show(rows, "No source lines are known for these samples");
  }
}
