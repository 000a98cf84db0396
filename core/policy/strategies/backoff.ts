// A transient fault is tried again at growing intervals, until `recoverForMs` ends.
import { baseDelayMs, maxDelayMs, requestsPerAttempt } from "../pi-retry-settings.ts";
import { ownModel } from "../scene.ts";
import { isCapped, triesOf } from "../setback.ts";
import type { Setback, Try } from "../state.ts";
import type { PolicySettings } from "../step.ts";
import { pastResetMs } from "./sleep.ts";
import type { Strategy } from "./strategy.ts";

const SHORTEST_CEILING_MS = 100;
export const LONGEST_BACKOFF_MS = 120_000;
/** However short pi's own delays are set, `recoverForMs` is cut into no more than this many of the longest pauses. */
const FEWEST_LONG_PAUSES = 30;

/**
 * Carries on pi's doubling, and picks a pause from the upper half of that ceiling.
 * Where one attempt is several requests, the pause is as many times longer, so the rate of requests stays the same.
 */
function pauseMs(setback: Setback, { retry, recoverForMs, api }: PolicySettings): number {
  const firstMs = Math.max(baseDelayMs(retry) * 2 ** (triesOf(setback, "retry") + 1), SHORTEST_CEILING_MS);
  const longestMs = Math.min(Math.max(2 * maxDelayMs(retry), recoverForMs / FEWEST_LONG_PAUSES), LONGEST_BACKOFF_MS);
  const ceilingMs = Math.min(firstMs * 2 ** triesOf(setback, "backoff"), longestMs) * requestsPerAttempt(retry, api);
  return Math.ceil((ceilingMs * (1 + setback.jitter)) / 2);
}

function nextTry(setback: Setback, settings: PolicySettings): Try[] {
  const { model, fault, atMs, jitter } = setback;
  const [hintMs, endMs] = [setback.hintMs ?? 0, setback.failingSinceMs + settings.recoverForMs];
  if (fault !== "transient" || isCapped(setback, settings) || atMs + hintMs >= endMs) return [];
  const waitMs = Math.max(pauseMs(setback, settings), pastResetMs(hintMs, jitter));
  // The last try is made as the time runs out, so any shorter outage is outlasted.
  return [{ model, why: "backoff", atMs: Math.min(atMs + waitMs, endMs) }];
}

export const backoff: Strategy = (options) => {
  const { setbacks, settings } = options;
  const own = setbacks.find(({ model }) => model === ownModel(options));
  // If neither model can be reached, the fault is likely this machine's, and will clear for both at once. The fallback
  // is then asked only just after the user's own model has failed.
  const leader = own?.unreachable && nextTry(own, settings).length > 0 ? own : undefined;
  return setbacks.flatMap((setback) => {
    const tries = nextTry(setback, settings);
    if (!leader || setback === leader || !setback.unreachable) return tries;
    return setback.atMs < leader.atMs ? tries.map((next) => ({ ...next, atMs: leader.atMs })) : [];
  });
};
