import { describe, expect, test } from "vitest";
import { classified, HOUR, MINUTE, playCall, policySettings, SECOND, stateWith } from "../../support/policy.ts";

const outage = classified("transient", "retryable");
const cap = (hintMs, more) => classified("cap", "stop", { hintMs, ...more });
const capUntil = (resetMs) => (_model, nowMs) => (nowMs < resetMs ? cap(resetMs - nowMs) : undefined);
const first = (error, changes, options) =>
  playCall((_model, _nowMs, attemptNo) => attemptNo === 1 && error, policySettings(changes), options).steps[0];
const ANSWERED = { state: stateWith({}, { answered: ["a/main"] }) };
const minutes = (times) => times.map((atMs) => atMs / MINUTE);
const EVERYTHING = { recoverForMs: HOUR, waitForResetMs: 6 * HOUR, fallbackModels: ["a/small", "b/other"] };

describe("with the default settings", () => {
  test("an outage gets pi's three retries and no more", () => {
    const { times, last } = playCall(() => outage, policySettings());
    expect(times).toEqual([0, 2000, 6000, 14_000]);
    expect(last).toEqual({ kind: "stop", why: "retries_used_up" });
  });

  test.each([
    ["a hint longer than pi's backoff", { hintMs: 45_000 }, { waitMs: 45_000, why: "hint" }],
    ["pi's backoff where the hint is shorter", { hintMs: 500 }, { waitMs: 2000, why: "backoff" }],
    ["a rule's minWaitMs", { rule: { minWaitMs: 20_000 } }, { waitMs: 20_000, why: "hint" }],
    ["maxWaitMs, for the user's own rule", { hintMs: HOUR, byUser: true }, { waitMs: 120_000, why: "hint" }],
  ])("the pause is %s", (_name, more, pause) => {
    expect(first({ ...outage, ...more })).toEqual({ kind: "retry", ...pause });
  });

  test.each([
    ["cap", cap],
    ["throttle", (hintMs) => classified("throttle", "retryable", { hintMs })],
  ])("a %s is waited for up to maxWaitMs, and stops the task a millisecond later", (_name, limit) => {
    expect(first(limit(120_000))).toEqual({ kind: "retry", waitMs: 120_000, why: "hint" });
    expect(first(limit(120_001))).toEqual({ kind: "stop", why: "reset_too_late" });
  });

  test("maxWaitMs 0 leaves pi's backoff alone, short of a reset an hour away", () => {
    expect(first({ ...outage, hintMs: 100_000 }, { maxWaitMs: 0 })).toMatchObject({ kind: "retry", waitMs: 2000 });
    expect(first({ ...outage, hintMs: HOUR }, { maxWaitMs: 0 }).kind).toBe("stop");
    expect(first(cap(100_000), { maxWaitMs: 0 }).kind).toBe("stop");
  });

  test("a reset that pi's own retries would reach is not stopped, whatever maxWaitMs says", () => {
    expect(playCall(capUntil(5 * MINUTE), policySettings({ retry: { maxRetries: 10 } })).times).toEqual([
      0, 120_000, 240_000, 300_000,
    ]);
  });

  test("an error whose signals conflict is retried once", () => {
    const { times, last } = playCall(() => ({ ...outage, retryOnce: true }), policySettings());
    expect(times).toEqual([0, 2000]);
    expect(last).toEqual({ kind: "stop", why: "retried_once" });
  });

  test.each([
    ["retry", "retry"],
    ["stop", "stop"],
    ["overflow", "compact"],
  ])("with no verdict, pi's %s stands", (piAction, kind) => {
    expect(first(classified("unknown", null, { piAction })).kind).toBe(kind);
  });
});

