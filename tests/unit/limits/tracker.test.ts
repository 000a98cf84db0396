import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../core/common/time.ts";
import { readError } from "../../../core/errors/provider-error.ts";
import { withLimit } from "../../../core/limits/cap-reset.ts";
import { LimitTracker, runsOutAtMs } from "../../../core/limits/tracker.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import { classify } from "../../../core/rules/classify.ts";

const NOW_MS = Date.UTC(2026, 11, 1, 8);
const OPUS = { provider: "anthropic", model: "opus" };
const window = (lengthMs, used, resetInMs, more) => ({
  lengthMs,
  used,
  resetsAtMs: NOW_MS + resetInMs,
  subject: "",
  wholeAccount: true,
  ...more,
});
const fiveHours = (used, resetInMs = 2 * HOUR_MS) => window(5 * HOUR_MS, used, resetInMs);
const week = (used) => window(7 * DAY_MS, used, 3 * DAY_MS);

test("the fullest long window binds, however full a short one is", () => {
  const windows = [window(MINUTE_MS, 1, 9000), fiveHours(0.3), week(0.6)];
  expect(new LimitTracker().noteGoodReply(OPUS, windows, NOW_MS)).toMatchObject(week(0.6));
});

test.each([
  ["the recent pace", [0.8, 0.85, 0.9], 40],
  ["the average pace, at the first reply", [0.9], 20],
  ["the average pace, after a rise of one percent", [0.94, 0.95], 20],
  ["nothing, if the reset comes first", [0.4], undefined],
])("when a window runs out goes by %s", (_name, sharesTenMinutesApart, inMinutes) => {
  const limits = new LimitTracker();
  const readings = sharesTenMinutesApart.map((used, index) =>
    limits.noteGoodReply(OPUS, [fiveHours(used)], NOW_MS + index * 10 * MINUTE_MS),
  );
  const atMs = runsOutAtMs(readings.at(-1));
  expect(atMs && Math.round((atMs - NOW_MS) / MINUTE_MS)).toBe(inMinutes);
});

test("a window holds for the models that it covers, until its reset or a reply without it", () => {
  const limits = new LimitTracker();
  limits.noteGoodReply(OPUS, [fiveHours(0.9), { ...week(0.5), subject: "opus", wholeAccount: false }], NOW_MS);
  const sharesFor = (origin, laterMs = 0) => limits.current(NOW_MS + laterMs, origin).map(({ used }) => used);
  expect(sharesFor({ ...OPUS, model: "haiku" })).toEqual([0.9]);
  expect(sharesFor({ ...OPUS, provider: "bedrock" })).toEqual([]);
  expect(sharesFor(OPUS, 2 * HOUR_MS)).toEqual([0.5]);
  limits.noteGoodReply(OPUS, [window(MINUTE_MS, 0.1, 5000)], NOW_MS);
  expect(sharesFor(OPUS)).toEqual([0.1]);
});

const CAP = "429: You have reached your usage limit.";

test.each([
  ["takes the reset of a window that was nearly used up", CAP, [fiveHours(0.96), week(0.5)], 2 * HOUR_MS, 1],
  ["takes the first reset of two", CAP, [fiveHours(0.91), week(0.97)], 2 * HOUR_MS, 1],
  ["takes that of a window which was used up", CAP, [fiveHours(0.91), week(1)], 3 * DAY_MS, 1],
  ["takes none from a window with room", CAP, [fiveHours(0.7)], null, undefined],
  ["takes none from a window that has reset", CAP, [fiveHours(0.99, -1000)], null, undefined],
  [
    "takes none from another window than it names",
    "429: Weekly usage limit reached.",
    [fiveHours(0.99)],
    null,
    undefined,
  ],
  ["keeps its own reset", `${CAP} Try again in 30 minutes.`, [fiveHours(0.99)], 30 * MINUTE_MS, undefined],
  ["fills the window with its own reset", `${CAP} Try again in 119 minutes.`, [fiveHours(0.8)], 119 * MINUTE_MS, 1],
  ["is not made of an outage", "503: Service unavailable", [fiveHours(0.99)], null, undefined],
])("a cap %s", (_name, text, windows, hintMs, used) => {
  const limits = new LimitTracker();
  limits.noteGoodReply(OPUS, windows, NOW_MS - MINUTE_MS);
  const error = readError({ text, atMs: NOW_MS, ...OPUS });
  const { classification, limit } = withLimit(error, classify(error, shippedRules()), limits);
  expect([classification.hintMs, limit?.used]).toEqual([hintMs, used]);
});
