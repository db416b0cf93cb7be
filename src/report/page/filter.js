// Which rows the search and the menus let through.

import { report } from "./data.js";
import { Group, memoized, symbols } from "./model.js";
import { state } from "./state.js";

/** @typedef {import("./model.js").Item} Item */
/** @typedef {import("./model.js").ProgramSymbol} ProgramSymbol */

/** @type {Record<string, ((symbol: ProgramSymbol) => boolean) | undefined>} */
const SUBSETS = {
  roots: (symbol) => symbol.isRoot,
  exports: (symbol) => symbol.exports.length > 0,
  freed: (symbol) => state.freed.has(symbol),
  unused: (symbol) => symbol.fate === "dead" && report.unusedLabels.includes(symbol.reason),
};

const lowerCased = memoized((/** @type {string[]} */ all) => all.map((it) => it.toLowerCase()));
const filePaths = report.files.map(({ path }) => path.toLowerCase());

/**
 * What the list of the dead says of a symbol.
 * @param {ProgramSymbol} symbol
 */
export function labelOf(symbol) {
  return symbol.isLive ? "dead code inside" : symbol.reason;
}

/**
 * Whether a word is in an item's names, or in the path of its file.
 * @param {string} word In lower case.
 * @returns {(item: Item) => boolean}
 */
function containing(word) {
  const { name, raw, definition, exports } = report.symbols;
  const [names, rawNames] = [lowerCased(name), lowerCased(raw)];
  const isInPath = filePaths.map((path) => path.includes(word));
  const isIn = (/** @type {string} */ text) => text.toLowerCase().includes(word);
  return (item) =>
    item instanceof Group
      ? isIn(item.name)
      : names[item.index].includes(word) ||
        rawNames[item.index].includes(word) ||
        isInPath[definition.file[item.index]] ||
        exports[item.index]?.some(isIn);
}

/**
 * The rows of a tab that the reader's choices let through.
 * @param {Item[]} rows
 * @param {string} tab
 */
export function filtered(rows, tab) {
  const { search, label, kind, only } = state.choices;
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = words.map(containing).reduce((left, test) => left.filter(test), rows);
  if (tab === "totals" || !(label || kind || only)) return found;
  /** @param {ProgramSymbol} symbol */
  const passes = (symbol) =>
    (!kind || symbol.kind === kind) &&
    (!label || tab !== "dead" || labelOf(symbol) === label) &&
    (!Object.hasOwn(SUBSETS, only) || SUBSETS[only]?.(symbol));
  return found.filter((item) => item instanceof Group || passes(item));
}

/**
 * The different texts that the listed symbols have, as the options of a menu.
 * @param {(symbol: ProgramSymbol) => string | false} textOf
 */
export function optionsFrom(textOf) {
  const texts = new Set(symbols.map((symbol) => symbol.isListed && textOf(symbol)));
  return [...texts].flatMap((text) => (text ? [[text, text]] : [])).sort();
}
