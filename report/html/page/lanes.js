// What the timeline draws: each thread's weight and states, slice by slice.

import { prepareCanvas, styleVariable } from "./dom.js";
import { selectedThreads } from "./measure.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 *
 * @typedef {object} Lane
 * @property {number} thread -1 for all together, or HEAP_LANE.
 * @property {Float64Array} weights By slice.
 * @property {Float64Array[]} times By state, and then by slice. Empty if the trace has no states.
 */

export const LANE_HEIGHT = 24;
export const HEAP_LANE = -2;
export const MOST_LANES = 200;
/** In the order of the data. Each is also a colour in the style sheet. */
export const STATES = ["unknown", "running", "runnable", "blocked"];
export const [UNKNOWN, RUNNING, RUNNABLE, BLOCKED] = STATES.keys();
/** From the bottom of a lane, and as the text views list them. */
export const STATE_ORDER = [RUNNING, RUNNABLE, BLOCKED, UNKNOWN];
const STRIP_HEIGHT = 4;
/** With fewer samples than this in a column, its height shows chance more than activity. */
const SAMPLES_PER_COLUMN = 12;

/** @param {Iterable<number>} values */
export function sumOf(values) {
  let sum = 0;
  for (const value of values) sum += value;
  return sum;
}

/**
 * The time that each selected thread spent in each state.
 * @param {Profile} profile
 * @param {Omit<import("./measure.js").Selection, "event">} selection
 */
export function sumStates(profile, selection) {
  const kept = selectedThreads(profile, selection);
  /** @type {Map<number, number[]>} */
  const sums = new Map();
  for (const { thread, from, to, times } of profile.states) {
    const count = Math.min(to, selection.to) - Math.max(from, selection.from);
    if (count <= 0 || !kept[thread]) continue;
    const earlier = sums.get(thread);
    sums.set(
      thread,
      times.map((time, state) => (earlier?.[state] ?? 0) + time * count),
    );
  }
  return sums;
}

/**
 * @param {Profile} profile
 * @param {number} event
 * @param {(thread: number, slice: number, weight: number, samples: number) => void} visit
 */
function forEachCell({ sites, slices, events, heap }, event, visit) {
  const cells = events[event].kind === "live" && heap ? heap.allocated : slices;
  cells.forEach(({ site, weight, samples }, slice) => {
    for (let i = 0; i < site.length; i++)
      if (sites.event[site[i]] === event)
        visit(sites.thread[site[i]], slice, weight[i], samples[i]);
  });
}

/**
 * Turns what each lane has allocated in a slice into what it holds at the end of that.
 * @param {Profile} profile
 * @param {Map<number, Lane>} byThread
 */
function accumulateLiveBytes({ sites, heap }, byThread) {
  for (const cells of heap ? [heap.freed, heap.left] : []) {
    cells.forEach(({ site, weight }, slice) =>
      site.forEach((id, i) => {
        for (const lane of [byThread.get(-1), byThread.get(sites.thread[id])])
          if (lane) lane.weights[slice] -= weight[i];
      }),
    );
  }
  for (const { weights } of byThread.values())
    for (let slice = 1; slice < weights.length; slice++) weights[slice] += weights[slice - 1];
}

/**
 * Whether an event's weight says no more than the states do, so that they fill the lanes.
 * @param {Profile} profile
 * @param {number} event
 */
function showsStatesAlone({ states, events }, event) {
  return states.length > 0 && ["cpu", "wait"].includes(events[event].kind);
}

/**
 * The threads that have anything to show, busiest first.
 * @param {Profile} profile
 * @param {number} event
 */
export function rankThreads(profile, event) {
  const weights = new Float64Array(profile.threads.length);
  let sampleCount = 0;
  forEachCell(profile, event, (thread, _slice, weight, samples) => {
    weights[thread] += weight;
    sampleCount += samples;
  });
  const times = sumStates(profile, { thread: -1, pid: -1, from: 0, to: Infinity });
  const running = (/** @type {number} */ thread) => times.get(thread)?.[RUNNING] ?? 0;
  const byStates = showsStatesAlone(profile, event);
  const threads = [...weights.keys()]
    .filter((thread) => weights[thread] || times.has(thread))
    .sort((a, b) => (byStates ? 0 : weights[b] - weights[a]) || running(b) - running(a));
  return { threads, sampleCount };
}

/**
 * @param {Profile} profile
 * @param {number} event
 * @param {number[]} threads It may have -1.
 */
export function fillLanes(profile, event, threads) {
  const bySlice = () => new Float64Array(profile.slices.length);
  /** @type {Lane[]} */
  const lanes = threads.map((thread) => ({
    thread,
    weights: bySlice(),
    times: profile.states.length ? STATES.map(bySlice) : [],
  }));
  const byThread = new Map(lanes.map((lane) => [lane.thread, lane]));
  const all = byThread.get(-1);
  forEachCell(profile, event, (thread, slice, weight) => {
    const own = byThread.get(thread);
    if (own) own.weights[slice] += weight;
    if (all) all.weights[slice] += weight;
  });
  if (profile.events[event].kind === "live") accumulateLiveBytes(profile, byThread);
  byThread.get(HEAP_LANE)?.weights.set(profile.heap?.most ?? []);
  for (const { thread, from, to, times } of profile.states) {
    for (const lane of [all, byThread.get(thread)])
      lane?.times.forEach((values, state) => {
        for (let slice = from; times[state] && slice < to; slice++) values[slice] += times[state];
      });
  }
  return lanes;
}

