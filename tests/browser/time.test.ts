import { expect, onTestFinished, test } from "vitest";
import { settled } from "../support/browser.ts";
import { asProtobuf, post } from "../support/otlp.ts";
import { ERRORS, recordsOf, session } from "../support/scripted-session.ts";
import {
  after,
  afterRefresh,
  CLIPBOARD,
  card,
  chooseRange,
  column,
  copyLink,
  DAY,
  figure,
  follow,
  goTo,
  HOUR,
  link,
  NOW,
  open,
  paramsOf,
  serving,
  showing,
  shownFor,
  teamHistory,
  textsOf,
  totalOf,
} from "./steps.ts";

const lostAt = (...times) => recordsOf(...times.map((at) => session(at).fail(ERRORS.badKey).end()));
const picker = (page) => page.getByRole("button", { name: /^Time range/ });

async function typeRange(page, fields) {
  await picker(page).click();
  for (const name of ["From date", "From time", "To date", "To time"])
    await page.getByLabel(name).fill(fields[name] ?? "");
  await page.getByRole("button", { name: "Apply" }).click();
}

async function barsOf(page) {
  await page.getByText("As a table").click();
  await page.locator(".as-table table").waitFor();
  return textsOf(page.locator(".as-table tbody tr"));
}

test.each([
  ["Europe/Berlin", ["Nov 11 2 0"]],
  ["America/Los_Angeles", ["Nov 11 1 0", "Nov 10 1 0"]],
  ["Asia/Kolkata", ["Nov 12 1 0", "Nov 11 1 0"]],
])("in %s, a day's bar holds the errors of that day there", async (timezoneId, expected) => {
  const old = session(NOW - 40 * DAY)
    .reply()
    .end();
  const lost = ["2026-11-10T23:30Z", "2026-11-11T18:45Z"].map((at) => session(at).fail(ERRORS.badKey).end());
  const page = await showing(recordsOf(old, ...lost), "?since=30d", { timezoneId });
  expect(await barsOf(page)).toEqual(expected);
});

test("a custom range of four hours draws those four hours and no more", async () => {
  const page = await showing(lostAt("2026-11-18T23:30Z", "2026-11-19T02:58Z", "2026-11-19T09:00Z"));
  const range = { "From date": "2026-11-19", "From time": "00:00", "To date": "2026-11-19", "To time": "04:00" };
  await after(page, () => typeRange(page, range));
  expect(paramsOf(page)).toEqual({ since: "2026-11-18T23:00:00.000Z", until: "2026-11-19T03:00:00.000Z" });
  const plot = page.locator(".u-over");
  await plot.hover({ position: { x: (await plot.boundingBox()).width - 2, y: 50 } });
  expect(await textsOf(page.locator(".tooltip"))).toEqual(["Nov 19, 03:55 – 04:00 Retry planned 0 Given up 1"]);
});

test("a To date with no time includes that day, and an empty From leaves the start open", async () => {
  const page = await showing(lostAt("2026-09-01T10:00Z", "2026-11-18T22:30Z", "2026-11-18T23:30Z"), "tasks");
  await after(page, () => typeRange(page, { "To date": "2026-11-18" }));
  expect([paramsOf(page), await totalOf(page)]).toEqual([
    { since: "all", until: "2026-11-18T23:00:00.000Z" },
    "2 tasks",
  ]);
});

test("a link's dates fill the fields, in the viewer's zone", async () => {
  const page = await showing(lostAt(NOW - HOUR), "?since=2026-11-18T07:15:00.000Z&until=2026-11-19T23:00:00.000Z");
  await picker(page).click();
  const values = await page.locator(".custom-range input").evaluateAll((inputs) => inputs.map(({ value }) => value));
  expect(values).toEqual(["2026-11-18", "08:15", "2026-11-19", ""]);
});

test("a wrong range is explained in the form's own words", async () => {
  const page = await showing(lostAt(NOW - HOUR));
  await typeRange(page, { "From date": "2026-11-19", "To date": "2026-11-10" });
  expect(await page.getByRole("alert").innerText()).toBe("From must be before To.");
  await page.keyboard.press("Escape");
  await goTo(page, "#/?since=soon");
  expect(await textsOf(page.getByRole("alert"))).toEqual([
    'From is "soon"; expected a date such as 2026-12-01, or an age such as 7d.',
  ]);
});

test("last week and last month are the viewer's, and go into the URL as dates", async () => {
  const page = await showing(lostAt(NOW - HOUR));
  for (const [name, since, until] of [
    ["Last week", "2026-11-08T23:00:00.000Z", "2026-11-15T23:00:00.000Z"],
    ["Last month", "2026-09-30T22:00:00.000Z", "2026-10-31T23:00:00.000Z"],
  ]) {
    await chooseRange(page, name);
    expect(paramsOf(page)).toEqual({ since, until });
  }
});

test("a drag across the chart zooms in, and Back zooms out", async () => {
  const day = "since=2026-11-18T00:00:00.000Z&until=2026-11-19T00:00:00.000Z";
  const page = await showing(lostAt("2026-11-18T02:00Z", "2026-11-18T08:00Z"), `?${day}`, {
    viewport: { width: 1280, height: 1200 },
  });
  const { x, y, width } = await page.locator(".u-over").boundingBox();
  await page.mouse.move(x + width * 0.26, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.49, y + 50, { steps: 4 });
  await after(page, () => page.mouse.up());
  expect(paramsOf(page)).toEqual({ since: "2026-11-18T06:00:00.000Z", until: "2026-11-18T12:00:00.000Z" });
  expect(await shownFor(page, "Lost tasks").innerText()).toBe("1");
  await after(page, () => page.goBack());
  expect(await shownFor(page, "Lost tasks").innerText()).toBe("2");
});

