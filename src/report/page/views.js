// The tabs. Each says what the list ranks, and how the map nests it.

import { report } from "./data.js";
import { Group, groupings, isDifference, memoized, sumOf, symbols } from "./model.js";

/** @typedef {import("./data.js").Measure} Measure */
/** @typedef {import("./model.js").Item} Item */
/** @typedef {import("./model.js").ProgramSymbol} ProgramSymbol */

/**
 * @typedef {object} TreeNode
 * @property {Item} [item] The root has none.
 * @property {number} own
 * @property {number} weight Its own, and that of all below it.
 * @property {TreeNode[]} children Heaviest first.
 * @property {TreeNode} [parent]
 */

/**
 * @typedef {object} ViewRules
 * @property {string} tab Its word in the address.
 * @property {string} whole The name of all of its map.
 * @property {string} help What a box of the map stands for.
 * @property {Item[]} rows
 * @property {(item: Item, measure: Measure) => number} rank The figure of a row.
 * @property {Item[]} [boxes] If they are not the rows.
 * @property {(item: Item) => Item | undefined} [outer] The box that holds one.
 * @property {(item: Item, measure: Measure) => number} area Without the boxes inside.
 */

export class View {
  /** @param {ViewRules} rules */
  constructor(rules) {
    this.rules = rules;
  }

  /** The rows, largest first. Other measures break ties, so that data does not rank as nothing. */
  ranked = memoized((/** @type {Measure} */ measure) => {
    const { rows, rank } = this.rules;
    const others = report.measures.filter((other) => other !== measure);
    const weighed = rows.map((item) => ({
      item,
      first: Math.abs(rank(item, measure)),
      second: sumOf(others, (other) => Math.abs(rank(item, other))),
    }));
    weighed.sort((a, b) => b.first - a.first || b.second - a.second);
    return weighed.map(({ item }) => item);
  });

  tree = memoized((/** @type {Measure} */ measure) => {
    const { rows, boxes = rows, outer, area } = this.rules;
    /** @type {TreeNode} */
    const root = { own: 0, weight: 0, children: [] };
    /** @type {Map<Item | undefined, TreeNode>} */
    const nodes = new Map();
    for (const item of boxes) {
      const own = area(item, measure);
      nodes.set(item, { item, own, weight: own, children: [], parent: root });
    }
    for (const [item, node] of nodes) {
      node.parent = nodes.get(item && outer?.(item)) ?? root;
      node.parent.children.push(node);
    }
    const outermostFirst = [root];
    for (const { children } of outermostFirst) children.forEach((it) => outermostFirst.push(it));
    for (const node of outermostFirst.reverse()) {
      node.children.sort((a, b) => b.weight - a.weight);
      if (node.parent) node.parent.weight += node.weight;
    }
    return { root, nodes };
  });

  /** @param {Item} item */
  has(item) {
    return (this.rules.boxes ?? this.rules.rows).includes(item);
  }
}

const listed = symbols.filter(({ isListed }) => isListed);

const liveView = new View({
  tab: "live",
  whole: "Live",
  help: "A box holds all that its symbol alone keeps alive.",
  rows: listed.filter(({ isLive }) => isLive),
  rank: (item, measure) => item.kept(measure),
  outer: (item) => (item instanceof Group ? undefined : item.owner),
  area: (item, measure) => item.own(measure),
});

/** @type {ViewRules["rank"]} */
const deadSize = (item, measure) => (item instanceof Group ? 0 : item.dead(measure));

const deadView = new View({
  tab: "dead",
  whole: "Dead",
  help: "A box is a dead symbol, or the dead code inside a live one.",
  rows: listed.filter(({ fate, parts }) => fate === "dead" || parts),
  rank: deadSize,
  area: deadSize,
});

/** @type {ViewRules["rank"]} */
const growthOf = (item, measure) => sumOf(item.members, (symbol) => symbol.growth(measure));

const changesView = new View({
  tab: "changes",
  whole: "Changes",
  help: "A box is as large as the change in its symbol.",
  rows: listed.filter(({ change }) => change),
  rank: growthOf,
  area: (item, measure) => Math.abs(growthOf(item, measure)),
});

const totalsView = memoized((/** @type {import("./model.js").Grouping} */ grouping) => {
  const groups = grouping.groups.filter((group) => report.measures.some((it) => group.own(it)));
  /** @type {ViewRules["area"]} */
  const inMembers = (item, measure) => sumOf(item.members, (member) => member.own(measure));
  return new View({
    tab: "totals",
    whole: `By ${grouping.name}`,
    help: `A box holds the symbols of one ${grouping.name}, at their own sizes.`,
    rows: groups,
    rank: (item, measure) => (grouping.ranksByOwnSize ? item.own(measure) : item.kept(measure)),
    boxes: [...groups, ...groups.flatMap(({ members }) => members)],
    outer: (item) => (item instanceof Group ? undefined : grouping.groupOf(item)),
    area: (item, measure) =>
      item.own(measure) - (item instanceof Group ? inMembers(item, measure) : 0),
  });
});

/** The first is shown at the start. */
export const TABS = [...(isDifference ? ["changes"] : []), "live", "dead", "totals"];

/**
 * @param {string} tab
 * @param {import("./model.js").Grouping} grouping
 */
export function viewFor(tab, grouping) {
  if (tab === "totals") return totalsView(grouping);
  return [changesView, deadView].find(({ rules }) => rules.tab === tab) ?? liveView;
}

/**
 * The tab on which an item is at home.
 * @param {Item} item
 */
export function tabOf(item) {
  if (item instanceof Group) return "totals";
  return ["live", "dead"].includes(item.fate) ? item.fate : "changes";
}

/** The first grouping that tells most of the live symbols apart, if one does. */
export const tellingGrouping = groupings.find(({ groups }) => {
  const [measure] = report.measures;
  const named = groups.filter(({ isNamed, members }) => isNamed && members.length > 0);
  return named.length > 1 && sumOf(named, (group) => group.own(measure)) > measure.live / 2;
});
