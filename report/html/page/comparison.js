// The page of `pmrec diff`. Which functions changed beyond noise is decided by pmrec and comes
// with the data. A box is coloured by the change in those functions, in it and below it.

import { CallTree } from "./call-tree.js";
import { applySearch, bindKeys, chosenEvent, describeFunction, followTheme } from "./controls.js";
import { isChecked, onInput, searchTest, showLegend } from "./controls.js";
import { byId, make } from "./dom.js";
import { calleeBoxes, callerBoxes } from "./flame-tree.js";
import { FlameGraph } from "./flame.js";
import { formatShare, formatSigned, formatWeight } from "./format.js";
import { Measure, sumSites } from "./measure.js";
import { Palette } from "./palette.js";
import { SortableTable, numberColumn, textColumn } from "./table.js";

/**
 * @typedef {object} ChangeRow Pairs are before and after, and costs are for one run.
 * @property {string} name
 * @property {string} binary
 * @property {number} func -1 if it is in no stack.
 * @property {number[]} cost
 * @property {number[]} percent
 * @property {"noise" | "slower" | "faster"} verdict
 *
 * @typedef {{total: ChangeRow, rows: ChangeRow[]}[]} ComparisonData By event.
 * @typedef {import("./profile.js").ProfileEvent} ProfileEvent
 */

/** A box whose real change is a smaller part of it than this stays grey. */
const FAINTEST_CHANGE = 0.01;
/** And from this part on it has the full colour. */
const STRONGEST_CHANGE = 0.5;

/** @param {number[]} pair */
function difference([before, after]) {
  return after - before;
}

/** @param {number[]} pair */
function formatRelative([before, after]) {
  return before ? formatSigned(after - before, (size) => formatShare(size, before)) : "new";
}

/**
 * @param {number[]} pair
 * @param {ProfileEvent} event
 */
function formatPair(pair, event) {
  return `${pair.map((cost) => formatWeight(cost, event)).join(" → ")} (${formatRelative(pair)})`;
}

/**
 * @param {() => ProfileEvent} event
 * @returns {import("./table.js").Column<ChangeRow>[]}
 */
function changeColumns(event) {
  const cost = (/** @type {number} */ weight) => formatWeight(weight, event());
  const points = (/** @type {number} */ size) => `${size.toFixed(2)} pt`;
  /** @type {(row: ChangeRow, text: string) => HTMLElement} */
  const tinted = ({ verdict }, text) =>
    make("td", `number ${verdict === "noise" ? "faint" : verdict}`, text);
  /** @type {(title: string, key: (row: ChangeRow) => number, text: (row: ChangeRow) => string) =>
   *   import("./table.js").Column<ChangeRow>} */
  const column = (title, key, text) => ({
    ...numberColumn(title, key),
    cell: (row) => tinted(row, text(row)),
  });
  /** @param {ChangeRow} row Real changes come first, and the largest first. */
  const rank = (row) => {
    const size = Math.abs(difference(row.cost));
    return row.verdict === "noise" ? -1 / (1 + size) : size;
  };
  return [
    column("Verdict", rank, (row) => row.verdict),
    column(
      "Change",
      (row) => difference(row.cost),
      (row) => formatSigned(difference(row.cost), cost),
    ),
    column(
      "Relative",
      (row) => row.cost[1] / row.cost[0],
      (row) => formatRelative(row.cost),
    ),
    numberColumn("Before", (row) => row.cost[0], cost),
    numberColumn("After", (row) => row.cost[1], cost),
    numberColumn(
      "Share",
      (row) => difference(row.percent),
      (size) => formatSigned(size, points),
    ),
    textColumn("Function", (row) => row.name, "name"),
    textColumn("Binary", (row) => row.binary, "faint", "15%"),
  ];
}

/**
 * The change in the functions that really changed, as a measure's weights.
 * @param {Measure[]} sides
 * @param {ChangeRow[]} rows
 * @returns {import("./flame-tree.js").Weights}
 */
