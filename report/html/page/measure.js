// Adds up the selected samples: by site, by node of the call tree, by function and by line.

/**
 * @typedef {import("./call-tree.js").CallTree} CallTree
 *
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {Pick<import("./state.js").State, "event" | "thread" | "pid" | "from" | "to">} Selection
 * @typedef {{func: number, self: number, total: number, samples: number, isAbove: boolean,
 *   isInlined?: boolean}} FunctionRow `isAbove`: it bears a cost, or calls what does.
 * @typedef {{func: number, weight: number}} CallRow
 * @typedef {{func: number, line: number, weight: number, samples: number}} LineRow
 */

/**
 * Whether each thread is selected.
 * @param {Profile} profile
 * @param {Pick<Selection, "thread" | "pid">} selection
 */
export function selectedThreads({ threads }, { thread, pid }) {
  return threads.map((each, id) => (thread < 0 || id === thread) && (pid < 0 || each.pid === pid));
}

/**
 * @param {Profile} profile
 * @param {Selection} selection
 */
export function sumSites(profile, selection) {
  const { sites, slices, events, heap } = profile;
  const siteWeight = new Float64Array(sites.event.length);
  const siteSamples = new Float64Array(sites.event.length);
  /** @type {(cells: Profile["slices"], sign: number) => void} */
  const add = (cells, sign) => {
    for (const { site, weight, samples } of cells) {
      for (let i = 0; i < site.length; i++) {
        siteWeight[site[i]] += sign * weight[i];
        siteSamples[site[i]] += sign * samples[i];
      }
    }
  };
  const { kind } = events[selection.event];
  if (kind === "live" && heap) {
    add(heap.allocated.slice(0, selection.to), 1);
    add(heap.freed.slice(0, selection.to), -1);
    add(heap.left.slice(0, selection.from), -1);
  } else {
    add(kind === "moment" ? slices : slices.slice(selection.from, selection.to), 1);
  }
  // As with --time, a wait counts if any part of it is selected.
  const earlier = profile.continued[selection.from];
  earlier.site.forEach((site, i) => (siteSamples[site] += earlier.samples[i]));
  const kept = selectedThreads(profile, selection);
  for (let site = 0; site < siteWeight.length; site++) {
    if (kept[sites.thread[site]] === false || sites.event[site] !== selection.event)
      siteWeight[site] = siteSamples[site] = 0;
  }
  return { event: events[selection.event], siteWeight, siteSamples };
}

/**
 * The function that a node's code is a part of, once inlined calls are left out.
 * @param {Profile} profile
 * @param {number} node
 */
export function realFunction({ nodes }, node) {
  while (nodes.inlined[node]) node = nodes.caller[node];
  return nodes.func[node];
}

/**
 * Whether a node is a call of `func`, or is inlined in one.
 * @param {Profile} profile
 * @param {number} node
 * @param {number} func
 */
function liesIn({ nodes }, node, func) {
  while (nodes.func[node] !== func && nodes.inlined[node]) node = nodes.caller[node];
  return nodes.func[node] === func;
}

export class Measure {
  /**
   * @param {CallTree} tree
   * @param {ReturnType<typeof sumSites>} sums
   * @param {number} frames
   */
  constructor(tree, { event, siteWeight, siteSamples }, frames = 0) {
    this.tree = tree;
    this.places = tree.profile.places[frames];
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
      const node = tree.nodeOf[this.places.node[site]];
      this.selfWeight[node] += siteWeight[site];
      this.selfSamples[node] += siteSamples[site];
      const charged = tree.nodeOf[this.places.charged[site]];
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
   * A counted event can have samples without weight.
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
    const [self, total, samples, held, above] = [0, 1, 2, 3, 4].map(
      () => new Float64Array(functions.length),
    );
    const charged = tree.accumulate(this.chargedWeight);
    for (let node = 1; node < tree.size; node++) {
      if (!this.holds(node)) continue;
      const func = tree.func[node];
      held[func] = 1;
      above[func] += charged[node] + this.chargedSamples[node];
      self[func] += this.chargedWeight[node];
      samples[func] += this.chargedSamples[node];
      if (!tree.recursive[node]) total[func] += this.totalWeight[node];
    }
    return [...functions.keys()]
      .filter((func) => held[func] && functions[func].binary >= 0)
      .map((func) => ({
        func,
        self: self[func],
        total: total[func],
        samples: samples[func],
        isAbove: above[func] > 0,
      }));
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

  /**
   * @param {number} within A function, whose lines include those of what it inlines; or -1.
   * @returns {LineRow[]}
   */
  lines(within) {
    const { tree, places } = this;
    const { functions } = tree.profile;
    /** @type {Map<number, LineRow>} */
    const rows = new Map();
    for (let site = 0; site < places.line.length; site++) {
      const line = places.line[site];
      if (!line || !(this.siteSamples[site] || this.siteWeight[site])) continue;
      if (within >= 0 && !liesIn(tree.profile, places.charged[site], within)) continue;
      const func = tree.func[tree.nodeOf[places.charged[site]]];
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
