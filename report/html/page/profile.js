// The data that report/html/page_data.c writes into the page. Everything refers to everything
// else by index. Long columns of numbers are packed into strings.

/**
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {"count" | "nanoseconds" | "bytes"} unit What periods measure.
 * @property {string} suffix What follows its total in a sentence: " of CPU time".
 * @property {"cpu" | "wait" | "path" | "live" | "moment" | "other"} kind CPU time; blocked time; the
 *   critical path; live bytes, which are in `heap`; or bytes that were live at one fixed moment.
 * @property {number} margin By how much its total may be off, if that is an estimate.
 * @property {boolean} hasStacks
 * @property {string[]} warnings Those that concern this event alone.
 *
 * @typedef {string | [string, string]} Name A long one comes whole, and then folded.
 *
 * @typedef {object} Binary
 * @property {string} name
 * @property {boolean} kernel
 * @property {boolean} managed Whether it is a file that an interpreter runs.
 *
 * @typedef {object} Func
 * @property {Name} name
 * @property {number} binary -1 for a box that only groups others, such as a command's name.
 *
 * @typedef {object} Thread
 * @property {string} name The last that it had.
 * @property {string} id Its number as shown, with its host if there are several.
 * @property {number} pid
 * @property {number} tid
 *
 * @typedef {object} SourceLine
 * @property {string} file
 * @property {number} line
 * @property {string} [text]
 * @property {number} [indent]
 *
 * @typedef {Record<string, Name>} Reason What a wait was for and who ended it, by sort key.
 *
 * @typedef {{label: string, value: string}} Fact
 *
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} generator
 * @property {Fact[]} facts
 * @property {Fact[]} [overview]
 * @property {string[]} warnings
 * @property {ProfileEvent[]} events
 * @property {Binary[]} binaries
 * @property {Func[]} functions
 * @property {Thread[]} threads
 * @property {SourceLine[]} lines Line 0 stands for "unknown".
 * @property {string} nodes For each call tree node after the root: the distance back to its
 *   caller, its function, and whether the call was inlined.
 * @property {number} frameKinds How many choices of frames there are: one, or all of them.
 * @property {string} sites For each place where samples fell: event, thread, and one more than its
 *   reason. Then for each choice of frames: the node, the distance back to the node that bears the
 *   cost (for a wait, its origin), and the line.
 * @property {string[]} slices For each slice of time, and each site with samples in it: the
 *   step from the site before, the samples, and the weight.
 * @property {string[]} continued The same for the waits that were under way as each slice began:
 *   the step, and their number.
 * @property {string} filled What those two leave out: for each run of slices that one earlier wait
 *   fills, the site, the first slice and their number.
 * @property {string} states For each run of slices that are alike for a thread: the thread, the
 *   first slice, their number, and the time in each that was unknown, running, runnable and blocked.
 * @property {boolean} lacksWakeUps
 * @property {{allocated: string[], freed: string[], left: string[], most: string}} [heap] Like
 *   `slices`, the blocks that came and went; and the most bytes that were live in each slice.
 * @property {Reason[]} reasons
 * @property {string} waits For each long wait: thread, reason, one more than the waking thread,
 *   whether the trace has only a part of it, start and length.
 * @property {import("./extra-tables.js").ExtraTable[]} [tables]
 * @property {boolean} [inlinedAtFirst] Whether --inline was given, for the table.
 * @property {number} startNs Where the first slice starts, from the start of the recording.
 * @property {number} sliceNs 0 if the samples have no times.
 * @property {import("./comparison.js").ComparisonData} [comparison] Makes the page a diff, whose
 *   two slices are the two profiles.
 */

/**
 * Unpacks rows of numbers into columns. A digit is a character from "?" to "~": five bits of
 * the number, lowest first, and a sixth that says more digits follow.
 * @param {string} packed
 * @param {number} width
 */
