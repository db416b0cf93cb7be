/* exported byId, element, button, figure, count, amount, share, sourceText */

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no element ${id}`);
  return found;
}

/**
 * Strings become text nodes, so that no name is ever read as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {(event: MouseEvent) => void} onClick
 * @param {...(Node | string)} children
 * @returns {HTMLButtonElement}
 */
function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

/**
 * One labelled value of a description list.
 * @param {string} label
 * @param {string} value
 * @param {string} [note]
 * @returns {HTMLElement}
 */
function figure(label, value, note = "") {
  const description = element("dd", "", element("b", "", value), " ", note);
  return element("div", "", element("dt", "", label), description);
}

const count = new Intl.NumberFormat("en").format;

/**
 * @param {number} size
 * @param {string} [unit] In the plural.
 * @returns {string}
 */
function amount(size, unit = report.unit) {
  return `${count(size)} ${size === 1 ? unit.slice(0, -1) : unit}`;
}

/**
 * @param {number} part
 * @param {number} whole
 * @returns {string}
 */
function share(part, whole) {
  return `${((100 * part) / (whole || 1)).toFixed(1)}%`;
}

/**
 * @param {Source | null} source
 * @returns {string}
 */
function sourceText(source) {
  return source ? `${report.files[source[0]]}:${source[1]}` : "";
}
