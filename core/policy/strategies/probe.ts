// A cap with no reset to believe is asked again, at intervals that double from a minute to a quarter of an hour.
import { MINUTE_MS } from "../../common/time.ts";
import { baseDelayMs, pastPisRetriesMs } from "../pi-retry-settings.ts";
import { ownModel, type Scene } from "../scene.ts";
import { isCapped } from "../setback.ts";
import { lastAskedMs } from "../shared-wait.ts";
import type { Setback, Try } from "../state.ts";
import type { PolicySettings } from "../step.ts";
import { patienceMs, resetIsInReach, sleepEndMs } from "./sleep.ts";
import type { Strategy } from "./strategy.ts";

const FIRST_PAUSE_IN_BASE_DELAYS = 30;
const SHORTEST_PAUSE_MS = 100;
export const LONGEST_PROBE_PAUSE_MS = 15 * MINUTE_MS;

/** A pause as long as the cap has lasted doubles each time, whichever process made the probes so far. */
function pauseMs(cappedForMs: number, { retry }: PolicySettings): number {
  const firstMs = Math.max(FIRST_PAUSE_IN_BASE_DELAYS * baseDelayMs(retry), SHORTEST_PAUSE_MS);
  return Math.min(firstMs + cappedForMs, LONGEST_PROBE_PAUSE_MS);
}

function nextTry(setback: Setback, scene: Scene): Try[] {
  const { settings } = scene;
  const { model, atMs, cappedSinceMs, earliestResetMs, piWouldRetry } = setback;
  if (cappedSinceMs === null || !isCapped(setback, settings) || sleepEndMs(setback, settings) !== undefined) return [];

  const endMs = cappedSinceMs + patienceMs(setback, settings);
  if (resetIsInReach(setback, settings) && (earliestResetMs ?? 0) <= endMs && atMs < endMs) {
    const fromMs = lastAskedMs(setback, scene);
    return [{ model, why: "probe", atMs: Math.min(fromMs + pauseMs(fromMs - cappedSinceMs, settings), endMs) }];
  }
  // The reset is too far off to wait for. But pi alone would ask again, and would finish if the reset were wrong.
  const checkAtMs = cappedSinceMs + pastPisRetriesMs(0, settings.retry);
  const checks = piWouldRetry && settings.recoverForMs > 0 && model === ownModel(scene) && atMs < checkAtMs;
  return checks ? [{ model, why: "probe", atMs: checkAtMs }] : [];
}

export const probe: Strategy = (options) => options.setbacks.flatMap((setback) => nextTry(setback, options));
