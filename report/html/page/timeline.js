// Each thread's activity over time. Dragging selects a range, a thread's name selects it, and so
// does a click on a wait.

import { showLegend } from "./controls.js";
import { byId, make, makeButton, remembered, scrollToShow, styleVariable, typed } from "./dom.js";
import { formatCount, formatDuration, formatShare, formatWeight } from "./format.js";
import { bindArrows, isShortcut, setTabStop } from "./keyboard.js";
import { BLOCKED, LANE_HEIGHT, MOST_LANES, RUNNABLE, STATES, STATE_ORDER } from "./lanes.js";
import { drawLanes, fillLanes, rankThreads, sumOf, sumStates } from "./lanes.js";
import { selectedThreads } from "./measure.js";
import { Pointing } from "./tooltip.js";
import { describeWait, selectWait, showSelectedWaits } from "./waits.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./state.js").State} State
 * @typedef {{slice: number, row: number}} Spot
 */

/** A shorter movement of the mouse is a click. */
const SHORTEST_DRAG = 3;
/** An arrow key moves by one of this many parts of the time; with Ctrl, by one slice. */
const KEY_STEPS = 100;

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
    /** @type {Spot} Where the keyboard is. */
    this.cursor = { slice: 0, row: 0 };
    /** @type {number | null} Where a range began: an x for the mouse, and a slice for the keys. */
    this.dragStart = null;
    /** @type {number | null} */
    this.anchor = null;
    this.rank = remembered((/** @type {number} */ event) => rankThreads(profile, event));
    this.fill = remembered((/** @type {number} */ event, /** @type {string} */ threads) => {
      this.lanes = fillLanes(profile, event, threads ? threads.split(",").map(Number) : []);
      byId("threads").replaceChildren(...this.lanes.map(({ thread }) => this.laneButton(thread)));
      return this.lanes;
    });
    /** What the canvas holds. */
    this.drawn = "";
    this.pointing = new Pointing(
      this.canvas,
      (x, y) => (this.dragStart === null ? this.tip(this.spotAt(x, y), x, y) : undefined),
      () =>
        this.tip(this.cursor, this.xOf(this.cursor.slice), (this.cursor.row + 0.5) * LANE_HEIGHT),
      () => this.showCursor(),
    );
    bindArrows(byId("threads"), "button", "vertical");
    if (profile.sliceNs) this.bindCanvas();
  }

  bindCanvas() {
    const { canvas, store } = this;
    canvas.tabIndex = 0;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.dragStart = event.offsetX;
    });
    canvas.addEventListener("pointermove", ({ offsetX }) => {
      const range = this.draggedRange(offsetX);
      if (range) store.preview(range);
    });
    canvas.addEventListener("pointerup", ({ offsetX, offsetY }) => {
      if (this.dragStart === null) return;
      const wait = this.waitAt(this.spotAt(offsetX, offsetY));
      const { from, to } = store.everything();
      const picks = wait >= 0 && wait !== store.state.wait;
      const click = picks ? selectWait(this.profile, wait) : { from, to, wait: -1 };
      store.go(this.draggedRange(offsetX) ?? click);
    });
    canvas.addEventListener("lostpointercapture", () => {
      this.dragStart = null;
      if (store.isPreview) store.go({});
    });
    canvas.addEventListener("keydown", (event) => this.press(event));
    for (const ending of ["keyup", "blur"])
      canvas.addEventListener(ending, () => store.isPreview && store.go({}, "range"));
  }

  /** @param {number} slice */
  xOf(slice) {
    return ((slice + 0.5) / this.profile.slices.length) * this.canvas.clientWidth;
  }

  /**
   * @param {number} slice
   * @param {number} row
   * @returns {Spot}
   */
  nearestSpot(slice, row) {
    const within = (/** @type {number} */ value, /** @type {number} */ count) =>
      Math.max(0, Math.min(count - 1, Math.floor(value)));
    return {
      slice: within(slice, this.profile.slices.length),
      row: within(row, this.lanes.length),
    };
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  spotAt(x, y) {
    return this.nearestSpot(
      (x / this.canvas.clientWidth) * this.profile.slices.length,
      y / LANE_HEIGHT,
    );
  }

  /** @param {number} x */
  draggedRange(x) {
    if (this.dragStart === null || Math.abs(x - this.dragStart) < SHORTEST_DRAG) return undefined;
    const ends = [x, this.dragStart].map((edge) => this.spotAt(edge, 0).slice);
    return { from: Math.min(...ends), to: Math.max(...ends) + 1, wait: -1 };
  }

  /** @param {Spot} spot */
  waitAt({ slice, row }) {
    const { waits, startNs, sliceNs } = this.profile;
    const time = startNs + (slice + 0.5) * sliceNs;
    const thread = this.lanes[row]?.thread;
    return waits.findIndex(
      (wait) => wait.thread === thread && wait.startNs <= time && time < wait.endNs,
    );
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { slice, row } = this.cursor;
    const step = event.ctrlKey ? 1 : Math.ceil(this.profile.slices.length / KEY_STEPS);
    /** @type {Record<string, number[] | undefined>} */
    const moves = {
      ArrowLeft: [-step, 0],
      ArrowRight: [step, 0],
      ArrowUp: [0, -1],
      ArrowDown: [0, 1],
      Home: [-Infinity, 0],
      End: [Infinity, 0],
    };
    const move = isShortcut(event) ? undefined : moves[event.key];
    if (event.key === "Enter") {
      const wait = this.waitAt(this.cursor);
      if (wait >= 0) this.store.go(selectWait(this.profile, wait));
      else this.toggleThread(this.lanes[row]?.thread ?? -1);
    }
    if (!move) return;
    event.preventDefault();
    this.cursor = this.nearestSpot(slice + move[0], row + move[1]);
    this.anchor = event.shiftKey ? (this.anchor ?? slice) : null;
    if (this.anchor !== null) {
      const ends = [this.anchor, this.cursor.slice];
      this.store.preview({ from: Math.min(...ends), to: Math.max(...ends) + 1, wait: -1 });
    }
    scrollToShow(byId("lanes-window"), this.cursor.row * LANE_HEIGHT, LANE_HEIGHT);
    this.showCursor();
    this.pointing.refresh();
  }

  /** @param {number} thread */
  toggleThread(thread) {
    this.store.go({ thread: this.store.state.thread === thread ? -1 : thread, pid: -1, wait: -1 });
  }

  /** @param {number} thread */
  labelOf(thread) {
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
    const wait = this.waitAt(spot);
    const parts = lane.times.length
      ? STATE_ORDER.filter((state) => lane.times[state][spot.slice]).map(
          (state) => `${STATES[state]} ${formatDuration(lane.times[state][spot.slice])}`,
        )
      : [];
    if (lane.weights[spot.slice])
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
    const button = makeButton("thread", () => this.toggleThread(thread), ...parts);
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
    const lanes = this.fill(state.event, [...(listed.size > 1 ? [-1] : []), ...listed].join());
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
    this.showCursor();
    showStateLegend(profile, state);
    showSelectedWaits(profile, this.store);
    this.pointing.refresh();
  }

  /**
   * Each lane's share is of all threads, in the selected range.
   * @param {State} state
   * @param {boolean[]} kept
   */
  showButtons({ from, to, thread, pid }, kept) {
    const weights = this.lanes.map((lane) => sumOf(lane.weights.subarray(from, to)));
    const buttons = [...byId("threads").querySelectorAll("button")];
    const pressed = buttons.filter(
      (_, row) => (thread >= 0 || pid >= 0) && kept[this.lanes[row].thread],
    );
    buttons.forEach((button, row) => {
      button.setAttribute("aria-pressed", String(pressed.includes(button)));
      button.children[2].textContent = formatShare(weights[row], weights[0]);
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
    byId("range").textContent = isPart
      ? `${start} to ${end} (${formatDuration((to - from) * sliceNs)})`
      : hint;
    byId("options").textContent = optionsOfSelection(this.profile, state);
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

  showCursor() {
    this.cursor = this.nearestSpot(this.cursor.slice, this.cursor.row);
    const marker = byId("cursor-marker");
    marker.hidden = !this.pointing.hasCursor;
    marker.style.left = `${this.xOf(this.cursor.slice)}px`;
    marker.style.top = `${this.cursor.row * LANE_HEIGHT}px`;
  }
}
