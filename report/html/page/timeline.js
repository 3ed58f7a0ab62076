// Each thread's activity over time, and what is selected of it.

import { showLegend } from "./controls.js";
import { byId, make, makeButton, remembered, scrollToShow, styleVariable, typed } from "./dom.js";
import { formatCount, formatDuration, formatShare, formatSize, formatWeight } from "./format.js";
import { bindArrows, setTabStop } from "./keyboard.js";
import { BLOCKED, LANE_HEIGHT, MOST_LANES, RUNNABLE, STATES, STATE_ORDER } from "./lanes.js";
import { HEAP_LANE, drawLanes, fillLanes, rankThreads, sumOf, sumStates } from "./lanes.js";
import { selectedThreads, sumSites } from "./measure.js";
import { TimelineInput } from "./timeline-input.js";
import { describeWait, showSelectedWaits } from "./waits.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./state.js").State} State
 * @typedef {import("./timeline-input.js").Spot} Spot
 */

/**
 * The options of the text views that select the same.
 * @param {Profile} profile
 * @param {State} state
 */
export function optionsOfSelection(
  { threads, slices, startNs, sliceNs },
  { thread, pid, from, to },
) {
  const seconds = (/** @type {number} */ time) =>
    `+${(time / 1e9).toFixed(9).replace(/\.?0+$/, "")}`;
  const times = [from, to].map((slice) => seconds(startNs + slice * sliceNs));
  return [
    threads[thread]?.tid ? `--tid ${threads[thread].tid}` : "",
    pid < 0 ? "" : `--pid ${pid}`,
    to - from < slices.length ? `--time ${times.join()}` : "",
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * @param {Profile} profile
 * @param {number} width
 */
function drawAxis({ slices, sliceNs, startNs }, width) {
  const span = slices.length * sliceNs;
  const least = (span * 90) / width;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks = [];
  const last = startNs + span - least * 0.7;
  for (let time = Math.ceil(startNs / step) * step; time < last; time += step) {
    const tick = make("span", "", formatDuration(time, 6));
    tick.style.left = formatShare(time - startNs, span);
    ticks.push(tick);
  }
  byId("axis").replaceChildren(...ticks);
}

/**
 * @param {Profile} profile
 * @param {State} state
 */
function showStateLegend(profile, state) {
  const sums = [...sumStates(profile, state).values()];
  const times = STATES.map((_, kind) => sumOf(sums.map((each) => each[kind])));
  const labels = [...STATES];
  labels[RUNNABLE] = profile.lacksWakeUps ? "preempted" : "waiting for a CPU";
  if (profile.lacksWakeUps) labels[BLOCKED] = "blocked, or woken and waiting for a CPU";
  const entries = STATE_ORDER.filter((kind) => times[kind]).map((kind) => ({
    colour: styleVariable(STATES[kind]),
    text: `${labels[kind]} ${formatDuration(times[kind])}`,
  }));
  const { name, kind } = profile.events[state.event];
  if (entries.length && !["cpu", "wait"].includes(kind))
    entries.unshift({ colour: styleVariable("accent"), text: name });
  showLegend("states", entries);
}

/**
 * @param {Profile} profile
 * @param {number} event
 * @param {number} from
 * @param {number} to
 */
function weighThreads(profile, event, from, to) {
  const weights = new Float64Array(profile.threads.length);
  const { siteWeight } = sumSites(profile, { event, from, to, thread: -1, pid: -1 });
  siteWeight.forEach((weight, site) => (weights[profile.sites.thread[site]] += weight));
  return weights;
}

export class Timeline {
  /**
   * @param {Profile} profile
   * @param {import("./state.js").Store} store
   */
  constructor(profile, store) {
    this.profile = profile;
    this.store = store;
    this.canvas = typed("timeline", HTMLCanvasElement);
    /** @type {import("./lanes.js").Lane[]} */
    this.lanes = [];
    this.threadCount = 0;
    this.weighThreads = remembered(weighThreads);
    this.rank = remembered((/** @type {number} */ event) => rankThreads(profile, event));
    this.fill = remembered((/** @type {number} */ event, /** @type {string} */ threads) => {
      this.lanes = fillLanes(profile, event, threads ? threads.split(",").map(Number) : []);
      byId("threads").replaceChildren(...this.lanes.map(({ thread }) => this.laneButton(thread)));
      return this.lanes;
    });
    /** What the canvas holds. */
    this.drawn = "";
    /** @type {TimelineInput} */
    this.input = new TimelineInput(profile, store, () => this.lanes, this.tip.bind(this));
    bindArrows(byId("threads"), "button", "vertical");
  }

  /** @param {number} thread */
  labelOf(thread) {
    if (thread === HEAP_LANE) return { name: "Live bytes", id: "at most" };
    return (
      this.profile.threads[thread] ?? { name: "All threads", id: formatCount(this.threadCount) }
    );
  }

  /**
   * @param {Spot} spot
   * @param {number} x
   * @param {number} y
   */
  tip(spot, x, y) {
    const { profile } = this;
    const lane = this.lanes.at(spot.row);
    if (!lane || !profile.sliceNs) return undefined;
    const { name, id } = this.labelOf(lane.thread);
    const time = formatDuration(profile.startNs + spot.slice * profile.sliceNs, 5);
    const event = profile.events[this.store.state.event];
    const wait = this.input.waitAt(spot);
    const parts = lane.times.length
      ? STATE_ORDER.filter((state) => lane.times[state][spot.slice]).map(
          (state) => `${STATES[state]} ${formatDuration(lane.times[state][spot.slice])}`,
        )
      : [];
    if (lane.thread === HEAP_LANE) parts.push(`at most ${formatSize(lane.weights[spot.slice])}`);
    else if (lane.weights[spot.slice])
      parts.push(`${event.name} ${formatWeight(lane.weights[spot.slice], event)}`);
    const lines = [
      make("div", "name", lane.thread < 0 ? name : `${name} ${id}`),
      make("div", "faint", `${formatDuration(profile.sliceNs)} from ${time}`),
      make("div", "", ...(wait < 0 ? [parts.join(" · ")] : describeWait(profile, wait))),
    ];
    return { x, y, lines };
  }

  /** @param {number} thread */
  laneButton(thread) {
    const { name, id } = this.labelOf(thread);
    const parts = [make("span", "", name), make("span", "faint", id), make("span")];
    const button = makeButton("thread", () => this.input.toggleThread(thread), ...parts);
    button.title = name;
    return button;
  }

  /**
   * The busiest threads and the selected ones, after a lane for all if there are several.
   * @param {State} state
   * @param {boolean[]} kept
   */
  chooseLanes(state, kept) {
    const { threads, sampleCount } = this.rank(state.event);
    const selected = state.pid < 0 ? [] : threads.filter((thread) => kept[thread]);
    const wanted = [state.thread, this.profile.waits[state.wait]?.waker ?? -1];
    const listed = new Set([
      ...threads.slice(0, MOST_LANES),
      ...selected.slice(0, MOST_LANES),
      ...wanted.filter((thread) => thread >= 0),
    ]);
    this.threadCount = threads.length;
    const lanes = this.fill(
      state.event,
      [
        ...(this.profile.heap ? [HEAP_LANE] : []),
        ...(listed.size > 1 ? [-1] : []),
        ...listed,
      ].join(),
    );
    return { lanes, sampleCount };
  }

  /** @param {State} state */
  show(state) {
    const { profile, canvas } = this;
    const kept = selectedThreads(profile, state);
    const activity = this.chooseLanes(state, kept);
    const { event, thread, pid, wait } = state;
    const drawing = [
      event,
      thread,
      pid,
      wait,
      canvas.clientWidth,
      devicePixelRatio,
      styleVariable("lane"),
    ].join();
    if (drawing !== this.drawn) {
      drawAxis(profile, canvas.clientWidth);
      const waker = profile.waits[wait]?.waker;
      drawLanes(
        canvas,
        profile,
        event,
        activity,
        kept.map((is, id) => is || id === waker),
      );
      const row = this.lanes.findIndex((lane) => kept[lane.thread]);
      if (thread >= 0 || pid >= 0)
        scrollToShow(byId("lanes-window"), row * LANE_HEIGHT, LANE_HEIGHT);
    }
    this.drawn = drawing;
    this.showButtons(state, kept);
    this.showRange(state);
    this.showWaker(state);
    showStateLegend(profile, state);
    showSelectedWaits(profile, this.store);
    this.input.showCursor();
  }

  /**
   * Each lane's share is of all threads, in the selected range.
   * @param {State} state
   * @param {boolean[]} kept
   */
  showButtons({ event, from, to, thread, pid }, kept) {
    const weights = this.weighThreads(this.profile, event, from, to);
    const whole = sumOf(weights);
    const buttons = [...byId("threads").querySelectorAll("button")];
    const pressed = buttons.filter(
      (_, row) => (thread >= 0 || pid >= 0) && kept[this.lanes[row].thread],
    );
    buttons.forEach((button, row) => {
      button.setAttribute("aria-pressed", String(pressed.includes(button)));
      const lane = this.lanes[row];
      button.children[2].textContent =
        lane.thread === HEAP_LANE
          ? formatSize(Math.max(...lane.weights.subarray(from, to)))
          : formatShare(weights[lane.thread] ?? whole, whole);
    });
    setTabStop(buttons, buttons.find((button) => button === document.activeElement) ?? pressed[0]);
  }

  /** @param {State} state This is quick enough to follow a drag on any profile. */
  showRange(state) {
    const { slices, sliceNs, startNs, waits } = this.profile;
    const { from, to } = state;
    const isPart = to - from < slices.length;
    const marker = byId("range-marker");
    marker.hidden = !isPart;
    marker.style.left = formatShare(from, slices.length);
    marker.style.width = formatShare(to - from, slices.length);
    const [start, end] = [from, to].map((slice) => formatDuration(startNs + slice * sliceNs, 5));
    const cut = this.threadCount > MOST_LANES ? `. The busiest ${MOST_LANES} are listed` : "";
    const hint = sliceNs
      ? `Drag to select a range, or click a thread${waits.length ? " or a wait" : ""}${cut}`
      : "These samples have no times. Click a thread to see it alone";
    const { name, kind } = this.profile.events[state.event];
    const remark = {
      live: ". Live bytes are those at its end",
      moment: `. No range applies to ${name}`,
    };
    const range = `${start} to ${end} (${formatDuration((to - from) * sliceNs)})`;
    byId("range").textContent = isPart
      ? range + (kind === "live" || kind === "moment" ? remark[kind] : "")
      : hint;
    // With these options the text views would find another peak or path, not a part of this one.
    const isSame = kind !== "moment" && kind !== "path";
    byId("options").textContent = isSame ? optionsOfSelection(this.profile, state) : "";
  }

  /** @param {State} state Draws a line from the waker's lane to the end of the wait. */
  showWaker(state) {
    const { waits, startNs, sliceNs, slices } = this.profile;
    const wait = state.wait < 0 ? undefined : waits[state.wait];
    const marker = byId("waker-marker");
    marker.hidden = !wait || wait.waker < 0;
    if (!wait) return;
    const [own, waker] = [wait.thread, wait.waker].map((thread) =>
      this.lanes.findIndex((lane) => lane.thread === thread),
    );
    marker.style.left = formatShare(wait.endNs - startNs, slices.length * sliceNs);
    marker.style.top = `${(Math.min(own, waker) + 0.5) * LANE_HEIGHT}px`;
    marker.style.height = `${Math.abs(own - waker) * LANE_HEIGHT}px`;
    marker.className = waker < own ? "from-above" : "from-below";
  }
}
