// Uses a report as a person would. `cargo test -- --ignored report` makes the page and runs this.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const url = pathToFileURL(process.env.REPORT ?? "").href;
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/**
 * A test on a fresh page, which must raise no error or dialog and load nothing.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} steps
 */
function onPage(name, steps) {
  test(name, async () => {
    const page = await browser.newPage({ offline: true });
    /** @type {string[]} */
    const surprises = [];
    page.on("pageerror", (error) => surprises.push(error.message));
    page.on("console", (message) => surprises.push(message.text()));
    page.on("dialog", (dialog) => (surprises.push(dialog.message()), dialog.dismiss()));
    page.on("request", (request) => request.url() === url || surprises.push(request.url()));
    await page.goto(url);
    await steps(page);
    assert.deepEqual(surprises, []);
    await page.close();
  });
}

/** @param {Page} page */
const chain = (page) => page.locator(".chain button").allTextContents();

/** @param {Page} page */
const rows = (page) => page.locator(".row .name").allTextContents();

/**
 * @param {Page} page
 * @param {...string} keys
 */
async function type(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

onPage("a click on the map shows the chain with source positions", async (page) => {
  await page.locator(".cell", { hasText: /^lexer/ }).click();
  assert.deepEqual(await chain(page), ["main", "parser", "lexer"]);
  assert.match(await page.locator(".chain").innerText(), /parse\.c:12/);
  await page.locator(".chain button", { hasText: "parser" }).click();
  assert.deepEqual(await chain(page), ["main", "parser"]);
});

onPage("areas follow retained sizes", async (page) => {
  await page.locator(".cell").first().press("Enter");
  /** @param {string} name */
  const density = async (name) => {
    const cell = page.locator(`.cell[title^="${name}"]`);
    const [box, title] = [await cell.boundingBox(), await cell.getAttribute("title")];
    assert(box && title);
    return (box.width * box.height) / parseInt(title.split("\n")[1].replace(",", ""));
  };
  assert(Math.abs((await density("parser")) / (await density("printer")) - 1) < 0.02);
});

onPage("search, the map and the dead list work by keyboard alone", async (page) => {
  await type(page, "/", ..."LEX", "Enter");
  assert.deepEqual(await rows(page), ["lexer"]);
  assert.deepEqual(await chain(page), ["main", "parser", "lexer"]);

  await type(page, "Tab", "Tab", "ArrowUp");
  assert.deepEqual(await chain(page), ["main", "parser"]);
  await type(page, "Enter");
  assert.equal(await page.locator(".crumb").last().textContent(), "parser");
  await type(page, "Backspace", "ArrowRight");
  assert.deepEqual(await chain(page), ["main", "printer"]);

  await type(page, "/", "ControlOrMeta+a", ..."unused", "Tab", "Tab", "Enter", "Tab", "Enter");
  assert.match(await page.locator("#details").innerText(), /dead function\s+unused/);
});

onPage("a symbol too small to draw is reached by search", async (page) => {
  await page.fill("#search", "tiny299");
  await page.locator(".row").click();
  assert.match((await page.locator(".cell[aria-current]").getAttribute("title")) ?? "", /^tiny299/);
});

onPage("a long list grows on request", async (page) => {
  assert.equal((await rows(page)).length, 200);
  await page.locator(".more").click();
  assert.equal(`Live ${(await rows(page)).length}`, await page.locator("#show-live").innerText());
});

onPage("hostile names are plain text", async (page) => {
  for (const [search, name] of [
    ["onerror", "</script><img src=x onerror=alert(1)>"],
    ["quoted", `<!--<script>"quoted' &amp; \\u{1b}[31m`],
  ]) {
    await page.fill("#search", search);
    await page.locator(".row").click();
    assert.deepEqual(await rows(page), [name]);
    assert.deepEqual(await chain(page), ["main", name]);
  }
  assert.equal(await page.locator("img").count(), 0);
});

onPage("the colours follow the system until the button is pressed", async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.reload();
  await page.click("#theme");
  assert.equal(await background(), light);
});
