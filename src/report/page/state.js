// All that the reader has chosen. It lives in the address, so Back, reload and links keep it.
// The panes hold none of their own: each asks for a change here, and all are drawn from the result.

import { report } from "./data.js";
import { freedWithout } from "./graph.js";
import { Group, groupings, isDifference, itemFor } from "./model.js";
import { TABS, tabOf, tellingGrouping, viewFor } from "./views.js";

/** @typedef {import("./model.js").Item} Item */

/** Browsers refuse to change the address many times a second. */
const ADDRESS_DELAY_MS = 150;

const DEFAULTS = {
  tab: TABS[0],
  search: "",
  selected: "",
  /** The key of the map's outermost box. */
  zoom: "",
  /** Which of its children fill the map, as `START-END`. */
  range: "",
  /** The keys of what is imagined away, one to a line. */
  without: "",
  measure: report.measures[0].name,
  by: (tellingGrouping ?? groupings[0]).name,
  colour: isDifference ? "growth" : (tellingGrouping?.name ?? "owner"),
  label: "",
  kind: "",
  only: "",
  /** Whether a narrow window shows the list or the map. */
  pane: "list",
};

/** @typedef {typeof DEFAULTS} Choices */

/** @returns {Choices} */
function choicesInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]);
  return Object.fromEntries(entries);
}

class State {
  choices = DEFAULTS;
  /** @type {Item | undefined} */
  selected;
  /** @type {Item[]} */
  without = [];
  /** @type {Set<import("./model.js").ProgramSymbol>} */
  freed = new Set();
  /** @type {(() => void)[]} */
  #listeners = [];
  #gesture = "";
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #pendingWrite;

  constructor() {
    this.#adopt(choicesInAddress());
    addEventListener("popstate", () => {
      clearTimeout(this.#pendingWrite);
      this.#gesture = "";
      this.#adopt(choicesInAddress());
    });
  }

  get measure() {
    return report.measures.find(({ name }) => name === this.choices.measure) ?? report.measures[0];
  }

  get grouping() {
    return groupings.find(({ name }) => name === this.choices.by) ?? groupings[0];
  }

  get view() {
    return viewFor(this.choices.tab, this.grouping);
  }

  /**
   * Calls a function now, and after each change.
   * @param {() => void} listener
   */
  watch(listener) {
    this.#listeners.push(listener);
    listener();
  }

  /**
   * @param {Partial<Choices>} changes
   * @param {string} [gesture] A run of changes by one gesture, such as typing, is one step back.
   */
  change(changes, gesture = "") {
    const choices = { ...this.choices, ...changes };
    if (addressOf(choices) === addressOf(this.choices)) return;
    const continues = gesture !== "" && gesture === this.#gesture;
    this.#gesture = gesture;
    if (continues) {
      this.#writeSoon();
    } else {
      this.#write();
      history.pushState(null, "", addressOf(choices));
    }
    this.#adopt(choices);
  }

  /**
   * Records what a pane has had to do, such as zoom, with no step in the history.
   * @param {Partial<Choices>} changes
   */
  amend(changes) {
    this.choices = { ...this.choices, ...changes };
    this.#writeSoon();
  }

  /**
   * Selects an item, and goes to another tab if this one does not have it.
   * @param {Item} item
   * @param {string} [gesture]
   */
  select(item, gesture) {
    const by = item instanceof Group ? item.grouping.name : this.choices.by;
    const move = this.view.has(item) ? {} : { tab: tabOf(item), by, zoom: "", range: "" };
    this.change({ selected: item.key, ...move }, gesture);
  }

  /**
   * Shows another view, with the selection if that view has it.
   * @param {Partial<Choices>} changes
   */
  show(changes) {
    const { tab, by } = { ...this.choices, ...changes };
    const view = viewFor(tab, groupings.find(({ name }) => name === by) ?? groupings[0]);
    const selected = this.selected && view.has(this.selected) ? this.selected.key : "";
    this.change({ selected, zoom: "", range: "", ...changes });
  }

  /** @param {Item} item */
  toggleWithout(item) {
    const others = this.without.filter((other) => other !== item);
    const items = others.length < this.without.length ? others : [...others, item];
    const only = items.length === 0 && this.choices.only === "freed" ? "" : this.choices.only;
    this.change({ without: items.map(({ key }) => key).join("\n"), only });
  }

  /** @param {Choices} choices */
  #adopt(choices) {
    if (choices.without !== this.choices.without) {
      this.without = choices.without.split("\n").flatMap((key) => itemFor(key) ?? []);
      this.freed = freedWithout(this.without.flatMap(({ members }) => members));
    }
    this.choices = choices;
    this.selected = itemFor(choices.selected);
    for (const listener of this.#listeners) listener();
  }

  #writeSoon() {
    clearTimeout(this.#pendingWrite);
    this.#pendingWrite = setTimeout(() => this.#write(), ADDRESS_DELAY_MS);
  }

  #write() {
    clearTimeout(this.#pendingWrite);
    const address = addressOf(this.choices);
    if (address !== addressOf(choicesInAddress())) history.replaceState(null, "", address);
  }
}

/** @param {Choices} choices */
function addressOf(choices) {
  const defaults = new Map(Object.entries(DEFAULTS));
  const chosen = Object.entries(choices).filter(([key, value]) => value !== defaults.get(key));
  return `#${new URLSearchParams(chosen)}`;
}

export const state = new State();
