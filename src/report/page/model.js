/* exported report, program, liveNodes, lineage, chainTo */

/**
 * A place in the source: an index into `PageData.files`, and a line.
 * @typedef {[number, number]} Source
 */

/**
 * @typedef {object} Entry
 * @property {string} name Demangled where possible.
 * @property {string | null} raw The name in the input, if it differs.
 * @property {string} kind
 * @property {number} size
 * @property {number} data Bytes of data.
 * @property {string} input Where it is in the input.
 * @property {Source | null} source
 */

/**
 * The last step of a shortest chain from a root.
 * @typedef {object} Step
 * @property {number | null} from An index into `PageData.live`. A root has none.
 * @property {string} edge The kind of mention, or why this is a root.
 * @property {string} input
 * @property {Source | null} source
 */

/**
 * @typedef {object} Retention
 * @property {number} retained
 * @property {number} functions
 * @property {number | null} owner The immediate dominator, as an index into `PageData.live`.
 * @property {Step} step
 */

/** @typedef {Entry & Retention} Live */
/** @typedef {Entry & {reason: string, parts: string[], unlisted: number}} Dead */

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} level
 * @property {string} unit
 * @property {string[]} warnings
 * @property {string[]} files
 * @property {Live[]} live
 * @property {Dead[]} dead
 */

/**
 * A node of the dominator tree, or a group of siblings too small to draw.
 * @typedef {object} TreeNode
 * @property {string} name
 * @property {number} weight
 * @property {TreeNode[]} children Heaviest first.
 * @property {TreeNode} [parent]
 * @property {Live} [symbol]
 */

/** @type {PageData} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {TreeNode} */
const program = { name: "Whole program", weight: 0, children: [] };

/** @type {Map<Live, TreeNode>} */
const liveNodes = new Map(
  report.live.map((symbol) => [
    symbol,
    { name: symbol.name, weight: symbol.retained, children: [], symbol },
  ]),
);

for (const [{ owner, size }, node] of [...liveNodes].sort(([, a], [, b]) => b.weight - a.weight)) {
  node.parent = owner === null ? program : liveNodes.get(report.live[owner]);
  node.parent?.children.push(node);
  program.weight += size;
}

/**
 * A node and its ancestors, outermost first.
 * @param {TreeNode} node
 * @returns {TreeNode[]}
 */
function lineage(node) {
  const nodes = [node];
  for (let above = node.parent; above; above = above.parent) nodes.push(above);
  return nodes.reverse();
}

/**
 * A shortest chain to a symbol, root first.
 * @param {Live} symbol
 * @returns {Live[]}
 */
function chainTo(symbol) {
  const chain = [symbol];
  for (let from = symbol.step.from; from !== null; from = report.live[from].step.from) {
    chain.push(report.live[from]);
  }
  return chain.reverse();
}
