import { expect, test } from "vitest";
import { rangeBefore, withStart } from "../../../collector/reports/comparison.ts";

const NOW_MS = Date.parse("2026-04-10T12:00Z");
const iso = (text) => text && new Date(text).toISOString();

// The tests run in Berlin, where summer time began on 29 March.
test.each([
  ["a month", "2026-03-01T00:00+01:00", "2026-04-01T00:00+02:00", "2026-02-01T00:00+01:00"],
  ["a year", "2025-01-01T00:00+01:00", "2026-01-01T00:00+01:00", "2024-01-01T00:00+01:00"],
  ["a day after a short day", "2026-03-30T00:00+02:00", "2026-03-31T00:00+02:00", "2026-03-29T00:00+01:00"],
  ["some hours", "2026-04-02T10:00Z", "2026-04-02T13:30Z", "2026-04-02T06:30Z"],
  ["a range that runs until now", "2026-04-03T12:00Z", undefined, "2026-03-27T12:00Z"],
])("%s is set against as much just before it", (_what, since, until, start) => {
  expect(rangeBefore({ since: iso(since), until: iso(until) }, undefined, NOW_MS)).toEqual({
    since: iso(start),
    until: iso(since),
  });
});

test("months are those of the viewer's zone", () => {
  const march = { since: iso("2026-03-01T00:00+05:45"), until: iso("2026-04-01T00:00+05:45") };
  expect(rangeBefore(march, "Asia/Kathmandu").since).toBe(iso("2026-02-01T00:00+05:45"));
  expect(() => rangeBefore(march, "Mars/Olympus")).toThrow('tz is "Mars/Olympus"; expected a time zone');
});

test("a comparison with no start is of seven days, and one that starts in the future is refused", () => {
  expect(withStart({ team: "web" }, NOW_MS)).toEqual({ team: "web", since: iso("2026-04-03T12:00Z") });
  expect(() => rangeBefore({ since: iso("2026-05-01T00:00Z") }, undefined, NOW_MS)).toThrow("starts in the future");
});
