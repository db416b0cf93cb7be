// The references between symbols, and searches along them.

import { report } from "./data.js";
import { placeAt, symbols } from "./model.js";

/** @typedef {import("./model.js").ProgramSymbol} ProgramSymbol */

/**
 * @typedef {object} Reference
 * @property {ProgramSymbol} from
 * @property {ProgramSymbol} to
 * @property {string} edge A verb, such as `calls`.
 * @property {string} remark Why it keeps nothing alive, or the rule that made it.
 * @property {import("./model.js").Place} place
 * @property {Premise[]} premises The other symbols that it needs.
 */

/** @typedef {{symbol: ProgramSymbol, role: string, place: import("./model.js").Place}} Premise */

const { count: referenceCounts, to: referenceTargets } = report.references;

/** Where each symbol's references start in the columns, and last where they all end. */
const firstReferences = new Uint32Array(referenceCounts.length + 1);
referenceCounts.forEach((count, at) => (firstReferences[at + 1] = firstReferences[at] + count));

/**
 * @param {ProgramSymbol} from
 * @param {number} at
 * @returns {Reference}
 */
function referenceAt(from, at) {
  const { edge, remark, place, premises } = report.references;
  return {
    from,
    to: symbols[referenceTargets[at]],
    edge: report.words[edge[at]],
    remark: report.words[remark[at]],
    place: placeAt(place, at),
    premises: (premises[at] ?? []).map(([symbol, role, [file, position]]) => ({
      symbol: symbols[symbol],
      role: report.words[role],
      place: { file, position },
    })),
  };
}

/**
 * @param {ProgramSymbol} from
 * @param {ProgramSymbol} to
 * @returns {Reference | undefined}
 */
export function referenceBetween(from, to) {
  for (let at = firstReferences[from.index]; at < firstReferences[from.index + 1]; at++) {
    if (referenceTargets[at] === to.index) return referenceAt(from, at);
  }
}

/** @param {ProgramSymbol} from */
export function referencesFrom(from) {
  const [first, length] = [firstReferences[from.index], referenceCounts[from.index]];
  return Array.from({ length }, (_, offset) => referenceAt(from, first + offset));
}

/** @param {ProgramSymbol} to */
export function referencesTo(to) {
  return symbols.map((from) => referenceBetween(from, to)).filter((found) => found !== undefined);
}

/**
 * A shortest chain to a live symbol, root first.
 * @param {ProgramSymbol} symbol
 */
export function chainTo(symbol) {
  const chain = [symbol];
  for (let above = symbol.parent; above; above = above.parent) chain.push(above);
  return chain.reverse();
}

/**
 * The live symbols that no root would reach without these, themselves included.
 * @param {ProgramSymbol[]} removed
 * @returns {Set<ProgramSymbol>}
 */
export function freedWithout(removed) {
  if (removed.length === 0) return new Set();
  const freed = new Set(symbols.filter(({ isLive }) => isLive));
  for (const symbol of removed) freed.delete(symbol);
  const reached = symbols.filter((symbol) => symbol.isRoot && freed.delete(symbol));
  for (const { index } of reached) {
    for (let at = firstReferences[index]; at < firstReferences[index + 1]; at++) {
      const target = symbols[referenceTargets[at]];
      if (freed.delete(target)) reached.push(target);
    }
  }
  for (const symbol of removed) if (symbol.isLive) freed.add(symbol);
  return freed;
}
