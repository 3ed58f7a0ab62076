// The page of one profile. The selection of event, thread and time drives every other part.

import { CallTree } from "./call-tree.js";
import { applySearch, bindKeys, chosenEvent, describeFunction, followTheme } from "./controls.js";
import { isChecked, onInput, showLegend } from "./controls.js";
import { Details } from "./details.js";
import { byId, make, typed, whenThereIsTime } from "./dom.js";
import { calleeBoxes, callerBoxes } from "./flame-tree.js";
import { FlameGraph } from "./flame.js";
import { formatSamples, formatShare, formatWeight } from "./format.js";
import { Measure, sumSites } from "./measure.js";
import { Palette } from "./palette.js";
import { Timeline } from "./timeline.js";

const LEGEND_BINARIES = 8;
const LEGEND_SMALLEST_PART = 0.001;

/**
 * @param {Measure} measure
 * @returns {number[]} The self weight of each binary.
 */
function weighBinaries(measure) {
  const { tree, selfWeight } = measure;
  const { binaries, functions } = tree.profile;
  const weights = binaries.map(() => 0);
  for (let node = 1; node < tree.size; node++)
    if (selfWeight[node]) weights[functions[tree.func[node]].binary] += selfWeight[node];
  return weights;
}

/** @param {number[]} weights */
function heaviestFirst(weights) {
  return [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
}

export class ProfilePage {
  /** @param {import("./profile.js").Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.selection = { event: chosenEvent(), thread: -1, from: 0, to: profile.slices.length };
    typed("inline-rows", HTMLInputElement).checked = Boolean(profile.inlinedAtFirst);
    /** @type {CallTree[]} Without and with inlined calls, each made when it is first needed. */
    this.trees = [];
    this.hasInlined = profile.nodes.inlined.includes(1);
    this.measures = this.measureSelection();
    /** Fixed at the start, so that a binary keeps its colour. */
    this.ranking = heaviestFirst(weighBinaries(this.measures.flame));
    this.details = new Details(this.measures);
    this.flame = new FlameGraph((func) => this.details.choose(func, "flame"));
    this.timeline = new Timeline(
      profile,
      this.selection,
      whenThereIsTime(() => this.select()),
    );

    for (const label of document.querySelectorAll(".inline-switch"))
      label.toggleAttribute("hidden", !this.hasInlined);
    byId("clear").addEventListener("click", () => this.clearSelection());
    onInput(
      ["search"],
      whenThereIsTime(() => this.show()),
    );
    onInput(["invert"], () => this.show());
    onInput(["inline", "inline-rows"], () => this.select());
    onInput(["event"], () => {
      Object.assign(this.selection, { event: chosenEvent(), thread: -1 });
      this.select();
    });
    bindKeys(() => {
      this.flame.zoomTo(null);
      this.clearSelection();
    });
    onInput(["invert", "inline", "event"], () => this.flame.skipTrunk());
    followTheme(() => this.show());
  }

  clearSelection() {
    Object.assign(this.selection, { thread: -1, from: 0, to: this.profile.slices.length });
    this.select();
  }

  /** As in the text reports, the graph starts with inlined calls and the table without. */
  measureSelection() {
    const sums = sumSites(this.profile, this.selection);
    /** @type {Measure[]} */
    const made = [];
    const [flame, table] = ["inline", "inline-rows"].map((id) => {
      const withInlined = this.hasInlined && isChecked(id);
      const tree = (this.trees[Number(withInlined)] ??= new CallTree(this.profile, withInlined));
      return (made[Number(withInlined)] ??= new Measure(tree, sums));
    });
    return { flame, table };
  }

  select() {
    this.measures = this.measureSelection();
    this.show();
  }

  show() {
    const { measures, selection } = this;
    const measure = measures.flame;
    const whole =
      selection.thread < 0 && selection.to - selection.from === this.profile.slices.length;
    const weight = formatWeight(measure.weight, measure.event);
    const amount = measure.event.unit === "count" ? `${weight} events` : weight;
    byId("totals").textContent = `${formatSamples(measure.samples)} · ${amount}`;
    byId("clear").hidden = whole;
    const matches = applySearch(measure);
    document.body.classList.toggle("flat", !measure.event.hasStacks);
    this.details.show(measures, matches);
    this.timeline.show();
    this.showFlame(matches);
  }

  /** @param {boolean[] | null} matches */
  showFlame(matches) {
    const { profile } = this;
    const measure = this.measures.flame;
    const palette = new Palette(profile, this.ranking);
    this.flame.show(isChecked("invert") ? callerBoxes([measure]) : calleeBoxes([measure]), {
      hint: measure.event.hasStacks ? "Click a box to zoom" : "Record with -g to see callers",
      label: ({ func }) => profile.functions[func].name,
      colour: ({ func, inlined }) =>
        matches && !matches[func] ? palette.muted : palette.ofFunction(func, inlined),
      tooltip: (box) => {
        const [{ weight, samples }] = box.amounts;
        const share = make("b", "", formatShare(weight, measure.weight));
        const rest = ` · ${formatWeight(weight, measure.event)} · ${formatSamples(samples)}`;
        return [...describeFunction(profile, box), make("div", "", share, rest)];
      },
    });
    const weights = weighBinaries(measure);
    const hottest = heaviestFirst(weights).slice(0, LEGEND_BINARIES);
    const entry = (/** @type {number} */ binary) => ({
      colour: palette.ofBinary(binary),
      text: `${profile.binaries[binary].name} ${formatShare(weights[binary], measure.weight)}`,
    });
    const least = measure.weight * LEGEND_SMALLEST_PART;
    showLegend(hottest.filter((binary) => weights[binary] > least).map(entry));
  }
}