/**
 * The mean of each run of `step` values.
 * @param {Float64Array} values
 * @param {number} step
 */
function means(values, step) {
  if (step === 1) return values;
  return Float64Array.from({ length: Math.ceil(values.length / step) }, (_, column) => {
    const run = values.subarray(column * step, (column + 1) * step);
    return sumOf(run) / run.length;
  });
}

/**
 * Draws layers of columns on top of each other.
 * @param {CanvasRenderingContext2D} context
 * @param {{colour: string, values: Float64Array}[]} layers
 * @param {{bottom: number, height: number, peak: number, columnWidth: number}} frame
 */
function drawStack(context, layers, { bottom, height, peak, columnWidth }) {
  const below = new Float64Array(layers[0].values.length);
  const edge = (/** @type {number} */ column) =>
    Math.round(column * columnWidth * devicePixelRatio) / devicePixelRatio;
  for (const { colour, values } of layers) {
    context.fillStyle = colour;
    for (let column = 0, end = 1; column < values.length; column = end++) {
      while (values[end] === values[column] && below[end] === below[column]) end++;
      if (!values[column]) continue;
      // Whatever is there stays visible.
      const own = Math.min(height - below[column], Math.max(1, (values[column] / peak) * height));
      context.fillRect(edge(column), bottom - below[column], edge(end) - edge(column), -own);
      below.fill(below[column] + own, column, end);
    }
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Profile} profile
 * @param {number} event
 * @param {{lanes: Lane[], sampleCount: number}} activity
 * @param {boolean[]} kept By thread. The others are drawn faintly.
 */
export function drawLanes(canvas, profile, event, { lanes, sampleCount }, kept) {
  const context = prepareCanvas(canvas, lanes.length * LANE_HEIGHT);
  const sliceWidth = canvas.clientWidth / profile.slices.length;
  const isExact = ["wait", "path", "live"].includes(profile.events[event].kind);
  const steadyStep = isExact ? 1 : (profile.slices.length * SAMPLES_PER_COLUMN) / sampleCount;
  const step = Math.ceil(
    Math.max(3 / sliceWidth, Math.min(steadyStep, profile.slices.length / 50)),
  );
  const stateStep = Math.ceil(1 / sliceWidth);
  const weights = lanes.map((lane) => means(lane.weights, step));
  const peaks = weights.map((values) => Math.max(...values));
  // Threads share one scale, so that they can be compared.
  const threadPeak = Math.max(...peaks.filter((_, row) => lanes[row].thread >= 0));
  const [ground, accent, faint] = ["lane", "accent", "faint"].map(styleVariable);
  const colours = STATES.map(styleVariable);
  const isPath = profile.events[event].kind === "path" && profile.sliceNs > 0;
  const statesAlone = showsStatesAlone(profile, event);
  lanes.forEach(({ thread, times }, row) => {
    const [bottom, height] = [(row + 1) * LANE_HEIGHT - 2, LANE_HEIGHT - 4];
    context.globalAlpha = thread < 0 || kept[thread] ? 1 : 0.4;
    context.fillStyle = ground;
    context.fillRect(0, bottom, canvas.clientWidth, -height);
    if (thread === HEAP_LANE) {
      const values = lanes[row].weights;
      const frame = { bottom, height, peak: Math.max(...values), columnWidth: sliceWidth };
      return drawStack(context, [{ colour: styleVariable("heap"), values }], frame);
    }
    const strip = statesAlone ? height : times.length && thread >= 0 ? STRIP_HEIGHT : 0;
    if (strip) {
      // Most of a server's threads are always blocked, which would dwarf the rest of their sum.
      const shown = thread < 0 ? [RUNNING, RUNNABLE] : STATE_ORDER;
      const layers = shown.map((state) => ({
        colour: colours[state],
        values: means(times[state], stateStep),
      }));
      const active = layers[0].values.map((time, column) => time + layers[1].values[column]);
      const peak = Math.max(profile.sliceNs, ...(thread < 0 ? active : []));
      drawStack(context, layers, {
        bottom,
        height: strip,
        peak,
        columnWidth: stateStep * sliceWidth,
      });
    }
    if (statesAlone) return;
    drawStack(context, [{ colour: thread < 0 ? faint : accent, values: weights[row] }], {
      bottom: bottom - strip,
      height: height - strip,
      peak: isPath ? profile.sliceNs : thread < 0 ? peaks[row] : threadPeak,
      columnWidth: step * sliceWidth,
    });
  });
}
