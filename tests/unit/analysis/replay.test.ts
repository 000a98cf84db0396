import * as fc from "fast-check";
import { expect, test } from "vitest";
import { lostEpisode } from "../../../collector/analysis/advice/evidence.ts";
import { worstReplay } from "../../../collector/analysis/advice/replay.ts";
import { defaultSettings } from "../../../core/config/settings.ts";
import { playCall } from "../../../core/policy/play.ts";
import { DOWN, MINUTE, NOON, SECOND, stories } from "../../support/stories.ts";

/** One call in an outage whose true end is known, with a fresh jitter for each pause. */
function live({ error, durationMs }, settings, upAtMs, jitters) {
  let pauses = 0;
  const answer = (_model, nowMs) => (nowMs >= upAtMs ? {} : { error, durationMs });
  const jitter = () => jitters[pauses++ % jitters.length];
  const { answered, attempts } = playCall(answer, settings, { model: "acme/big", startMs: NOON, jitter });
  return { answered, requests: attempts.length };
}

test("a task that counts as saved is saved, and within the stated requests, whenever the outage really ended", async () => {
  const share = fc.double({ min: 0, max: 1, noNaN: true });
  const world = fc.record({
    attemptMs: fc.constantFrom(100, SECOND, MINUTE),
    idleMs: fc.integer({ min: 1, max: 10 * MINUTE }),
    endedAfterShare: share,
    jitters: fc.array(share, { minLength: 1, maxLength: 8 }),
    recoverForMs: fc.constantFrom(0, MINUTE, 5 * MINUTE, 10 * MINUTE),
    maxRetries: fc.integer({ min: 3, max: 10 }),
  });
  let saved = 0;
  const property = fc.property(world, ({ attemptMs, idleMs, endedAfterShare, jitters, recoverForMs, maxRetries }) => {
    const { records, task } = stories();
    const { endMs } = task(NOON, Array(4).fill({ ...DOWN, duration_ms: attemptMs }), { session_id: "s" });
    task(endMs + idleMs, [], { session_id: "s" });
    const episode = lostEpisode(records.attempts, 1, new Map(), () => true);
    const settings = { ...defaultSettings({}), recoverForMs, retry: { maxRetries } };

    const predicted = worstReplay(episode, settings);
    const really = live(episode.calls[0].first, settings, endMs + idleMs * endedAfterShare, jitters);
    if (predicted.spared > 0) expect(really.answered).toBe(true);
    if (really.answered) expect(predicted.possiblySpared).toBe(1);
    expect(really.requests).toBeLessThanOrEqual(predicted.requests);
    saved += predicted.spared;
  });
  await fc.assert(property, { numRuns: 2000 });
  expect(saved).toBeGreaterThan(500);
});
