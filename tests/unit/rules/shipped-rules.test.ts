import * as fc from "fast-check";
import * as v from "valibot";
import { expect, test } from "vitest";
import { faultsOf, formatFault } from "../../../core/common/faults.ts";
import { adviceOn } from "../../../core/rules/advice.ts";
import { shippedRule, shippedRules } from "../../../core/rules/builtin/index.ts";
import { ruleListSchema } from "../../../core/rules/schema.ts";
import { judged } from "../../support/errors.ts";
import { EXAMPLES } from "./shipped-examples.ts";

const CASES = Object.entries(EXAMPLES).flatMap(([action, byReason]) =>
  Object.entries(byReason).flatMap(([reason, byRule]) =>
    Object.entries(byRule).flatMap(([ruleId, examples]) =>
      examples.map((example) => {
        const [text, input] = [example].flat();
        return { action, reason, ruleId, text, input };
      }),
    ),
  ),
);

const outcomeOf = ({ text, input }, rules) => {
  const { action, reason, ruleId, errorClass, verdict, confidence, because, hintMs } = judged(text, input, rules);
  return { action, reason, ruleId, errorClass, verdict, confidence, because, hintMs };
};

test("the shipped rules are valid rules that a user could have written", () => {
  const rules = shippedRules();
  const faults = faultsOf(v.safeParse(ruleListSchema, rules).issues ?? []);
  expect(faults.map((fault) => `${rules[fault.path[0]]?.id}: ${formatFault(fault)}`)).toEqual([]);
});

// Each case names its rule, so none passes without the rules.
test.each(CASES)("$ruleId gives $action on $text", ({ action, reason, ruleId, ...error }) => {
  expect(outcomeOf(error)).toMatchObject({ action, reason, ruleId });
});

test("no shipped rule can be deleted without changing what is done about a case, or what it is counted as", () => {
  const effectOf = ({ text, input }, rules) => {
    const { action, reason, errorClass, verdict, retryOnce, doubtful, override, hintMs, rule } = judged(
      text,
      input,
      rules,
    );
    return JSON.stringify([
      action,
      reason,
      errorClass,
      verdict,
      retryOnce,
      doubtful,
      override,
      hintMs,
      rule?.minWaitMs,
    ]);
  };
  const live = CASES.map((error) => ({ error, matched: judged(error.text, error.input).matched }));
  const unnoticed = shippedRules().filter((rule) => {
    const others = shippedRules().filter((other) => other !== rule);
    return live.every(({ error, matched }) => !matched.includes(rule) || effectOf(error, others) === effectOf(error));
  });
  expect(unnoticed.map(({ id }) => id)).toEqual([]);
});

test("an error that they cannot place is left to pi", () => {
  expect(judged("418: teapot")).toMatchObject({
    rule: undefined,
    verdict: null,
    errorClass: "unknown",
    edit: undefined,
  });
});

test("the order of the shipped rules changes nothing, even when several errors are run together", async () => {
  const rules = [...shippedRules()];
  const mixed = fc
    .array(fc.constantFrom(...CASES), { minLength: 1, maxLength: 3 })
    .map((cases) => ({ ...cases[0], text: cases.map(({ text }) => text).join(" ") }));
  await fc.assert(
    fc.property(mixed, fc.shuffledSubarray(rules, { minLength: rules.length }), (error, shuffled) => {
      expect(outcomeOf(error, shuffled)).toEqual(outcomeOf(error, rules));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("no advice names one of pi's commands to a reader who cannot type them", () => {
  const withCommand = (inPi) =>
    shippedRules().filter((rule) => / \/(?!v1)[a-z]/.test(adviceOn({ rule, errorClass: rule.errorClass }, inPi)));
  expect(withCommand(true)).not.toEqual([]);
  expect(withCommand(false)).toEqual([]);
});

test("an error that a rule of an earlier release decided is still ours, and of the same class", () => {
  const former = ["network-timeout", "wrapped-bad-request"];
  expect(former.map((id) => shippedRule(id)?.errorClass)).toEqual(["transient", "bad_request"]);
});
