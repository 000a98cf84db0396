// What the browser tests share: a collector with some history, and a user's ways to move about its pages.
import { afterAll, expect, onTestFinished } from "vitest";
import { isolatedEnvironment } from "../../collector/demo/agent-folder.ts";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { launchChromium, settled } from "../support/browser.ts";
import { fleet } from "../support/fleet.ts";
import { machine } from "../support/machine.ts";
import { makeFolder, removeFolder, startCollector } from "../support/process.ts";
import { sqliteWith } from "../support/sqlite.ts";

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
/** The time in the browser, unless a test says otherwise. It is a Friday, and 13:00 in Berlin. */
export const NOW = Date.parse("2026-11-20T12:00:00Z");
export const PHONE = { viewport: { width: 380, height: 700 } };

/** Two weeks of a team's work, with an outage, a cap and one machine's broken network in the second. */
export const teamHistory = () =>
  fleet({
    sessions: 500,
    endMs: NOW,
    errorRate: 0.06,
    outages: [
      { atMs: NOW - 2 * DAY, durationMs: 8 * HOUR, provider: "anthropic" },
      { atMs: NOW - 4 * DAY, durationMs: 5 * HOUR, provider: "zai", error: "cap" },
      { atMs: NOW - 6 * DAY, durationMs: 12 * HOUR, host: "laptop-1", error: "offline" },
    ],
  });

const browser = await launchChromium();
afterAll(() => browser.close());

