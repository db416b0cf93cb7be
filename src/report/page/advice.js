// What a flag or an edit would save. The panel shows it while nothing is selected.

import { report } from "./data.js";
import { briefPlace, element, growingList, linkTo, measured } from "./dom.js";
import { symbols } from "./model.js";

/** @typedef {import("./data.js").Saving} Saving */

const FIRST_CAUSES = 3;

export function aboutAdvice() {
  if (report.advice.length === 0) return [];
  const overlap = report.advice.length > 1 ? "Savings may overlap, so they do not add up." : "";
  return [
    element("h3", "", "Advice"),
    element("p", "quiet", overlap),
    ...report.advice.map(aboutSaving),
  ];
}

/** @param {Saving} saving */
function aboutSaving({ title, subject, change, prices, causes }) {
  const saved = report.measures.flatMap((it, at) => (prices[at] ? measured(prices[at], it) : []));
  return element(
    "article",
    "saving",
    element("h4", "", ...withCode(title)),
    element("p", "place", subject),
    element("p", "live", `Saves ${saved.join(", ")}`),
    element("p", "", ...withCode(change)),
    growingList("references", causes, causeEntry, FIRST_CAUSES),
  );
}

/** @param {Saving["causes"][number]} cause */
function causeEntry([holder, used, [file, position]]) {
  const use = used === null ? [] : [" uses ", linkTo(symbols[used])];
  const how = element("div", "edge", briefPlace({ file, position }), ...use);
  return element("li", "", linkTo(symbols[holder]), how);
}

/** @param {string} text */
function withCode(text) {
  return text.split("`").map((part, at) => (at % 2 === 1 ? element("code", "", part) : part));
}
