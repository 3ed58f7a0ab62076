// The tables of the other views, each under a tab. pmrec has spelled their cells, and they cover the
// whole page. Those of waits and threads are added up again when only a part is selected.

import { searchTest, showWarnings } from "./controls.js";
import { byId, make, makeButton, remembered } from "./dom.js";
import { formatCount, formatDuration, formatShare } from "./format.js";
import { bindArrows, setTabStop } from "./keyboard.js";
import { STATES, sumOf, sumStates } from "./lanes.js";
import { nameElement, wholeName } from "./names.js";
import { SortableTable, shareCell } from "./table.js";
import { optionsOfSelection } from "./timeline.js";
import { isKnown, selectWait, slicesOf, sumReasons } from "./waits.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./profile.js").Name} Name
 * @typedef {import("./state.js").State} State
 *
 * @typedef {{name: string, title: string, kind: "text" | "name" | "number" | "share"}} ExtraColumn
 *
 * @typedef {object} ExtraRow
 * @property {Name[]} texts
 * @property {(number | null)[]} numbers
 * @property {number} [depth]
 * @property {boolean} [isDoubtful]
 * @property {number} [pid]
 * @property {number} [tid]
 * @property {number[]} [time] Its start and its end.
 *
 * @typedef {object} ExtraTable As in report/text/view_table.h.
 * @property {string} name
 * @property {string} title
 * @property {string} options
 * @property {string} note
 * @property {string} finding
 * @property {string[]} warnings
 * @property {string[]} remarks Its routine warnings.
 * @property {ExtraColumn[]} columns
 * @property {number} rowCount There may be more than the page holds.
 * @property {ExtraRow[]} rows
 *
 * @typedef {Pick<ExtraTable, "columns" | "rows">} Cells
 * @typedef {(profile: Profile, table: ExtraTable, state: State) => Cells} Narrower
 */

/** @type {Narrower} Percentiles need the single waits, most of which the page does not hold. */
function selectedWaits(profile, table, state) {
  const keys = table.columns.filter(({ kind }) => kind === "name");
  const { rows, blocked } = sumReasons(
    profile,
    state,
    keys.map(({ name }) => name),
  );
  return {
    columns: [
      ...table.columns.slice(0, 2),
      { name: "samples", title: "Samples", kind: "number" },
      ...keys,
    ],
    rows: rows
      .filter(({ reason }) => table.name !== "locks" || isKnown(reason.lock))
      .map(({ reason, weight, samples }) => ({
        texts: [
          formatShare(weight, blocked),
          formatDuration(weight),
          formatCount(samples),
          ...keys.map(({ name }) => reason[name]),
        ],
        numbers: [weight, weight, samples],
      })),
  };
}

/** @type {Narrower} */
function selectedThreadTimes(profile, { columns }, state) {
  const rows = [...sumStates(profile, state)].map(([thread, times]) => {
    const { name, pid, tid } = profile.threads[thread];
    const wall = sumOf(times);
    /** @type {Record<string, [string, number | null]>} */
    const cells = {
      wall_ns: [formatDuration(wall), wall],
      pid: [String(pid), pid],
      tid: [String(tid), tid],
      comm: [name, null],
    };
    times.forEach((time, kind) => {
      const share = `${Math.round((100 * time) / wall)}%`.padStart(4);
      cells[`${STATES[kind]}_ns`] = [`${formatDuration(time)} ${share}`, time];
    });
    const own = columns.map((column) => cells[column.name]);
    return { texts: own.map(([text]) => text), numbers: own.map(([, number]) => number), tid };
  });
  return { columns, rows: rows.sort((a, b) => Number(b.numbers[1]) - Number(a.numbers[1])) };
}

/** @type {Record<string, Narrower | undefined>} */
const NARROWERS = { waits: selectedWaits, locks: selectedWaits, threads: selectedThreadTimes };

/**
 * @param {ExtraColumn} column
 * @param {number} index
 * @param {boolean} isLast That one takes the rest of the width, and shows the depth in a tree.
 * @returns {import("./table.js").Column<ExtraRow>}
 */
function extraColumn({ title, kind }, index, isLast) {
  const numeric = kind === "number" || kind === "share";
  /** @param {ExtraRow} row */
  const cell = ({ texts, depth }) => {
    const text = wholeName(texts[index]);
    if (kind === "share") return shareCell(text);
    const content =
      kind === "name"
        ? nameElement(texts[index])
        : make("div", numeric || !isLast ? "" : "wrapped", text);
    const made = make("td", numeric ? "number" : "", content);
    if (kind === "text") made.title = text;
    if (isLast && depth) made.style.paddingLeft = `${8 + 14 * depth}px`;
    return made;
  };
  /** @param {ExtraRow} row */
  const key = (row) => (numeric ? (row.numbers[index] ?? -Infinity) : wholeName(row.texts[index]));
  return { title, numeric, key, cell, width: isLast ? "" : "1%" };
}

