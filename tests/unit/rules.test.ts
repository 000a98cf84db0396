import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadPredicates } from "../../collector/pi/locate.ts";
import { askPiWith, editFor, predictRuling } from "../../extension/rules/decide.ts";
import { OVERRIDE_TEXT, RETRY_MARKER, withoutMarkers } from "../../extension/rules/markers.ts";
import { evaluate } from "../../extension/rules/match.ts";
import { retryHintMs } from "../../extension/rules/retry-hint.ts";
import { isDangerousRetryPattern, VERDICTS } from "../../extension/rules/schema.ts";
import { rulesInForce } from "../../extension/rules/sources.ts";
import { E77_RULE, rule } from "../support/machine.ts";
import { PI } from "../support/process.ts";

const askPi = askPiWith(await loadPredicates(PI), "any");
const matches = (condition, facts) =>
  evaluate([rule("r", "stop", [condition])], typeof facts === "string" ? { text: facts } : facts).matched.length > 0;
const jsonPath = (path, operator, value) => ({ kind: "jsonPath", path, operator, value });

describe("conditions", () => {
  test.each([
    ["Anthropic's whole body", '400 {"type":"error","error":{"code":"E77"}}'],
    ["the OpenAI-style inner object", '400: {"code":"E77"}'],
    [
      "Google's JSON in a string",
      JSON.stringify({ error: { message: '{\n "error": {"code": "E77"}}', code: 400, status: "Bad Request" } }),
    ],
    ["a body with braces in its strings", '400: {"message":"} \\" {","code":"E77"} {"code":"other"}'],
    ["a body after a brace that never closes", 'oops { 400: {"code":"E77"}'],
  ])("error.code matches %s", (_form, text) => expect(matches(E77_RULE.match[0], text)).toBe(true));

  test.each([
    [jsonPath("code", "equals", "1302"), '{"code":1302}', true],
    [jsonPath("errors.0.type", "contains", "lim"), '{"errors":[{"type":"rate_limit"}]}', true],
    [jsonPath("code", "equals", "null"), '{"code":null}', false],
    [jsonPath("code", "exists"), '{"code":null}', true],
    [jsonPath("constructor", "exists"), "{}", false],
    [jsonPath("b", "exists"), '{"a":1} {"b":1}', false],
    [{ kind: "pattern", pattern: "SLOW" }, "slow down", true],
    [{ kind: "pattern", pattern: "429" }, `teapot${RETRY_MARKER}`, false],
    [{ kind: "pattern", pattern: "late" }, `${"x".repeat(8190)}late`, false],
    [{ kind: "notPattern", pattern: "billing" }, "slow down", true],
    [{ kind: "status", anyOf: ["5xx"] }, { text: "", status: 529 }, true],
    [{ kind: "status", anyOf: [429, "none"] }, { text: "", status: 400 }, false],
    [{ kind: "status", anyOf: ["none"] }, { text: "" }, true],
    [{ kind: "model", pattern: "^glm" }, { text: "", model: "GLM-5" }, true],
    [{ kind: "provider", pattern: "." }, { text: "" }, false],
    [{ kind: "retryHint", maxMs: 100 }, { text: "", retryHintMs: 100 }, true],
    [{ kind: "retryHint", maxMs: 100 }, { text: "" }, false],
  ])("%j: case %#", (condition, facts, expected) => expect(matches(condition, facts)).toBe(expected));

  test("any JSON body is found, whatever plain text surrounds it", () => {
    const around = fc.string().filter((text) => !text.includes("{"));
    fc.assert(
      fc.property(around, fc.jsonValue({ maxDepth: 2 }), fc.string(), (before, noise, after) =>
        matches(E77_RULE.match[0], `${before}${JSON.stringify({ noise, code: "E77" })}${after}`),
      ),
    );
  });

  test.each([
    ["(a+)+", true],
    ["(a*)*", true],
    ["(a+){2}", true],
    ["a{1,5}{2}", true],
    ["a".repeat(201), true],
    ["(\\d+ )+", false],
    ["(a|aa)+$", false],
    ["(a\\+)+", false],
    ["(a+)?", false],
  ])("refusing %s: %s", (pattern, refused) => {
    expect(isDangerousRetryPattern(pattern)).toBe(refused);
  });
});

