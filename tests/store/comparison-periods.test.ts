import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { runReport } from "../../collector/reports/catalog.ts";
import { rangeBefore } from "../../collector/reports/comparison.ts";
import { headline } from "../../collector/reports/headline.ts";
import { sqliteWith } from "../support/sqlite.ts";
import { BAD_KEY, BAD_REQUEST, HOUR, MINUTE, stories } from "../support/stories.ts";

const iso = (time) => time && new Date(time).toISOString();
const range = (since, until) => ({ since: iso(since), until: iso(until) });

afterEach(() => vi.useRealTimers());

// The tests run in Berlin. It is 09:30 on Monday, 30 March, the day after summer time began.
test.each([
  ["today", ["2026-03-30T00:00+02:00", "2026-03-31T00:00+02:00"], ["2026-03-29T00:00+01:00", "2026-03-29T09:30+01:00"]],
  ["since today", ["2026-03-30T00:00+02:00"], ["2026-03-29T00:00+01:00", "2026-03-29T09:30+01:00"]],
  [
    "this week",
    ["2026-03-30T00:00+02:00", "2026-04-06T00:00+02:00"],
    ["2026-03-23T00:00+01:00", "2026-03-23T09:30+01:00"],
  ],
  [
    "a month that has outlasted the one before",
    ["2026-03-01T00:00+01:00", "2026-04-01T00:00+02:00"],
    ["2026-02-01T00:00+01:00", "2026-03-01T00:00+01:00"],
  ],
])("%s is set against as much of the period before", (_what, now, before) => {
  expect(rangeBefore(range(...now), undefined, Date.parse("2026-03-30T09:30+02:00"))).toEqual(range(...before));
});

test("a month that was chosen in one zone has the same period before for a reader in any other", () => {
  const offset = fc.constantFrom("+05:30", "+05:45", "+00:00", "-10:00", "+14:00");
  const reader = fc.constantFrom("America/Los_Angeles", "Asia/Kolkata", "Pacific/Auckland", "UTC");
  const agrees = fc.property(offset, reader, fc.integer({ min: 2, max: 11 }), (chosenIn, tz, month) => {
    const day = (number, date = "01") => iso(`2026-${String(number).padStart(2, "0")}-${date}T00:00${chosenIn}`);
    const before = (now) => rangeBefore(range(day(month), day(month + 1)), tz, Date.parse(now));
    expect(before(day(12, "20"))).toEqual(range(day(month - 1), day(month)));
    expect(before(day(month, "10"))).toEqual(range(day(month - 1), day(month - 1, "10")));
  });
  fc.assert(agrees, { seed: 26 });
});

const MONDAY = Date.parse("2026-11-09T00:00Z");
const thisWeek = { filters: range(MONDAY, MONDAY + 168 * HOUR), tz: "UTC", compare: true };

/** Last week lost one task in ten. This week has had a third as many tasks in each hour, and lost one in four. */
function worseWeek() {
  vi.useFakeTimers({ now: MONDAY + 48 * HOUR, toFake: ["Date"] });
  const { records, task } = stories();
  for (let n = 0; n < 168 * 12; n++) task(MONDAY - 168 * HOUR + n * 5 * MINUTE, n % 10 === 9 ? [BAD_KEY] : []);
  for (let n = 0; n < 48 * 4; n++) task(MONDAY + n * 15 * MINUTE, n % 4 === 3 ? [BAD_KEY] : []);
  task(MONDAY - HOUR, [BAD_REQUEST]);
  task(MONDAY + HOUR, [BAD_REQUEST]);
  return sqliteWith(records);
}

test("a week with fewer lost tasks and a higher rate of them is worse, in the headline and in the report", async () => {
  const store = await worseWeek();
  const { summary, before } = await headline(store, thisWeek);
  const change = { figure: "task_failure_rate", before: 57 / 576, now: 49 / 193, could_be_chance: false };
  expect([summary.failed, before.tasks, before.failed]).toEqual([49, 576, { total: 57, ...change }]);
  const { comparison } = await runReport(store, "summary", { ...thisWeek, advice: false });
  expect(comparison.changes).toContainEqual({ label: "all", ...change });
  expect(comparison.new_errors, "the bad request was seen late last week").toEqual([]);

  const against = range(MONDAY - HOUR, MONDAY);
  expect((await headline(store, { ...thisWeek, before: against })).before).toMatchObject({
    filters: against,
    tasks: 13,
  });
});
