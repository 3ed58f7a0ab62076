// The tables under the flame graph: functions, the chosen one's calls and source, and the hot lines.

import { byId, make, remembered } from "./dom.js";
import { formatCount, formatWeight } from "./format.js";
import { nameElement } from "./names.js";
import { describeMissingText, placeOfLine, showSource } from "./source.js";
import { SortableTable, nameColumn, numberColumn, shareColumn } from "./table.js";
import { textCell, textColumn } from "./table.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./state.js").State} State
 * @typedef {import("./measure.js").Measure} Measure
 * @typedef {import("./measure.js").FunctionRow} FunctionRow
 * @typedef {import("./measure.js").CallRow} CallRow
 * @typedef {import("./measure.js").LineRow} LineRow
 * @typedef {(withInlined: boolean, frames?: number) => Measure} Measures Of the selection.
 */

/** @template Row @typedef {import("./table.js").Column<Row>} Column */

/**
 * Without a search, the code below a wait's origin is left out: every wait ends in the scheduler.
 * A search also finds the inlined calls that the flame graph shows.
 * @param {Measure} measure
 * @param {Measure} searched
 * @param {boolean[] | null} matches
 */
function findFunctionRows(measure, searched, matches) {
  const rows = measure.functions().filter((row) => (matches ? matches[row.func] : row.isAbove));
  const byFunction = new Map(rows.map((row) => [row.func, row]));
  for (const row of matches ? searched.functions() : []) {
    if (matches?.[row.func] && row.total > (byFunction.get(row.func)?.total ?? -1))
      byFunction.set(row.func, { ...row, isInlined: true });
  }
  return [...byFunction.values()].sort((a, b) => b.self - a.self || b.total - a.total);
}

/**
 * The column of amounts, where a number of samples says little about them.
 * @template Row
 * @param {import("./profile.js").ProfileEvent} event
 * @param {(row: Row) => number} weight
 * @returns {Column<Row>[]}
 */
function amountColumns(event, weight) {
  if (event.kind === "cpu" || event.unit === "count") return [];
  const title = event.unit === "bytes" ? "Bytes" : "Time";
  return [numberColumn(title, weight, (amount) => formatWeight(amount, event))];
}

/**
 * @param {Measure} measure
 * @returns {Column<FunctionRow>[]}
 */
function functionColumns({ tree, weight, event }) {
  const { functions, binaries } = tree.profile;
  /** @type {Column<FunctionRow>} */
  const names = nameColumn("Function", (row) => functions[row.func].name);
  const binary = (/** @type {FunctionRow} */ row) => binaries[functions[row.func].binary].name;
  return [
    shareColumn(
      "Self",
      (row) => row.self,
      () => weight,
    ),
    shareColumn(
      "Total",
      (row) => row.total,
      () => weight,
      "total",
    ),
    ...amountColumns(event, (/** @type {FunctionRow} */ row) => row.self),
    { ...numberColumn("Samples", (row) => row.samples), className: "minor" },
    names,
    textColumn("Binary", binary, "faint", "18%"),
  ];
}

/**
 * @param {Measure} measure
 * @returns {Column<LineRow>[]}
 */
function lineColumns({ tree, weight, event }) {
  const { functions, lines } = tree.profile;
  /** @param {LineRow} row */
  const placeCell = ({ line }) =>
    textCell("", placeOfLine(lines[line]), `${lines[line].file}:${lines[line].line}`);
  /** @param {LineRow} row */
  const placeKey = ({ line }) => `${lines[line].file}:${String(lines[line].line).padStart(9)}`;
  return [
    shareColumn(
      "Self",
      (row) => row.weight,
      () => weight,
    ),
    ...amountColumns(event, (/** @type {LineRow} */ row) => row.weight),
    { ...numberColumn("Samples", (row) => row.samples), className: "minor" },
    { title: "Line", width: "18%", key: placeKey, cell: placeCell },
    nameColumn("Function", (row) => functions[row.func].name, "24%"),
    textColumn("Source", (row) => lines[row.line].text ?? "", "name"),
  ];
}

