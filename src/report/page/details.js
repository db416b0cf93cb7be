// The panel that says what the selection costs, and why it is live or dead.

import { aboutAdvice } from "./advice.js";
import { report } from "./data.js";
import {
  amount,
  briefPlace,
  button,
  byId,
  count,
  element,
  growingList,
  growthText,
  linkTo,
  placeText,
  refill,
  share,
  unitsOf,
} from "./dom.js";
import { chainTo, referenceBetween, referencesFrom, referencesTo } from "./graph.js";
import { Group, functionCounts, groupings, isDifference, keptSums, sumOf } from "./model.js";
import { state } from "./state.js";

/** @typedef {import("./graph.js").Reference} Reference */
/** @typedef {import("./model.js").Item} Item */
/** @typedef {import("./model.js").ProgramSymbol} ProgramSymbol */

/** How many entries a list shows at first. */
const [FIRST_ENTRIES, FIRST_STEPS] = [8, 100];

export class Details {
  #panel = byId("details");
  /** @type {Item | undefined} */
  #selected;
  /** @type {string | undefined} */
  #drawn;

  constructor() {
    state.watch(() => this.#draw());
  }

  #draw() {
    const { selected, choices } = state;
    const inputs = [choices.selected, choices.without, choices.measure].join("\0");
    if (inputs === this.#drawn) return;
    const hadFocus = this.#panel.contains(document.activeElement);
    refill(this.#panel, ...contentsFor(selected));
    this.#panel.classList.toggle("empty", !selected && report.advice.length === 0);
    if (selected !== this.#selected) {
      this.#panel.scrollTop = 0;
      if (hadFocus) this.#panel.focus();
    }
    [this.#drawn, this.#selected] = [inputs, selected];
  }
}

/**
 * @param {Item | undefined} item
 * @returns {HTMLElement[]}
 */
function contentsFor(item) {
  if (!item) {
    const hint = element("p", "quiet", "Choose a symbol to see why it is live or dead.");
    return [hint, ...aboutAdvice()];
  }
  if (item instanceof Group) return aboutGroup(item);
  const badge = element("p", `badge ${item.fate}`, `${item.fate} ${item.kind}`.trim());
  if (item.change && item.change !== item.fate) badge.append(` · ${item.change}`);
  const exported = item.exports.length > 0 ? `exported as ${item.exports.join(", ")}` : "";
  const heading = [
    badge,
    element("h2", "", item.name),
    element("p", "place", placeText(item.definition)),
    element("p", "place", exported),
    sizeTable(item),
  ];
  const raw = item.raw ? section("Name in the input", element("p", "place", item.raw)) : [];
  if (item.isLive) return [...heading, ...aboutLive(item), ...raw];
  if (item.fate === "dead") return [...heading, ...aboutDead(item), ...raw];
  return [
    ...heading,
    ...(item.reason ? section("What kept it", element("p", "", item.reason)) : []),
  ];
}

/**
 * @param {string} title
 * @param {...HTMLElement} contents
 */
function section(title, ...contents) {
  return [element("h3", "", title), ...contents];
}

/**
 * A row for each measure in which the item has a size.
 * @param {Item} item
 */
function sizeTable(item) {
  const isLive = item instanceof Group || item.isLive;
  const titles = [
    "",
    "Own",
    ...(isLive ? ["Kept alive"] : []),
    ...(isDifference ? ["Change"] : []),
  ];
  const rows = report.measures.flatMap((measure) => {
    const growth = sumOf(item.members, (member) => member.growth(measure));
    if (measure !== state.measure && item.kept(measure) === 0 && growth === 0) return [];
    const cells = [
      count(item.own(measure)),
      ...(isLive ? [count(item.kept(measure))] : []),
      ...(isDifference ? [growthText(growth)] : []),
    ];
    const title = element("th", "", unitsOf(measure));
    return element("tr", "", title, ...cells.map((cell) => element("td", "", cell)));
  });
  const head = element("tr", "", ...titles.map((title) => element("th", "", title)));
  return element("table", "sizes", element("thead", "", head), element("tbody", "", ...rows));
}

/** @param {Item} item */
function whatIfButton(item) {
  const made = button("action", () => state.toggleWithout(item), "What if this went?");
  made.ariaPressed = `${state.without.includes(item)}`;
  return made;
}

/** @param {Group} group */
function aboutGroup(group) {
  const { measure } = state;
  const heading = [element("p", "badge", group.grouping.name), element("h2", "", group.name)];
  if (group.members.length === 0) {
    return [...heading, sizeTable(group), element("p", "", "These bytes are in no live symbol.")];
  }
  const members = group.members.toSorted((a, b) => b.own(measure) - a.own(measure));
  /** @param {ProgramSymbol} it */
  const entry = (it) =>
    element("li", "sized", linkTo(it), element("i", "", count(it.own(measure))));
  return [
    ...heading,
    sizeTable(group),
    whatIfButton(group),
    ...section(amount(members.length, "symbols"), growingList("", members, entry, FIRST_ENTRIES)),
  ];
}

/** @param {ProgramSymbol} symbol */
function aboutLive(symbol) {
  const functions = amount(keptSums(functionCounts)[symbol.index], "functions");
  const bound = report.isLowerBound ? "at least " : "";
  const part = share(symbol.kept(state.measure), state.measure.live);
  const groups = groupings.map((it) => it.groupOf(symbol)).filter((it) => it?.isNamed);
  const memberships = groups.flatMap((group) =>
    group ? element("li", "sized", linkTo(group), element("i", "", group.grouping.name)) : [],
  );
  return [
    element("p", "quiet", `It alone keeps ${bound}${functions} alive, and ${part} of the total.`),
    whatIfButton(symbol),
    ...section("Why it is live", growingList("chain", chainTo(symbol), chainStep, FIRST_STEPS)),
    ...deadParts(symbol),
    ...referenceLists(symbol),
    ...(groups.length > 0 ? section("Part of", element("ol", "", ...memberships)) : []),
  ];
}

/** @param {ProgramSymbol} symbol */
function aboutDead(symbol) {
  const verdict = report.unusedLabels.includes(symbol.reason)
    ? "The source may lose it, with whatever mentions it. An optimiser can hide a use, so " +
      "confirm that on a build with -O0 -g."
    : "The source still needs it.";
  const why = [element("p", "label", symbol.reason), element("p", "quiet", verdict)];
  return [...section("Why it is dead", ...why), ...referenceLists(symbol)];
}

/** @param {ProgramSymbol} symbol */
function chainStep(symbol) {
  const reference = symbol.parent && referenceBetween(symbol.parent, symbol);
  const how = reference ? howLine(reference) : element("p", "edge", `a root: ${symbol.reason}`);
  if (symbol.change === "new") how.append(" ", element("span", "grew", "new"));
  const premises = (reference?.premises ?? []).map((it) =>
    element("div", "premise edge", "since", linkTo(it.symbol), it.role, briefPlace(it.place)),
  );
  return element("li", "", how, linkTo(symbol), ...premises);
}

/** @param {Reference} reference */
function howLine({ edge, place, remark }) {
  return element("p", "edge", edge, " ", briefPlace(place), remark && ` · ${remark}`);
}

/** @param {ProgramSymbol} symbol */
function referenceLists(symbol) {
  const { measure } = state;
  /**
   * @param {string} title
   * @param {Reference[]} references
   * @param {"from" | "to"} end
   */
  const list = (title, references, end) => {
    references.sort(
      (a, b) => +b[end].isLive - +a[end].isLive || b[end].kept(measure) - a[end].kept(measure),
    );
    /** @param {Reference} it */
    const entry = (it) => element("li", "", linkTo(it[end]), howLine(it));
    const entries = growingList(`references ${end}`, references, entry, FIRST_ENTRIES);
    return references.length > 0 ? section(`${title} (${count(references.length)})`, entries) : [];
  };
  const outgoing = referencesFrom(symbol).filter(({ to }) => to.isListed || !symbol.isListed);
  return [
    ...list(symbol.isLive ? "Used by" : "Mentioned by", referencesTo(symbol), "from"),
    ...list("Refers to", outgoing, "to"),
  ];
}

/** @param {ProgramSymbol} symbol */
function deadParts({ parts }) {
  if (!parts) return [];
  const reasons = Object.entries(parts.reasons).map(([reason, times]) =>
    element("li", "sized", reason, element("i", "", count(times))),
  );
  const quotes = parts.quotes.map(([text, file, position]) =>
    element("p", "quote", text, " ", briefPlace({ file, position })),
  );
  const isCut = sumOf(Object.values(parts.reasons), (times) => times) > quotes.length;
  const rest = element("p", "quiet", isCut ? "`whylive dead` lists them all." : "");
  return section("Dead code inside", element("ol", "", ...reasons), ...quotes, rest);
}
