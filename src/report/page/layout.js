/* exported layOut */

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** Nodes with fewer square pixels than this are drawn together, as one group. */
const SMALLEST_AREA = 420;

/**
 * Places nodes in a box that stands for `weight`. What they do not weigh is left empty.
 * @param {TreeNode[]} nodes Heaviest first.
 * @param {number} weight
 * @param {Box} box
 * @param {TreeNode} parent Adopts the group of small nodes.
 * @returns {{node: TreeNode, box: Box}[]}
 */
function layOut(nodes, weight, box, parent) {
  const scale = (box.width * box.height) / weight;
  const weighty = nodes.filter((node) => node.weight > 0);
  const shown = weighty.filter((node) => node.weight * scale >= SMALLEST_AREA);
  const small = weighty.slice(shown.length);
  // When all are small, several groups are needed for zooming in to get anywhere.
  const groupSize = shown.length > 0 ? small.length : Math.ceil(small.length / 4);
  for (let start = 0; start < small.length; start += groupSize) {
    shown.push(group(small.slice(start, start + groupSize), parent));
  }
  const boxes = squarify(
    shown.map((node) => node.weight * scale),
    box,
  );
  return shown.map((node, at) => ({ node, box: boxes[at] }));
}

/**
 * @param {TreeNode[]} children
 * @param {TreeNode} parent
 * @returns {TreeNode}
 */
function group(children, parent) {
  if (children.length === 1) return children[0];
  const weight = children.reduce((sum, child) => sum + child.weight, 0);
  return { name: `${count(children.length)} smaller`, weight, children, parent };
}

/**
 * Fills rows along the shorter side, each for as long as that makes its boxes squarer.
 * @param {number[]} areas
 * @param {Box} space
 * @returns {Box[]}
 */
function squarify(areas, space) {
  let { x, y, width, height } = space;
  /** @type {Box[]} */
  const boxes = [];
  while (boxes.length < areas.length) {
    const isUpright = width >= height;
    const side = isUpright ? height : width;
    const row = nextRow(areas.slice(boxes.length), side);
    const thickness = row.reduce((sum, area) => sum + area) / side;
    let along = 0;
    for (const length of row.map((area) => area / thickness)) {
      boxes.push(
        isUpright
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness },
      );
      along += length;
    }
    if (isUpright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

/**
 * @param {number[]} areas
 * @param {number} side
 * @returns {number[]}
 */
function nextRow(areas, side) {
  let [sum, least, most, best] = [0, Infinity, 0, Infinity];
  for (const [taken, area] of areas.entries()) {
    [sum, least, most] = [sum + area, Math.min(least, area), Math.max(most, area)];
    const square = (sum / side) ** 2;
    const worstRatio = Math.max(most / square, square / least);
    if (worstRatio > best) return areas.slice(0, taken);
    best = worstRatio;
  }
  return areas;
}
