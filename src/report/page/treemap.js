/* exported Treemap */

/**
 * A node as it is drawn.
 * @typedef {object} Cell
 * @property {TreeNode} node
 * @property {HTMLButtonElement} button
 * @property {Cell[]} inner
 * @property {Cell[]} siblings
 * @property {Cell} [outer]
 */

const HUES = [250, 165, 65, 320, 205, 25, 125, 290];
const LABEL_HEIGHT = 20;
const PADDING = 3;
const DEEPEST = 4;
const LONGEST_TRAIL = 4;

/** The dominator tree as nested boxes. One cell at a time is in the tab order. */
class Treemap {
  #map = byId("map");
  #top = program;
  /** @type {Map<TreeNode, Cell>} */
  #cells = new Map();
  /** @type {Cell | undefined} */
  #current;
  #huesUsed = 0;
  #onSelect;

  /** @param {(symbol: Live) => void} onSelect */
  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.#map.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.#draw(this.#top, this.#current?.node)).observe(this.#map);
    this.#draw(program);
  }

  /**
   * Marks a symbol, and zooms to its owner if it is not in view.
   * @param {Live} symbol
   */
  reveal(symbol) {
    const node = liveNodes.get(symbol);
    if (!node?.parent || node.weight === 0) return this.#mark(undefined);
    if (!this.#cells.has(node)) this.#draw(node.parent);
    while (!this.#cells.has(node)) {
      const holder = [...this.#cells.keys()].find((other) => other.children.includes(node));
      if (!holder) break;
      this.#draw(holder);
    }
    this.#mark(this.#cells.get(node));
  }

  /**
   * @param {TreeNode} top
   * @param {TreeNode} [marked]
   */
  #draw(top, marked) {
    const hadFocus = byId("explore").contains(document.activeElement);
    const box = { x: 0, y: 0, width: this.#map.clientWidth, height: this.#map.clientHeight };
    [this.#top, this.#huesUsed] = [top, 0];
    this.#cells.clear();
    this.#map.replaceChildren();
    this.#fill(top.children, top, box);
    if (this.#cells.size === 0) this.#map.append(element("p", "quiet", "No code is live."));
    this.#drawTrail();
    const [first] = this.#cells.values();
    const entry = (marked && this.#cells.get(marked)) ?? first;
    this.#current = undefined;
    if (entry) entry.button.tabIndex = 0;
    if (entry && entry.node === marked) this.#mark(entry);
    if (hadFocus) entry?.button.focus();
  }

  /**
   * @param {TreeNode[]} nodes
   * @param {TreeNode} parent
   * @param {Box} space
   * @param {{cell: Cell, depth: number, hue?: number}} [outer]
   */
  #fill(nodes, parent, space, outer) {
    const [siblings, depth] = [outer?.cell.inner ?? [], outer?.depth ?? 0];
    for (const { node, box } of layOut(nodes, parent.weight, space, parent)) {
      const hue = outer?.hue ?? HUES[this.#huesUsed++ % HUES.length];
      const isOpen = node.symbol && depth < DEEPEST && box.width > 64 && box.height > 56;
      const { last, contents } = isOpen ? unwrapped(node) : { last: node, contents: [] };
      const label = last === node ? node.name : `${node.name} … ${last.name}`;
      /** @type {Cell} */
      const cell = { node, button: cellButton(node, label, box), inner: [], siblings };
      cell.outer = outer?.cell;
      cell.button.style.setProperty("--hue", `${hue}`);
      cell.button.style.setProperty("--depth", `${depth}`);
      this.#add(cell);
      // One colour for most of the map would tell nothing apart.
      const innerHue = node.weight > 0.4 * this.#top.weight ? undefined : hue;
      this.#fill(contents, node, inside(box), { cell, depth: depth + 1, hue: innerHue });
    }
  }

  /** @param {Cell} cell */
  #add(cell) {
    cell.siblings.push(cell);
    this.#cells.set(cell.node, cell);
    this.#map.append(cell.button);
    cell.button.addEventListener("click", () => this.#choose(cell));
    cell.button.addEventListener("dblclick", () => this.#zoomIn(cell));
  }

  #drawTrail() {
    const nodes = lineage(this.#top);
    const crumbs = [nodes[0], ...nodes.slice(1).slice(-LONGEST_TRAIL)].map((node) => {
      const crumb = button("crumb", () => this.#draw(node, this.#top), node.name);
      crumb.title = node.name;
      return crumb;
    });
    const weight = element("span", "quiet", amount(this.#top.weight));
    byId("trail").replaceChildren(...crumbs, weight);
    if (nodes.length > crumbs.length) crumbs[0].after("…");
  }

  /** @param {Cell | undefined} cell */
  #mark(cell) {
    this.#current?.button.removeAttribute("aria-current");
    this.#current = cell;
    if (!cell) return;
    this.#map.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    cell.button.setAttribute("aria-current", "true");
    cell.button.tabIndex = 0;
  }

  /** @param {Cell | undefined} cell */
  #choose(cell) {
    if (!cell) return;
    this.#mark(cell);
    cell.button.focus();
    if (cell.node.symbol) this.#onSelect(cell.node.symbol);
  }

  /** @param {Cell} cell */
  #zoomIn(cell) {
    this.#choose(cell);
    if (cell.node.children[0]?.weight) this.#draw(cell.node);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const cell = [...this.#cells.values()].find((cell) => cell.button === event.target);
    if (!cell || event.altKey || event.ctrlKey || event.metaKey) return;
    const at = cell.siblings.indexOf(cell);
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: () => this.#choose(cell.siblings[at - 1]),
      ArrowRight: () => this.#choose(cell.siblings[at + 1]),
      ArrowUp: () => this.#choose(cell.outer),
      ArrowDown: () => this.#choose(cell.inner[0]),
      Enter: () => this.#zoomIn(cell),
      Backspace: () => this.#draw(this.#top.parent ?? program, this.#top),
    };
    const action = actions[event.key];
    if (action) event.preventDefault();
    action?.();
  }
}

/**
 * What to draw inside a node. A run of wrappers that each pass on nearly all their weight shares
 * one box, since their labels would otherwise fill the map.
 * @param {TreeNode} node
 * @returns {{last: TreeNode, contents: TreeNode[]}}
 */
function unwrapped(node) {
  const beside = [];
  let last = node;
  while (last.children[0]?.weight > 0.97 * node.weight && last.children[0].children.length > 0) {
    beside.push(last.children.slice(1));
    last = last.children[0];
  }
  return { last, contents: [last.children, ...beside].flat().sort((a, b) => b.weight - a.weight) };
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
 * @param {TreeNode} node
 * @param {string} label
 * @param {Box} box
 * @returns {HTMLButtonElement}
 */
function cellButton(node, label, { x, y, width, height }) {
  const made = element("button", node.symbol ? "cell" : "cell group");
  made.tabIndex = -1;
  made.title = `${label}\n${amount(node.weight)}`;
  made.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  if (width > 44 && height > LABEL_HEIGHT - 2) made.append(element("span", "name", label));
  if (width > 170 && height > LABEL_HEIGHT - 2) made.append(element("i", "", count(node.weight)));
  return made;
}
