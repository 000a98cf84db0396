// What the machine remembers of a failure.
import { HOUR_MS } from "../common/time.ts";
import { coolDownAfter, faultOf, isForbidden } from "./cool-down.ts";
import { ownModel, type Scene, setbackOf } from "./scene.ts";
import type { Call, Cause, Setback, State, TryReason } from "./state.ts";
import type { ClassifiedError, PolicySettings } from "./step.ts";

/** Time zones lie at most this far apart. */
const ZONE_SPREAD_MS = 26 * HOUR_MS;

/** An error, the model that was asked, and the one that answered. They differ under a virtual model. */
export interface Failure {
  error: ClassifiedError;
  model: string;
  servedBy: string;
  summary?: boolean;
}

export function causeOf({ error, servedBy }: Failure): Cause {
  const { errorClass, reason, evidence = null, fingerprint = null } = error;
  return { model: servedBy, errorClass, reason, evidence, fingerprint };
}

/** A transient error that asks for a longer wait than `maxWaitMs` is waited for as a cap is. */
export function isCapped({ fault, hintMs }: Pick<Setback, "fault" | "hintMs">, { maxWaitMs }: PolicySettings): boolean {
  return fault === "cap" || (fault === "transient" && (hintMs ?? 0) > maxWaitMs);
}

export const triesOf = (setback: Setback | undefined, why: TryReason): number => setback?.tries[why] ?? 0;

function setbackAfter(failure: Failure, model: string, { state, now, settings }: Scene): Setback {
  const { error } = failure;
  const { nowMs } = now;
  const before = setbackOf(state, model);
  const [fault, billed] = [faultOf(error), error.billed === true];
  // A router has moved to a model that is out for long. The one that it asked before is still worth waiting for.
  const outForLong =
    fault === "lasting" || (error.hintMs ?? 0) > Math.max(before?.hintMs ?? 0, settings.waitForResetMs);
  const mayClear = before?.fault === "cap" || before?.fault === "transient";
  if (mayClear && outForLong && before.cause.model !== failure.servedBy) {
    const { atMs, hintMs } = before;
    return { ...before, atMs: nowMs, hintMs: hintMs && Math.max(0, atMs + hintMs - nowMs) };
  }
  const cappedForMs = before && isCapped(before, settings) ? nowMs - before.atMs : 0;
  return {
    model,
    cause: causeOf(failure),
    fault,
    atMs: nowMs,
    hintMs: error.hintMs,
    earliestResetMs: error.resetsAtMs === null || error.resetZoneKnown ? null : error.resetsAtMs - ZONE_SPREAD_MS,
    jitter: now.jitter,
    failingSinceMs: before ? before.failingSinceMs + cappedForMs : nowMs,
    cappedSinceMs: before?.cappedSinceMs ?? (isCapped({ fault, hintMs: error.hintMs }, settings) ? nowMs : null),
    doubtful: error.doubtful && !error.namesPart && state.answered.includes(failure.servedBy),
    unreachable: error.unreachable === true,
    seenPosted: false,
    piWouldRetry: error.piAction === "retry",
    billed,
    billedFailures: (before?.billedFailures ?? 0) + Number(billed),
    strikes: before?.strikes ?? (state.coolDowns.find((coolDown) => coolDown.model === model)?.strikes ?? 0) + 1,
    tries: before?.tries ?? {},
    fixes: before?.fixes ?? [],
  };
}

/**
 * Under a virtual model the real one has failed too, so that recovery does not "switch" to it. The user's own model is
 * judged only by its own attempts, which may have had a fix.
 */
function modelsOf({ model, servedBy }: Failure, scene: Scene): string[] {
  return servedBy === model || servedBy === ownModel(scene) ? [model] : [model, servedBy];
}

export function callAfter(failure: Failure, scene: Scene): Call {
  const { call } = scene.state;
  const models = modelsOf(failure, scene);
  return {
    ...call,
    failingSinceMs: call.failingSinceMs ?? scene.now.nowMs,
    failures: call.failures + 1,
    refusedBy: call.refusedBy ?? (isForbidden(failure.error) ? failure.model : null),
    setbacks: [
      ...call.setbacks.filter(({ model }) => !models.includes(model)),
      ...models.map((model) => setbackAfter(failure, model, scene)),
    ],
  };
}

/** A request that the user's own model objects to says nothing against that model. A fallback is left for it. */
export function coolDownsAfter(failure: Failure, scene: Scene): State["coolDowns"] {
  const { state, now } = scene;
  const { error, servedBy } = failure;
  const blameless = isForbidden(error) || (faultOf(error) === "request" && failure.model === ownModel(scene));
  if (blameless) return state.coolDowns;
  const models = modelsOf(failure, scene);
  const earned = models.map((model) => {
    const coolDown = coolDownAfter(error, model, setbackOf(state, model)?.strikes ?? 1, now.nowMs);
    return model === servedBy ? coolDown : { ...coolDown, wholeProvider: false };
  });
  return [...state.coolDowns.filter(({ model }) => !models.includes(model)), ...earned];
}

export function withSetback(call: Call, model: string, change: (setback: Setback) => Partial<Setback>): Call {
  const setbacks = call.setbacks.map((setback) =>
    setback.model === model ? { ...setback, ...change(setback) } : setback,
  );
  return { ...call, setbacks };
}

export const withTryCounted = (call: Call, model: string, why: TryReason): Call =>
  withSetback(call, model, (setback) => ({ tries: { ...setback.tries, [why]: triesOf(setback, why) + 1 } }));
