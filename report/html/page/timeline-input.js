// Turns what the mouse and the keyboard do in the timeline into a selection. Dragging selects a
// range, a thread's name selects it, and so does a click on a wait.

import { byId, scrollToShow, typed } from "./dom.js";
import { isShortcut } from "./keyboard.js";
import { HEAP_LANE, LANE_HEIGHT } from "./lanes.js";
import { Pointing } from "./tooltip.js";
import { selectWait } from "./waits.js";

/** @typedef {{slice: number, row: number}} Spot */

/** A shorter movement of the mouse is a click. */
const SHORTEST_DRAG = 3;
/** An arrow key moves by one of this many parts of the time; with Ctrl, by one slice. */
const KEY_STEPS = 100;

export class TimelineInput {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./state.js").Store} store
   * @param {() => import("./lanes.js").Lane[]} lanes Those that are drawn now.
   * @param {(spot: Spot, x: number, y: number) => import("./tooltip.js").Tip | undefined} tip
   */
  constructor(profile, store, lanes, tip) {
    this.profile = profile;
    this.store = store;
    this.lanes = lanes;
    this.canvas = typed("timeline", HTMLCanvasElement);
    /** @type {Spot} Where the keyboard is. */
    this.cursor = { slice: 0, row: 0 };
    /** @type {number | null} The x at which a drag began. */
    this.dragStart = null;
    /** @type {number | null} The slice at which Shift began a range. */
    this.anchor = null;
    this.pointing = new Pointing(
      this.canvas,
      (x, y) => (this.dragStart === null ? tip(this.spotAt(x, y), x, y) : undefined),
      () => tip(this.cursor, this.xOf(this.cursor.slice), (this.cursor.row + 0.5) * LANE_HEIGHT),
      () => this.showCursor(),
    );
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
      row: within(row, this.lanes().length),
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
    const thread = this.lanes()[row]?.thread;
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
      else this.toggleThread(this.lanes()[row]?.thread ?? -1);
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
  }

  /** @param {number} thread */
  toggleThread(thread) {
    const live = this.profile.events.findIndex(({ kind }) => kind === "live");
    if (thread === HEAP_LANE)
      return this.store.go(live < 0 ? {} : { event: live, zoom: [], chosen: -1 });
    this.store.go({ thread: this.store.state.thread === thread ? -1 : thread, pid: -1, wait: -1 });
  }

  showCursor() {
    this.cursor = this.nearestSpot(this.cursor.slice, this.cursor.row);
    const marker = byId("cursor-marker");
    marker.hidden = !this.pointing.hasCursor;
    marker.style.left = `${this.xOf(this.cursor.slice)}px`;
    marker.style.top = `${this.cursor.row * LANE_HEIGHT}px`;
    this.pointing.refresh();
  }
}
