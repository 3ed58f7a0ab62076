// The page of `pmrec diff`. Which functions changed beyond noise is decided by pmrec and comes
// with the data. A box is coloured by the change in those functions, in it and below it.

import { CallTree } from "./call-tree.js";
import { describeFunction, findMatches, searchTest, showLegend, showMatched } from "./controls.js";
import { byId, make, remembered } from "./dom.js";
import { showFindings } from "./findings.js";
import { calleeBoxes, callerBoxes } from "./flame-tree.js";
import { FlameGraph } from "./flame.js";
import { formatShare, formatSigned, formatWeight } from "./format.js";
import { Measure, sumSites } from "./measure.js";
import { foldedName, wholeName } from "./names.js";
import { Palette } from "./palette.js";
import { SortableTable, nameColumn, numberColumn, textColumn } from "./table.js";

/**
 * @typedef {object} ChangeRow Pairs are before and after, and costs are for one run.
 * @property {import("./profile.js").Name} name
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
/** A box is mixed if its changes one way are at least this part of those the other way. */
const LEAST_OPPOSED_PART = 0.25;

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
 * @param {ProfileEvent} event
 * @returns {import("./table.js").Column<ChangeRow>[]}
 */
function changeColumns(event) {
  const cost = (/** @type {number} */ weight) => formatWeight(weight, event);
  const points = (/** @type {number} */ size) => `${size.toFixed(2)} pt`;
  /** @type {(row: ChangeRow, text: string) => HTMLElement} */
  const tinted = ({ verdict }, text) =>
    make("td", `number ${verdict === "noise" ? "faint" : verdict}`, text);
  /** @type {(title: string, key: (row: ChangeRow) => number, text: (row: ChangeRow) => string) =>
   *   import("./table.js").Column<ChangeRow>} */
  const column = (title, key, text) => ({
    ...numberColumn(title, key),
    width: "100px",
    cell: (row) => tinted(row, text(row)),
  });
  /** @param {ChangeRow} row Real changes come first, and the largest first. */
  const rank = (row) => {
    const size = Math.abs(difference(row.cost));
    return row.verdict === "noise" ? -1 / (1 + size) : size;
  };
  /** @param {import("./table.js").Column<ChangeRow>} each It gives way in a narrow window. */
  const minor = (each) => ({ ...each, className: "minor" });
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
    minor(numberColumn("Before", (row) => row.cost[0], cost)),
    numberColumn("After", (row) => row.cost[1], cost),
    minor(
      numberColumn(
        "Share",
        (row) => difference(row.percent),
        (size) => formatSigned(size, points),
      ),
    ),
    nameColumn("Function", (row) => row.name),
    minor(textColumn("Binary", (row) => row.binary, "faint", "15%")),
  ];
}

/**
 * What the functions that really changed have gained, and what they have lost, as two measures.
 * @param {Measure[]} sides
 * @param {ChangeRow[]} rows
 * @returns {import("./flame-tree.js").Weights[]}
 */
function realChanges([before, after], rows) {
  const { tree, selfSamples, totalSamples } = after;
  const changed = new Set(rows.filter((row) => row.verdict !== "noise").map((row) => row.func));
  const { node, charged } = after.places;
  const net = new Float64Array(tree.size);
  for (let site = 0; site < node.length; site++) {
    if (changed.has(tree.func[tree.nodeOf[charged[site]]]))
      net[tree.nodeOf[node[site]]] += after.siteWeight[site] - before.siteWeight[site];
  }
  return [1, -1].map((sign) => {
    const selfWeight = net.map((change) => Math.max(0, sign * change));
    return {
      tree,
      selfSamples,
      totalSamples,
      selfWeight,
      totalWeight: tree.accumulate(selfWeight),
    };
  });
}

/**
 * @param {Palette} palette
 * @param {import("./flame-tree.js").Box} box
 */
function colourOfChange(palette, { amounts }) {
  const [, before, after, gained, lost] = amounts.map(({ weight }) => weight);
  const [less, more] = [gained, lost].sort((a, b) => a - b);
  const isMixed = less > 0 && less >= LEAST_OPPOSED_PART * more;
  const part = (isMixed ? more : more - less) / Math.max(before, after);
  if (!(part >= FAINTEST_CHANGE)) return palette.muted;
  const direction = isMixed ? "mixed" : gained > lost ? "slower" : "faster";
  return palette.ofChange(direction, Math.min(1, part / STRONGEST_CHANGE));
}