function unpack(packed, width) {
  const FIRST_DIGIT = 63;
  let count = 0;
  for (let i = 0; i < packed.length; i++) if (packed.charCodeAt(i) < FIRST_DIGIT + 32) count++;
  const columns = Array.from({ length: width }, () => new Float64Array(count / width));
  for (let i = 0, index = 0, value = 0, scale = 1; i < packed.length; i++) {
    const digit = packed.charCodeAt(i) - FIRST_DIGIT;
    value += (digit & 31) * scale;
    scale *= 32;
    if (digit >= 32) continue;
    columns[index % width][Math.floor(index / width)] = value;
    index++;
    value = 0;
    scale = 1;
  }
  return columns;
}

/**
 * @param {string} packed
 * @param {number} width
 */
function unpackSlice(packed, width) {
  const [steps, samples, weight] = unpack(packed, width);
  let site = 0;
  return { site: Int32Array.from(steps).map((step) => (site += step)), samples, weight };
}

/** @param {string[]} slices */
function unpackSlices(slices) {
  return slices.map((packed) => unpackSlice(packed, 3));
}

/**
 * @param {Float64Array} values
 * @param {number} count How many more there are to be.
 * @param {number} value
 */
function extended(values, count, value) {
  const longer = new Float64Array(values.length + count).fill(value);
  longer.set(values);
  return longer;
}

/** @param {PageData} data */
function unpackSamples({ slices, continued, filled, sliceNs }) {
  const [sites, firsts, counts] = unpack(filled, 3);
  /** @type {number[][]} */
  const waiting = slices.map(() => []);
  sites.forEach((site, i) => {
    for (let slice = firsts[i]; slice < firsts[i] + counts[i]; slice++) waiting[slice].push(site);
  });
  return {
    slices: unpackSlices(slices).map(({ site, samples, weight }, slice) => ({
      site: Int32Array.from([...site, ...waiting[slice]]),
      samples: extended(samples, waiting[slice].length, 0),
      weight: extended(weight, waiting[slice].length, sliceNs),
    })),
    continued: continued.map((packed, slice) => {
      const { site, samples } = unpackSlice(packed, 2);
      return {
        site: [...site, ...waiting[slice]],
        samples: extended(samples, waiting[slice].length, 1),
      };
    }),
  };
}

/** @param {string} packed */
function unpackStates(packed) {
  const [threads, firsts, counts, ...times] = unpack(packed, 7);
  return Array.from(threads, (thread, i) => ({
    thread,
    from: firsts[i],
    to: firsts[i] + counts[i],
    times: times.map((column) => column[i]),
  }));
}

/** @param {string} packed */
function unpackWaits(packed) {
  const [threads, reasons, wakers, partial, starts, lengths] = unpack(packed, 6);
  return Array.from(threads, (thread, i) => ({
    thread,
    reason: reasons[i],
    waker: wakers[i] - 1,
    isPartial: partial[i] === 1,
    startNs: starts[i],
    endNs: starts[i] + lengths[i],
  }));
}

/** @param {string} packed */
function unpackNodes(packed) {
  const columns = unpack(`???${packed}`, 3).map((column) => Int32Array.from(column));
  const [distances, func, inlined] = columns;
  return { caller: distances.map((distance, node) => node - distance), func, inlined };
}

/** @param {string} json */
export function loadProfile(json) {
  /** @type {PageData} */
  const data = JSON.parse(json);
  const columns = unpack(data.sites, 3 + 3 * data.frameKinds).map((ids) => Int32Array.from(ids));
  const [event, thread, reason] = columns;
  const places = Array.from({ length: data.frameKinds }, (_, kind) => {
    const [node, back, line] = columns.slice(3 + 3 * kind);
    return { node, charged: node.map((id, site) => id - back[site]), line };
  });
  return {
    ...data,
    nodes: unpackNodes(data.nodes),
    sites: { event, thread, reason: reason.map((id) => id - 1) },
    places,
    ...unpackSamples(data),
    heap: data.heap && {
      allocated: unpackSlices(data.heap.allocated),
      freed: unpackSlices(data.heap.freed),
      left: unpackSlices(data.heap.left),
      most: unpack(data.heap.most, 1)[0],
    },
    states: unpackStates(data.states),
    waits: unpackWaits(data.waits),
    tables: data.tables ?? [],
  };
}

/** @typedef {ReturnType<typeof loadProfile>} Profile */
