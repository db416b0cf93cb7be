/* exported showDetails */

/** Of a longer chain, only the two ends are shown at first. */
const LONGEST_CHAIN = 200;

/**
 * Says what an entry costs, and why it is live or dead.
 * @param {Live | Dead} entry
 * @param {(symbol: Live) => void} onSelect
 */
function showDetails(entry, onSelect) {
  const panel = byId("details");
  const hadFocus = panel.contains(document.activeElement);
  const fate = "reason" in entry ? "dead" : "live";
  panel.replaceChildren(
    element("p", `badge ${fate}`, `${fate} ${entry.kind}`),
    element("h2", "", entry.name),
    element("p", "place", entry.raw ?? ""),
    ...("parts" in entry ? quotes(entry) : []),
    ...places(entry),
    element("dl", "figures", ...sizes(entry)),
    element("h3", "", `Why it is ${fate}`),
    "reason" in entry ? element("p", "", entry.reason) : chainList(chainTo(entry), onSelect),
  );
  panel.scrollTop = 0;
  if (hadFocus) panel.focus();
}

/**
 * @param {Dead} entry
 * @returns {HTMLElement[]}
 */
function quotes({ parts, unlisted }) {
  const rest = unlisted ? `and ${count(unlisted)} more, which \`whylive dead\` lists` : "";
  return [...parts.map((part) => element("p", "part", part)), element("p", "place", rest)];
}

/**
 * @param {Entry | Step} located
 * @returns {HTMLElement[]}
 */
function places({ source, input }) {
  return [element("p", "place source", sourceText(source)), element("p", "place", input)];
}

/**
 * @param {Live | Dead} entry
 * @returns {HTMLElement[]}
 */
function sizes(entry) {
  const figures = [figure("Own size", amount(entry.size))];
  if (entry.data) figures.push(figure("Data", amount(entry.data, "bytes")));
  if ("retained" in entry) {
    const [functions, part] = [entry.functions, share(entry.retained, program.weight)];
    const note = `in ${amount(functions, "functions")}, ${part} of the live code`;
    figures.push(figure("Alone keeps alive", amount(entry.retained), note));
  }
  return figures;
}

/**
 * @param {Live[]} chain
 * @param {(symbol: Live) => void} onSelect
 * @returns {HTMLElement}
 */
function chainList(chain, onSelect) {
  /** @param {Live} symbol */
  const item = (symbol) =>
    element(
      "li",
      "",
      element("p", "edge", symbol.step.edge),
      ...places(symbol.step),
      button("link", () => onSelect(symbol), symbol.name),
    );
  if (chain.length <= LONGEST_CHAIN) return element("ol", "chain", ...chain.map(item));

  const end = LONGEST_CHAIN / 2;
  const [head, middle, tail] = [chain.slice(0, end), chain.slice(end, -end), chain.slice(-end)];
  const unfold = () => {
    for (const symbol of middle) gap.before(item(symbol));
    gap.previousElementSibling?.querySelector("button")?.focus();
    gap.remove();
  };
  const gap = element("li", "", button("link", unfold, `Show ${amount(middle.length, "steps")}`));
  return element("ol", "chain", ...head.map(item), gap, ...tail.map(item));
}
