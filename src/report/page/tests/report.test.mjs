// Uses a report as a person would. `cargo test -- --ignored report` writes the pages and runs this.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onPage } from "./browser.mjs";

/**
 * What a command said of the same program.
 * @param {string} name
 */
const answer = (name) => JSON.parse(readFileSync(join(process.env.REPORTS ?? "", name), "utf8"));
const count = new Intl.NumberFormat("en").format;

onPage("Back, Forward and a reload keep the search and the selection", async (reader) => {
  await reader.choose("lexer");
  assert.deepEqual(await reader.chain(), ["main", "parser", "lexer"]);
  await reader.click(".chain .link", "parser");
  await reader.sees("parser");
  await reader.travel(-1);
  await reader.sees("lexer");
  await reader.travel(1);
  await reader.reload();
  await reader.sees("parser");
  assert.deepEqual(await reader.rows(), ["parser", "lexer"]);
  // All of the typing is one step.
  await reader.travel(-3);
  await reader.sees(undefined);
  assert.equal(await reader.page.$eval("input", (input) => input.value), "");
});

onPage("a link tells namesakes apart, and keeps the zoom", async (reader) => {
  await reader.search("helper");
  for (const [key, chain] of /** @type {const} */ ([
    ["Home", ["main", "parser", "helper"]],
    ["End", ["main", "helper"]],
  ])) {
    await reader.page.focus("#rows");
    await reader.press(key);
    await reader.page.focus("#map");
    await reader.press("Enter");
    await reader.open(`${await reader.address()}`);
    assert.deepEqual(await reader.chain(), chain);
    assert.equal((await reader.texts(".crumb")).at(-1), "helper");
    await reader.sees("helper");
  }
});

onPage(
  "a link from another build finds its symbol, and a broken one does no harm",
  async (reader) => {
    const [page] = `${await reader.address()}`.split("#");
    await reader.open(`${page}#selected=0-lexer`);
    await reader.sees("lexer");
    await reader.open(
      `${page}#selected=9999-%&tab=x&zoom=file:&range=7-9999&only=toString&without=1`,
    );
    await reader.sees(undefined);
    assert.equal((await reader.rows())[0], "main");
  },
);

onPage("the panes agree after every way of moving", async (reader) => {
  await reader.click(".cell", "lexer");
  await reader.sees("lexer");
  await reader.press("ArrowUp");
  await reader.sees("parser");
  await reader.press("Enter", "ArrowDown", "Backspace");
  await reader.sees("parser");
  await reader.press("ArrowRight");
  await reader.sees("printer");
  await reader.click(".cell.range");
  await reader.sees(await reader.text("#details h2"));
  assert.match(await reader.text("#trail"), /\d+ smaller/);
  await reader.press("Backspace");
  await reader.sees("main");
  await reader.choose("tiny299");
  await reader.sees("tiny299");
  await reader.choose("shared");
  await reader.click(".references.from .link", "unused");
  await reader.sees("unused");
  await reader.click(".references.to .link", "shared");
  await reader.sees("shared");
  await reader.click(".crumb");
  await reader.sees(undefined);
});

onPage("areas follow sizes, and a function by itself fills the map", async (reader) => {
  /** @param {string} name */
  const density = (name) =>
    reader.page.$eval(`.cell.item[title^="${name}"]`, (cell) => {
      const { width, height } = cell.getBoundingClientRect();
      return (width * height) / parseInt(`${cell.getAttribute("title")}`.replace(/\D/g, ""));
    });
  assert(Math.abs((await density("parser")) / (await density("printer")) - 1) < 0.02);
  await reader.click(".cell", "lexer");
  await reader.click(".cell", "lexer");
  assert.deepEqual(await reader.texts(".cell .name"), ["lexer", "lexer itself"]);
});

onPage("the totals are those of top, and data has its size", async (reader) => {
  const top = answer("top.json");
  const total = `${count(top.total.size)} operations`;
  assert.deepEqual(await reader.texts("#live-total b, #trail > i"), [total, total]);
  await reader.click("#tabs button", "totals");
  const groups = /** @type {{group: string, size: number}[]} */ (top.items);
  assert.deepEqual(
    await reader.rows(),
    groups.map(({ group }) => group),
  );
  assert.deepEqual(
    await reader.texts(".row > i"),
    groups.map(({ size }) => count(size)),
  );
  assert.deepEqual(await reader.texts("#legend > *"), await reader.rows());
  await reader.click(".row", "front.ll");
  await reader.sees("front.ll");
  await reader.click(".row", "lexer");
  await reader.sees("lexer");

  await reader.click("#tabs button", "live");
  await reader.choose("glyphs");
  assert.match(await reader.text(".row small"), /148,638 bytes of data/);
  await reader.page.select("#measure", "data");
  await reader.sees("glyphs");
  assert.equal(await reader.text("#live-total b"), "148,638 bytes of data");
});

