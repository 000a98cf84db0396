import { playCall as play } from "../../core/policy/play.ts";
import { INITIAL_STATE, NEW_CALL } from "../../core/policy/state.ts";

export const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

export const policySettings = (changes = {}) => ({
  mode: "enforce",
  maxWaitMs: 120_000,
  recoverForMs: 0,
  waitForResetMs: 0,
  fallbackModels: [],
  retry: {},
  ...changes,
});

export const classified = (errorClass, verdict, more = {}) => ({
  errorClass,
  verdict,
  reason: null,
  override: false,
  retryOnce: false,
  rule: undefined,
  byUser: false,
  hintMs: null,
  resetsAtMs: null,
  resetZoneKnown: false,
  confidence: "high",
  doubtful: false,
  capWindowMs: null,
  because: [],
  matched: [],
  piAction: "retry",
  ...more,
});

export const stateWith = (call, more = {}) => ({ ...INITIAL_STATE, call: { ...NEW_CALL, ...call }, ...more });

/**
 * Plays one call through the machine, with attempts that take no time, until it stops or gets a reply.
 * `answer(model, nowMs, attemptNo)` gives an error, or nothing for a good reply.
 */
export function playCall(answer, settings, options = {}) {
  const answerOrEnd = (model, nowMs, attemptNo) => ({ error: attemptNo < 20_000 && answer(model, nowMs, attemptNo) });
  const played = play(answerOrEnd, settings, { model: "a/main", jitter: () => 0, ...options });
  const attempts = played.attempts.map(({ model, atMs }) => [model, atMs]);
  return { ...played, attempts, last: played.steps.at(-1), times: attempts.map(([, atMs]) => atMs) };
}
