// The map, with its trail and its legend. It zooms by itself to wherever the selection is.

import { paletteFor } from "./colours.js";
import { button, byId, count, element, measured, menuFor, nameLine, refill } from "./dom.js";
import { LABEL_HEIGHT, SMALLEST_AREA, layOut, weightOfRange } from "./layout.js";
import { Group, groupings, isDifference, itemFor } from "./model.js";
import { state } from "./state.js";

/** @typedef {import("./layout.js").Cell} Cell */
/** @typedef {import("./layout.js").Zoom} Zoom */
/** @typedef {import("./views.js").TreeNode} TreeNode */

/** In pixels. A narrower trail has fewer steps. */
const CRUMB_WIDTH = 170;

export class Treemap {
  #map = byId("map");
  /** All that the picture depends on, so that typing a search does not draw it again. */
  #drawn = "";

  constructor() {
    const meanings = [
      ...(isDifference ? ["growth"] : []),
      "owner",
      ...groupings.map((it) => it.name),
    ];
    const colour = menuFor(
      "colour",
      meanings.map((name) => [name, `Colour by ${name}`]),
    );
    this.#map.addEventListener("keydown", onMapKey);
    new ResizeObserver(() => this.#draw()).observe(this.#map);
    state.watch(() => {
      colour.hidden = state.view.rules.tab !== "live";
      this.#draw();
    });
  }

  #inputs() {
    const { tab, selected, zoom, range, without, measure, by, colour } = state.choices;
    const { clientWidth, clientHeight } = this.#map;
    return [tab, selected, zoom, range, without, measure, by, colour, clientWidth, clientHeight];
  }

