// Starts the panes. `mod.rs` joins the modules into one script, so their top-level names must differ.

import { report } from "./data.js";
import { Details } from "./details.js";
import { byId } from "./dom.js";
import { offerThemes, showHeader } from "./header.js";
import { RankedList } from "./list.js";
import { state } from "./state.js";
import { Treemap } from "./treemap.js";

offerThemes();
byId("advice").hidden = report.advice.length === 0;
byId("advice").addEventListener("click", () => state.change({ selected: "" }));
byId("pane").addEventListener("click", () => {
  state.change({ pane: state.choices.pane === "map" ? "list" : "map" });
});
state.watch(() => {
  document.body.dataset.pane = state.choices.pane;
  byId("pane").ariaPressed = `${state.choices.pane === "map"}`;
});
// The map comes last, since the others decide how much room it has.
showHeader();
new Details();
new RankedList();
new Treemap();
document.body.ariaBusy = "false";