describe("precedence", () => {
  const none = { shipped: [], overlay: [], effectiveRules: [], customRules: [], settings: [] };
  const any = (id, verdict, source = "custom") => rule(id, verdict, ".", { source });
  const winner = (sources) => evaluate(rulesInForce({ ...none, ...sources }), { text: "x" }).winner;

  test("non_retryable wins from any source", () => {
    expect(
      winner({ customRules: [any("mine", "retryable")], shipped: [any("theirs", "non_retryable", "builtin")] }).id,
    ).toBe("theirs");
  });

  test("otherwise custom beats remote beats builtin, and a file beats what is shipped", () => {
    const shipped = [any("shipped", "stop", "builtin")];
    const effectiveRules = [any("filed", "stop", "builtin")];
    expect(winner({ shipped, effectiveRules }).id).toBe("filed");
    expect(winner({ shipped, effectiveRules, overlay: [any("synced", "stop")] })).toMatchObject({
      id: "synced",
      source: "remote",
    });
    expect(
      winner({ overlay: [any("synced", "stop")], effectiveRules: [...effectiveRules, any("mine", "retryable")] }).id,
    ).toBe("mine");
  });

  test("a later source replaces an earlier one's rule of the same id", () => {
    const order = Object.keys(none);
    for (const [index, later] of order.slice(1).entries()) {
      expect(
        winner({ [order[index]]: [any("same", "non_retryable")], [later]: [any("same", "conditional")] }).verdict,
      ).toBe("conditional");
    }
  });
});

describe("decisions, against real pi's predicates", () => {
  const situation = (text, verdict, { status = null, budget = "available", override } = {}) => ({
    text,
    status,
    budget,
    askPi,
    rule: verdict && rule("r", verdict, ".", { override }),
  });

  test.each([
    ["teapot", undefined, {}, "not_retryable", false],
    ["teapot", "retryable", {}, "retry", true],
    ["teapot", "retryable", { budget: "exhausted" }, "exhausted", true],
    ["teapot", "stop", {}, "not_retryable", false],
    ["teapot", "overflow", {}, "compact", true],
    ["overloaded", "conditional", {}, "retry", false],
    ["overloaded", "stop", {}, "stopped_by_rule", true],
    ["rate limit", "overflow", {}, "retry", false],
    ["rate limit, billing", "overflow", {}, "blocked_by_pi", false],
    ["too many tokens", "retryable", {}, "compact", false],
    ["too many tokens", "stop", {}, "compact", false],
    ["too many tokens", "retryable", { status: 429 }, "retry", true],
    ["too many tokens", "stop", { override: true }, "stopped_by_rule", true],
    ["billing", "retryable", {}, "blocked_by_pi", false],
    ["billing", "retryable", { override: true }, "retry", true],
    ["billing", "retryable", { override: true, budget: "retry_disabled" }, "retry_disabled", false],
    [`teapot${RETRY_MARKER}`, "non_retryable", {}, "stopped_by_rule", true],
  ])("%s under %s %j is %s", (text, verdict, more, decision, edited) => {
    expect(predictRuling(situation(text, verdict, more)).decision).toBe(decision);
    expect(editFor(situation(text, verdict, more)) !== undefined).toBe(edited);
  });

  test("an edit always changes pi's decision, keeps the original in front, and is never made twice", () => {
    const texts = fc.array(fc.constantFrom("429", "billing", "too many tokens", "rate limit", "teapot", "timeout"), {
      minLength: 1,
      maxLength: 3,
    });
    fc.assert(
      fc.property(
        texts,
        fc.constantFrom(...VERDICTS),
        fc.constantFrom(null, 429),
        fc.boolean(),
        (words, verdict, status, override) => {
          const text = words.join(" ");
          const edit = editFor(situation(text, verdict, { status, override }));
          fc.pre(edit !== undefined);
          expect(askPi(edit.text)).not.toBe(askPi(text));
          expect(withoutMarkers(edit.text)).toBe(edit.replaced ? OVERRIDE_TEXT : text);
          expect(editFor(situation(edit.text, verdict, { status, override }))).toBeUndefined();
        },
      ),
    );
  });
});

test.each([
  ["", { "retry-after-ms": "1500.5", "retry-after": "9" }, 1501],
  ["try again in 9s", { "Retry-After": " 2 " }, 2000],
  ["", { "retry-after": "Thu, 01 Jan 2026 00:00:30 GMT" }, 30_000],
  ["", { "retry-after": "Wed, 31 Dec 2025 00:00:00 GMT" }, 0],
  ["", { "retry-after": "-5" }, null],
  ["", { "retry-after": "soon" }, null],
  ["Please try again in 8.5s.", {}, 8500],
  ["Please try again in 250ms.", {}, 250],
  ["try again in 1h9m38.016s", {}, 4_178_016],
  ["Retry after 2 minutes and 5 seconds", {}, 125_000],
  [String.raw`{"message":"{\"retryDelay\": \"47s\"}"}`, {}, 47_000],
  ['{"retry_after_seconds":12}', {}, 12_000],
  ['{"resets_in_seconds":7200}', {}, 7_200_000],
  ["请 30 秒后重试", {}, 30_000],
  ["resets at 2026-01-01T05:00:00Z (2056)", {}, 18_000_000],
  ["will reset at 2026-01-01 05:00:00", {}, null],
  ["Server requested 90s retry delay (max: 60s).", {}, 90_000],
  ["timed out after 30 seconds; retry in 3 different ways", {}, null],
])("the hint in %j with %j is %s ms", (text, headers, expected) => {
  expect(retryHintMs(text, headers, Date.parse("2026-01-01T00:00:00Z"))).toBe(expected);
});