describe("a transient error after pi's retries", () => {
  test("backs off further, and tries for the last time as recoverForMs ends", () => {
    const { times, last } = playCall(() => outage, policySettings({ recoverForMs: 4 * MINUTE }));
    expect(times).toEqual([0, 2000, 6000, 14_000, 30_000, 62_000, 122_000, 182_000, 240_000]);
    expect(last).toEqual({ kind: "stop", why: "recovery_used_up" });
  });

  test("jitter lengthens each pause, up to twice", () => {
    const { times } = playCall(() => outage, policySettings({ recoverForMs: 4 * MINUTE }), { jitter: () => 1 });
    expect(times.slice(3)).toEqual([14_000, 46_000, 110_000, 230_000, 240_000]);
  });

  test("keeps to a hint that is longer than the backoff", () => {
    const answer = (_model, _nowMs, attemptNo) => (attemptNo < 5 ? { ...outage, hintMs: 100_000 } : undefined);
    expect(playCall(answer, policySettings({ recoverForMs: HOUR })).last).toEqual({
      kind: "wait",
      waitMs: 101_000,
      why: "backoff",
    });
  });

  test("goes to each fallback at once, and then tries every model as often as if it were the only one", () => {
    const { attempts } = playCall(() => outage, policySettings(EVERYTHING));
    expect(attempts.slice(3, 6)).toEqual([
      ["a/main", 14_000],
      ["a/small", 14_000],
      ["b/other", 14_000],
    ]);
    const alone = playCall(() => outage, policySettings({ recoverForMs: HOUR }));
    expect(attempts.filter(([model]) => model === "a/main")).toEqual(alone.attempts);
  });

  test("asks the user's own model first while neither can be reached, and leaves it no cool-down", () => {
    const offline = (_model, nowMs) => nowMs < 20 * SECOND && { ...outage, unreachable: true };
    const { attempts } = playCall(offline, policySettings({ recoverForMs: HOUR, fallbackModels: ["b/other"] }));
    expect(attempts.slice(4)).toEqual([
      ["b/other", 14_000],
      ["a/main", 30_000],
    ]);
  });

  test("a reply that is cut after paid output is sent six times in all", () => {
    const { times, last } = playCall(() => ({ ...outage, billed: true }), policySettings({ recoverForMs: HOUR }));
    expect([times.length, last.why]).toEqual([6, "billed_too_often"]);
  });

  test("leaves a fallback with an empty balance for good", () => {
    const answer = (model) => (model === "a/main" ? outage : classified("balance", "non_retryable"));
    const { attempts } = playCall(answer, policySettings({ recoverForMs: MINUTE, fallbackModels: ["b/other"] }));
    expect(attempts.slice(4)).toEqual([
      ["b/other", 14_000],
      ["a/main", 30_000],
      ["a/main", 60_000],
    ]);
  });

  test("is carried on at once if pi's never-retry list blocks it", () => {
    expect(first({ ...outage, piInsistsOn: "stop" })).toEqual({ kind: "stop", why: "blocked_by_pi" });
    expect(first({ ...outage, piInsistsOn: "stop" }, { recoverForMs: HOUR })).toMatchObject({
      kind: "wait",
      waitMs: 2000,
    });
  });

  test("an empty reply, which is paid for, is sent again five times at most", () => {
    const empty = classified("transient", null, { reason: "empty-reply", piAction: "stop", billed: true });
    expect(playCall(() => empty, policySettings({ recoverForMs: HOUR })).times).toEqual([
      0, 2000, 6000, 14_000, 30_000, 62_000,
    ]);
  });
});

describe("a cap", () => {
  test("within maxWaitMs is waited for, though there is a fallback", () => {
    expect(first(cap(45_000), EVERYTHING)).toEqual({ kind: "retry", waitMs: 45_000, why: "hint" });
    expect(first(cap(45_000), EVERYTHING, { state: stateWith({ piRetryNo: 3 }) })).toEqual({
      kind: "wait",
      waitMs: 45_450,
      why: "reset",
    });
  });

  test("further off tries another provider, then the same provider's other model, then sleeps", () => {
    expect(playCall(capUntil(20 * MINUTE), policySettings(EVERYTHING)).attempts).toEqual([
      ["a/main", 0],
      ["b/other", 0],
      ["a/small", 0],
      ["a/main", 20 * MINUTE + 12_000],
    ]);
  });

  test("on one model leaves the order of the fallbacks as it is", () => {
    expect(first(cap(HOUR, { perModel: true }), EVERYTHING).model).toBe("a/small");
  });

  test("is slept on up to waitForResetMs, and no further", () => {
    expect(first(cap(HOUR), { waitForResetMs: HOUR })).toEqual({ kind: "wait", waitMs: HOUR + 30_000, why: "reset" });
    expect(first(cap(HOUR + 1), { waitForResetMs: HOUR })).toEqual({ kind: "stop", why: "reset_too_late" });
  });

  test("out of reach is asked once more, after pi alone would have stopped asking, in case the reset is wrong", () => {
    const { times, last } = playCall(capUntil(7 * HOUR), policySettings({ ...EVERYTHING, fallbackModels: [] }));
    expect([times, last.why]).toEqual([[0, 28_000], "reset_too_late"]);
  });

  test("is probed every half hour during a long sleep", () => {
    const { times } = playCall(capUntil(100 * MINUTE), policySettings({ waitForResetMs: 6 * HOUR }));
    expect(minutes(times)).toEqual([0, 30, 60, 90, 100.1]);
  });

  test("with no reset is probed after a minute, then at doubling pauses up to 15, as long as waitForResetMs", () => {
    const { times, last } = playCall(() => cap(null), policySettings({ waitForResetMs: 50 * MINUTE }));
    expect([minutes(times), last.why]).toEqual([[0, 1, 3, 7, 15, 30, 45, 50], "recovery_used_up"]);
  });

  test("with no reset and a weekly window stops at once", () => {
    expect(first(cap(null, { capWindowMs: 168 * HOUR }), { ...EVERYTHING, fallbackModels: [] }).kind).toBe("stop");
  });

  test("is not slept on if the sleep would end after the deadline", () => {
    expect(first(cap(5 * HOUR), { waitForResetMs: 6 * HOUR, deadlineAtMs: HOUR })).toEqual({
      kind: "stop",
      why: "deadline",
      retryAtMs: 5 * HOUR + 30_000,
    });
    expect(first(cap(45_000), { deadlineAtMs: 10_000 })).toEqual({ kind: "stop", why: "deadline", retryAtMs: 45_000 });
    expect(first(cap(45_000), { ...EVERYTHING, deadlineAtMs: 10_000 }).kind).toBe("switch");
  });

  test("whose reset is in an unknown zone is probed, unless it is too far off in any zone", () => {
    expect(first(cap(null, { resetsAtMs: HOUR }), { waitForResetMs: 6 * HOUR }).why).toBe("probe");
    expect(first(cap(null, { resetsAtMs: 48 * HOUR }), { waitForResetMs: 6 * HOUR }).kind).toBe("stop");
  });

  test("whose reset keeps moving is slept on three times", () => {
    expect(playCall(() => cap(20 * MINUTE), policySettings({ waitForResetMs: HOUR })).attempts).toHaveLength(4);
  });

  test("leaves pi's retries and recoverForMs for an outage after the sleep", () => {
    const answer = (_model, nowMs) => (nowMs === 0 ? cap(20 * MINUTE) : outage);
    const { times } = playCall(answer, policySettings({ waitForResetMs: 6 * HOUR, recoverForMs: 40 * SECOND }));
    expect(times.slice(1).map((atMs) => atMs - times[1])).toEqual([0, 2000, 6000, 14_000, 30_000, 40_000]);
  });
});