/**
 * Draws when in the page's time each row was.
 * @param {Profile} profile
 * @returns {import("./table.js").Column<ExtraRow>}
 */
function whenColumn({ startNs, sliceNs, slices }) {
  const cell = (/** @type {ExtraRow} */ { time = [0, 0] }) => {
    const bar = make("i");
    bar.style.left = formatShare(time[0] - startNs, slices.length * sliceNs);
    bar.style.width = formatShare(time[1] - time[0], slices.length * sliceNs);
    return make("td", "", make("div", "when", bar));
  };
  return { title: "When", width: "22%", key: (row) => row.time?.[0] ?? 0, cell };
}

/**
 * What choosing a row selects: a single wait, a thread at some time, or a process.
 * @param {Profile} profile
 * @param {State} state
 * @param {ExtraRow} row
 * @returns {Partial<State> | undefined}
 */
function selectionOfRow(profile, state, { pid, tid, time }) {
  const thread = tid ? profile.threads.findIndex((each) => each.tid === tid) : -1;
  if (thread < 0)
    return pid ? { pid: pid === state.pid ? -1 : pid, thread: -1, wait: -1 } : undefined;
  if (!time) return { thread: thread === state.thread ? -1 : thread, pid: -1, wait: -1 };
  const wait = profile.waits.findIndex(
    (each) => each.thread === thread && each.startNs === time[0],
  );
  if (wait >= 0) return selectWait(profile, wait);
  return { thread, pid: -1, wait: -1, ...slicesOf(profile, time[0], time[1]) };
}

export class ExtraTables {
  /**
   * @param {Profile} profile
   * @param {import("./state.js").Store} store
   */
  constructor(profile, store) {
    this.profile = profile;
    this.store = store;
    /** @type {SortableTable<ExtraRow>} */
    this.table = new SortableTable("extra", store);
    this.tabs = [{ name: "profile", title: "Profile" }, ...profile.tables].map(
      ({ name, title }) => {
        const button = makeButton("", () => store.go({ tab: name }), title);
        button.id = `tab-${name}`;
        button.setAttribute("role", "tab");
        return button;
      },
    );
    byId("tabs").append(...this.tabs);
    byId("tabs").hidden = !profile.tables.length;
    bindArrows(byId("tabs"), "button", "horizontal");
    this.showWarnings = remembered(showWarnings);
  }

  /** @param {State} state */
  show(state) {
    const { profile, store } = this;
    const open = byId(`tab-${state.tab}`);
    for (const tab of this.tabs) tab.setAttribute("aria-selected", String(tab === open));
    setTabStop(this.tabs, open);
    const table = profile.tables.find(({ name }) => name === state.tab);
    byId("extra-card").hidden = !table;
    if (!table) return;

    const narrower = store.selectsEverything() ? undefined : NARROWERS[table.name];
    const cells = narrower?.(profile, table, state) ?? table;
    const columns = cells.columns.map((column, i) =>
      extraColumn(column, i, i === cells.columns.length - 1),
    );
    if (profile.sliceNs && cells.rows.some((row) => row.time))
      columns.splice(columns.findLastIndex(({ numeric }) => numeric) + 1, 0, whenColumn(profile));
    const test = searchTest(state.search);
    const notes = [
      store.selectsEverything()
        ? ""
        : narrower
          ? "The selection"
          : "Everything, whatever is selected",
      table.note,
      ...table.remarks,
      table.rowCount > table.rows.length ? `The first ${formatCount(table.rows.length)} rows` : "",
    ];
    byId("extra-hint").textContent = notes
      .filter(Boolean)
      .map((note) => note.replace(/\.?$/, "."))
      .join(" ");
    byId("extra-options").textContent =
      `pmrec report ${table.options} ${narrower ? optionsOfSelection(profile, state) : ""}`.trim();
    byId("matched").textContent = "";
    this.showWarnings("extra-warnings", table.warnings);
    this.table.show({
      name: table.name,
      columns,
      rows: test ? cells.rows.filter((row) => row.texts.some(test)) : cells.rows,
      empty: test ? "No row matches" : "None in the selection",
      choose: (row) => selectionOfRow(profile, store.state, row),
      isChosen: ({ pid, tid, time }) =>
        tid
          ? tid === profile.threads[state.thread]?.tid &&
            (!time || slicesOf(profile, time[0], time[1]).from === state.from)
          : pid === state.pid,
      className: (row) => (row.isDoubtful ? "doubtful" : ""),
    });
  }
}
