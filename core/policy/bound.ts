import { MINUTE_MS } from "../common/time.ts";
import { FIX_KINDS } from "../fixes/kinds.ts";
import { maxRetries, requestsPerAttempt } from "./pi-retry-settings.ts";
import { recoveryIsOn, sharingIsOn } from "./scene.ts";
import type { PolicySettings } from "./step.ts";
import { DOUBT_PAUSES_IN_BASE_DELAYS } from "./strategies/doubt.ts";
import { MAX_FAILED_FIXES } from "./strategies/fix.ts";
import { LONGEST_PROBE_PAUSE_MS } from "./strategies/probe.ts";
import { MAX_SLEEPS } from "./strategies/sleep.ts";
import { MAX_EARLY_TRIES } from "./waiting.ts";

/** Eleven doublings lead from the shortest pause to the longest, and one more try is made as the time runs out. */
const SHORT_BACKOFFS = 12;
/** Likewise, with one more for a reset that is out of reach. */
const SHORT_PROBES = 16;

/** The most HTTP requests that one call can cost, whatever the errors. docs/recovery.md states the same formula. */
export function mostRequests(settings: PolicySettings): number {
  const { retry, api, recoverForMs, waitForResetMs, fallbackModels, fixRequests } = settings;
  const perAttempt = requestsPerAttempt(retry, api);
  // pi compacts once for a call, and has its retries again afterwards.
  const piLoop = 2 * (1 + maxRetries(retry));
  if (!recoveryIsOn(settings)) return piLoop * perAttempt;

  const longestWaitMs = Math.max(recoverForMs, waitForResetMs);
  const attemptsForEachModel =
    MAX_SLEEPS +
    DOUBT_PAUSES_IN_BASE_DELAYS.length +
    (recoverForMs > 0 ? SHORT_BACKOFFS : 0) +
    (longestWaitMs > 0 ? SHORT_PROBES + 2 * Math.ceil(longestWaitMs / LONGEST_PROBE_PAUSE_MS) : 0) +
    (fixRequests ? FIX_KINDS.length + MAX_FAILED_FIXES : 0);
  // These pauses are as many times longer as an attempt has requests.
  const longBackoffs = recoverForMs > 0 ? Math.max(60, Math.ceil(recoverForMs / MINUTE_MS)) : 0;
  const forEachModel = (piLoop + attemptsForEachModel) * perAttempt + longBackoffs;
  return (1 + fallbackModels.length) * forEachModel + (sharingIsOn(settings) ? MAX_EARLY_TRIES * perAttempt : 0);
}
