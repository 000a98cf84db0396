// What recovery needs to know of a stop. The errors are made up, and model-labelled.
import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS, isoTime } from "../../../core/common/time.ts";
import { diagnose } from "../../../core/recording/diagnosis.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import { classify } from "../../../core/rules/classify.ts";
import { storedClassification } from "../../../core/rules/stored-classification.ts";
import { NOW, read } from "../../support/errors.ts";
import { rule } from "../../support/machine.ts";

const RULES = [rule("mine", "stop", "shard"), ...shippedRules()];

/** The error's classification as it is made live, and as it is rebuilt from the stored row. */
function liveAndStored(text) {
  const error = read(text);
  const live = classify(error, RULES);
  return [
    live,
    storedClassification({
      started_at: isoTime(NOW),
      duration_ms: 0,
      ...diagnose(error, live, { secrets: [], request: [] }),
    }),
  ];
}

test.each([
  ["400 status code (no body)", true],
  ["404 status code (no body)", true],
  ["401 token expired", true],
  ["401 Provided authentication token is expired. Please try signing in again.", true],
  ['400: {"type":"invalid_request_error","message":"Bad request"}', true],
  ["400 The upstream timed out", true],
  ["401 Invalid API key", false],
  ["401 The API key has expired", false],
  ["401 The refresh token has expired", false],
  ["402 status code (no body)", false],
  ["400 This model does not support tools", false],
  ["400 The input was flagged", false],
  ["400 Wrong shard", false],
  ["429 Daily limit reached", false],
  ["503 Overloaded", false],
])("a stop on %j is doubtful: %s", (text, doubtful) => {
  expect(liveAndStored(text)).toMatchObject([{ doubtful }, { doubtful }]);
});

test.each([
  ["429 Hourly limit reached", HOUR_MS],
  ["429 5-hour limit reached", 5 * HOUR_MS],
  ["429 Usage limit reached for 5 hour.", 5 * HOUR_MS],
  ["429 已达到 5 小时的使用上限", 5 * HOUR_MS],
  ["429 Rate limit exceeded: free-models-per-day", DAY_MS],
  ['429: {"message":"Over quota","details":[{"quotaId":"RequestsPerDayPerProject"}]}', DAY_MS],
  ["429 Daily limit reached. Upgrade for higher monthly limits.", DAY_MS],
  ["429 Weekly/Monthly Limit Exhausted", 7 * DAY_MS],
  ["429 Your 7-day usage limit is reached", 7 * DAY_MS],
  ["429 Limited to 500 calls / month", 30 * DAY_MS],
  ["429 已达本月上限", 30 * DAY_MS],
  ["429 Your plan does not cover this model", Number.POSITIVE_INFINITY],
  ["429 You've hit your usage limit.", null],
  ["429 You've hit your usage limit. Try again in 3 days.", null],
  ["503 The weekly maintenance is under way", null],
])("the cap in %j has a window of %s ms", (text, capWindowMs) => {
  expect(liveAndStored(text)).toMatchObject([{ capWindowMs }, { capWindowMs }]);
});
