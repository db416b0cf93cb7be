// What the colours of the map mean.

import { labelOf } from "./filter.js";
import { Group, groupings, keptSums } from "./model.js";
import { state } from "./state.js";

/** @typedef {import("./layout.js").Cell} Cell */

/**
 * A cell without a hue is grey.
 * @typedef {object} Palette
 * @property {(cell: Cell) => number | undefined} hueOf
 * @property {{name: string, hue: number, group?: Group}[]} legend
 */

/** In degrees of OKLCH, such that neighbours differ most. */
const HUES = [250, 165, 65, 320, 205, 25, 120, 290];
const [GROWTH_HUE, SHRINKAGE_HUE] = [25, 160];

/**
 * @param {Cell[]} cells
 * @returns {Palette}
 */
export function paletteFor(cells) {
  const { tab } = state.view.rules;
  const grouping = groupings.find(({ name }) => name === state.choices.colour);
  if (tab === "dead") return byLabel(cells);
  if (tab === "totals") return byGroup(state.grouping);
  if (tab === "changes") return byGrowth(state.measure.growth);
  if (state.choices.colour === "growth") return byGrowth(keptSums(state.measure.growth));
  if (grouping) return byGroup(grouping);
  return { hueOf: ({ branch }) => HUES[branch % HUES.length], legend: [] };
}

/**
 * The largest groups of the whole program get the hues, so that zooming does not change them.
 * @param {import("./model.js").Grouping} grouping
 * @returns {Palette}
 */
function byGroup(grouping) {
  const { measure } = state;
  const named = grouping.groups.filter((it) => it.isNamed && it.members.length && it.own(measure));
  const largest = named.sort((a, b) => b.own(measure) - a.own(measure)).slice(0, HUES.length);
  return {
    hueOf: ({ node }) => HUES[largest.findIndex((it) => it === grouping.groupOf(node.item))],
    legend: largest.map((group, at) => ({ name: group.name, hue: HUES[at], group })),
  };
}

/**
 * @param {ArrayLike<number>} growths Of each symbol.
 * @returns {Palette}
 */
function byGrowth(growths) {
  /** @param {import("./views.js").TreeNode} node */
  const growthOf = ({ item }) => (item && !(item instanceof Group) ? growths[item.index] : 0);
  return {
    hueOf({ node, range }) {
      const nodes = range ? node.children.slice(range.start, range.end) : [node];
      const growth = nodes.reduce((sum, it) => sum + growthOf(it), 0);
      return [SHRINKAGE_HUE, undefined, GROWTH_HUE][Math.sign(growth) + 1];
    },
    legend: [
      { name: "new or larger", hue: GROWTH_HUE },
      { name: "gone or smaller", hue: SHRINKAGE_HUE },
    ],
  };
}

/**
 * @param {Cell[]} cells
 * @returns {Palette}
 */
function byLabel(cells) {
  /** @param {import("./model.js").Item | undefined} item */
  const label = (item) => (item && !(item instanceof Group) ? labelOf(item) : "");
  const all = [...new Set(state.view.rules.rows.map(label))].sort();
  const shown = new Set(cells.map(({ node }) => label(node.item)));
  const legend = all.map((name, at) => ({ name, hue: HUES[at] }));
  return {
    hueOf: ({ node }) => HUES[all.indexOf(label(node.item))],
    legend: legend.filter(({ name }) => shown.has(name)),
  };
}
