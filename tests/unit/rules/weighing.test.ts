// The errors here are made up, and model-labelled.
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { EMPTY_REPLY_TEXT } from "../../../core/errors/markers.ts";
import { judged } from "../../support/errors.ts";

const body = (status, message, code) => `${status}: ${JSON.stringify({ message, code })}`;
const after = (seconds) => ({ headers: { "retry-after": String(seconds) } });

describe("a throttle is not taken for a spent allowance", () => {
  test.each([
    "Upgrade for higher daily limits",
    "Your tier does not support this request rate",
    "Rate limit hit. Add 10 credits to unlock 1000 requests per day",
    "For higher monthly limits, see our plans",
    "请升级套餐以获得更高的每日额度",
  ])("%j", (message) => {
    for (const input of [after(1), {}]) {
      expect(judged(body(429, message, "rate_limit_exceeded"), input)).toMatchObject({
        action: "retry",
        errorClass: "throttle",
        retryOnce: false,
      });
    }
  });

  test("a plain 429 with a short wait is credited to its status", () => {
    expect(judged("429 Rate limit reached", after(2))).toMatchObject({ ruleId: "too-many-requests", hintMs: 2000 });
  });

  test("pi's own words for every 429 from Codex are not the provider's", () => {
    const rewritten = (text, headers) =>
      judged(`You have hit your ChatGPT usage limit${text}`, { status: 429, headers });
    expect(rewritten(".", { "retry-after": "1" })).toMatchObject({ action: "retry", errorClass: "throttle" });
    expect(rewritten(" (plus plan).", { "retry-after": "1" })).toMatchObject({
      action: "retry",
      errorClass: "throttle",
    });
    expect(rewritten(" (plus plan). Try again in ~47 min.", {})).toMatchObject({
      action: "stop",
      errorClass: "cap",
      hintMs: 2_850_000,
    });
  });
});

test.each(["Invalid value at input[1302]", "messages[1261] is missing a role", "Invalid item in tools[1113][1305]"])(
  "an array index is not a provider's code: %j",
  (message) => expect(judged(body(400, message))).toMatchObject({ action: "stop", reason: "bad-request" }),
);

test("a usage limit that says to try later, with no status, is left to pi", () => {
  expect(judged("Usage limit exceeded. Please try again later.")).toMatchObject({ verdict: null, edit: undefined });
});

test("a network code counts when it is only in the diagnostics", () => {
  const diagnostics = [{ error: { cause: { code: "ECONNRESET" } } }];
  expect(judged("Request failed", { response: null, diagnostics })).toMatchObject({
    action: "retry",
    reason: "transport",
    confidence: "high",
    because: ["The system reported a fault of the network (network code ECONNRESET)"],
  });
});

describe("a reset", () => {
  test.each([undefined, "rate_limit_exceeded"])("that is near is waited for, also on a cap with code %s", (code) => {
    expect(judged(body(429, "Daily quota exceeded", code), after(45))).toMatchObject({
      errorClass: "cap",
      retryOnce: false,
      step: { kind: "retry", waitMs: 45_000 },
    });
  });

  test("that is beyond maxWaitMs stops the task", () => {
    expect(judged("429 Rate limit reached", after(3000))).toMatchObject({
      hintMs: 3_000_000,
      step: { kind: "stop", why: "reset_too_late" },
    });
  });

  test("of a per-minute window is ignored when a daily quota is what ran out", () => {
    const details = [{ quotaId: "RequestsPerMinute" }, { quotaId: "RequestsPerDay" }, { retryDelay: "5s" }];
    expect(judged(`429: ${JSON.stringify({ message: "Over quota", details })}`)).toMatchObject({
      action: "stop",
      hintMs: null,
      resetsAtMs: null,
    });
  });

  test("in an unknown zone is reported, and is not waited for", () => {
    expect(judged("429 Daily limit reached. It resets at 00:01")).toMatchObject({
      action: "stop",
      hintMs: null,
      resetsAtMs: expect.any(Number),
      resetZoneKnown: false,
    });
  });
});

describe("x-should-retry", () => {
  const told = (text, value) => judged(text, { headers: { "x-should-retry": value } });

  test("outranks the status and the wording", () => {
    expect(told("400 Invalid shard", "true")).toMatchObject({ action: "retry", retryOnce: false });
    expect(told("503 Overloaded", "false")).toMatchObject({ action: "stop", decision: "stopped_by_rule" });
  });

  test("leaves the cause to the evidence that agrees with it", () => {
    expect(told("529 Overloaded", "true")).toMatchObject({ reason: "overloaded", confidence: "high" });
    expect(told("401 Who are you", "false")).toMatchObject({ reason: "auth", confidence: "high" });
    expect(told("400 prompt is too long", "false").action).toBe("overflow");
  });
});

