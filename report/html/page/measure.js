// Adds up the selected samples: by site, by node of the call tree, by function and by line.

/**
 * @typedef {import("./call-tree.js").CallTree} CallTree
 *
 * @typedef {object} Selection
 * @property {number} event
 * @property {number} thread -1 for all.
 * @property {number} from The first slice.
 * @property {number} to The slice after the last.
 *
 * @typedef {{func: number, self: number, total: number, samples: number}} FunctionRow
 * @typedef {{func: number, weight: number}} CallRow
 * @typedef {{func: number, line: number, weight: number, samples: number}} LineRow
 */

export class Measure {
  /**
   * @param {CallTree} tree
   * @param {Selection} selection
   */
  constructor(tree, selection) {
    const { sites, slices, events } = tree.profile;
    this.tree = tree;
    this.event = events[selection.event];
    this.siteWeight = new Float64Array(sites.node.length);
    this.siteSamples = new Float64Array(sites.node.length);
    for (const { site, weight, samples } of slices.slice(selection.from, selection.to)) {
      for (let i = 0; i < site.length; i++) {
        if (sites.event[site[i]] !== selection.event) continue;
        if (selection.thread >= 0 && sites.thread[site[i]] !== selection.thread) continue;
        this.siteWeight[site[i]] += weight[i];
        this.siteSamples[site[i]] += samples[i];
      }
    }
    this.selfWeight = this.byNode(this.siteWeight);
    this.selfSamples = this.byNode(this.siteSamples);
    this.totalWeight = tree.accumulate(this.selfWeight);
    this.totalSamples = tree.accumulate(this.selfSamples);
    this.weight = this.totalWeight[0];
    this.samples = this.totalSamples[0];
  }

  /** @param {Float64Array} bySite */
  byNode(bySite) {
    const { nodeOf, profile, size } = this.tree;
    const sums = new Float64Array(size);
    for (let site = 0; site < bySite.length; site++)
      sums[nodeOf[profile.sites.node[site]]] += bySite[site];
    return sums;
  }

  /**
   * The middle of a long wait has weight but no sample, and a counted event can have the reverse.
   * @param {number} node
   */
  holds(node) {
    return this.totalWeight[node] > 0 || this.totalSamples[node] > 0;
  }

  /** @returns {FunctionRow[]} */
  functions() {
    const { tree } = this;
    /** @type {FunctionRow[]} */
    const rows = new Array(tree.profile.functions.length);
    for (let node = 1; node < tree.size; node++) {
      if (!this.holds(node) || !tree.isFunction(node)) continue;
      const func = tree.func[node];
      const row = (rows[func] ??= { func, self: 0, total: 0, samples: 0 });
      row.self += this.selfWeight[node];
      row.samples += this.selfSamples[node];
      if (!tree.recursive[node]) row.total += this.totalWeight[node];
    }
    return rows.filter(Boolean);
  }

  /**
   * The weight of the stacks in which `func` has each caller or callee, counted once a stack.
   * @param {number} func
   * @param {"callers" | "callees"} direction
   * @returns {CallRow[]}
   */
  calls(func, direction) {
    const { tree } = this;
    /** @param {number} node The neighbour in the call that made this node, or -1. */
    const neighbour = (node) => {
      const caller = tree.caller[node];
      const [own, other] = direction === "callers" ? [node, caller] : [caller, node];
      return tree.func[own] === func && tree.isFunction(other) ? tree.func[other] : -1;
    };
    /** @type {Map<number, CallRow>} */
    const rows = new Map();
    // For each node, the nearest one at or above it that is such a call.
    const nearest = new Int32Array(tree.size);
    for (let node = 1; node < tree.size; node++) {
      const other = this.holds(node) ? neighbour(node) : -1;
      let above = (nearest[node] = nearest[tree.caller[node]]);
      if (other < 0) continue;
      while (above && neighbour(above) !== other) above = nearest[tree.caller[above]];
      if (above) continue;
      nearest[node] = node;
      const row = rows.get(other) ?? { func: other, weight: 0 };
      row.weight += this.totalWeight[node];
      rows.set(other, row);
    }
    return [...rows.values()];
  }

  /** @returns {LineRow[]} */
  lines() {
    const { tree } = this;
    const { sites, functions } = tree.profile;
    /** @type {Map<number, LineRow>} */
    const rows = new Map();
    for (let site = 0; site < sites.line.length; site++) {
      const line = sites.line[site];
      if (!line || !(this.siteSamples[site] || this.siteWeight[site])) continue;
      const func = tree.func[tree.nodeOf[sites.node[site]]];
      const key = line * functions.length + func;
      let row = rows.get(key);
      if (!row) rows.set(key, (row = { func, line, weight: 0, samples: 0 }));
      row.weight += this.siteWeight[site];
      row.samples += this.siteSamples[site];
    }
    return [...rows.values()];
  }

  /**
   * The weight of the stacks that hold a match.
   * @param {boolean[]} matches By function.
   */
  matchedWeight(matches) {
    const { tree } = this;
    const matched = new Uint8Array(tree.size);
    let weight = 0;
    for (let node = 1; node < tree.size; node++) {
      matched[node] = matched[tree.caller[node]] || Number(matches[tree.func[node]]);
      if (matched[node]) weight += this.selfWeight[node];
    }
    return weight;
  }
}
