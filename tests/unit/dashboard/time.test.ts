import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { fromNow } from "../../../dashboards/web/text/dates.ts";
import { barsOver, rangeOfBars, totalsOver } from "../../../dashboards/web/time/bars.ts";
import {
  calendarRanges,
  defaultRange,
  exactly,
  parseRange,
  pinned,
  rangeToCompare,
} from "../../../dashboards/web/time/range.ts";

const DAY_MS = 86_400_000;
const NOW = Date.parse("2026-11-20T12:34:56Z");
const ZONES = ["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/Santiago", "Australia/Lord_Howe"];

afterEach(() => vi.unstubAllEnvs());

/** As the API names the period of a time. */
function periodOf(ms, period) {
  if (period === "day") return new Date(ms).toLocaleDateString("sv");
  return new Date(ms).toISOString().slice(0, { hour: 13, minute: 16, second: 19 }[period]);
}

test.each(ZONES)("in %s, a row counts in the one bar whose link holds its time", async (zone) => {
  vi.stubEnv("TZ", zone);
  const lengths = fc.integer({ min: 4, max: 36 }).chain((power) => fc.integer({ min: 1, max: 2 ** power }));
  await fc.assert(
    fc.property(fc.integer({ min: 0, max: 400 * DAY_MS }), lengths, fc.nat(999), (ageMs, lengthMs, place) => {
      const range = { sinceMs: NOW - ageMs - lengthMs, untilMs: NOW - ageMs };
      const atMs = range.sinceMs + Math.floor((lengthMs * place) / 1000);
      const bars = barsOver(range, { sinceMs: 0, untilMs: NOW }, NOW);
      const holds = bars.startsMs.map((_, index) => {
        const { sinceMs, untilMs } = rangeOfBars(bars, index);
        return Number(atMs >= sinceMs && atMs < untilMs);
      });
      expect(totalsOver(bars, [{ period: periodOf(atMs, bars.step.period) }], () => 1)).toEqual(holds);
      expect(bars.startsMs.length).toBeLessThanOrEqual(62);
    }),
    { seed: 15, numRuns: 300 },
  );
});

test.each([
  [{ since: "7d" }, { since: "2026-11-13T12:00:00.000Z" }],
  [{ since: "15m" }, { since: "2026-11-20T12:19:00.000Z" }],
  [
    { since: "2026-10-25", until: "2026-10-25" },
    { since: "2026-10-24T22:00:00.000Z", until: "2026-10-25T23:00:00.000Z" },
  ],
  [{ until: "2026-11-01T08:00" }, { since: "all", until: "2026-11-01T07:00:00.000Z" }],
  [{ since: "2026-11-01T08:00+05:30" }, { since: "2026-11-01T02:30:00.000Z" }],
])("in Berlin, %j means %j", (params, expected) => {
  vi.stubEnv("TZ", "Europe/Berlin");
  expect(exactly(parseRange(params, NOW))).toEqual(expected);
});

test.each(["2026-02-30", "01/02/2026", "2026-11-01T25:00", "soon"])("%s is refused, and named", (since) => {
  expect(() => parseRange({ since }, NOW)).toThrow(`From is "${since}"; expected a date`);
});

test("in January, last month is December of the year before, and a week starts on Monday", () => {
  vi.stubEnv("TZ", "UTC");
  expect(Object.fromEntries(calendarRanges(Date.parse("2027-01-03T10:00Z")))).toMatchObject({
    "Last month": { since: "2026-12-01T00:00:00.000Z", until: "2027-01-01T00:00:00.000Z" },
    "Last week": { since: "2026-12-21T00:00:00.000Z", until: "2026-12-28T00:00:00.000Z" },
  });
});

test("the default range holds the newest data, however old it is", async () => {
  await fc.assert(
    fc.property(fc.oneof(fc.nat(8 * DAY_MS), fc.integer({ min: 0, max: 900 * DAY_MS })), (ageMs) => {
      const { sinceMs, untilMs = NOW + 1 } = parseRange(defaultRange(new Date(NOW - ageMs).toJSON(), NOW), NOW);
      expect(sinceMs <= NOW - ageMs && NOW - ageMs < untilMs).toBe(true);
    }),
    { seed: 15 },
  );
});

test("a pinned range and its period before are the same later, in any zone", async () => {
  const zones = fc.constantFrom(...ZONES);
  await fc.assert(
    fc.property(
      zones,
      zones,
      fc.nat(400 * DAY_MS),
      fc.nat(7),
      fc.nat(90 * DAY_MS),
      (here, there, ageMs, choice, laterMs) => {
        const nowMs = NOW - ageMs;
        vi.stubEnv("TZ", here);
        const params = [...calendarRanges(nowMs).map(([, range]) => range), { since: "7d" }, { since: "1h" }][choice];
        const [link, before, range] = [pinned(params, nowMs), rangeToCompare(params, nowMs), parseRange(params, nowMs)];
        vi.stubEnv("TZ", there);
        expect(rangeToCompare(link, nowMs + laterMs)).toEqual(before);
        expect(parseRange(link, nowMs + laterMs)).toEqual({
          ...range,
          untilMs: Math.min(range.untilMs ?? nowMs, nowMs),
        });
      },
    ),
    { seed: 26 },
  );
});

test.each(["soon", "2026-11-02T00:00Z", "2026-11-02T00:00Z..2026-11-01T00:00Z"])(
  "a period before of %s is refused",
  (before) => {
    expect(() => rangeToCompare({ since: "7d", before }, NOW)).toThrow("damaged");
  },
);

test.each([
  [179, "in 2 h 59 min"],
  [59.7, "in 1 h"],
  [-47 * 60, "1 day 23 h ago"],
  [24 * 60 - 0.2, "in 1 day"],
  [-9.8 * 24 * 60, "10 days ago"],
])("%d minutes from now is %s", (minutes, words) => {
  expect(fromNow(Date.now() + minutes * 60_000)).toBe(words);
});