test("a web page sent with status 200 is a wrong address, and is not retried", () => {
  const input = { status: 200, headers: { "content-type": "text/html" } };
  expect(judged("Stream ended without finish_reason", input)).toMatchObject({
    action: "stop",
    errorClass: "misconfigured",
    rule: { waitHint: expect.stringContaining("base URL") },
  });
});

describe("pi is overruled towards stopping", () => {
  test.each([
    ["a documented code", body(503, "No", "1310")],
    ["wording and a status that fits it", "429 Weekly limit reached"],
    ["wording and a status that a gateway quotes", "502 Upstream returned 401: invalid API key"],
    ["wording and a rate limit's code", "rate_limit_exceeded: Limit of 50 requests per day"],
    ["wording and a distant reset", "Rate limit of 50 requests per day. Try again in 20 minutes."],
    ["a code that spells its meaning, and the status", body(429, "No", "daily_limit_exceeded")],
    [
      "words for an empty balance, inside a stream",
      '{"type":"api_error","message":"Not enough funds in this account"}',
    ],
  ])("on %s", (_evidence, text) => {
    expect(judged(text)).toMatchObject({ piAction: "retry", action: "stop", confidence: "high" });
  });

  test.each([
    ["wording", "Rate limit of 50 requests per day", "cap"],
    ["a status", "401 Provider returned error", "auth"],
  ])("never on %s alone, though the cause is named", (_evidence, text, errorClass) => {
    expect(judged(text)).toMatchObject({ action: "retry", verdict: null, confidence: "medium", errorClass });
  });
});

test.each([
  ["the status against the wording", "503 This model does not support tools", {}],
  ["a 500 that asks for a retry, against its own wording", "500 Authentication failed, please retry", {}],
  ["a code against the wording", body(429, "Insufficient balance", "1302"), {}],
  ["the wording against a code", body(429, "The engine is overloaded", "credit_balance_exhausted"), {}],
  ["two wordings", "500 Overloaded: the account is suspended", {}],
  ["the wording against the status", "400 The upstream timed out", {}],
  ["a short wait and a code against the wording", body(429, "Out of credits", "rate_limit_exceeded"), after(1)],
  ["a header against the wording", "401 Invalid API key", { headers: { "x-should-retry": "true" } }],
])("%s is a conflict, which gets one retry", (_conflict, text, input) => {
  const { action, retryOnce, confidence, because } = judged(text, input);
  expect({ action, retryOnce, confidence }).toEqual({ action: "retry", retryOnce: true, confidence: "low" });
  expect(because.at(-1)).toMatch(/^Against a retry: /);
});

test("in a conflict the stronger evidence names the cause", () => {
  expect(judged("502 Invalid API key")).toMatchObject({ errorClass: "auth", verdict: "retryable", retryOnce: true });
  expect(judged(body(429, "Insufficient balance", "1302"))).toMatchObject({ errorClass: "throttle", retryOnce: true });
});

test("an empty reply is transient with no rules at all, and is left to recovery", () => {
  expect(judged(EMPTY_REPLY_TEXT, {}, [])).toMatchObject({
    errorClass: "transient",
    reason: "empty-reply",
    verdict: null,
  });
});

test("a try that pi resent without showing its body is labelled by its status, and gets no verdict", () => {
  expect(judged("", { status: 429, headers: {} })).toMatchObject({
    errorClass: "throttle",
    verdict: null,
    rule: undefined,
  });
});

test("words that the error quotes from the request change nothing", async () => {
  const prompts = fc.subarray([
    "try again",
    "overloaded",
    "daily limit",
    "context length exceeded",
    "retry in 5 hours",
  ]);
  const validation = (input) => `422: ${JSON.stringify({ detail: [{ msg: "Field required", input }] })}`;
  const outcome = (input) => {
    const { ruleId, verdict, hintMs } = judged(validation(input));
    return [ruleId, verdict, hintMs];
  };
  await fc.assert(
    fc.property(prompts, (words) => {
      expect(outcome(words.join(". "))).toEqual(["invalid-request", "stop", null]);
    }),
    { seed: 1 },
  );
});
