// A cap that names its reset is slept on. The reset is a claim, so a long sleep is broken by probes.
import { MINUTE_MS } from "../../common/time.ts";
import { ownModel, type Scene } from "../scene.ts";
import { isCapped, triesOf } from "../setback.ts";
import type { Setback } from "../state.ts";
import type { PolicySettings } from "../step.ts";
import type { Proposal, Strategy } from "./strategy.ts";

/** A provider that keeps moving its reset is not believed for ever. */
export const MAX_SLEEPS = 3;
export const SLEEP_PROBE_MS = 30 * MINUTE_MS;
const LONGEST_RESET_MARGIN_MS = 30_000;

/** A little past the reset: the provider's clock is not ours, and everyone else was told the same time. */
export function pastResetMs(untilResetMs: number, jitter: number): number {
  return Math.ceil(untilResetMs + Math.min(untilResetMs / 100, LONGEST_RESET_MARGIN_MS) * (1 + jitter));
}

/** How long the user is willing to wait for this fault to clear. */
export function patienceMs({ fault }: Pick<Setback, "fault">, settings: PolicySettings): number {
  return Math.max(settings.waitForResetMs, fault === "transient" ? settings.recoverForMs : 0);
}

export const resetIsInReach = (setback: Setback, settings: PolicySettings): boolean =>
  (setback.hintMs ?? 0) <= Math.max(settings.maxWaitMs, patienceMs(setback, settings));

/** The end of the sleep that this setback calls for, if it calls for one. */
export function sleepEndMs(setback: Setback, settings: PolicySettings): number | undefined {
  const { atMs, hintMs, cappedSinceMs, jitter } = setback;
  if (hintMs === null || !isCapped(setback, settings) || !resetIsInReach(setback, settings)) return undefined;
  // A reset that moves away with each probe is never reached, so the sleeps are limited in time as well as in number.
  const latestMs = (cappedSinceMs ?? atMs) + MAX_SLEEPS * patienceMs(setback, settings);
  const believed =
    triesOf(setback, "reset") < MAX_SLEEPS && (hintMs <= settings.maxWaitMs || atMs + hintMs <= latestMs);
  return believed ? atMs + pastResetMs(hintMs, jitter) : undefined;
}

function nextTry(setback: Setback, scene: Scene): Proposal[] {
  const { model, hintMs } = setback;
  const atMs = sleepEndMs(setback, scene.settings);
  const first = model === ownModel(scene) && (hintMs ?? 0) <= scene.settings.maxWaitMs;
  return atMs === undefined ? [] : [{ model, why: "reset", atMs, first }];
}

export const sleep: Strategy = (options) => options.setbacks.flatMap((setback) => nextTry(setback, options));