function realChange([before, after], rows) {
  const { tree, selfSamples, totalSamples } = after;
  const changed = new Set(rows.filter((row) => row.verdict !== "noise").map((row) => row.func));
  const { node, charged } = tree.profile.sites;
  const selfWeight = new Float64Array(tree.size);
  for (let site = 0; site < node.length; site++) {
    if (changed.has(tree.func[tree.nodeOf[charged[site]]]))
      selfWeight[tree.nodeOf[node[site]]] += after.siteWeight[site] - before.siteWeight[site];
  }
  return { tree, selfSamples, totalSamples, selfWeight, totalWeight: tree.accumulate(selfWeight) };
}

export class ComparisonPage {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {ComparisonData} comparison
   */
  constructor(profile, comparison) {
    this.comparison = comparison;
    this.tree = new CallTree(profile, true);
    this.flame = new FlameGraph(() => {});
    this.table = new SortableTable(
      "functions",
      changeColumns(() => profile.events[chosenEvent()]),
    );
    for (const id of ["timeline-card", "calls-card", "lines-card"]) byId(id).hidden = true;
    byId("before-switch").hidden = false;
    byId("functions-card").classList.add("wide");
    byId("functions-hint").textContent = "Each function's own cost, for one run";
    onInput(["event", "search", "invert", "before"], () => this.show());
    bindKeys(() => {
      this.flame.zoomTo(null);
      this.show();
    });
    followTheme(() => this.show());
  }

  show() {
    const event = chosenEvent();
    const { total, rows } = this.comparison[event];
    const sides = [0, 1]
      .map((side) => sumSites(this.tree.profile, { event, thread: -1, from: side, to: side + 1 }))
      .map((sums) => new Measure(this.tree, sums));
    const verdict = total.verdict === "noise" ? "within noise" : total.verdict;
    const summary = `${formatPair(total.cost, sides[0].event)} `;
    byId("totals").replaceChildren(summary, make("span", total.verdict, verdict));
    const test = searchTest();
    this.table.show(test ? rows.filter((row) => test(row.name)) : rows, "No function matches");
    this.showFlame(sides, rows);
  }

  /**
   * @param {Measure[]} sides
   * @param {ChangeRow[]} rows
   */
  showFlame(sides, rows) {
    const { profile } = this.tree;
    const { event } = sides[0];
    const widths = sides[isChecked("before") ? 0 : 1];
    const matches = applySearch(widths);
    const palette = new Palette(profile, []);
    const measures = [widths, ...sides, realChange(sides, rows)];
    this.flame.show(isChecked("invert") ? callerBoxes(measures) : calleeBoxes(measures), {
      hint: "Click a box to zoom",
      label: ({ func }) => profile.functions[func].name,
      colour: ({ func, amounts: [, before, after, real] }) => {
        if (matches) return matches[func] ? palette.marked() : palette.muted;
        const part = real.weight / Math.max(before.weight, after.weight);
        if (Math.abs(part) < FAINTEST_CHANGE) return palette.muted;
        return palette.ofChange(Math.max(-1, Math.min(1, part / STRONGEST_CHANGE)));
      },
      tooltip: (box) => {
        const [, before, after, real] = box.amounts;
        const change = formatSigned(real.weight, (size) => formatWeight(size, event));
        const note = real.weight
          ? `${change} in functions that changed beyond noise`
          : "within noise";
        const pair = formatPair([before.weight, after.weight], event);
        return [
          ...describeFunction(profile, box),
          make("div", "", pair),
          make("div", "faint", note),
        ];
      },
    });
    showLegend([
      { colour: palette.ofChange(1), text: "slower" },
      { colour: palette.ofChange(-1), text: "faster" },
      { colour: palette.muted, text: "no function here changed beyond noise" },
    ]);
  }
}
