/* exported SymbolList */

const PAGE_ROWS = 200;

/**
 * @param {Live | Dead} entry
 * @returns {number}
 */
function weightOf(entry) {
  return "retained" in entry ? entry.retained : entry.size;
}

/**
 * Entries, heaviest first, each with the text that a search looks through.
 * @param {(Live | Dead)[]} entries
 * @returns {{entry: Live | Dead, text: string}[]}
 */
function searchable(entries) {
  return entries
    .toSorted((a, b) => weightOf(b) - weightOf(a))
    .map((entry) => ({
      entry,
      text: `${entry.name} ${entry.raw ?? ""} ${sourceText(entry.source)}`.toLowerCase(),
    }));
}

/** The live and the dead list, and the search that filters both. */
class SymbolList {
  #rows = byId("rows");
  #search = /** @type {HTMLInputElement} */ (byId("search"));
  #tabs = [
    { label: "Live", button: byId("show-live"), all: searchable(report.live) },
    { label: "Dead", button: byId("show-dead"), all: searchable(report.dead) },
  ];
  #shown = this.#tabs[0];
  #onSelect;

  /** @param {(entry: Live | Dead) => void} onSelect */
  constructor(onSelect) {
    this.#onSelect = onSelect;
    for (const tab of this.#tabs) {
      tab.button.addEventListener("click", () => {
        this.#shown = tab;
        this.#draw();
      });
    }
    this.#search.addEventListener("input", () => this.#draw());
    this.#search.addEventListener("keydown", (event) => {
      if (["Enter", "ArrowDown"].includes(event.key)) press(this.#rows.firstElementChild, event);
    });
    this.#rows.addEventListener("keydown", (event) => {
      const row = document.activeElement;
      if (event.key === "ArrowDown") press(row?.nextElementSibling, event);
      if (event.key === "ArrowUp") press(row?.previousElementSibling ?? this.#search, event);
    });
    document.addEventListener("keydown", (event) => {
      if (event.key === "/" && event.target !== this.#search) press(this.#search, event);
    });
    this.#draw();
  }

  #draw() {
    const words = this.#search.value.toLowerCase().split(/\s+/);
    this.#rows.replaceChildren();
    this.#rows.scrollTop = 0;
    for (const tab of this.#tabs) {
      const found = tab.all.filter(({ text }) => words.every((word) => text.includes(word)));
      tab.button.replaceChildren(tab.label, " ", element("i", "", count(found.length)));
      tab.button.ariaPressed = `${tab === this.#shown}`;
      if (tab === this.#shown) this.#addPage(found.map(({ entry }) => entry));
    }
    const first = this.#rows.querySelector("button");
    const lack = `Nothing ${this.#shown.label.toLowerCase()}${words.join("") ? " matches" : ""}.`;
    if (first) first.tabIndex = 0;
    else this.#rows.append(element("p", "quiet", lack));
  }

  /** @param {(Live | Dead)[]} entries */
  #addPage(entries) {
    this.#rows.append(...entries.slice(0, PAGE_ROWS).map((entry) => this.#row(entry)));
    const rest = entries.slice(PAGE_ROWS);
    if (rest.length === 0) return;
    const more = button(
      "row more",
      (event) => {
        this.#addPage(rest);
        press(more.nextElementSibling, event);
        more.remove();
      },
      `${count(rest.length)} more`,
    );
    more.tabIndex = -1;
    this.#rows.append(more);
  }

  /**
   * @param {Live | Dead} entry
   * @returns {HTMLElement}
   */
  #row(entry) {
    const choose = () => {
      const before = this.#rows.querySelector("[tabindex='0']");
      before?.setAttribute("tabindex", "-1");
      before?.removeAttribute("aria-current");
      row.tabIndex = 0;
      row.ariaCurrent = "true";
      this.#onSelect(entry);
    };
    const note = "reason" in entry ? `${entry.kind}: ${entry.reason}` : entry.kind;
    const row = button(
      "row",
      choose,
      element("span", "name", entry.name),
      element("i", "", count(weightOf(entry))),
      element("small", "", note),
    );
    row.tabIndex = -1;
    row.title = entry.name;
    return row;
  }
}

/**
 * Focuses an element and presses it, in the place of an event's own effect.
 * @param {Element | null | undefined} target
 * @param {Event} event
 */
function press(target, event) {
  event.preventDefault();
  if (!(target instanceof HTMLElement)) return;
  target.focus();
  target.click();
}
