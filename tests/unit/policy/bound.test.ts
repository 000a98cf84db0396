import * as fc from "fast-check";
import { expect, test } from "vitest";
import { FIX_KINDS } from "../../../core/fixes/kinds.ts";
import { mostRequests } from "../../../core/policy/bound.ts";
import { requestsPerAttempt } from "../../../core/policy/pi-retry-settings.ts";
import { ERROR_CLASSES } from "../../../core/rules/classification.ts";
import { classified, HOUR, playCall, policySettings, stateWith } from "../../support/policy.ts";

const lengths = fc.constantFrom(0, 1, 10, 700, 2000, 60_000, 120_000, 600_000, HOUR, 24 * HOUR);
const settingsOfEveryKind = fc
  .record({
    maxWaitMs: lengths,
    recoverForMs: lengths,
    waitForResetMs: lengths,
    fallbackModels: fc.shuffledSubarray(["a/main", "a/small", "b/other", "c/third"]),
    fixRequests: fc.boolean(),
    api: fc.constantFrom("openai-completions", "bedrock-converse-stream"),
    retry: fc.record({
      maxRetries: fc.nat(10),
      baseDelayMs: lengths,
      maxAgentDelayMs: lengths,
      provider: fc.record({ maxRetries: fc.nat(5) }),
    }),
  })
  .map(policySettings);
const errorsOfEveryKind = fc
  .record({
    errorClass: fc.oneof(fc.constant("transient"), fc.constantFrom(...ERROR_CLASSES)),
    verdict: fc.constantFrom("retryable", "stop", "non_retryable", "conditional", null),
    piAction: fc.constantFrom("retry", "stop"),
    hintMs: fc.option(lengths, { freq: 2 }),
    retryOnce: fc.boolean(),
    byUser: fc.boolean(),
    piInsistsOn: fc.constantFrom(undefined, "stop"),
    doubtful: fc.boolean(),
    unreachable: fc.boolean(),
    fix: fc.option(fc.constantFrom(...FIX_KINDS), { freq: 2 }),
    perModel: fc.boolean(),
  })
  .map(({ errorClass, verdict, ...more }) => classified(errorClass, verdict, more));

test("no settings and no run of errors cost one call more requests than the documented bound", async () => {
  const errors = fc.array(errorsOfEveryKind, { minLength: 1, maxLength: 5 });
  await fc.assert(
    fc.property(
      settingsOfEveryKind,
      errors,
      fc.nat(12),
      fc.constantFrom(0, 0.5, 1),
      (settings, cycle, overflowAt, jitter) => {
        const answer = (_model, _nowMs, attemptNo) =>
          attemptNo === overflowAt ? classified("overflow", "overflow") : cycle[attemptNo % cycle.length];
        const { attempts, last } = playCall(answer, settings, {
          jitter: () => jitter,
          state: stateWith({}, { answered: ["a/main", "b/other"] }),
        });
        expect(last.kind).toBe("stop");
        expect(attempts.length * requestsPerAttempt(settings.retry, settings.api)).toBeLessThanOrEqual(
          mostRequests(settings),
        );
      },
    ),
    { seed: 13, numRuns: 1000 },
  );
});

test("with recovery off, no run of errors leads to a step of ours", async () => {
  await fc.assert(
    fc.property(fc.array(errorsOfEveryKind, { minLength: 1 }), (cycle) => {
      const { steps } = playCall((_model, _nowMs, attemptNo) => cycle[attemptNo % cycle.length], policySettings());
      expect(steps.map(({ kind }) => kind).join()).toMatch(/^(retry,){0,3}stop$/);
    }),
    { seed: 13 },
  );
});

test("with every pause at its longest, an hour's outage costs 36 requests", () => {
  const settings = policySettings({ recoverForMs: HOUR });
  expect(playCall(() => classified("transient", "retryable"), settings, { jitter: () => 1 }).attempts).toHaveLength(36);
});

test.each([
  ["pi's defaults", {}, undefined, 65, 109],
  ["the shortest delays", { baseDelayMs: 0, maxAgentDelayMs: 0 }, undefined, 74, 109],
  ["retry.provider.maxRetries 2", { provider: { maxRetries: 2 } }, undefined, 78, 207],
  ["Bedrock", {}, "bedrock-converse-stream", 78, 207],
])(
  "an hour's outage costs tens of requests under %s, with every pause at its shortest",
  (_name, retry, api, requests, bound) => {
    const settings = policySettings({ recoverForMs: HOUR, retry, api });
    const { attempts } = playCall(() => classified("transient", "retryable"), settings);
    expect(attempts.length * requestsPerAttempt(retry, api)).toBe(requests);
    expect(mostRequests(settings)).toBe(bound);
  },
);