/**
 * The largest real change each way, in each event.
 * @param {ProfileEvent[]} events
 * @param {ComparisonData} comparison
 * @returns {import("./findings.js").Finding[]}
 */
function findingsOfComparison(events, comparison) {
  return comparison.flatMap(({ rows }, event) => {
    const prefix = events.length > 1 ? `${events[event].name}: ` : "";
    /** @type {import("./findings.js").Finding[]} */
    const findings = ["slower", "faster"].flatMap((verdict) => {
      const changed = rows.filter((row) => row.verdict === verdict);
      changed.sort((a, b) => Math.abs(difference(b.cost)) - Math.abs(difference(a.cost)));
      if (!changed.length) return [];
      const [{ name, cost }] = changed;
      const more = changed.length > 1 ? `, and ${changed.length - 1} more` : "";
      const text = [
        prefix,
        make("span", "name", foldedName(name)),
        ` ${formatPair(cost, events[event])}${more}`,
      ];
      const label = verdict === "slower" ? "Slower" : "Faster";
      return [{ label, text, view: { event, search: wholeName(name), before: !cost[1] } }];
    });
    const none = {
      label: "Same",
      text: [`${prefix}no function changed beyond noise`],
      view: { event },
    };
    return findings.length ? findings : [none];
  });
}

export class ComparisonPage {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {ComparisonData} comparison
   * @param {import("./state.js").Store} store
   */
  constructor(profile, comparison, store) {
    this.comparison = comparison;
    this.tree = new CallTree(profile, true);
    this.flame = new FlameGraph(store, () => ({}));
    /** @type {SortableTable<ChangeRow>} */
    this.table = new SortableTable("functions", store);
    this.measure = remembered((/** @type {number} */ event) => {
      const sides = [0, 1]
        .map((side) => sumSites(profile, { event, thread: -1, pid: -1, from: side, to: side + 1 }))
        .map((sums) => new Measure(this.tree, sums));
      return { sides, changes: realChanges(sides, comparison[event].rows) };
    });
    for (const id of ["timeline-card", "calls-card", "lines-card"]) byId(id).hidden = true;
    byId("before-switch").hidden = false;
    document.body.classList.add("comparison");
    byId("functions-hint").textContent = "Each function's own cost, for one run";
    showFindings(store, findingsOfComparison(profile.events, comparison));
  }

  /** @param {import("./state.js").State} state */
  show(state) {
    const { total, rows } = this.comparison[state.event];
    const event = this.tree.profile.events[state.event];
    const verdict = total.verdict === "noise" ? "within noise" : total.verdict;
    const summary = `${formatPair(total.cost, event)} `;
    byId("totals").replaceChildren(summary, make("span", total.verdict, verdict));
    const test = searchTest(state.search);
    this.table.show({
      columns: changeColumns(event),
      rows: test ? rows.filter((row) => test(row.name)) : rows,
      empty: "No function that matches has a cost of its own",
      order: "-0",
    });
    this.showFlame(state, event);
  }

  /**
   * @param {import("./state.js").State} state
   * @param {ProfileEvent} event
   */
  showFlame(state, event) {
    const { profile } = this.tree;
    const { sides, changes } = this.measure(state.event);
    const widths = sides[state.before ? 0 : 1];
    const matches = findMatches(profile, state.search);
    showMatched(widths, matches);
    const palette = new Palette(profile, [], false);
    const measures = [widths, ...sides, ...changes];
    this.flame.show(state.invert ? callerBoxes(measures) : calleeBoxes(measures), {
      hint: "Click a box to zoom",
      label: ({ func }) => profile.functions[func].name,
      colour: (box) => {
        if (matches) return matches[box.func] ? palette.marked() : palette.muted;
        return colourOfChange(palette, box);
      },
      tooltip: (box) => {
        const [, before, after, gained, lost] = box.amounts.map(({ weight }) => weight);
        const real = [gained, -lost]
          .filter(Boolean)
          .map((change) => formatSigned(change, (size) => formatWeight(size, event)));
        const note = real.length
          ? `${real.join(" and ")} in functions that changed beyond noise`
          : "within noise";
        return [
          ...describeFunction(profile, box),
          make("div", "", formatPair([before, after], event)),
          make("div", "faint", note),
        ];
      },
    });
    showLegend("legend", [
      { colour: palette.ofChange("slower", 1), text: "slower" },
      { colour: palette.ofChange("faster", 1), text: "faster" },
      { colour: palette.ofChange("mixed", 1), text: "both" },
      { colour: palette.muted, text: "no function here changed beyond noise" },
    ]);
  }
}
