// Chooses what follows a failure. The strategies propose, the limits strike out, and the soonest try wins.
import type { Notice } from "./events.ts";
import { budgetNotice, canReturn, isAllowed, isKnownToFail, listedFallbacks, obstacleTo, windowOf } from "./models.ts";
import { backoffMs, maxRetries } from "./pi-retry-settings.ts";
import { budgetIsSpent, ownModel, recoveryIsOn, type Scene, setbackOf } from "./scene.ts";
import type { Failure } from "./setback.ts";
import { heldUntilMs, lastAskedMs } from "./shared-wait.ts";
import type { Try } from "./state.ts";
import type { Stop, StopReason } from "./step.ts";
import { backoff } from "./strategies/backoff.ts";
import { doubt } from "./strategies/doubt.ts";
import { fix } from "./strategies/fix.ts";
import { hasRetries, piRetry, resetIsTooLate, wantedAction } from "./strategies/pi-retry.ts";
import { probe } from "./strategies/probe.ts";
import { resetIsInReach, SLEEP_PROBE_MS, sleep } from "./strategies/sleep.ts";
import type { Options, Proposal, Strategy } from "./strategies/strategy.ts";
import { untriedModel } from "./strategies/untried-model.ts";

/** Of two tries that are due together, the one from the earlier strategy is made. */
const STRATEGIES: readonly Strategy[] = [piRetry, fix, untriedModel, backoff, sleep, probe, doubt];

/** A reply that is cut short or empty is paid for, unlike a refused request. One model gets this many in a call. */
export const MAX_BILLED_FAILURES = 6;

/** Says whether a try may be made. It is named after the reason that it gives for stopping. */
type Limit = (next: Try, scene: Scene) => boolean;

const LIMITS: readonly [StopReason, Limit][] = [
  [
    "billed_too_often",
    ({ model, why }, { state }) =>
      why === "retry" || (setbackOf(state, model)?.billedFailures ?? 0) < MAX_BILLED_FAILURES,
  ],
  [
    "budget",
    ({ model, why }, scene) =>
      why === "retry" ||
      !budgetIsSpent(scene) ||
      !setbackOf(scene.state, model)?.billed ||
      scene.now.factsOf(model)?.free === true,
  ],
  [
    "deadline",
    ({ atMs, why }, { state, now, settings }) => {
      // pi's own backoff is no wait of ours.
      const freeMs = why === "retry" ? backoffMs(state.call.piRetryNo + 1, settings.retry) : 0;
      return atMs <= Math.max(now.nowMs + freeMs, settings.deadlineAtMs ?? Number.POSITIVE_INFINITY);
    },
  ],
];

export type Plan = { next: Try } | { next?: undefined; stop: Stop };

/** When the next request leaves: at the time of the try, or earlier as a probe if that is far off. */
export function leavesAtMs(next: Try, scene: Scene): number {
  const setback = setbackOf(scene.state, next.model);
  if (!setback || next.why !== "reset") return next.atMs;
  const probeAtMs = lastAskedMs(setback, scene) + SLEEP_PROBE_MS;
  return probeAtMs < setback.atMs + (setback.hintMs ?? 0) ? probeAtMs : next.atMs;
}

/** A fault in the request would go with it to any other model, and a refusal must not. */
function fallbacksAreWanted(scene: Scene): boolean {
  return scene.state.call.refusedBy === null && setbackOf(scene.state, ownModel(scene))?.fault !== "request";
}

function usableModels(scene: Scene): string[] {
  const { refusedBy } = scene.state.call;
  if (refusedBy !== null) return isAllowed(refusedBy, scene) ? [refusedBy] : [];
  const isUsable = (model: string): boolean =>
    !obstacleTo(model, scene) && (setbackOf(scene.state, model) !== undefined || !isKnownToFail(model, scene));
  const own = canReturn(scene) ? [ownModel(scene)] : [];
  return [...own, ...(fallbacksAreWanted(scene) ? listedFallbacks(scene).filter(isUsable) : [])];
}

