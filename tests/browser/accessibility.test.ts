import axe from "axe-core";
import { expect, test } from "vitest";
import { toEntries, toRecords } from "../support/history.ts";
import { limitHistory } from "../support/limit-history.ts";
import { ERRORS, session } from "../support/scripted-session.ts";
import {
  after,
  card,
  DAY,
  everyPage,
  NOW,
  open,
  PHONE,
  paramsOf,
  serving,
  sharedDashboard,
  teamHistory,
} from "./steps.ts";

const showTeam = sharedDashboard(() => {
  const waiting = session(Date.now()).failUntil(ERRORS.cap, Date.now() + 3_600_000);
  return toRecords([...toEntries(teamHistory()), ...toEntries(limitHistory(NOW - 2 * DAY)), ...waiting.entries]);
});

async function violationsOn(page) {
  // axe waits on timers of its own, which the page's clock lets run.
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`));
}

async function tabTo(page, text) {
  for (let presses = 0; presses < 80; presses++) {
    await page.keyboard.press("Tab");
    if (text.test(await page.evaluate(() => document.activeElement.textContent))) return;
  }
  throw new Error(`The keyboard does not reach ${text}`);
}

test.each([
  ["light and wide", { colorScheme: "light" }],
  ["dark, on a phone", { colorScheme: "dark", ...PHONE }],
])("axe finds nothing on any page, %s", { timeout: 300_000 }, async (_, options) => {
  const page = await showTeam("", options);
  await card(page, "Now").waitFor();
  for (const name of [/^Time range/, "Filter"]) {
    await page.getByRole("button", { name }).click();
    expect(await violationsOn(page)).toEqual([]);
    await page.keyboard.press("Escape");
  }
  for await (const name of everyPage(page)) expect([name, await violationsOn(page)]).toEqual([name, []]);
});

test("axe finds nothing on the sign-in page, or on an empty store's", async () => {
  const page = await open((await serving(undefined, { PI_RETRACE_TOKEN: "open-sesame" })).url);
  expect(await violationsOn(page)).toEqual([]);
  await page.keyboard.type("open-sesame\n");
  await page.getByText("No tasks are recorded yet").waitFor();
  expect(await violationsOn(page)).toEqual([]);
});

test("at a phone's width no column is hidden, and no page scrolls sideways", async () => {
  const page = await showTeam("", PHONE);
  for await (const name of everyPage(page)) {
    const seen = await page.evaluate(() => ({
      hidden: [...document.querySelectorAll("td")].filter((cell) => !cell.checkVisibility()).length,
      width: document.documentElement.scrollWidth,
    }));
    expect({ name, ...seen }).toEqual({ name, hidden: 0, width: 380 });
  }
});

test("the keyboard alone picks a range, zooms in, and gets to a task", async () => {
  const page = await showTeam();
  const enter = () => page.keyboard.press("Enter");
  await tabTo(page, /^Skip to the content$/);
  await enter();
  await tabTo(page, /^Time range/);
  await enter();
  await tabTo(page, /^Last 30 days$/);
  await after(page, enter);

  await tabTo(page, /^As a table$/);
  await enter();
  await tabTo(page, /^Nov 18/);
  await after(page, enter);
  expect(paramsOf(page).since).toMatch(/^2026-11-1[78]T/);

  await tabTo(page, /^Tasks$/);
  await after(page, enter);
  await tabTo(page, /^Nov 18, \d\d:\d\d:\d\d$/);
  await after(page, enter);
  expect(await card(page, "How it ended").isVisible()).toBe(true);
});