onPage("the dead have their mentions, and the menus filter", async (reader) => {
  await reader.page.select("#only", "roots");
  assert.deepEqual(await reader.rows(), ["main"]);
  await reader.page.select("#only", "");
  await reader.page.select("#kind", "global");
  assert.deepEqual(await reader.rows(), ["glyphs"]);
  await reader.page.select("#kind", "");
  await reader.click("#tabs button", "dead");
  await reader.page.select("#label", "folded away");
  assert.deepEqual(await reader.rows(), ["trace"]);
  await reader.click(".row");
  assert.match(await reader.text("#details"), /still needs it.*main.*calls main\.ll:\d+ · removed/);
  await reader.page.select("#label", "referenced only by dead code");
  await reader.click(".row", "orphan");
  assert.match(await reader.text("#details"), /may lose it.*unused.*calls .* · in dead code/);
});

onPage("what would go with several symbols is what cut says", async (reader) => {
  for (const name of ["parser", "printer"]) {
    await reader.choose(name);
    await reader.click("#details .action");
  }
  await reader.reload();
  const { total, freed } = answer("cut.json");
  const expected = `${total.functions} functions, ${count(total.size)} operations would go`;
  assert.equal(await reader.text("#what-if b"), expected);
  await reader.click("#what-if .more");
  assert.deepEqual((await reader.rows()).sort(), freed.sort());
});

onPage(
  "a difference lists what changed, in colour",
  async (reader) => {
    assert.deepEqual(await reader.rows(), ["lexer", "logger", "legacy"]);
    assert.deepEqual(await reader.texts(".row > i"), ["+500", "+101", "-51"]);
    assert.match(await reader.text("#live-total"), /\+550/);
    const hues = await reader.page.$$eval("div.cell.item", (cells) =>
      cells.map((cell) => cell.style.getPropertyValue("--hue")),
    );
    assert(hues[0] === hues[1] && hues[1] !== hues[2]);
    await reader.click(".row", "legacy");
    await reader.sees("legacy");
    assert.match(await reader.text("#details"), /main calls legacy/);
  },
  { file: "diff.html" },
);

for (const width of [390, 800]) {
  onPage(
    `at ${width} pixels the answer is in view, and nothing overflows`,
    async (reader) => {
      await reader.choose("tells_it_apart");
      /** @param {string} selector */
      const fits = (selector) =>
        reader.page.$$eval(selector, (all) => {
          const boxes = all.map((it) => it.getBoundingClientRect());
          const isIn = (/** @type {DOMRect} */ box) =>
            box.width > 0 && box.right <= innerWidth && box.bottom <= innerHeight;
          return boxes.length > 0 && boxes.every(isIn);
        });
      assert(await fits("#details, #details h2, .row .end, #theme"));
      if (width < 600) await reader.click("#pane");
      await reader.page.waitForSelector(".cell[aria-current]");
      assert(await fits("#trail > *, .cell[aria-current], #details"));
    },
    { width },
  );
}

onPage("only the rows in view are drawn, and the last can be reached", async (reader) => {
  assert((await reader.rows()).length < 30);
  await reader.page.focus("#rows");
  await reader.press("End");
  assert.equal((await reader.rows()).at(-1), await reader.text("#details h2"));
});

onPage("hostile names are plain text", async (reader) => {
  for (const [search, name] of [
    ["onerror", "</script><img src=x onerror=alert(1)>"],
    ["quoted", `<!--<script>"quoted' &amp; \\u{1b}[31m`],
  ]) {
    await reader.choose(search);
    await reader.reload();
    await reader.sees(name);
  }
  assert.deepEqual(await reader.texts("img"), []);
});

onPage("the theme survives a reload", async (reader) => {
  const colour = () => reader.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const first = await colour();
  await reader.click("#theme");
  const second = await colour();
  await reader.reload();
  assert.notEqual(second, first);
  assert.equal(await colour(), second);
});

onPage(
  "the advice leads to its cause, and a button leads back",
  async (reader) => {
    const advice = async () => (await reader.texts(".saving > :is(h4, p)")).filter(Boolean);
    const expected = ["The parser", "Saves 1,846 operations", "Parse <b>ahead</b> of time."];
    assert.deepEqual(await advice(), expected);
    await reader.click(".saving .link", "parser");
    await reader.sees("parser");
    await reader.click("#advice");
    await reader.sees(undefined);
    assert.deepEqual(await advice(), expected);
  },
  { file: "advice.html" },
);
