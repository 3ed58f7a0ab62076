// The tree of all stacks, with or without inlined calls. It does not depend on the selection.
// Node 0 is the root, and a caller always has a lower index than its callees.

/** @typedef {import("./profile.js").Profile} Profile */

export class CallTree {
  /**
   * @param {Profile} profile
   * @param {boolean} withInlined
   */
  constructor(profile, withInlined) {
    const { caller, func, inlined } = profile.nodes;
    this.profile = profile;
    this.withInlined = withInlined;
    /** The node here for each of the profile's. */
    this.nodeOf = new Int32Array(caller.length);
    this.caller = new Int32Array(caller.length);
    this.func = new Int32Array(caller.length);
    /** Whether every call that a node stands for was inlined. */
    this.inlined = new Uint8Array(caller.length).fill(1, 1);
    this.size = 1;
    const table = new Int32Array(2 ** Math.ceil(Math.log2(2 * caller.length)));
    for (let source = 1; source < caller.length; source++) {
      /** @type {number} */
      const parent = this.nodeOf[caller[source]];
      const isSkipped = inlined[source] && !withInlined;
      const node = isSkipped ? parent : this.findOrAdd(table, parent, func[source]);
      this.nodeOf[source] = node;
      if (!inlined[source]) this.inlined[node] = 0;
    }
    this.firstCallee = new Int32Array(this.size);
    this.nextSibling = new Int32Array(this.size);
    for (let node = this.size - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstCallee[this.caller[node]];
      this.firstCallee[this.caller[node]] = node;
    }
    this.recursive = this.findRecursion();
  }

  /**
   * @param {Int32Array} table A hash table of nodes. With a million, a Map would take seconds.
   * @param {number} caller
   * @param {number} func
   * @returns {number}
   */
  findOrAdd(table, caller, func) {
    const mask = table.length - 1;
    let slot = (Math.imul(caller, 0x9e3779b1) + Math.imul(func, 0x85ebca6b)) & mask;
    for (let node; (node = table[slot]); slot = (slot + 1) & mask)
      if (this.caller[node] === caller && this.func[node] === func) return node;
    this.caller[this.size] = caller;
    this.func[this.size] = func;
    return (table[slot] = this.size++);
  }

  /** Marks the nodes whose function is among their callers, and so must not count again. */
  findRecursion() {
    const recursive = new Uint8Array(this.size);
    const active = new Int32Array(this.profile.functions.length);
    for (let node = this.firstCallee[0]; node;) {
      recursive[node] = active[this.func[node]]++ ? 1 : 0;
      let next = this.firstCallee[node];
      for (; !next && node; node = this.caller[node]) {
        active[this.func[node]]--;
        next = this.nextSibling[node];
      }
      node = next;
    }
    return recursive;
  }

  /** @param {number} node */
  callees(node) {
    const callees = [];
    for (let each = this.firstCallee[node]; each; each = this.nextSibling[each]) callees.push(each);
    return callees;
  }

  /** @param {number} node */
  isFunction(node) {
    return this.profile.functions[this.func[node]].binary >= 0;
  }

  /**
   * Adds each node's own amount to all its callers'.
   * @param {Float64Array} self
   */
  accumulate(self) {
    const total = self.slice();
    for (let node = this.size - 1; node > 0; node--) total[this.caller[node]] += total[node];
    return total;
  }
}