  #draw() {
    const space = { x: 0, y: 0, width: this.#map.clientWidth, height: this.#map.clientHeight };
    const isHidden = space.width * space.height < 4 * SMALLEST_AREA;
    if (isHidden || this.#drawn === this.#inputs().join("\0")) return;
    const selected = currentTree().nodes.get(state.selected);
    const { zoom, cells } = reveal(chosenZoom(), space, selected);
    state.amend(zoomChoices(zoom));
    this.#drawn = this.#inputs().join("\0");

    const palette = paletteFor(cells);
    this.#map.replaceChildren();
    for (const cell of cells) this.#map.append(cellElement(cell, palette.hueOf(cell)));
    if (cells.length === 0) this.#map.append(element("p", "quiet", "There is nothing to draw."));
    drawTrail(zoom);
    drawLegend(palette.legend);
    const hasNoBox = state.selected && !selected?.weight;
    byId("map-note").textContent = hasNoBox
      ? `The selection has ${measured(0, state.measure)} here, so it has no box.`
      : state.view.rules.help;
  }
}

function currentTree() {
  return state.view.tree(state.measure);
}

/** @returns {Zoom} */
function chosenZoom() {
  const { root, nodes } = currentTree();
  const node = nodes.get(itemFor(state.choices.zoom));
  if (!node?.weight && state.choices.zoom) return { node: root };
  const [start, end] = state.choices.range.split("-").map(Number);
  const isInTree = start < end && (node ?? root).children[start]?.weight > 0;
  return { node: node ?? root, range: isInTree ? { start, end } : undefined };
}

/** @param {Zoom} zoom */
function zoomChoices({ node, range }) {
  return { zoom: node.item?.key ?? "", range: range ? `${range.start}-${range.end}` : "" };
}

/**
 * Lays out the zoom that was asked for, or else one in which the selection has a box.
 * @param {Zoom} zoom
 * @param {import("./layout.js").Box} space
 * @param {TreeNode} [selected]
 */
function reveal(zoom, space, selected) {
  let cells = layOut(zoom, space, selected);
  const isShown = () => cells.some(({ node, range }) => node === selected && !range);
  if (!selected?.parent || !selected.weight || isShown()) return { zoom, cells };
  const [parent, position] = [selected.parent, selected.parent.children.indexOf(selected)];
  /** @param {Cell} cell */
  const holdsIt = ({ node, range }) =>
    node === parent && range && range.start <= position && position < range.end;
  /** @type {Zoom | undefined} */
  let closer = { node: parent };
  while (closer) {
    [zoom, cells] = [closer, layOut(closer, space, selected)];
    closer = cells.find(holdsIt);
  }
  return { zoom, cells };
}

/**
 * Fills the map with a node and selects it, or with a range and selects its largest.
 * @param {Zoom} zoom
 */
function zoomTo(zoom) {
  const { item } = zoom.range ? zoom.node.children[zoom.range.start] : zoom.node;
  state.change({ ...zoomChoices(zoom), selected: item?.key ?? "" });
}

/** Goes out by one level, and selects what filled the map. */
function zoomOut() {
  const { node, range } = chosenZoom();
  if (range || !node.parent) return zoomTo({ node });
  state.change({ ...zoomChoices({ node: node.parent }), selected: node.item?.key });
}

/** @param {KeyboardEvent} event */
function onMapKey(event) {
  const top = chosenZoom();
  const node = currentTree().nodes.get(state.selected);
  const siblings = node?.parent?.children ?? [];
  const position = node ? siblings.indexOf(node) : -1;
  /** @param {TreeNode | undefined} target */
  const moveTo = (target) => {
    const { item, weight } = (node ? target : top.node.children[top.range?.start ?? 0]) ?? {};
    if (item && weight) state.select(item, "keys");
  };
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    ArrowLeft: () => moveTo(siblings[position - 1]),
    ArrowRight: () => moveTo(siblings[position + 1]),
    ArrowUp: () => moveTo(node?.parent),
    ArrowDown: () => moveTo(node?.children[0]),
    Enter: () => node?.weight && zoomTo({ node }),
    Backspace: zoomOut,
  };
  const action = actions[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
}

/** @param {import("./layout.js").Range} range */
function rangeName({ start, end }) {
  return `${count(end - start)} smaller`;
}

/**
 * @param {Cell} cell
 * @param {number | undefined} hue
 */
function cellElement({ node, range, isRest, followsGap, weight, box, depth }, hue) {
  const { item } = node;
  const name = range ? rangeName(range) : `${item?.name}${isRest ? " itself" : ""}`;
  const made = element("div", `cell ${range ? "range" : isRest ? "rest" : "item"}`);
  made.title = `${name}\n${measured(weight, state.measure)}`;
  made.style.cssText = `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px`;
  made.style.setProperty("--depth", `${depth}`);
  if (hue === undefined) made.classList.add("grey");
  else made.style.setProperty("--hue", `${hue}`);
  made.classList.toggle("freed", !!item && !(item instanceof Group) && state.freed.has(item));
  if (box.height > LABEL_HEIGHT - 2) {
    if (box.width > 44) made.append(nameLine(followsGap && !range ? `… › ${name}` : name));
    if (box.width > 170) made.append(element("i", "", count(weight)));
  }
  const isSelected = item === state.selected;
  if (isSelected && !range && !isRest) made.ariaCurrent = "true";
  made.addEventListener("click", () => {
    if (range || isSelected) zoomTo({ node, range });
    else if (item) state.select(item);
  });
  return made;
}

/** @param {Zoom} zoom */
function drawTrail(zoom) {
  /** @type {Zoom[]} */
  const steps = zoom.range ? [zoom] : [];
  for (let node = /** @type {TreeNode | undefined} */ (zoom.node); node; node = node.parent) {
    steps.push({ node });
  }
  const room = Math.max(1, Math.floor(byId("trail").clientWidth / CRUMB_WIDTH) - 1);
  const shown = [...steps.slice(0, -1).slice(0, room), ...steps.slice(-1)].reverse();
  const crumbs = shown.map((step) => {
    const name = step.range ? rangeName(step.range) : step.node.item?.name;
    const crumb = button("crumb", () => zoomTo(step), nameLine(name ?? state.view.rules.whole));
    crumb.title = name ?? "Zoom all the way out";
    return crumb;
  });
  const weight = zoom.range ? weightOfRange(zoom.node, zoom.range) : zoom.node.weight;
  refill(byId("trail"), ...crumbs, element("i", "", measured(weight, state.measure)));
  if (steps.length > shown.length) crumbs[0].after(element("span", "quiet", "› …"));
}

/** @param {import("./colours.js").Palette["legend"]} legend */
function drawLegend(legend) {
  const entries = legend.map(({ name, hue, group }) => {
    const text = nameLine(group?.grouping.name === "file" ? name.replace(/^.*[/\\]/, "") : name);
    const entry = group ? button("", () => state.select(group), text) : element("span", "", text);
    entry.title = name;
    entry.style.setProperty("--hue", `${hue}`);
    return entry;
  });
  refill(byId("legend"), ...entries);
}
