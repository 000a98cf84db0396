import { beforeEach, describe, expect, test, vi } from "vitest";
import { pluck, rule } from "../../support/machine.ts";
import { replayPi } from "../../support/replay/replay-pi.ts";

const HOUR_MS = 3_600_000;
const SLEEPS = { settings: { waitForResetMs: 6 * HOUR_MS } };

beforeEach(() => {
  vi.stubEnv("TZ", "UTC");
  const random = vi.spyOn(Math, "random").mockReturnValue(0);
  return () => {
    vi.unstubAllEnvs();
    random.mockRestore();
  };
});

/** Plays a throttle with these headers and this text, and says for how long pi was held after it. */
async function heldMs(pi, headers, { text, meanwhile } = {}) {
  let held: number;
  await pi.play("throttle", {
    after_provider_response: (event, count) => void (count === 0 && Object.assign(event, { headers })),
    message_end: ({ message }) => void (text && message.errorMessage && Object.assign(message, { errorMessage: text })),
    agent_end: (_event, count) => void (count === 0 && meanwhile?.()),
    agent_start(_event, run) {
      if (run === 1) held = pi.clock.elapsed();
    },
  });
  return held;
}

describe("before one of pi's retries", () => {
  test.each([
    ["Retry-After, less pi's own backoff", { "retry-after": "45" }, {}, {}, 43_000],
    ["a hint in the text", {}, { text: "429: Too many requests. Please try again in 7.5s." }, {}, 5500],
    ["a rule's minWaitMs", {}, {}, { rules: [rule("slow", "retryable", "Too many", { minWaitMs: 9000 })] }, 7000],
    [
      "maxWaitMs, where the user's rule retries a longer hint",
      { "retry-after": "600" },
      {},
      { rules: [rule("mine", "retryable", "Too many")] },
      118_000,
    ],
    ["no time, where pi's backoff is long enough", { "retry-after": "2" }, {}, {}, 0],
    ["no time, with maxWaitMs 0", { "retry-after": "100" }, {}, { settings: { maxWaitMs: 0 } }, 0],
    ["no time, in observe mode", { "retry-after": "100" }, {}, { settings: { mode: "observe" } }, 0],
    ["no time, if retries are off", { "retry-after": "100" }, {}, { retry: { maxRetries: 0 } }, 0],
  ])("pi is held for %s", async (_name, headers, more, options, expectedMs) => {
    expect(await heldMs(replayPi(options), headers, more)).toBe(expectedMs);
  });

  test("the footer counts down to the retry itself, and is then cleared", async () => {
    const pi = replayPi();
    await heldMs(pi, { "retry-after": "5" });
    expect(pi.statuses).toEqual([
      "rate limit (429): retry in 5 s, at 08:00:05 UTC (Esc to cancel)",
      "rate limit (429): retry in 4 s, at 08:00:05 UTC (Esc to cancel)",
      "rate limit (429): retry in 3 s, at 08:00:05 UTC (Esc to cancel)",
      undefined,
    ]);
    expect(pluck(pi.attempts(), "next_step", "next_attempt_at")[0]).toEqual(["retry", "2026-12-01T08:00:05.000Z"]);
  });
});

describe("a sleep until a reset", () => {
  const TWENTY_MINUTES = { "retry-after": "1200" };

  test("ends a little after the reset, and changes the footer once a minute until it is near", async () => {
    const pi = replayPi(SLEEPS);
    expect(await heldMs(pi, TWENTY_MINUTES)).toBe(1_212_000);
    expect(pi.statuses.slice(0, 2).map((text) => /in (.*),/.exec(text)[1])).toEqual(["21 min", "20 min"]);
    expect(pi.statuses).toHaveLength(19 + 120 + 1);
  });

  test.each([
    ["the machine sleeps through it", HOUR_MS, 10_500],
    ["the machine sleeps through part of it", 600_000, 612_000],
    ["the clock is set back", -HOUR_MS, 1_212_000],
  ])("ends on time when %s", async (_name, jumpMs, awakeMs) => {
    const pi = replayPi(SLEEPS);
    const meanwhile = () => pi.clock.after(10_500, () => pi.clock.jump(jumpMs));
    expect(await heldMs(pi, TWENTY_MINUTES, { meanwhile })).toBe(awakeMs);
  });

  test("ends in the millisecond of an abort", async () => {
    const pi = replayPi(SLEEPS);
    expect(await heldMs(pi, TWENTY_MINUTES, { meanwhile: () => pi.clock.after(7777, pi.abort) })).toBe(7777);
  });

  test("with no UI is told on stderr as it begins, every five minutes, and when the task recovers", async () => {
    const pi = replayPi({ ...SLEEPS, hasUI: false });
    await heldMs(pi, { "retry-after": "600" });
    expect(pi.notices.map((line) => line.replace(/out .* \(429\)/, "out it"))).toEqual([
      "pi-retrace: Waiting out it: retry in 11 min, at 08:10:06 UTC (Ctrl+C or SIGTERM to cancel).",
      "pi-retrace: Waiting out it: retry in 6 min, at 08:10:06 UTC (Ctrl+C or SIGTERM to cancel).",
      "pi-retrace: Waiting out it: retry in 6 s, at 08:10:06 UTC (Ctrl+C or SIGTERM to cancel).",
      "pi-retrace: Recovered on relay/coder-large, after 10 min 6 s and 1 failed attempt.",
    ]);
  });
});

test("a silence is named from its tenth second, until something arrives", async () => {
  const pi = replayPi();
  await pi.play("answer", { after_provider_response: 11_500, message_update: (_event, count) => [3000][count] });
  expect(pi.statuses).toEqual([
    "No output from the provider for 10 s; pi times it out at 5 min, unless keep-alives come (Esc to cancel)",
    "No output from the provider for 11 s; pi times it out at 5 min, unless keep-alives come (Esc to cancel)",
    undefined,
  ]);
});
