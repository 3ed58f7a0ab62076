// Each thread's activity over time. Dragging selects a range, and a thread's name selects it.

import { byId, make, prepareCanvas, styleVariable, typed } from "./dom.js";
import { formatCount, formatDuration, formatShare } from "./format.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./measure.js").Selection} Selection
 * @typedef {{thread: number, weight: number, bySlice: Float64Array}} Lane
 */

const LANE_HEIGHT = 24;
const MOST_LANES = 200;
/** With fewer samples than this in a column, its height shows chance more than activity. */
const SAMPLES_PER_COLUMN = 12;

/**
 * The busiest threads, after a lane for all of them if there are several.
 * @param {Profile} profile
 * @param {number} event
 */
function findLanes({ sites, slices, threads }, event) {
  /** @param {(thread: number, slice: number, weight: number, samples: number) => void} visit */
  const forEachRow = (visit) =>
    slices.forEach(({ site, weight, samples }, slice) => {
      for (let i = 0; i < site.length; i++)
        if (sites.event[site[i]] === event)
          visit(sites.thread[site[i]], slice, weight[i], samples[i]);
    });
  const weights = new Float64Array(threads.length);
  let sampleCount = 0;
  forEachRow((thread, _slice, weight, samples) => {
    weights[thread] += weight;
    sampleCount += samples;
  });
  const active = [...weights.keys()].filter((thread) => weights[thread]);
  active.sort((a, b) => weights[b] - weights[a]);

  /** @type {(thread: number, weight: number) => Lane} */
  const newLane = (thread, weight) => ({
    thread,
    weight,
    bySlice: new Float64Array(slices.length),
  });
  const all = newLane(
    -1,
    weights.reduce((sum, weight) => sum + weight, 0),
  );
  const own = new Map(active.slice(0, MOST_LANES).map((id) => [id, newLane(id, weights[id])]));
  forEachRow((thread, slice, weight) => {
    all.bySlice[slice] += weight;
    const lane = own.get(thread);
    if (lane) lane.bySlice[slice] += weight;
  });
  const lanes = [...(active.length > 1 ? [all] : []), ...own.values()];
  return { lanes, threadCount: active.length, sampleCount };
}

/**
 * The mean of each run of `step` values.
 * @param {Float64Array} values
 * @param {number} step
 */
function means(values, step) {
  return Array.from({ length: Math.ceil(values.length / step) }, (_, column) => {
    const run = values.subarray(column * step, (column + 1) * step);
    return run.reduce((sum, value) => sum + value, 0) / run.length;
  });
}

