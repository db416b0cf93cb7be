// Small pieces of the page. Strings become text nodes, so no name is ever read as markup.

import { report } from "./data.js";
import { Group } from "./model.js";
import { state } from "./state.js";

/** @typedef {import("./data.js").Measure} Measure */

/** How much of a name's end stays in view when the middle is cut. */
const NAME_END_LENGTH = 18;
/** How many more entries a list shows on each request. */
const FURTHER_ENTRIES = 200;

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no element ${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {...(Node | string)} children
 */
export function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

/**
 * Fills a part of the page anew. If the focus was in it, the button in the same place gets it.
 * @param {HTMLElement} part
 * @param {...(Node | string)} children
 */
export function refill(part, ...children) {
  const buttons = () => [...part.querySelectorAll("button")];
  const focused = buttons().findIndex((it) => it === document.activeElement);
  part.replaceChildren(...children);
  if (focused >= 0) (buttons()[focused] ?? buttons().at(-1))?.focus({ preventScroll: true });
}

/**
 * Makes a menu stand for one of the reader's choices.
 * @param {"measure" | "by" | "colour" | "label" | "kind" | "only"} choice Also the menu's id.
 * @param {string[][]} options The value and the text of each.
 * @param {(changes: Record<string, string>) => void} [apply]
 */
export function menuFor(choice, options, apply = (changes) => state.change(changes)) {
  const menu = /** @type {HTMLSelectElement} */ (byId(choice));
  menu.append(...options.map(([value, text]) => new Option(text, value)));
  menu.addEventListener("change", () => apply({ [choice]: menu.value }));
  state.watch(() => (menu.value = state.choices[choice]));
  return menu;
}

/**
 * A name on one line. Where it does not fit, its middle goes, since the end tells names apart.
 * @param {string} name
 */
export function nameLine(name) {
  const characters = [...name];
  const endLength = characters.length > NAME_END_LENGTH + 6 ? NAME_END_LENGTH : characters.length;
  const [start, end] = [characters.slice(0, -endLength), characters.slice(-endLength)];
  const line = element("span", "name", element("span", "end", element("bdi", "", end.join(""))));
  if (start.length > 0) line.prepend(element("span", "start", start.join("")));
  return line;
}

/**
 * A button that selects an item.
 * @param {import("./model.js").Item} item
 */
export function linkTo(item) {
  const isDead = !(item instanceof Group) && !item.isLive;
  const link = button(isDead ? "link dead" : "link", () => state.select(item), nameLine(item.name));
  link.title = item.name;
  return link;
}

/**
 * One labelled value of a description list.
 * @param {string} label
 * @param {string} value
 * @param {...(Node | string)} notes
 */
export function figure(label, value, ...notes) {
  const description = element("dd", "", element("b", "", value), " ", ...notes);
  return element("div", "", element("dt", "", label), description);
}

export const count = new Intl.NumberFormat("en").format;
export const signed = new Intl.NumberFormat("en", { signDisplay: "exceptZero" }).format;

/**
 * @param {number} size
 * @param {string} unit In the plural.
 */
export function amount(size, unit) {
  return `${count(size)} ${size === 1 ? unit.slice(0, -1) : unit}`;
}

/**
 * "operations", "bytes of data".
 * @param {Measure} measure
 */
export function unitsOf({ name, unit }) {
  return name === "size" ? unit : `${unit} of ${name}`;
}

/**
 * "12 operations", "80 bytes of data".
 * @param {number} size
 * @param {Measure} measure
 */
export function measured(size, measure) {
  return unitsOf(measure).replace(measure.unit, amount(size, measure.unit));
}

/** @param {number} growth */
export function growthText(growth) {
  return element("span", ["shrank", "", "grew"][Math.sign(growth) + 1], signed(growth));
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  return `${((100 * part) / (whole || 1)).toFixed(1)}%`;
}

/** @param {import("./model.js").Place} place */
export function placeText({ file, position }) {
  const { path, isBinary } = report.files[file];
  if (position === 0) return path;
  return `${path}:${isBinary ? `0x${position.toString(16)}` : position}`;
}

/**
 * A place without its folders, which a tooltip gives.
 * @param {import("./model.js").Place} place
 */
export function briefPlace(place) {
  const made = element("span", "place", placeText(place).replace(/^.*[/\\]/, ""));
  made.title = placeText(place);
  return made;
}

/**
 * A list that shows its first entries, and more on request.
 * @template T
 * @param {string} className
 * @param {T[]} all
 * @param {(one: T) => HTMLElement} entry
 * @param {number} first
 */
export function growingList(className, all, entry, first) {
  const list = element("ol", className);
  /**
   * @param {number} start
   * @param {number} end
   */
  const add = (start, end) => {
    const entries = all.slice(start, end).map(entry);
    list.append(...entries);
    if (start > 0) entries[0].querySelector("button")?.focus();
    if (end >= all.length) return;
    const grow = () => {
      add(end, end + FURTHER_ENTRIES);
      more.remove();
    };
    const more = element("li", "", button("more", grow, `${count(all.length - end)} more`));
    list.append(more);
  };
  add(0, first);
  return list;
}
