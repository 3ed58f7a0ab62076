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

/**
 * @param {import("./profile.js").Profile} profile
 * @param {Selection} selection
 */
export function sumSites({ sites, slices, events }, selection) {
  const siteWeight = new Float64Array(sites.node.length);
  const siteSamples = new Float64Array(sites.node.length);
  for (const { site, weight, samples } of slices.slice(selection.from, selection.to)) {
    for (let i = 0; i < site.length; i++) {
      siteWeight[site[i]] += weight[i];
      siteSamples[site[i]] += samples[i];
    }
  }
  for (let site = 0; site < siteWeight.length; site++) {
    const isOtherThread = selection.thread >= 0 && sites.thread[site] !== selection.thread;
    if (isOtherThread || sites.event[site] !== selection.event)
      siteWeight[site] = siteSamples[site] = 0;
  }
  return { event: events[selection.event], siteWeight, siteSamples };
}

export class Measure {
  /**
   * @param {CallTree} tree
   * @param {ReturnType<typeof sumSites>} sums
   */
  constructor(tree, { event, siteWeight, siteSamples }) {
    this.tree = tree;
    this.event = event;
    this.siteWeight = siteWeight;
    this.siteSamples = siteSamples;
    this.selfWeight = new Float64Array(tree.size);
    this.selfSamples = new Float64Array(tree.size);
    // The flame graph draws whole stacks, but the tables charge a wait to its origin.
    this.chargedWeight = new Float64Array(tree.size);
    this.chargedSamples = new Float64Array(tree.size);
    for (let site = 0; site < siteWeight.length; site++) {
      if (!siteWeight[site] && !siteSamples[site]) continue;
      const node = tree.nodeOf[tree.profile.sites.node[site]];
      this.selfWeight[node] += siteWeight[site];
      this.selfSamples[node] += siteSamples[site];
      const charged = tree.nodeOf[tree.profile.sites.charged[site]];
      this.chargedWeight[charged] += siteWeight[site];
      this.chargedSamples[charged] += siteSamples[site];
    }
    this.totalWeight = tree.accumulate(this.selfWeight);
    this.totalSamples = tree.accumulate(this.selfSamples);
    this.weight = this.totalWeight[0];
    this.samples = this.totalSamples[0];
    /** @type {FunctionRow[] | undefined} */
    this.functionRows = undefined;
  }

  /**
   * The middle of a long wait has weight but no sample, and a counted event can have the reverse.
   * @param {number} node
   */
  holds(node) {
    return this.totalWeight[node] > 0 || this.totalSamples[node] > 0;
  }

  functions() {
    return (this.functionRows ??= this.sumFunctions());
  }

  /** @returns {FunctionRow[]} */
  sumFunctions() {
    const { tree } = this;
    const { functions } = tree.profile;
    const [self, total, samples, held] = [0, 1, 2, 3].map(() => new Float64Array(functions.length));
    for (let node = 1; node < tree.size; node++) {
      if (!this.holds(node)) continue;
      const func = tree.func[node];
      held[func] = 1;
      self[func] += this.chargedWeight[node];
      samples[func] += this.chargedSamples[node];
      if (!tree.recursive[node]) total[func] += this.totalWeight[node];
    }
    return [...functions.keys()]
      .filter((func) => held[func] && functions[func].binary >= 0)
      .map((func) => ({ func, self: self[func], total: total[func], samples: samples[func] }));
  }

  /**
   * The weight of the stacks in which `func` has each caller or callee, counted once a stack.
   * @param {number} func
   * @param {"callers" | "callees"} direction
   * @returns {CallRow[]}
   */
  calls(func, direction) {
    const { tree } = this;
    const upward = direction === "callers";
    /** @param {number} node The neighbour in the call that made this node, or -1. */
    const neighbour = (node) => {
      if (tree.func[upward ? node : tree.caller[node]] !== func) return -1;
      const other = upward ? tree.caller[node] : node;
      return tree.isFunction(other) ? tree.func[other] : -1;
    };
    /** @type {Map<number, CallRow>} */
    const rows = new Map();
    for (let node = 1; node < tree.size; node++) {
      const other = neighbour(node);
      if (other < 0 || !this.holds(node)) continue;
      // Only a recursive call can repeat one further up.
      let above = tree.recursive[node] ? tree.caller[node] : 0;
      while (above && neighbour(above) !== other) above = tree.caller[above];
      if (above) continue;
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
      const func = tree.func[tree.nodeOf[sites.charged[site]]];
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
