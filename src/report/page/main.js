function showSummary() {
  const deadSize = report.dead.reduce((sum, entry) => sum + entry.size, 0);
  document.title = `${report.title} · whylive`;
  byId("title").textContent = report.title;
  const insideLive = report.dead.filter((entry) => entry.kind === "operation");
  const liveSize = program.weight - insideLive.reduce((sum, entry) => sum + entry.size, 0);
  byId("totals").append(
    figure("Live", amount(liveSize), `in ${amount(report.live.length, "symbols")}`),
    figure("Dead", amount(deadSize), share(deadSize, deadSize + liveSize)),
    figure("Level", report.level),
  );
  for (const warning of report.warnings) byId("warnings").append(element("p", "", warning));
}

function offerThemes() {
  const toggle = byId("theme");
  toggle.ariaPressed = `${matchMedia("(prefers-color-scheme: dark)").matches}`;
  toggle.addEventListener("click", () => {
    const isDark = toggle.ariaPressed !== "true";
    toggle.ariaPressed = `${isDark}`;
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  });
}

/** @param {Live | Dead} entry */
function select(entry) {
  showDetails(entry, select);
  if ("retained" in entry) treemap.reveal(entry);
}

showSummary();
offerThemes();
const treemap = new Treemap((symbol) => showDetails(symbol, select));
new SymbolList(select);
