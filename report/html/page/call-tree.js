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
    /** The node here for each of the profile's. */
    this.nodeOf = new Int32Array(caller.length);
    this.caller = [0];
    this.func = [0];
    /** @type {Map<number, number>} */
    const known = new Map();
    for (let source = 1; source < caller.length; source++) {
      const parent = this.nodeOf[caller[source]];
      const key = parent * profile.functions.length + func[source];
      let node = inlined[source] && !withInlined ? parent : known.get(key);
      if (node === undefined) {
        node = this.caller.push(parent) - 1;
        this.func.push(func[source]);
        known.set(key, node);
      }
      this.nodeOf[source] = node;
    }
    this.size = this.caller.length;
    this.firstCallee = new Int32Array(this.size);
    this.nextSibling = new Int32Array(this.size);
    for (let node = this.size - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstCallee[this.caller[node]];
      this.firstCallee[this.caller[node]] = node;
    }
    this.recursive = this.findRecursion();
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
