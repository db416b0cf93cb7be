// The search, the tabs and the ranked list. Only the rows in view are in the document.

import { report } from "./data.js";
import {
  amount,
  button,
  byId,
  count,
  element,
  growthText,
  measured,
  menuFor,
  nameLine,
  refill,
} from "./dom.js";
import { filtered, labelOf, optionsFrom } from "./filter.js";
import { Group, groupings } from "./model.js";
import { state } from "./state.js";
import { TABS, viewFor } from "./views.js";

/** @typedef {import("./model.js").Item} Item */

/** In pixels. */
const ROW_HEIGHT = 40;
/** Firefox cannot scroll a taller list. */
const MAX_ROWS = 400_000;

export class RankedList {
  #list = byId("rows");
  #search = /** @type {HTMLInputElement} */ (byId("search"));
  /** @type {Item[]} What the search and the menus let through. */
  #matches = [];
  /** @type {Item[]} With the selection, and the members of an open group. */
  #rows = [];
  /** The choices that `#matches` depends on. */
  #query = "";
  /** @type {Item | undefined} */
  #selected;
  #isSelectionPinned = false;

  constructor() {
    this.#offerMenus();
    this.#search.addEventListener("input", () => {
      state.change({ search: this.#search.value }, "typing");
    });
    this.#search.addEventListener("keydown", (event) => {
      if (!["Enter", "ArrowDown"].includes(event.key) || this.#matches.length === 0) return;
      event.preventDefault();
      const wanted = this.#search.value.trim();
      state.select(this.#matches.find(({ name }) => name === wanted) ?? this.#matches[0]);
      this.#list.focus();
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === this.#search) return;
      event.preventDefault();
      state.change({ pane: "list" });
      this.#search.select();
    });
    this.#list.addEventListener("keydown", (event) => this.#onKey(event));
    this.#list.addEventListener("scroll", () => this.#drawRows());
    new ResizeObserver(() => this.#scrollToSelection()).observe(this.#list);
    state.watch(() => this.#draw());
  }

  #offerMenus() {
    const labels = optionsFrom((it) => (it.fate === "dead" || !!it.parts) && labelOf(it));
    const label = menuFor("label", [["", "Any label"], ...labels]);
    const kind = menuFor("kind", [["", "Any kind"], ...optionsFrom((it) => it.kind)]);
    const only = menuFor("only", [
      ["", "All"],
      ["roots", "Roots"],
      ["exports", "Exports"],
      ["unused", "Unused in the source"],
      ["freed", "Freed by “what if”"],
    ]);
    const options = groupings.map(({ name }) => [name, `By ${name}`]);
    const by = menuFor("by", options, (changes) => state.show(changes));
    state.watch(() => {
      const { tab } = state.view.rules;
      label.hidden = tab !== "dead";
      by.hidden = tab !== "totals";
      kind.hidden = only.hidden = !by.hidden;
    });
  }

  #draw() {
    const { view, measure, selected, choices } = state;
    if (this.#search.value !== choices.search) this.#search.value = choices.search;
    const { tab, search, label, kind, only, by, without } = choices;
    const query = [tab, search, label, kind, only, by, measure.name, only && without].join("\0");
    const isNewQuery = query !== this.#query;
    if (isNewQuery) {
      this.#query = query;
      this.#matches = filtered(view.ranked(measure), view.rules.tab);
      this.#drawTabs();
    }
    this.#rows = this.#withOpenGroup().slice(0, MAX_ROWS);
    this.#isSelectionPinned = selected !== undefined && !this.#rows.includes(selected);
    if (selected && this.#isSelectionPinned) this.#rows.unshift(selected);

    if (isNewQuery) this.#list.scrollTop = 0;
    this.#drawRows();
    const isTyping = document.activeElement === this.#search && selected === this.#selected;
    if (!isTyping && (isNewQuery || selected !== this.#selected)) this.#scrollToSelection();
    this.#selected = selected;
  }

  #drawTabs() {
    const tabs = TABS.map((tab) => {
      const isShown = tab === state.view.rules.tab;
      const rows = isShown ? this.#matches : filtered(viewFor(tab, state.grouping).rules.rows, tab);
      const made = button("", () => state.show({ tab }), tab, element("i", "", count(rows.length)));
      made.ariaPressed = `${isShown}`;
      return made;
    });
    refill(byId("tabs"), ...tabs);
  }

  /** Among the totals, the group that holds the selection lists its members. */
  #withOpenGroup() {
    const group = state.grouping.groupOf(state.selected);
    const after = group ? this.#matches.indexOf(group) + 1 : 0;
    if (!group || after === 0) return this.#matches;
    const { rank } = state.view.rules;
    const members = group.members.toSorted(
      (a, b) => rank(b, state.measure) - rank(a, state.measure),
    );
    return this.#matches.slice(0, after).concat(members, this.#matches.slice(after));
  }

  #scrollToSelection() {
    const top = (state.selected ? this.#rows.indexOf(state.selected) : -1) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.#list;
    const nearest = Math.min(Math.max(scrollTop, top + ROW_HEIGHT - clientHeight), top);
    const isFar = Math.abs(nearest - scrollTop) > ROW_HEIGHT;
    if (top >= 0) this.#list.scrollTop = isFar ? top - (clientHeight - ROW_HEIGHT) / 2 : nearest;
    this.#drawRows();
  }

  #drawRows() {
    const content = byId("row-space");
    content.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
    const first = Math.floor(this.#list.scrollTop / ROW_HEIGHT);
    const end = first + Math.ceil(this.#list.clientHeight / ROW_HEIGHT) + 1;
    const rows = this.#rows.slice(first, end).map((item, at) => this.#row(item, first + at));
    content.replaceChildren(...rows);
    byId("no-rows").hidden = this.#matches.length > 0;
  }

  /**
   * @param {Item} item
   * @param {number} position
   */
  #row(item, position) {
    const { tab, rank } = state.view.rules;
    const [size, isSelected] = [rank(item, state.measure), item === state.selected];
    const isPinned = isSelected && this.#isSelectionPinned;
    const row = element(
      "div",
      "row",
      nameLine(item.name),
      element("i", "", tab === "changes" ? growthText(size) : count(size)),
      element("small", "", isPinned ? "selected, but not among the matches" : noteOn(item)),
    );
    row.classList.toggle("pinned", isPinned);
    row.classList.toggle("member", tab === "totals" && !(item instanceof Group));
    row.classList.toggle("freed", !(item instanceof Group) && state.freed.has(item));
    row.style.cssText = `top:${position * ROW_HEIGHT}px;height:${ROW_HEIGHT}px`;
    Object.assign(row, { role: "option", title: item.name, ariaSelected: `${isSelected}` });
    if (isSelected) row.id = "selected-row";
    row.addEventListener("click", () => state.select(item));
    return row;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = Math.max(1, Math.floor(this.#list.clientHeight / ROW_HEIGHT));
    const all = this.#rows.length;
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: all,
      Home: -all,
    };
    const step = steps[event.key];
    if (!step || all === 0 || event.altKey || event.metaKey) return;
    event.preventDefault();
    const position = (state.selected ? this.#rows.indexOf(state.selected) : -1) + step;
    state.select(this.#rows[Math.min(Math.max(position, 0), all - 1)], "keys");
  }
}

/**
 * What a row says below the name: what it is, and its size in the other measures.
 * @param {Item} item
 */
function noteOn(item) {
  const { tab, rank } = state.view.rules;
  const others = report.measures.filter((it) => it !== state.measure && rank(item, it) !== 0);
  const sizes = others.map((other) => measured(rank(item, other), other));
  if (item instanceof Group) return [amount(item.members.length, "symbols"), ...sizes].join(" · ");
  const remark = { dead: labelOf(item), changes: item.change }[tab] ?? (item.isRoot && "root");
  return [item.kind, remark, ...sizes].filter(Boolean).join(" · ");
}
