// What a rule's verdict does to an error, against real pi's word lists.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { OVERRIDE_TEXT, RETRY_MARKER, withoutMarkers } from "../../../core/errors/markers.ts";
import { decide } from "../../../core/policy/decide.ts";
import { classify } from "../../../core/rules/classify.ts";
import { VERDICTS } from "../../../core/rules/schema.ts";
import { askPi, read } from "../../support/errors.ts";
import { rule } from "../../support/machine.ts";
import { policySettings, stateWith } from "../../support/policy.ts";

function decided(text, verdict, { status, override, retriesMade = 0, enabled = true } = {}) {
  const error = read(text, status && { status, headers: {} });
  const classification = classify(error, verdict ? [rule("r", verdict, ".", { override })] : []);
  const state = stateWith({ piRetryNo: retriesMade });
  return decide(error, classification, { askPi, text, state, settings: policySettings({ retry: { enabled } }) });
}

test.each([
  ["teapot", undefined, {}, "not_retryable", false],
  ["teapot", "retryable", {}, "retry", true],
  ["teapot", "retryable", { retriesMade: 3 }, "exhausted", true],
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
  ["billing", "retryable", { override: true, enabled: false }, "retry_disabled", false],
  [`teapot${RETRY_MARKER}`, "non_retryable", {}, "stopped_by_rule", true],
])("%s under %s %j is %s", (text, verdict, more, expected, edited) => {
  const { decision, edit } = decided(text, verdict, more);
  expect([decision, edit !== undefined]).toEqual([expected, edited]);
});

test("an edit always changes pi's decision, keeps the original in front, and is never made twice", async () => {
  const words = fc.constantFrom("429", "billing", "too many tokens", "rate limit", "teapot", "timeout");
  const texts = fc.array(words, { minLength: 1, maxLength: 3 }).map((list) => list.join(" "));
  const circumstances = fc.record({ status: fc.constantFrom(undefined, 429), override: fc.boolean() });
  await fc.assert(
    fc.property(texts, fc.constantFrom(...VERDICTS), circumstances, (text, verdict, more) => {
      const { edit } = decided(text, verdict, more);
      fc.pre(edit !== undefined);
      expect(askPi(edit.text)).not.toBe(askPi(text));
      expect(withoutMarkers(edit.text)).toBe(edit.replaced ? OVERRIDE_TEXT : text);
      expect(decided(edit.text, verdict, more).edit).toBeUndefined();
    }),
    { seed: 1 },
  );
});