describe("an error that waiting will not clear", () => {
  test.each([
    ["balance", "b/other"],
    ["auth", "b/other"],
    ["misconfigured", "b/other"],
    ["model_gone", "a/small"],
  ])("%s goes to the first fallback that does not share it, or stops", (errorClass, model) => {
    const error = classified(errorClass, "stop");
    expect(first(error, EVERYTHING)).toEqual({ kind: "switch", model, waitMs: 0, why: "fallback" });
    expect(first(error, { ...EVERYTHING, fallbackModels: [] })).toEqual({ kind: "stop", why: "not_retryable" });
  });

  test.each([
    ["a refusal", classified("refusal", "stop")],
    ["a bad request", classified("bad_request", "stop")],
    ["the user's stop rule", cap(1000, { byUser: true })],
    ["the user's non_retryable rule", classified("balance", "non_retryable", { byUser: true })],
    ["an error that nobody knows", classified("unknown", null, { piAction: "stop" })],
  ])("%s never goes to another model", (_name, error) => {
    expect(first(error, EVERYTHING)).toEqual({ kind: "stop", why: "not_retryable" });
  });

  test("a doubtful stop gets two more tries, if the model has answered in this session", () => {
    const bare = classified("bad_request", "stop", { doubtful: true, piAction: "stop" });
    expect(playCall(() => bare, policySettings(EVERYTHING), ANSWERED).times).toEqual([0, 2000, 122_000]);
    expect(playCall(() => bare, policySettings(EVERYTHING)).times).toEqual([0]);
    expect(playCall(() => bare, policySettings(), ANSWERED).times).toEqual([0]);
  });

  test("a fix is tried three times, and again for each error of a new kind", () => {
    const refused = (fix) => classified("bad_request", "stop", { fix, piAction: "stop" });
    const settings = policySettings({ fixRequests: true });
    expect(playCall(() => refused("image"), settings).attempts).toHaveLength(4);
    const kinds = ["image", "thinking", "text", "parameter", "max-tokens"];
    expect(playCall((_model, _nowMs, no) => kinds[no - 1] && refused(kinds[no - 1]), settings).answered).toBe(true);
  });

  test("an overflow is compacted", () => {
    expect(first(classified("overflow", "overflow"), EVERYTHING).kind).toBe("compact");
  });
});

describe("a cool-down", () => {
  const settings = policySettings({ fallbackModels: ["b/other", "c/third"] });
  const gone = classified("model_gone", "stop");

  test("lasts five minutes, doubles with each failed call, and ends at an hour", () => {
    let state: object;
    const lengths = [1, 2, 3, 4, 5, 6].map(() => {
      ({ state } = playCall(() => gone, policySettings(), { state }));
      return state.coolDowns[0].untilMs;
    });
    expect(minutes(lengths)).toEqual([5, 10, 20, 40, 60, 60]);
  });

  test("puts a fallback last in later calls until its reset", () => {
    const { state } = playCall(() => cap(HOUR), policySettings(), { model: "b/other" });
    const fallbackAt = (startMs) => first(gone, settings, { state, startMs }).model;
    expect([fallbackAt(HOUR - 1), fallbackAt(HOUR)]).toEqual(["c/third", "b/other"]);
  });
});

test.each([
  ["retry.enabled is false", { retry: { enabled: false } }, 1],
  ["retry.maxRetries is 0", { retry: { maxRetries: 0 } }, 1],
  ["the mode is observe", { mode: "observe" }, 4],
])("recovery is off when %s", (_name, changes, attempts) => {
  expect(playCall(() => outage, policySettings({ ...EVERYTHING, ...changes })).attempts).toHaveLength(attempts);
});
