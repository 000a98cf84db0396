import * as fc from "fast-check";
import * as v from "valibot";
import { expect, test } from "vitest";
import { DEADLINE_VARIABLE, deadlineOf } from "../../../core/config/deadline.ts";
import { durationText, parseDuration } from "../../../core/config/durations.ts";
import { settingsFileSchema, settingsFromEnvironment } from "../../../core/config/settings.ts";

test.each([
  ["90s", 90_000],
  [" 45M ", 2_700_000],
  ["1.5h", 5_400_000],
  ["1h 30 min", 5_400_000],
  ["2 days", 172_800_000],
  ["250", 250],
])("%j is %i ms", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each(["", "-5s", "1h30", "5 months", "1,5h", "1.5", "m", "5s!", "1e3"])("%j is no duration", (text) => {
  expect(parseDuration(text)).toBeUndefined();
});

test("a printed duration can be typed back", () => {
  const typedBack = fc.property(fc.nat(2 ** 31 - 1), (ms) => parseDuration(durationText(ms)) === ms);
  fc.assert(typedBack, { seed: 1 });
  expect([0, 90_000, 21_600_000].map(durationText)).toEqual(["0", "1m30s", "6h"]);
});

test("the file takes durations, and none for a limit", () => {
  const file = { maxWaitMs: "90s", deadlineMs: "45m", recoveryBudgetUsd: "none" };
  expect(v.parse(settingsFileSchema, file)).toEqual({ maxWaitMs: 90_000, deadlineMs: 2_700_000 });
});

test("no variable can name a program to run", () => {
  const { chosen, faults } = settingsFromEnvironment({ PI_RETRACE_NOTIFY_COMMAND: '["true"]' });
  expect([chosen, faults]).toEqual([{}, [expect.stringContaining("put notifyCommand in retrace.json")]]);
});

const START = "2026-03-01T10:00:00.000Z";

test.each([
  ["nothing", undefined, { BUILDKITE_TIMEOUT: "false" }, undefined],
  ["the setting", 600_000, {}, "10:10:00"],
  ["a parent's, which is earlier", 600_000, { [DEADLINE_VARIABLE]: "2026-03-01T10:05:00Z" }, "10:05:00"],
  ["a child's own, which is earlier", 60_000, { [DEADLINE_VARIABLE]: "2026-03-01T10:05:00Z" }, "10:01:00"],
  ["GitLab's limit", undefined, { CI_JOB_TIMEOUT: "3600", CI_JOB_STARTED_AT: "2026-03-01T09:50:00Z" }, "10:49:00"],
  ["Buildkite's limit", undefined, { BUILDKITE_TIMEOUT: "5" }, "10:04:30"],
])("the deadline from %s", (_, deadlineMs, env, time) => {
  expect(deadlineOf({ deadlineMs }, env, Date.parse(START))).toBe(time && Date.parse(`2026-03-01T${time}Z`));
});
