// The totals, the theme, and the answer to "what if these went".

import { report } from "./data.js";
import {
  amount,
  button,
  byId,
  element,
  figure,
  growthText,
  linkTo,
  measured,
  menuFor,
  refill,
  share,
  unitsOf,
} from "./dom.js";
import { functionCounts, isDifference, sumOf, symbols } from "./model.js";
import { state } from "./state.js";

const THEME_KEY = "whylive-theme";

export function showHeader() {
  byId("title").textContent = report.title;
  byId("level").textContent = `level ${report.level}`;
  for (const warning of report.warnings) byId("warnings").append(element("p", "", warning));
  const options = report.measures.map((it) => [it.name, `In ${unitsOf(it)}`]);
  menuFor("measure", options, (changes) => state.change({ ...changes, zoom: "", range: "" }));
  let shown = "";
  state.watch(() => {
    document.title = [state.selected?.name, report.title, "whylive"].filter(Boolean).join(" · ");
    if (shown !== state.measure.name) byId("totals").replaceChildren(...totalFigures());
    shown = state.measure.name;
    drawWhatIf();
  });
}

/** The live total is that of `whylive top`. It includes the dead code inside live symbols. */
function totalFigures() {
  const { measure } = state;
  /** @param {import("./data.js").Measure} it */
  const growth = (it) => (isDifference ? [growthText(sumOf(it.growth, (bytes) => bytes))] : []);
  const wholes = report.measures.flatMap((it) =>
    it.whole === null
      ? []
      : figure(it.name === "size" ? "File" : it.name, amount(it.whole, it.unit), ...growth(it)),
  );
  const liveGrowth = measure.whole === null ? growth(measure) : [];
  const live = figure("Live", measured(measure.live, measure), ...liveGrowth);
  const dead = sumOf(symbols, (symbol) => (symbol.fate === "dead" ? symbol.own(measure) : 0));
  const inside = sumOf(symbols, (symbol) => (symbol.isLive ? symbol.dead(measure) : 0));
  const note = inside > 0 ? `and ${amount(inside, measure.unit)} inside live code` : "";
  live.id = "live-total";
  return [...wholes, live, figure("Dead", measured(dead, measure), note)];
}

function drawWhatIf() {
  const { without, freed, measure } = state;
  const bar = byId("what-if");
  bar.hidden = without.length === 0;
  if (bar.hidden) return bar.replaceChildren();
  const chips = without.map((item) => {
    const undo = button("", () => state.toggleWithout(item), "×");
    undo.ariaLabel = `Keep ${item.name}`;
    return element("span", "chip", linkTo(item), undo);
  });
  /** @param {import("./data.js").Measure} it */
  const saving = (it) => sumOf(freed, (symbol) => symbol.own(it));
  const savings = report.measures.filter((it) => it === measure || saving(it) > 0);
  const functions = sumOf(freed, ({ index }) => functionCounts[index]);
  const sizes = [amount(functions, "functions"), ...savings.map((it) => measured(saving(it), it))];
  const listFreed = () => state.show({ tab: "live", only: "freed", search: "", pane: "list" });
  refill(
    bar,
    "Without",
    ...chips,
    report.isLowerBound ? "at least" : "",
    element("b", "", `${sizes.join(", ")} would go`),
    element("i", "", share(saving(measure), measure.live)),
    button("more", listFreed, "List them"),
  );
}

/** The colours follow the system until the button is pressed. */
export function offerThemes() {
  const [toggle, system] = [byId("theme"), matchMedia("(prefers-color-scheme: dark)")];
  const { style } = document.documentElement;
  const isDark = () => (style.colorScheme ? style.colorScheme === "dark" : system.matches);
  /** @param {string} theme */
  const apply = (theme) => {
    style.colorScheme = theme;
    toggle.ariaPressed = `${isDark()}`;
  };
  apply(withStorage((storage) => storage.getItem(THEME_KEY)) ?? "");
  system.addEventListener("change", () => apply(style.colorScheme));
  toggle.addEventListener("click", () => {
    apply(isDark() ? "light" : "dark");
    withStorage((storage) => storage.setItem(THEME_KEY, style.colorScheme));
  });
}

/**
 * A sandboxed page, as some CI servers show it, has no storage.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}
