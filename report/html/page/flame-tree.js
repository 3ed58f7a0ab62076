// The boxes of a flame graph. A box finds its children only when it is wide enough to be drawn,
// so the cost follows the size of the screen and not that of the profile.

/**
 * @typedef {Pick<import("./measure.js").Measure,
 *   "tree" | "selfWeight" | "selfSamples" | "totalWeight" | "totalSamples">} Weights
 * @typedef {{weight: number, samples: number}} Amount
 *
 * @typedef {object} Box
 * @property {number} func
 * @property {boolean} inlined
 * @property {Amount[]} amounts One for each measure. The first gives the width.
 * @property {() => Box[]} children Widest first.
 */

/**
 * @param {number} func
 * @param {boolean} inlined
 * @param {Amount[]} amounts
 * @param {() => Box[]} findChildren
 * @returns {Box}
 */
function lazyBox(func, inlined, amounts, findChildren) {
  /** @type {Box[] | undefined} */
  let children;
  const widestFirst = () =>
    findChildren()
      .filter((child) => child.amounts[0].weight > 0)
      .sort((a, b) => b.amounts[0].weight - a.amounts[0].weight);
  return { func, inlined, amounts, children: () => (children ??= widestFirst()) };
}

/**
 * Callers above their callees.
 * @param {Weights[]} measures
 * @param {number} node
 * @returns {Box}
 */
export function calleeBoxes(measures, node = 0) {
  const { tree } = measures[0];
  const amounts = measures.map((measure) => ({
    weight: measure.totalWeight[node],
    samples: measure.totalSamples[node],
  }));
  const findChildren = () => tree.callees(node).map((callee) => calleeBoxes(measures, callee));
  return lazyBox(tree.func[node], tree.inlined[node] === 1, amounts, findChildren);
}

/**
 * @param {Weights[]} measures
 * @param {number} func
 * @param {number[]} leaves The stacks that pass through this box.
 * @param {number[]} nodes For each of them, the node that this box stands for.
 * @returns {Box}
 */
function callerBox(measures, func, leaves, nodes) {
  const { tree } = measures[0];
  const amounts = measures.map(({ selfWeight, selfSamples }) => ({
    weight: leaves.reduce((sum, leaf) => sum + selfWeight[leaf], 0),
    samples: leaves.reduce((sum, leaf) => sum + selfSamples[leaf], 0),
  }));
  const isRoot = nodes === leaves;
  const inlined = !isRoot && nodes.every((node) => tree.inlined[node]);
  return lazyBox(func, inlined, amounts, () => {
    /** @type {Map<number, {leaves: number[], nodes: number[]}>} */
    const groups = new Map();
    nodes.forEach((own, i) => {
      // The root stands above the sampled functions themselves.
      const node = isRoot ? own : tree.caller[own];
      if (!node) return;
      let group = groups.get(tree.func[node]);
      if (!group) groups.set(tree.func[node], (group = { leaves: [], nodes: [] }));
      group.leaves.push(leaves[i]);
      group.nodes.push(node);
    });
    return Array.from(groups, ([each, group]) =>
      callerBox(measures, each, group.leaves, group.nodes),
    );
  });
}

/**
 * The sampled functions above their callers.
 * @param {Weights[]} measures
 */
export function callerBoxes(measures) {
  const leaves = [];
  for (let node = 1; node < measures[0].tree.size; node++)
    if (measures.some((measure) => measure.selfWeight[node])) leaves.push(node);
  return callerBox(measures, 0, leaves, leaves);
}
