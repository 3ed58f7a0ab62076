// The data that report/html/page_data.c writes into the page. Everything refers to everything
// else by index. Long columns of numbers are packed into strings.

/**
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {"count" | "nanoseconds" | "bytes"} unit What periods measure.
 * @property {boolean} hasStacks
 * @property {boolean} isWait Whether samples are times that a thread was blocked.
 *
 * @typedef {object} Binary
 * @property {string} name
 * @property {boolean} kernel
 *
 * @typedef {object} Func
 * @property {string} name
 * @property {number} binary -1 for a box that only groups others, such as a command's name.
 *
 * @typedef {object} Thread
 * @property {string} name
 * @property {string} id
 *
 * @typedef {object} SourceLine
 * @property {string} file
 * @property {number} line
 * @property {string} text
 *
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} generator
 * @property {{label: string, value: string}[]} facts
 * @property {string[]} warnings
 * @property {ProfileEvent[]} events
 * @property {Binary[]} binaries
 * @property {Func[]} functions
 * @property {Thread[]} threads
 * @property {SourceLine[]} lines Line 0 stands for "unknown".
 * @property {string} nodes For each call tree node after the root: the distance back to its
 *   caller, its function, and whether the call was inlined.
 * @property {string} sites For each place where samples fell: event, thread, node, the
 *   distance back to the node that bears the cost (for a wait, its origin), and line.
 * @property {string[]} slices For each slice of time, and each site with samples in it: the
 *   step from the site before, the samples, and the weight.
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

/** @param {string} packed */
function unpackSlice(packed) {
  const [steps, samples, weight] = unpack(packed, 3);
  let site = 0;
  return { site: Int32Array.from(steps).map((step) => (site += step)), samples, weight };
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
  const sites = unpack(data.sites, 5).map((ids) => Int32Array.from(ids));
  const [event, thread, node, back, line] = sites;
  const charged = node.map((id, site) => id - back[site]);
  return {
    ...data,
    nodes: unpackNodes(data.nodes),
    sites: { event, thread, node, charged, line },
    slices: data.slices.map(unpackSlice),
  };
}

/** @typedef {ReturnType<typeof loadProfile>} Profile */
