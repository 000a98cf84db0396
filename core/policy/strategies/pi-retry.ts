// pi's own loop, with the pause that the provider asks for.
import { HOUR_MS } from "../../common/time.ts";
import { faultOf, isForbidden } from "../cool-down.ts";
import { backoffMs, maxRetries, pastPisRetriesMs } from "../pi-retry-settings.ts";
import { ownModel, type Scene, setbackOf } from "../scene.ts";
import { type Failure, triesOf } from "../setback.ts";
import type { Call } from "../state.ts";
import type { ClassifiedError, PiAction, PolicySettings } from "../step.ts";
import type { Strategy } from "./strategy.ts";

/** `maxWaitMs: 0` leaves the waiting to pi, whose retries are still not spent on a reset this far away. */
const OUT_OF_PIS_REACH_MS = HOUR_MS;
const SHORT_PAUSE_MS = 10_000;

/** Whether pi alone would retry the error until after its reset, as it does with a large `retry.maxRetries`. */
function piOutlasts({ piAction, hintMs }: ClassifiedError, call: Call, { retry }: PolicySettings): boolean {
  return piAction === "retry" && hintMs !== null && hintMs <= pastPisRetriesMs(call.piRetryNo, retry);
}

export function resetIsTooLate(error: ClassifiedError, call: Call, settings: PolicySettings): boolean {
  const { hintMs } = error;
  if (hintMs === null || piOutlasts(error, call, settings)) return false;
  if (settings.maxWaitMs === 0) return hintMs >= OUT_OF_PIS_REACH_MS;
  return hintMs > Math.max(settings.maxWaitMs, backoffMs(call.piRetryNo + 1, settings.retry));
}

/** A cap whose reset is near enough to wait for inside pi's own loop. */
export function isShortCap(error: ClassifiedError, { maxWaitMs }: PolicySettings): boolean {
  return (
    !error.byUser && faultOf(error) === "cap" && error.hintMs !== null && maxWaitMs > 0 && error.hintMs <= maxWaitMs
  );
}

/** What we want pi to do with the error, whether or not it has retries left. */
export function wantedAction(error: ClassifiedError, call: Call, settings: PolicySettings): PiAction {
  if (settings.mode === "observe") return error.piAction;
  if (isShortCap(error, settings) || (!error.byUser && faultOf(error) === "cap" && piOutlasts(error, call, settings)))
    return "retry";
  // Weak evidence is no reason to lose a task that pi alone might finish.
  if (error.doubtful && error.piAction === "retry" && !resetIsTooLate(error, call, settings)) return "retry";
  switch (error.verdict) {
    case "overflow":
      return "overflow";
    case "stop":
    case "non_retryable":
      return "stop";
    case "retryable":
      if (error.byUser) return "retry";
      return resetIsTooLate(error, call, settings) || (error.retryOnce && call.retriedInDoubt) ? "stop" : "retry";
    default:
      return error.piAction;
  }
}

/** The pause that the provider or the rule asks for, as far as `maxWaitMs` allows. */
export function askedWaitMs(
  { hintMs, rule }: ClassifiedError,
  { maxWaitMs }: Pick<PolicySettings, "maxWaitMs">,
): number {
  return Math.min(Math.max(hintMs ?? 0, rule?.minWaitMs ?? 0), maxWaitMs);
}

/**
 * The user's own model keeps all of `retry.maxRetries`. Fallbacks share what is left of it. A router is told of a failure
 * only on one of pi's retries, so under a virtual model each attempt of ours may have one.
 */
export function hasRetries(model: string, scene: Scene): boolean {
  const { state, now, settings } = scene;
  if (state.call.carriedOn && state.call.piRetryNo === 0 && now.factsOf(model)?.routes) return true;
  const counted = model === ownModel(scene) ? [setbackOf(state, model)] : state.call.setbacks;
  const made = counted.reduce((sum, setback) => sum + triesOf(setback, "retry"), 0);
  return Math.max(made, state.call.piRetryNo) < maxRetries(settings.retry);
}

/** The next request may well go to a model that has no such fault: the user has chosen one, or a router will. */
const mayGoElsewhere = ({ model }: Failure, { now }: Scene): boolean =>
  now.selected !== model || now.factsOf(model)?.routes === true;

/** A router that has chosen the same real model twice running is taken to stay with it. */
const routerStays = ({ model, servedBy }: Failure, { state, now }: Scene): boolean =>
  now.selected === model && state.call.lastServedBy === servedBy;

export const piRetry: Strategy = (options) => {
  const { failure, state, now, settings } = options;
  if (!failure || failure.summary) return [];
  const { error } = failure;
  const model = now.selected;
  const wanted = wantedAction(error, state.call, settings) === "retry";
  const elsewhere = mayGoElsewhere(failure, options);
  const leftToPi = elsewhere && error.piAction === "retry" && !isForbidden(error);
  const happens =
    error.piInsistsOn === undefined
      ? (wanted || leftToPi) && hasRetries(model, options)
      : error.piInsistsOn === "retry" && state.call.piRetryNo < maxRetries(settings.retry);
  if (!happens) return [];

  const keepsToHint = settings.mode === "enforce" && (!elsewhere || (wanted && routerStays(failure, options)));
  const piMs = backoffMs(state.call.piRetryNo + 1, settings.retry);
  const waitMs = Math.max(piMs, keepsToHint ? askedWaitMs(error, settings) : 0);
  // pi's retries may reach a reset beyond `maxWaitMs`, but a fallback need not wait for that.
  const tooFar =
    keepsToHint &&
    !error.byUser &&
    settings.maxWaitMs > 0 &&
    (error.hintMs ?? 0) > Math.max(waitMs, settings.maxWaitMs);
  // A long pause on a fallback need not hold up other models, if recovery can come back to it afterwards.
  const holdsUpNobody = model === ownModel(options) || waitMs <= SHORT_PAUSE_MS || settings.recoverForMs === 0;
  return [{ model, why: "retry", atMs: now.nowMs + waitMs, first: holdsUpNobody && !tooFar }];
};
