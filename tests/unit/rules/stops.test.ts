// What recovery needs to know of a stop. The errors are made up, and model-labelled.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS, isoTime } from "../../../core/common/time.ts";
import { diagnose } from "../../../core/recording/diagnosis.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import { classify } from "../../../core/rules/classify.ts";
import { storedClassification } from "../../../core/rules/stored-classification.ts";
import { judged, NOW, read } from "../../support/errors.ts";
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

const GENERAL_TYPES = fc.constantFrom(
  ...`invalid_request_error bad_request_error BadRequestError api_error server_error authentication_error permission_error
  not_found_error INVALID_ARGUMENT PERMISSION_DENIED FAILED_PRECONDITION ValidationException upstream_error`.split(
    /\s+/,
  ),
);

/** The forms in which pi's adapters and gateways hand on an error's type and message. */
const ENVELOPES = fc.constantFrom(
  (type, message) => JSON.stringify({ type: "error", error: { type, message } }),
  (type, message) => JSON.stringify({ message, code: type }),
  (type, message) => JSON.stringify({ error: { message: JSON.stringify({ error: { status: type, message } }) } }),
  (type, message) => `${type}: ${message}`,
  (type, message) => `Error Code ${type}: ${message}`,
  (type, message) => `Upstream request failed: [${type}] ${message}`,
  (_type, message) => message,
);

test("an error that pi would retry, and that names no lasting cause, gets all of pi's retries in any envelope", () => {
  const passing = fc.constantFrom(
    "Too many requests. Wait before you try again.",
    "Rate limit exceeded",
    "The upstream timed out",
    "Overloaded",
    "Service unavailable",
    "Provider returned error",
    "Internal server error: unexpected state",
    "Connection error: cannot reach the backend",
    "Your request could not be processed. You can retry your request.",
    "Maximum attempts exceeded: socket hang up",
  );
  const statuses = fc.constantFrom("", "400 ", "401 ", "403 ", "404 ", "422 ", "429 ", "500 ", "502 ", "503 ");
  fc.assert(
    fc.property(statuses, ENVELOPES, GENERAL_TYPES, passing, (status, envelope, type, message) => {
      const { verdict, retryOnce, doubtful, piAction } = judged(status + envelope(type, message));
      const mayStop = retryOnce || (verdict !== null && verdict !== "retryable");
      expect({ piAction, stopsPi: mayStop && !doubtful }).toEqual({ piAction: "retry", stopsPi: false });
    }),
    { seed: 1, numRuns: 1000 },
  );
});

/** Recovery sends neither to another model. */
const STAYS = /^(?:refusal|bad_request)$/;

test("a 403 that is not shown to be about the credential or the account stays with its provider, in any envelope", () => {
  const blocked = fc.constantFrom(
    "Request blocked by DLP policy",
    "PII detected in prompt",
    "Your prompt contains an API key",
    "Blocked: a credit card number was detected",
    "Access is denied under our acceptable use policy",
    "Request blocked. Try again later.",
    "The gateway is overloaded",
    "Permission denied",
    "Forbidden",
    "No.",
  );
  const types = GENERAL_TYPES.filter((type) => type !== "authentication_error");
  fc.assert(
    fc.property(ENVELOPES, types, blocked, (envelope, type, message) => {
      expect(judged(`403 ${envelope(type, message)}`).errorClass).toMatch(STAYS);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ["403 Invalid API key", "auth"],
  ["403 Your account does not have access to this model", "auth"],
  ["403 Your balance is too low", "balance"],
  ["403 Monthly limit reached", "cap"],
  ["451 Access denied", "refusal"],
  ["AccessDeniedException: Request blocked by guardrail", "refusal"],
])("%j is of the class %s", (text, errorClass) => {
  expect(judged(text).errorClass).toBe(errorClass);
});

test.each(["refusal", "error.SAFETY", "incomplete.content_filter"])(
  "the stop reason %s makes a refusal of any explanation",
  (rawStopReason) => {
    for (const text of ["Your account is restricted by the terms of service.", "Overloaded. Try again in 2 hours."]) {
      expect(judged(text, { rawStopReason })).toMatchObject({ errorClass: "refusal", action: "stop", doubtful: false });
    }
  },
);

test.each([
  "Invalid input near 'return customer.balance * 0.0731 + 12'",
  'Invalid value: "retry when the rate limit is exceeded"',
  "Invalid string `throw new Error(NO_QUOTA_LEFT_IN_PLAN)`",
])("words that a 400 quotes from the request do not name its cause: %s", (message) => {
  expect(judged(`400: ${JSON.stringify({ message })}`).errorClass).toBe("bad_request");
});
