// The program's symbols and groups, and what each keeps alive.

import { report } from "./data.js";

/** @typedef {import("./data.js").Measure} Measure */
/** @typedef {ProgramSymbol | Group} Item Whatever can be selected. */
/** @typedef {{file: number, position: number}} Place */

/** How much of a name goes into a key. */
const KEY_NAME_LENGTH = 40;

export class ProgramSymbol {
  /** @param {number} index */
  constructor(index) {
    const { symbols: columns, words } = report;
    this.index = index;
    /** Demangled where possible. */
    this.name = columns.name[index];
    /** The name in the input, if that differs. */
    this.raw = columns.raw[index];
    this.kind = words[columns.kind[index]];
    /** `live` or `dead`. A difference adds what is `gone`, and bytes that are `unowned`. */
    this.fate = words[columns.fate[index]];
    /** Why it is a root, why it is dead, or what kept it before it was gone. */
    this.reason = words[columns.reason[index]];
    /** `new`, `grew`, `shrank`, `gone`, or empty. */
    this.change = words[columns.change[index]];
    /** Comdats, spare copies and repeated declarations only connect other symbols. */
    this.isListed = columns.isListed[index];
  }

  /** Names repeat, so the index decides. The name lets a link survive a new build of the page. */
  get key() {
    return `${this.index}-${this.name.slice(-KEY_NAME_LENGTH)}`;
  }

  get isLive() {
    return this.fate === "live";
  }

  get isRoot() {
    return this.isLive && this.parent === undefined;
  }

  /** @returns {ProgramSymbol | undefined} The nearest listed symbol that is on every chain to it. */
  get owner() {
    return symbols[report.symbols.owner[this.index] ?? -1];
  }

  /** @returns {ProgramSymbol | undefined} The symbol before it on a shortest chain. */
  get parent() {
    return symbols[report.symbols.parent[this.index] ?? -1];
  }

  get definition() {
    return placeAt(report.symbols.definition, this.index);
  }

  /** @returns {string[]} */
  get exports() {
    return report.symbols.exports[this.index] ?? [];
  }

  /** @returns {import("./data.js").DeadParts | undefined} */
  get parts() {
    return report.symbols.parts[this.index];
  }

  /** @returns {ProgramSymbol[]} */
  get members() {
    return [this];
  }

  /** @param {Measure} measure */
  own(measure) {
    return measure.sizes[this.index];
  }

  /** @param {Measure} measure */
  kept(measure) {
    return keptSums(measure.sizes)[this.index];
  }

  /** @param {Measure} measure */
  growth(measure) {
    return measure.growth[this.index] ?? 0;
  }

  /**
   * How much of it goes.
   * @param {Measure} measure
   */
  dead(measure) {
    if (!this.isLive) return this.own(measure);
    return measure === report.measures[0] ? (this.parts?.size ?? 0) : 0;
  }
}

/** The live symbols of one crate, file, library or section. */
export class Group {
  #data;

  /**
   * @param {Grouping} grouping
   * @param {import("./data.js").GroupData} data
   */
  constructor(grouping, data) {
    this.#data = data;
    this.grouping = grouping;
    this.name = data.name || "(others)";
    this.isNamed = data.name !== "";
    this.key = `${grouping.name}:${data.name}`;
    this.members = data.members.map((index) => symbols[index]);
  }

  /** @param {Measure} measure */
  own(measure) {
    return this.#data.own[report.measures.indexOf(measure)];
  }

  /** @param {Measure} measure */
  kept(measure) {
    return this.#data.kept[report.measures.indexOf(measure)];
  }
}

export class Grouping {
  /** @type {(Group | undefined)[]} */
  #bySymbol = new Array(symbols.length);

  /** @param {import("./data.js").PageData["groupings"][number]} data */
  constructor({ name, ranksByOwnSize, groups }) {
    this.name = name;
    this.ranksByOwnSize = ranksByOwnSize;
    this.groups = groups.map((group) => new Group(this, group));
    for (const group of this.groups) {
      for (const { index } of group.members) this.#bySymbol[index] = group;
    }
  }

  /**
   * @param {Item | undefined} item
   * @returns {Group | undefined}
   */
  groupOf(item) {
    return item instanceof ProgramSymbol ? this.#bySymbol[item.index] : item;
  }
}

export const symbols = report.symbols.name.map((_, index) => new ProgramSymbol(index));
export const groupings = report.groupings.map((data) => new Grouping(data));
export const isDifference = report.measures[0].growth.length > 0;

/** 1 for each function, so that functions can be counted as sizes are added up. */
export const functionCounts = symbols.map(
  ({ kind, isListed }) => +(isListed && kind === "function"),
);

/**
 * @param {import("./data.js").Places} places
 * @param {number} index
 * @returns {Place}
 */
export function placeAt(places, index) {
  return { file: places.file[index], position: places.position[index] };
}

/**
 * @param {string} key
 * @returns {Item | undefined}
 */
export function itemFor(key) {
  const [, index, name] = key.match(/^(\d+)-(.*)$/s) ?? [];
  if (index === undefined) {
    const grouping = groupings.find(({ name }) => key.startsWith(`${name}:`));
    return grouping?.groups.find((group) => group.key === key);
  }
  if (symbols[+index]?.key === key) return symbols[+index];
  return symbols.find((symbol) => symbol.isListed && symbol.name.slice(-KEY_NAME_LENGTH) === name);
}

/**
 * Makes a function remember its result for each argument.
 * @template Argument, Result
 * @param {(argument: Argument) => Result} compute
 * @returns {(argument: Argument) => Result}
 */
export function memoized(compute) {
  const results = new Map();
  return (argument) => {
    if (!results.has(argument)) results.set(argument, compute(argument));
    return results.get(argument);
  };
}

/** The live symbols, each before its owner. */
const ownersLast = (() => {
  const waiting = new Uint32Array(symbols.length);
  for (const { owner } of symbols) if (owner) waiting[owner.index]++;
  const order = symbols.filter(({ isLive, index }) => isLive && waiting[index] === 0);
  for (const { owner } of order) if (owner && --waiting[owner.index] === 0) order.push(owner);
  return order;
})();

/** Adds to each symbol's value those of all that it alone keeps alive. */
export const keptSums = memoized((/** @type {number[]} */ values) => {
  const sums = Float64Array.from(values);
  for (const { index, owner } of ownersLast) if (owner) sums[owner.index] += sums[index];
  return sums;
});

/**
 * @template T
 * @param {Iterable<T>} all
 * @param {(one: T) => number} valueOf
 */
export function sumOf(all, valueOf) {
  let sum = 0;
  for (const one of all) sum += valueOf(one);
  return sum;
}
