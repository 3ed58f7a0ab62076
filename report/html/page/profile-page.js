// The page of one profile. The selection of event, thread and time drives every other part.

import { CallTree } from "./call-tree.js";
import {
  describeFunction,
  findMatches,
  showLegend,
  showMatched,
  showWarnings,
} from "./controls.js";
import { Details } from "./details.js";
import { byId, make, remembered } from "./dom.js";
import { ExtraTables } from "./extra-tables.js";
import { findingsOfProfile, showFindings } from "./findings.js";
import { calleeBoxes, callerBoxes } from "./flame-tree.js";
import { FlameGraph } from "./flame.js";
import { formatSamples, formatShare, formatWeight } from "./format.js";
import { Measure, sumSites } from "./measure.js";
import { Palette } from "./palette.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./state.js").State} State */

const LEGEND_BINARIES = 8;
const LEGEND_SMALLEST_PART = 0.001;

/**
 * @param {import("./profile.js").Profile} profile
 * @param {Float64Array} siteWeight
 * @param {number} frames
 * @returns {number[]} The self weight of each binary.
 */
function weighBinaries({ binaries, functions, nodes, places }, siteWeight, frames) {
  const weights = binaries.map(() => 0);
  places[frames].charged.forEach(
    (node, site) => (weights[functions[nodes.func[node]].binary] += siteWeight[site]),
  );
  return weights;
}

/** @param {number[]} weights */
function heaviestFirst(weights) {
  return [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
}

export class ProfilePage {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./state.js").Store} store
   */
  constructor(profile, store) {
    this.profile = profile;
    this.store = store;
    /** @type {CallTree[]} Without and with inlined calls, each made when it is first needed. */
    this.trees = [];
    this.hasInlined = profile.nodes.inlined.includes(1);
    this.measureAll = remembered(this.makeMeasures.bind(this));
    this.findMatches = remembered(findMatches);
    this.showWarnings = remembered(showWarnings);
    this.boxes = remembered((/** @type {Measure} */ measure, /** @type {boolean} */ invert) =>
      invert ? callerBoxes([measure]) : calleeBoxes([measure]),
    );
    /** It is of the whole first event, so that a binary keeps its colour. */
    this.rank = remembered((/** @type {number} */ frames) => {
      const sums = sumSites(profile, store.initial);
      return heaviestFirst(weighBinaries(profile, sums.siteWeight, frames));
    });
    this.details = new Details(profile, store);
    this.flame = new FlameGraph(store, ({ func }) => ({
      chosen: profile.functions[func].binary < 0 ? -1 : func,
      inlineCalls: store.state.inline,
    }));
    this.timeline = new Timeline(profile, store);
    this.extraTables = new ExtraTables(profile, store);
    showFindings(store, findingsOfProfile(profile, store));

    for (const label of document.querySelectorAll(".inline-switch"))
      label.toggleAttribute("hidden", !this.hasInlined);
    byId("frames").hidden = profile.places.length === 1;
    byId("clear").addEventListener("click", () => {
      byId("timeline").focus({ preventScroll: true });
      store.go(store.everything());
    });
  }

  /**
   * Each measure of a selection is made when it is first asked for.
   * @param {number[]} chosen
   * @returns {import("./details.js").Measures}
   */
  makeMeasures(...chosen) {
    const [event, thread, pid, from, to, chosenFrames] = chosen;
    const sums = sumSites(this.profile, { event, thread, pid, from, to });
    /** @type {Measure[]} */
    const made = [];
    return (wantsInlined, frames = chosenFrames) => {
      const withInlined = this.hasInlined && wantsInlined;
      const tree = (this.trees[Number(withInlined)] ??= new CallTree(this.profile, withInlined));
      return (made[2 * frames + Number(withInlined)] ??= new Measure(tree, sums, frames));
    };
  }

  /** @param {State} state */
  measuresOf({ event, thread, pid, from, to, frames }) {
    return this.measureAll(event, thread, pid, from, to, frames);
  }

  /** @param {State} state */
  sketch(state) {
    this.timeline.showRange(state);
  }

  /** @param {State} state */
  show(state) {
    const measures = this.measuresOf(state);
    const measure = measures(state.inline);
    const weight = formatWeight(measure.weight, measure.event);
    const { unit, suffix, margin } = measure.event;
    const amount = `${margin ? "about " : ""}${weight}${unit === "count" ? suffix : ""}`;
    byId("totals").textContent = `${formatSamples(measure.samples)} · ${amount}`;
    byId("clear").hidden = this.store.selectsEverything();
    byId("frames").toggleAttribute("disabled", state.tab !== "profile");
    byId("profile-cards").hidden = state.tab !== "profile";
    document.body.classList.toggle("flat", !measure.event.hasStacks);
    this.showWarnings("event-warnings", measure.event.warnings);
    this.extraTables.show(state);
    if (state.tab === "profile") {
      const matches = this.findMatches(this.profile, state.search);
      showMatched(measures(state.inline || state.inlineRows), matches);
      this.details.show(state, measures, matches);
      this.showFlame(measure, state, matches);
    } else {
      this.flame.forget();
    }
    this.timeline.show(state);
  }

  /**
   * @param {Measure} measure
   * @param {State} state
   * @param {boolean[] | null} matches
   */
  showFlame(measure, { invert, frames }, matches) {
    const { profile } = this;
    const mixesFrames = !frames && profile.places.length > 1;
    const palette = new Palette(profile, this.rank(frames), mixesFrames);
    this.flame.show(this.boxes(measure, invert), {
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
    const weights = weighBinaries(profile, measure.siteWeight, frames);
    const hottest = heaviestFirst(weights).slice(0, LEGEND_BINARIES);
    const entry = (/** @type {number} */ binary) => ({
      colour: palette.ofBinary(binary),
      text: `${profile.binaries[binary].name} ${formatShare(weights[binary], measure.weight)}`,
    });
    const least = measure.weight * LEGEND_SMALLEST_PART;
    const entries = hottest.filter((binary) => weights[binary] > least).map(entry);
    const managed = profile.binaries.findIndex((binary) => binary.managed);
    if (mixesFrames) entries.push({ colour: palette.ofBinary(managed), text: "Python frames" });
    showLegend("legend", entries);
  }
}
