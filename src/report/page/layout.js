// Where the boxes of the map go: a squarified treemap (Bruls, Huizing and van Wijk).

import { sumOf } from "./model.js";

/** @typedef {import("./views.js").TreeNode} TreeNode */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {{start: number, end: number}} Range Of a node's children. */

/**
 * What fills the map: a node, or only some of its children.
 * @typedef {{node: TreeNode, range?: Range}} Zoom
 */

/**
 * @typedef {object} Cell
 * @property {TreeNode} node
 * @property {Range} [range] The cell stands for these children, which are too small to draw.
 * @property {boolean} [isRest] The cell stands for what the node weighs by itself.
 * @property {boolean} [followsGap] The nodes between it and the cell around it are not drawn.
 * @property {number} weight
 * @property {Box} box
 * @property {number} depth
 * @property {number} branch Cells of one large part of the tree share a number.
 */

/** Nodes with fewer square pixels than this are drawn together. */
export const SMALLEST_AREA = 420;
export const LABEL_HEIGHT = 20;
const PADDING = 3;
const DEEPEST = 5;

/**
 * @param {Zoom} zoom
 * @param {Box} space
 * @param {TreeNode} [selected] It is drawn even if it only wraps another.
 * @returns {Cell[]} Each after the one that holds it.
 */
export function layOut({ node: top, range }, space, selected) {
  const weight = range ? weightOfRange(top, range) : top.weight;
  /** @type {Cell[]} */
  const queue = [{ node: top, weight, box: space, depth: 0, branch: 0 }];
  const cells = [];
  let branches = 0;
  for (const cell of queue) {
    const { node, box, depth } = cell;
    const isTop = cell === queue[0];
    const isDrawn = isTop ? !range && !!node.item : node === selected || !isMidChain(cell, top);
    if (isDrawn) cells.push(cell);
    const hasRoom = isTop || !isDrawn || (depth < DEEPEST && box.width > 64 && box.height > 56);
    if (cell.range || cell.isRest || !hasRoom) continue;
    for (const part of divide(cell, isDrawn ? inside(box) : box, isTop ? range : undefined)) {
      // One colour for most of the map would tell nothing apart.
      const branch = cell.weight > 0.4 * weight && !part.isRest ? branches++ : cell.branch;
      const isWorthDrawing = isTop || (!part.isRest && part.box.width * part.box.height > 8);
      const followsGap = !isTop && !isDrawn;
      if (isWorthDrawing) queue.push({ ...part, depth: depth + +isDrawn, branch, followsGap });
    }
  }
  return cells;
}

/**
 * Whether a node only passes its weight on, as the one above it does. The labels of a long chain of
 * such wrappers would fill the map.
 * @param {Cell} cell
 * @param {TreeNode} top
 */
function isMidChain({ node, range, isRest }, top) {
  /** @param {TreeNode} it */
  const wraps = (it) => !!it.item && it.children[0]?.weight > 0.97 * it.weight;
  const { parent = top } = node;
  return !range && !isRest && wraps(node) && wraps(parent) && parent.children[0] === node;
}

/**
 * @param {TreeNode} node
 * @param {Range} range
 */
export function weightOfRange(node, { start, end }) {
  return sumOf(node.children.slice(start, end), (child) => child.weight);
}

/**
 * Shares a space among a node's children and the node itself.
 * @param {Cell} cell
 * @param {Box} space
 * @param {Range} [only]
 * @returns {Omit<Cell, "depth" | "branch">[]}
 */
function divide({ node, weight }, space, only) {
  const scale = (space.width * space.height) / weight;
  const { start: first, end: last } = only ?? { start: 0, end: node.children.length };
  const weighty = node.children.slice(first, last).filter((child) => child.weight > 0);
  const large = weighty.filter((child) => child.weight * scale >= SMALLEST_AREA);
  /** @type {Omit<Cell, "depth" | "branch" | "box">[]} */
  const parts = large.map((child) => ({ node: child, weight: child.weight }));
  // When all are small, several ranges are needed for zooming in to get anywhere.
  const step = large.length > 0 ? weighty.length : Math.ceil(weighty.length / 4);
  for (let start = large.length; start < weighty.length; start += step) {
    const range = { start: first + start, end: first + Math.min(start + step, weighty.length) };
    parts.push({ node, range, weight: weightOfRange(node, range) });
  }
  if (!only && node.own > 0) parts.push({ node, isRest: true, weight: node.own });
  parts.sort((a, b) => b.weight - a.weight);
  const areas = parts.map((part) => part.weight * scale);
  return squarify(areas, space).map((box, at) => ({ ...parts[at], box }));
}

/**
 * @param {Box} box
 * @returns {Box}
 */
function inside({ x, y, width, height }) {
  return {
    x: x + PADDING,
    y: y + LABEL_HEIGHT,
    width: width - 2 * PADDING,
    height: height - LABEL_HEIGHT - PADDING,
  };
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