export class Details {
  /**
   * @param {Profile} profile
   * @param {import("./state.js").Store} store
   */
  constructor(profile, store) {
    this.profile = profile;
    /** @type {SortableTable<FunctionRow>} */
    this.functions = new SortableTable("functions", store);
    /** @type {SortableTable<CallRow>[]} */
    this.calls = ["callers", "callees"].map((id) => new SortableTable(id, store));
    /** @type {SortableTable<LineRow>} */
    this.lines = new SortableTable("lines", store);
    this.functionRows = remembered(findFunctionRows);
    this.callRows = remembered((/** @type {Measure} */ measure, /** @type {number} */ func) => [
      measure.calls(func, "callers"),
      measure.calls(func, "callees"),
    ]);
    this.lineRows = remembered(
      /** @type {(measure: Measure, within: number, matches: boolean[] | null) => LineRow[]} */
      (measure, within, matches) =>
        measure.lines(within).filter(({ func }) => matches?.[func] ?? true),
    );
    this.showSource = remembered(showSource);
  }

  /**
   * @param {State} state
   * @param {Measures} measures
   * @param {boolean[] | null} matches By function.
   */
  show(state, measures, matches) {
    const measure = measures(state.inlineRows);
    const searched = measures(state.inline || state.inlineRows);
    const rows = this.functionRows(measure, searched, matches);
    const hottest = rows.at(0);
    const func = state.chosen < 0 ? (hottest?.func ?? -1) : state.chosen;
    const inlineCalls =
      state.chosen < 0 ? (hottest?.isInlined ?? state.inlineRows) : state.inlineCalls;
    byId("functions-hint").textContent = `${formatCount(rows.length)}${matches ? " found" : ""}`;
    this.functions.show({
      columns: functionColumns(measure),
      rows,
      empty: measure.functions().length ? "No function matches" : "No samples",
      order: "-0",
      choose: (row) => ({ chosen: row.func, inlineCalls: row.isInlined ?? state.inlineRows }),
      isChosen: (row) => row.func === func,
      className: (row) => (row.isInlined ? "inlined" : ""),
    });
    this.showCalls(measures(inlineCalls), func, inlineCalls);

    // An interpreted function's lines bear the cost of the native code that runs them.
    const { functions, binaries, places } = this.profile;
    const isManaged = binaries[functions[func]?.binary]?.managed;
    const ownLines = measures(
      searched.tree.withInlined,
      isManaged ? places.length - 1 : state.frames,
    );
    this.showSource(ownLines, func);
    if (state.onlyChosen && func >= 0) this.showLines(ownLines, func, null);
    else this.showLines(matches ? searched : measure, -1, matches);
  }

  /**
   * @param {Measure} measure
   * @param {number} func
   * @param {boolean} inlineCalls
   */
  showCalls(measure, func, inlineCalls) {
    const { functions } = this.profile;
    byId("chosen").replaceChildren(func < 0 ? make("span") : nameElement(functions[func].name));
    this.callRows(measure, func).forEach((rows, index) =>
      this.calls[index].show({
        columns: [
          shareColumn(
            "Total",
            (row) => row.weight,
            () => measure.weight,
            "total",
          ),
          nameColumn(["Called by", "Calls"][index], (row) => functions[row.func].name),
        ],
        rows,
        empty: "None",
        order: "-0",
        choose: (row) => ({ chosen: row.func, inlineCalls }),
      }),
    );
  }

  /**
   * @param {Measure} measure
   * @param {number} within
   * @param {boolean[] | null} matches
   */
  showLines(measure, within, matches) {
    const rows = this.lineRows(measure, within, matches);
    byId("lines-card").hidden = this.profile.lines.length <= 1;
    byId("lines-hint").textContent = describeMissingText(this.profile, rows);
    this.lines.show({
      columns: lineColumns(measure),
      rows,
      empty: "No source lines are known for these samples",
      order: "-0",
      choose: (row) => ({ chosen: row.func, inlineCalls: measure.tree.withInlined }),
    });
  }
}