export class Timeline {
  /**
   * @param {Profile} profile
   * @param {Selection} selection Changed in place.
   * @param {() => void} onChange
   */
  constructor(profile, selection, onChange) {
    this.profile = profile;
    this.selection = selection;
    this.onChange = onChange;
    this.canvas = typed("timeline", HTMLCanvasElement);
    /** @type {ReturnType<typeof findLanes>} */
    this.activity = { lanes: [], threadCount: 0, sampleCount: 0 };
    this.shownEvent = -1;
    /** @type {number | null} */
    this.dragStart = null;
    if (!profile.sliceNs) return;
    this.canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      this.canvas.setPointerCapture(event.pointerId);
      this.dragStart = event.offsetX;
    });
    this.canvas.addEventListener("pointermove", (event) => this.dragTo(event.offsetX));
    this.canvas.addEventListener("pointerup", (event) => this.dragTo(event.offsetX));
    this.canvas.addEventListener("lostpointercapture", () => (this.dragStart = null));
  }

  /** @param {number} x A click without a drag selects everything. */
  dragTo(x) {
    if (this.dragStart === null) return;
    const count = this.profile.slices.length;
    const [left, right] = [x, this.dragStart]
      .sort((a, b) => a - b)
      .map((edge) => Math.floor((edge / this.canvas.clientWidth) * count))
      .map((slice) => Math.max(0, Math.min(count - 1, slice)));
    const dragged = Math.abs(x - this.dragStart) > 2;
    this.selection.from = dragged ? left : 0;
    this.selection.to = dragged ? right + 1 : count;
    this.show();
    this.onChange();
  }

  show() {
    const { profile, selection } = this;
    if (this.shownEvent !== selection.event) {
      this.shownEvent = selection.event;
      this.activity = findLanes(profile, selection.event);
      byId("threads").replaceChildren(...this.activity.lanes.map((lane) => this.laneButton(lane)));
    }
    this.activity.lanes.forEach(({ thread }, row) => {
      const pressed = thread >= 0 && thread === selection.thread;
      byId("threads").children[row].setAttribute("aria-pressed", String(pressed));
    });
    byId("range").textContent = this.describeRange();
    this.drawAxis();
    this.drawLanes();
  }

  describeRange() {
    const { slices, sliceNs, startNs } = this.profile;
    const { from, to } = this.selection;
    if (!sliceNs) return "These samples have no times. Click a thread to see it alone";
    if (to - from < slices.length) {
      const [start, end] = [from, to].map((slice) => formatDuration(startNs + slice * sliceNs, 5));
      return `${start} to ${end} (${formatDuration((to - from) * sliceNs)})`;
    }
    const cut =
      this.activity.threadCount > MOST_LANES ? `. The busiest ${MOST_LANES} are listed` : "";
    return `Drag to select a range, or click a thread${cut}`;
  }

  /** @param {Lane} lane */
  laneButton({ thread, weight }) {
    const all = { name: "All threads", id: formatCount(this.activity.threadCount) };
    const { name, id } = this.profile.threads[thread] ?? all;
    const share = formatShare(weight, this.activity.lanes[0].weight);
    const parts = [make("span", "", name), make("span", "faint", id), make("span", "", share)];
    const button = make("button", "thread", ...parts);
    button.title = name;
    button.addEventListener("click", () => {
      this.selection.thread = this.selection.thread === thread ? -1 : thread;
      this.onChange();
    });
    return button;
  }

  drawAxis() {
    const { slices, sliceNs, startNs } = this.profile;
    const span = slices.length * sliceNs;
    const least = (span * 90) / this.canvas.clientWidth;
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

  drawLanes() {
    const { lanes, sampleCount } = this.activity;
    const { from, to, thread } = this.selection;
    const count = this.profile.slices.length;
    const height = lanes.length * LANE_HEIGHT;
    const context = prepareCanvas(this.canvas, height);
    const sliceWidth = this.canvas.clientWidth / count;
    const isExact = this.profile.events[this.selection.event].isWait;
    const steadyStep = isExact ? 1 : (count * SAMPLES_PER_COLUMN) / sampleCount;
    const step = Math.ceil(Math.max(3 / sliceWidth, steadyStep));
    const columns = lanes.map((lane) => means(lane.bySlice, step));
    const peaks = columns.map((values) => Math.max(...values));
    // Threads share one scale, so that they can be compared.
    const threadPeak = Math.max(...peaks.filter((_, row) => lanes[row].thread >= 0));
    const [ground, accent, faint] = ["hover", "accent", "faint"].map(styleVariable);
    lanes.forEach((lane, row) => {
      const bottom = (row + 1) * LANE_HEIGHT - 2;
      const scale = (LANE_HEIGHT - 4) / (lane.thread < 0 ? peaks[row] : threadPeak);
      context.globalAlpha = thread < 0 || thread === lane.thread ? 0.85 : 0.25;
      context.fillStyle = ground;
      context.fillRect(0, bottom, count * sliceWidth, 4 - LANE_HEIGHT);
      context.fillStyle = lane.thread < 0 ? faint : accent;
      columns[row].forEach((value, column) => {
        const [left, right] = [column, column + 1].map((edge) =>
          Math.round(edge * step * sliceWidth),
        );
        if (value) context.fillRect(left, bottom, right - left, -Math.max(1, value * scale));
      });
    });
    if (to - from === count) return;
    context.globalAlpha = 0.72;
    context.fillStyle = styleVariable("card");
    context.fillRect(0, 0, from * sliceWidth, height);
    context.fillRect(to * sliceWidth, 0, count * sliceWidth, height);
    context.fillStyle = styleVariable("text");
    for (const edge of [from, to])
      context.fillRect(Math.round(edge * sliceWidth) - 1, 0, 1.5, height);
  }
}