test("the comparison with the period before can be turned off, in the URL", async () => {
  const page = await showing(lostAt(NOW - HOUR, NOW - 8 * DAY, NOW - 9 * DAY));
  expect(await figure(page, "Lost tasks").textContent()).toMatch(/no change from 100.0%/);
  await after(page, () => page.getByLabel("Compare").click());
  expect([paramsOf(page), await page.locator(".change").count()]).toEqual([{ compare: "off" }, 0]);
});

test("a copied link shows the same tasks a month later, in another zone", async () => {
  const records = lostAt(NOW - HOUR, NOW - 9 * DAY, NOW + 29 * DAY, NOW + 28 * DAY);
  const page = await showing(records, "tasks?project=shop", CLIPBOARD);
  const later = await open(await copyLink(page), { now: NOW + 30 * DAY, timezoneId: "Asia/Tokyo" });
  expect([await totalOf(later), paramsOf(later)]).toMatchObject([
    "1 task",
    { project: "shop", since: "2026-11-13T12:00:00.000Z" },
  ]);
});

test("with old data only, it opens on the last week that has some, and all time is drawn around the data", async () => {
  const page = await showing(lostAt("2025-03-04T10:00Z", "2025-03-04T10:20Z"));
  expect(await shownFor(page, "Lost tasks").innerText()).toBe("2");
  await page.getByText("Nothing was recorded after Mar 4, 2025").waitFor();
  await goTo(page, "#/?since=all");
  expect(await card(page, "Failed attempts").locator(".card-heading").innerText()).toContain("per 30 seconds");
});

test("on a phone, dates that name their year stay inside the chart, and apart", async () => {
  const page = await showing(lostAt("2025-11-20T10:00Z", "2025-11-21T10:20Z"), "", {
    viewport: { width: 412, height: 800 },
  });
  const axis = await page.locator(".ticks").boundingBox();
  const ticks = await Promise.all((await page.locator(".ticks span").all()).map((tick) => tick.boundingBox()));
  const limits = [...ticks.slice(1).map(({ x }) => x), axis.x + axis.width];
  expect(ticks.length).toBeGreaterThan(1);
  expect(ticks.filter(({ x, width }, index) => x + width > limits[index])).toEqual([]);
});

test("range, filters and paging survive a reload", async () => {
  const m = await serving(teamHistory());
  const page = await open(`${m.url}/#/tasks?since=all`);
  await page.getByRole("button", { name: "Filter" }).click();
  await after(page, () => page.getByLabel("Project").selectOption("shop"));
  await follow(page, link(page, "Next"));
  await page.reload();
  await settled(page);
  expect(paramsOf(page)).toEqual({ since: "all", project: "shop", offset: "50" });
  const { rows } = await m.json(["report", "tasks", "--project", "shop", "--limit", "100"]);
  const hashes = await column(page, "Task")
    .getByRole("link")
    .evaluateAll((links) => links.map(({ hash }) => hash));
  expect(hashes).toEqual(rows.slice(50).map(({ task_id }) => `#/tasks/${task_id}?since=all&project=shop`));
});

test("Back returns to where the list was scrolled, and a new page starts at its top", async () => {
  const page = await showing(teamHistory(), "tasks");
  const row = page.locator("td.name > a").nth(40);
  await row.scrollIntoViewIfNeeded();
  const scrolled = await page.evaluate(() => scrollY);
  await follow(page, row);
  expect([scrolled > 1000, await page.evaluate(() => scrollY)]).toEqual([true, 0]);
  await after(page, () => page.goBack());
  await expect.poll(() => page.evaluate(() => scrollY)).toBe(scrolled);
});

test("while the collector is suspended the page says so, and soon after it resumes the data is fresh", async () => {
  const { collector, url } = await serving(lostAt(NOW - HOUR));
  const page = await open(url);
  await settled(page);
  const pass = async (seconds) => {
    for (let left = seconds; left > 0; left -= 5) await page.clock.runFor(5000);
  };

  collector.child.kill("SIGSTOP");
  onTestFinished(() => collector.child.kill("SIGCONT"));
  await pass(25);
  await page.getByText("Not updating").waitFor();
  await pass(50);
  expect(await textsOf(page.getByRole("alert"))).toEqual([
    "The collector does not answer. The figures below are from before. Try again",
  ]);
  expect(await shownFor(page, "Lost tasks").innerText()).toBe("1");

  collector.child.kill("SIGCONT");
  await post(
    url,
    asProtobuf(
      session(NOW - 60_000)
        .fail(ERRORS.badKey)
        .end().entries,
    ),
  );
  await page.waitForLoadState("networkidle");
  await pass(35);
  await expect.poll(() => shownFor(page, "Lost tasks").innerText(), { timeout: 5000 }).toBe("2");
  await page.getByText("Data last arrived").waitFor();
  await afterRefresh(page, () => page.getByRole("alert").count()).toBe(0);
});