/** Every test also fails on a script error, a breach of the security policy, or a request to another host. */
export async function open(url, { now = NOW, ...options } = {}) {
  const page = await browser.newPage({ timezoneId: "Europe/Berlin", locale: "en-GB", ...options });
  // As with the tests' own timeouts, this only ends a wait that hangs.
  page.setDefaultTimeout(100_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  page.on(
    "request",
    (request) => new URL(request.url()).hostname === new URL(url).hostname || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.clock.install({ time: now });
  // Timers run, but the date stands still, so that "in 59 min" does not depend on how slow the machine is.
  await page.clock.setFixedTime(now);
  await page.goto(url);
  return page;
}

export async function serving(records, env) {
  const m = machine();
  if (records) await sqliteWith(records, m.paths.database);
  const collector = await m.serve([], env);
  return { ...m, collector, url: collector.url };
}

/** Serves the records, and opens one page of them. */
export async function showing(records, path = "", options = {}) {
  const page = await open(`${(await serving(records)).url}/#/${path}`, options);
  await settled(page);
  return page;
}

/** Like `showing`, for the tests of a file that only read the same records: they share one collector. */
export function sharedDashboard(makeRecords) {
  const folder = makeFolder();
  let starting = null;
  async function start() {
    const store = await SqliteStore.open(pathsIn(folder).database);
    await store.write(makeRecords());
    await store.close();
    return startCollector(isolatedEnvironment(folder));
  }
  afterAll(async () => {
    await (await starting)?.stop();
    removeFolder(folder);
  });
  return async (path = "", options = {}) => {
    starting ??= start();
    const page = await open(`${(await starting).url}/#/${path}`, options);
    await settled(page);
    return page;
  };
}

export const CLIPBOARD = { permissions: ["clipboard-read", "clipboard-write"] };

export async function copyLink(page) {
  await page.getByRole("button", { name: "Copy link" }).click();
  await page.getByText("Copied").waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

export async function chooseRange(page, name) {
  await page.getByRole("button", { name: /^Time range/ }).click();
  await follow(page, link(page, name));
}

/** Lets the page's clock run on to its next refreshes, until `read` gives what is expected. */
export const afterRefresh = (page, read) =>
  expect.poll(() => page.clock.fastForward(6000).then(read), { timeout: 100_000 });

/** Does something that changes the URL, and waits for the page that follows. */
export async function after(page, action) {
  const moved = await page.evaluateHandle(() => ({
    done: new Promise((resolve) => addEventListener("hashchange", resolve, { once: true })),
  }));
  await action();
  await moved.evaluate(({ done }) => done.then(() => undefined));
  await settled(page);
}

export const follow = (page, link) => after(page, () => link.click());

export async function goTo(page, hash) {
  if (new URL(page.url()).hash !== hash) await after(page, () => page.evaluate((to) => location.assign(to), hash));
}

export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const nav = (page, name) => link(page.getByRole("navigation", { name: "Pages", exact: true }), name);
export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const figure = (page, name) => page.locator(".figure", { has: page.getByText(name, { exact: true }) });
export const shownFor = (page, name) => figure(page, name).locator(".value > :first-child");
export const fact = (page, name) =>
  page.locator(".facts > div", { has: page.getByText(name, { exact: true }) }).locator("dd");
export const paramsOf = (page) => Object.fromEntries(new URLSearchParams(page.url().split("?")[1]));
export const totalOf = (page) => page.locator(".total").innerText();
export const textsOf = async (locator) =>
  (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());

/** The cells under a heading. */
export const column = (scope, heading) => scope.locator(`td[data-heading="${heading}"]`);

/** The ids of the tasks that a list's rows open. */
export const tasksListed = (page) =>
  page.locator("td.name > a").evaluateAll((links) => links.map(({ hash }) => /tasks\/([^?]+)/.exec(hash)[1]));

/** The overview, each page of the navigation, and the first item of each list. */
export async function* everyPage(page) {
  await settled(page);
  yield "Overview";
  for (const [name, hasItems] of [
    ["Incidents", true],
    ["Errors", true],
    ["Models"],
    ["Limits"],
    ["Recovery"],
    ["Rules"],
    ["Tasks"],
  ]) {
    await follow(page, nav(page, name));
    yield name;
    if (!hasItems) continue;
    await follow(page, page.locator("td.name > a").first());
    yield `One of the ${name.toLowerCase()}`;
  }
  for (const name of ["Attempts", "Episodes"]) {
    await follow(page, link(page.getByRole("navigation", { name: "Lists" }), name));
    yield name;
  }
  await follow(page, page.locator("td.name > a").first());
  yield "A task";
}

/** Runs in the page, which is far quicker than driving each step from here. */
async function readLists(hashes) {
  const next = (listen) => new Promise(listen);
  const heading = () => document.querySelector(".total, .nothing, .problem");
  const lists = [];
  for (const hash of hashes) {
    if (location.hash !== hash) {
      location.hash = hash;
      await next((resolve) => addEventListener("hashchange", resolve, { once: true }));
    }
    while (!heading() || document.querySelector(".loading"))
      await next((resolve) =>
        new MutationObserver((_, own) => resolve(own.disconnect())).observe(document.body, {
          childList: true,
          subtree: true,
        }),
      );
    lists.push({ heading: heading().textContent, rows: document.querySelectorAll("tbody tr").length });
  }
  return lists;
}

function isRight({ text, heading, rows }) {
  const [, total = "", blocked] = /^([\d,]+) \w+(?:, blocked for (.*))?$/.exec(heading) ?? [];
  return [total, blocked].includes(text) && rows === Math.min(50, Number(total.replaceAll(",", "")));
}

/**
 * Follows every number that is a link, on each of the pages and on the first incident and error that each names.
 * Returns how many it followed, and those whose list is not what they said.
 */
export async function walkNumbers(page, hashes) {
  const [pages, numbers] = [new Set(hashes), new Map()];
  for (const from of pages) {
    await goTo(page, from);
    for (const summary of await page.locator(".as-table:not([open]) summary").all()) {
      await summary.click();
      await page.locator(".as-table table").waitFor();
    }
    const links = await page
      .locator("main a")
      .evaluateAll((all) => all.map((a) => ({ hash: a.hash, text: a.textContent, isNumber: a.matches(".tally") })));
    for (const { hash, text } of links.filter(({ isNumber }) => isNumber))
      numbers.set(text + hash, { from, hash, text });
    // A link that is only a number, but not marked as one, would escape this walk.
    expect(links.filter(({ text, isNumber }) => !isNumber && /^[\d,.%$ ]+$/.test(text))).toEqual([]);
    for (const kind of hashes.includes(from) ? ["#/incidents/", "#/errors/"] : [])
      pages.add(links.find(({ hash }) => hash.startsWith(kind))?.hash ?? from);
  }
  const lists = await page.evaluate(
    readLists,
    [...numbers.values()].map(({ hash }) => hash),
  );
  const followed = [...numbers.values()].map((number, index) => ({ ...number, ...lists[index] }));
  return { followed: followed.length, wrong: followed.filter((number) => !isRight(number)) };
}
