// The page of one profile. The selection of event, thread and time drives every other part.

import { CallTree } from "./call-tree.js";
import { applySearch, bindKeys, chosenEvent, describeFunction, followTheme } from "./controls.js";
import { isChecked, onInput, showLegend } from "./controls.js";
import { Details } from "./details.js";
import { byId, make, oncePerFrame, typed } from "./dom.js";
import { calleeBoxes, callerBoxes } from "./flame-tree.js";
import { FlameGraph } from "./flame.js";
import { formatSamples, formatShare, formatWeight } from "./format.js";
import { Measure } from "./measure.js";
import { Palette } from "./palette.js";
import { Timeline } from "./timeline.js";

const LEGEND_BINARIES = 8;

/**
 * @param {Measure} measure
 * @returns {number[]} The self weight of each binary.
 */
function weighBinaries(measure) {
  const { binaries, functions } = measure.tree.profile;
  const weights = binaries.map(() => 0);
  for (const { func, self } of measure.functions()) weights[functions[func].binary] += self;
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
    typed("inline", HTMLInputElement).checked = Boolean(profile.inlinedAtFirst);
    this.tree = new CallTree(profile, isChecked("inline"));
    this.measure = new Measure(this.tree, this.selection);
    /** Fixed at the start, so that a binary keeps its colour. */
    this.ranking = heaviestFirst(weighBinaries(this.measure));
    this.details = new Details(this.measure);
    this.flame = new FlameGraph((func) => this.details.choose(func));
    this.timeline = new Timeline(
      profile,
      this.selection,
      oncePerFrame(() => this.select()),
    );

    byId("inline-switch").hidden = !profile.nodes.inlined.includes(1);
    byId("clear").addEventListener("click", () => this.clearSelection());
    onInput(["invert", "search"], () => this.show());
    onInput(["inline"], () => {
      this.tree = new CallTree(profile, isChecked("inline"));
      this.select();
    });
    onInput(["event"], () => {
      Object.assign(this.selection, { event: chosenEvent(), thread: -1 });
      this.select();
    });
    bindKeys(() => {
      this.flame.zoomTo(null);
      this.clearSelection();
    });
    followTheme(() => this.show());
  }

  clearSelection() {
    Object.assign(this.selection, { thread: -1, from: 0, to: this.profile.slices.length });
    this.select();
  }

  select() {
    this.measure = new Measure(this.tree, this.selection);
    this.show();
  }

  show() {
    const { measure, selection } = this;
    const whole =
      selection.thread < 0 && selection.to - selection.from === this.profile.slices.length;
    const weight = formatWeight(measure.weight, measure.event);
    const amount = measure.event.isTime ? weight : `${weight} events`;
    byId("totals").textContent = `${formatSamples(measure.samples)} · ${amount}`;
    byId("clear").hidden = whole;
    const matches = applySearch(measure);
    this.details.show(measure, matches);
    this.timeline.show();
    this.showFlame(matches);
  }

  /** @param {boolean[] | null} matches */
  showFlame(matches) {
    const { profile, measure } = this;
    const palette = new Palette(profile, this.ranking);
    this.flame.show(isChecked("invert") ? callerBoxes([measure]) : calleeBoxes([measure]), {
      label: ({ func }) => profile.functions[func].name,
      colour: ({ func }) => (matches && !matches[func] ? palette.muted : palette.ofFunction(func)),
      tooltip: ({ func, amounts: [{ weight, samples }] }) => {
        const share = make("b", "", formatShare(weight, measure.weight));
        const rest = ` · ${formatWeight(weight, measure.event)} · ${formatSamples(samples)}`;
        return [...describeFunction(profile, func), make("div", "", share, rest)];
      },
    });
    const weights = weighBinaries(measure);
    const hottest = heaviestFirst(weights).slice(0, LEGEND_BINARIES);
    const entry = (/** @type {number} */ binary) => ({
      colour: palette.ofBinary(binary),
      text: `${profile.binaries[binary].name} ${formatShare(weights[binary], measure.weight)}`,
    });
    showLegend(hottest.filter((binary) => weights[binary]).map(entry));
  }
}
