// Opens the pages that `tests/all/report.rs` has written, in Chromium and in Firefox.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @typedef {import("puppeteer-core").Page} Page */

/** @param {string[]} names */
function programNamed(...names) {
  const script = names.map((name) => `command -v ${name}`).join(" || ");
  return execFileSync("sh", ["-c", script]).toString().trim();
}

const OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-component-update"];

/** @type {Record<string, () => import("puppeteer-core").LaunchOptions>} */
const BROWSERS = {
  chromium: () => ({
    executablePath: process.env.CHROMIUM ?? programNamed("chromium", "google-chrome"),
    // Chromium's sandbox does not start for root.
    args: [...OFFLINE, ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])],
  }),
  firefox: () => ({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? programNamed("firefox-esr", "firefox"),
  }),
};

const TIMEOUT_MS = 120_000;
const options = BROWSERS[process.env.BROWSER_NAME ?? "chromium"]();
const browser = await puppeteer.launch({ ...options, timeout: TIMEOUT_MS });
after(() => browser.close());

/** What a person can do to a report, and see in it. */
export class Reader {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  /** @param {string} address */
  async open(address) {
    await this.page.goto("about:blank");
    await this.page.goto(address);
    await this.page.waitForSelector("body[aria-busy=false]");
  }

  async reload() {
    await this.address();
    await this.page.reload();
    await this.page.waitForSelector("body[aria-busy=false]");
  }

  /** The address follows a run of changes after a short delay. */
  address() {
    return this.page.evaluate(
      () => new Promise((done) => setTimeout(() => done(location.href), 200)),
    );
  }

  /** @param {number} steps Negative for Back. */
  async travel(steps) {
    await this.page.evaluate((steps) => {
      history.go(steps);
      return new Promise((done) => addEventListener("popstate", () => done(0), { once: true }));
    }, steps);
  }

  /** @param {string} selector */
  texts(selector) {
    return this.page.$$eval(selector, (all) => all.map((it) => it.textContent ?? ""));
  }

  /** @param {string} selector */
  async text(selector) {
    return (await this.texts(selector)).join("\n");
  }

  /**
   * Clicks near the top left corner, where no inner box can be.
   * @param {string} selector
   * @param {string} [text] The start of its tooltip or its text.
   */
  async click(selector, text = "") {
    const starts = await this.page.$$eval(selector, (all) =>
      all.map((it) => `${it.getAttribute("title") ?? it.textContent}`),
    );
    const target = (await this.page.$$(selector))[starts.findIndex((it) => it.startsWith(text))];
    assert(target, `no ${selector} starts with ${text}: ${starts}`);
    await target.click({ offset: { x: 8, y: 8 } });
  }

  /** @param {...import("puppeteer-core").KeyInput} keys */
  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** @param {string} words */
  async search(words) {
    await this.page.focus("#rows");
    await this.press("/");
    await this.page.keyboard.type(words);
  }

  /** @param {string} name */
  async choose(name) {
    await this.search(name);
    await this.press("Enter");
  }

  rows() {
    return this.texts(".row .name");
  }

  chain() {
    return this.texts(".chain li > .link");
  }

  /**
   * Asserts that the list, the map and the panel all show this selection, and nothing else.
   * @param {string | undefined} name
   */
  async sees(name) {
    const shown = await this.page.evaluate(() => {
      const list = document.querySelector("#rows")?.getBoundingClientRect();
      /** @param {Element} row */
      const isInView = (row) => {
        const { top, bottom } = row.getBoundingClientRect();
        return list && top >= list.top - 1 && bottom <= list.bottom + 1;
      };
      const rows = [...document.querySelectorAll(".row[aria-selected=true]")].filter(isInView);
      const marked = [rows, [...document.querySelectorAll(".cell[aria-current]")]];
      const titles = marked.map((all) => all.map((it) => it.getAttribute("title")?.split("\n")[0]));
      return [...titles, [...document.querySelectorAll("#details h2")].map((it) => it.textContent)];
    });
    assert.deepEqual(shown, Array(3).fill(name === undefined ? [] : [name]));
  }
}

/**
 * A test on a fresh page, which must raise no error or dialog and load nothing.
 * @param {string} name
 * @param {(reader: Reader) => Promise<void>} steps
 * @param {{file?: string, width?: number}} [setting]
 */
export function onPage(name, steps, { file = "app.html", width = 1280 } = {}) {
  test(name, async () => {
    const url = pathToFileURL(join(process.env.REPORTS ?? "", file)).href;
    const page = await browser.newPage();
    page.setDefaultTimeout(TIMEOUT_MS);
    /** @type {string[]} */
    const surprises = [];
    page.on("pageerror", (error) => surprises.push(`${error}`));
    page.on("console", (message) => surprises.push(message.text()));
    page.on("dialog", (dialog) => (surprises.push(dialog.message()), dialog.dismiss()));
    page.on("request", (request) => request.url().startsWith(url) || surprises.push(request.url()));
    try {
      await page.setViewport({ width, height: 760 });
      const reader = new Reader(page);
      await reader.open(url);
      await steps(reader);
    } finally {
      await page.close();
      assert.deepEqual(surprises, []);
    }
  });
}