/** Whether a try that no strategy has proposed may be made. */
export function mayTry(next: Try, scene: Scene): boolean {
  return (
    recoveryIsOn(scene.settings) &&
    usableModels(scene).includes(next.model) &&
    LIMITS.every(([, allows]) => allows(next, scene))
  );
}

/** The listed fallbacks that cannot take this call, and why. */
export function skippedFallbacks(scene: Scene): Notice[] {
  if (!fallbacksAreWanted(scene)) return [];
  return listedFallbacks(scene).flatMap((model): Notice[] => {
    const obstacle = obstacleTo(model, scene);
    if (obstacle === "budget") return [budgetNotice(scene)];
    if (obstacle) return [{ about: "skip", model, obstacle }];
    const cooling = !setbackOf(scene.state, model) && isKnownToFail(model, scene);
    return cooling ? [{ about: "skip", model, obstacle: "cooling_down" }] : [];
  });
}

function proposals(scene: Scene, failure: Failure | undefined): Proposal[] {
  const { state, settings } = scene;
  const piHasTheLastWord = failure?.error.piInsistsOn === "retry" && state.call.piRetryNo < maxRetries(settings.retry);
  if (!recoveryIsOn(settings) || piHasTheLastWord) return piRetry({ ...scene, failure, untried: [], setbacks: [] });

  const models = usableModels(scene);
  const options: Options = {
    ...scene,
    failure,
    untried: models.filter((model) => !setbackOf(state, model)),
    setbacks: models.flatMap((model) => setbackOf(state, model) ?? []),
  };
  return STRATEGIES.flatMap((strategy) => strategy(options)).filter(({ model }) => models.includes(model));
}

function whyNothingFollows(scene: Scene, failure: Failure | undefined): StopReason {
  const { state, settings } = scene;
  const { call } = state;
  if (!failure) return "recovery_used_up";
  const { error, model } = failure;
  const setback = setbackOf(state, model);
  const wanted = wantedAction(error, call, settings);
  if (wanted === "overflow" && error.piInsistsOn && error.piInsistsOn !== wanted) return "blocked_by_pi";
  const retryWanted = wanted === "retry";
  const mayClear = setback?.fault === "cap" || setback?.fault === "transient";
  if (retryWanted && maxRetries(settings.retry) === 0) return "retries_off";
  if (!retryWanted && mayClear && resetIsTooLate(error, call, settings)) {
    if (!call.carriedOn || !resetIsInReach(setback, settings)) return "reset_too_late";
  }
  if (call.carriedOn && (retryWanted || mayClear)) return "recovery_used_up";
  if (retryWanted) return hasRetries(model, scene) && !failure.summary ? "blocked_by_pi" : "retries_used_up";
  return error.retryOnce && call.retriedInDoubt ? "retried_once" : "not_retryable";
}

/** The context has outgrown the user's model on a larger fallback, so it would only overflow there. */
function isLastResort({ model }: Try, scene: Scene): boolean {
  const { state, now } = scene;
  if (model !== state.loan?.own || setbackOf(state, model)) return false;
  return now.context().tokens >= windowOf(model, scene);
}

/** The next try. It reads nothing but its arguments, so planning again while nothing has changed gives the same. */
export function plan(scene: Scene, failure?: Failure): Plan {
  const ranked = proposals(scene, failure)
    .map(({ first, ...next }) => ({
      next,
      rank: isLastResort(next, scene) ? 2 : first ? 0 : 1,
      leavesAtMs: first ? 0 : heldUntilMs(next.model, Math.max(scene.now.nowMs, leavesAtMs(next, scene)), scene),
      barredBy: LIMITS.find(([, allows]) => !allows(next, scene))?.[0],
    }))
    .sort((a, b) => a.rank - b.rank || a.leavesAtMs - b.leavesAtMs);
  const best = ranked.find(({ barredBy }) => !barredBy);
  if (best) return { next: best.next };
  const [barred] = ranked;
  const why = barred?.barredBy ?? whyNothingFollows(scene, failure);
  return { stop: { kind: "stop", why, ...(why === "deadline" && { retryAtMs: barred?.next.atMs }) } };
}
