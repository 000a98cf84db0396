// The machine's answer to a failed attempt.
import type { FixKind } from "../fixes/kinds.ts";
import { faultOf } from "./cool-down.ts";
import type { Effect, EventOf, Transition } from "./events.ts";
import { afterPaying, isAllowed, sayOnce, windowOf } from "./models.ts";
import { backoffMs } from "./pi-retry-settings.ts";
import { type Plan, plan, skippedFallbacks } from "./plan.ts";
import { ownModel, requestUnderWay, type Scene } from "./scene.ts";
import { callAfter, causeOf, coolDownsAfter, type Failure, withSetback, withTryCounted } from "./setback.ts";
import { postOf } from "./shared-wait.ts";
import { type Call, IDLE, type Phase, type Try } from "./state.ts";
import type { Step } from "./step.ts";
import { wantedAction } from "./strategies/pi-retry.ts";

/**
 * pi compacts once for a call. A fallback that is smaller than the user's model gives way to any other model instead,
 * since pi may find nothing to compact.
 */
function piCompacts({ error, model, summary }: Failure, next: Try | undefined, scene: Scene): boolean {
  const { state, settings } = scene;
  const overflows = (error.piInsistsOn ?? wantedAction(error, state.call, settings)) === "overflow";
  if (!overflows || summary || next?.why === "fix") return false;
  const own = ownModel(scene);
  if (model === own) return true;
  return !state.call.compacted && isAllowed(model, scene) && (!next || windowOf(model, scene) >= windowOf(own, scene));
}

function stepOf(planned: Plan, failure: Failure, scene: Scene): Step {
  const { state, now, settings } = scene;
  const { next } = planned;
  if (piCompacts(failure, next, scene)) return { kind: "compact", why: "overflow" };
  if (!next) return planned.stop;
  const { model, why } = next;
  const waitMs = Math.max(0, next.atMs - now.nowMs);
  if (why === "retry") {
    const piMs = backoffMs(state.call.piRetryNo + 1, settings.retry);
    return { kind: "retry", waitMs, why: waitMs > piMs ? "hint" : "backoff" };
  }
  if (why === "fix") return { kind: "fix", waitMs: 0, why: failure.error.fix as FixKind };
  return model === now.selected ? { kind: "wait", waitMs, why } : { kind: "switch", waitMs, why, model };
}

/** pi's retries and fixes are counted as they are decided. Nothing can take them back, as it can a wait of ours. */
function callWith(step: Step, { error }: Failure, { state: { call }, now }: Scene): Call {
  switch (step.kind) {
    case "retry":
      return {
        ...withTryCounted(call, now.selected, "retry"),
        piRetryNo: call.piRetryNo + 1,
        retriedInDoubt: call.retriedInDoubt || error.retryOnce,
        longestHintMs: Math.max(call.longestHintMs, step.why === "hint" ? step.waitMs : 0),
      };
    case "compact": {
      // pi has its retries again after a compaction. The overflow itself is no fault of the model's.
      const setbacks = call.setbacks.map((setback) => ({ ...setback, tries: { ...setback.tries, retry: 0 } }));
      return { ...call, setbacks, piRetryNo: 0, compacted: true };
    }
    case "fix": {
      const counted = withTryCounted(call, now.selected, "fix");
      const fixed = withSetback(counted, now.selected, ({ fixes }) => ({ fixes: [...new Set([...fixes, step.why])] }));
      return { ...fixed, piRetryNo: 0, carriedOn: true };
    }
    default:
      return { ...call, piRetryNo: 0, carriedOn: call.carriedOn || step.kind !== "stop" };
  }
}

/**
 * A fix that was refused must not be kept by a good reply that a compaction or a later try brings. An outage says nothing
 * about the fix, so the trial goes on through it.
 */
function fixEffects({ kind }: Step, { error }: Failure, { settings }: Scene): Effect[] {
  if (kind === "fix") return [{ type: "tryFix" }];
  const endsTrial = kind === "compact" || kind === "stop" || (kind !== "retry" && faultOf(error) === "request");
  return settings.fixRequests && endsTrial ? [{ type: "undoFix" }] : [];
}

function phaseAfter({ kind }: Step, { next }: Plan, failure: Failure): Phase {
  if (kind === "compact") return IDLE;
  return next ? { name: "waiting", next, cause: causeOf(failure) } : { name: "stopped" };
}

export function onFailure(event: EventOf<"failure">, before: Scene): Transition {
  const { error, summary, costUsd = 0 } = event;
  const { model, atMs: sentAtMs } = requestUnderWay(before);
  const failure: Failure = { error, model, servedBy: event.servedBy ?? model, summary };

  const failed = { ...afterPaying(costUsd, failure.servedBy, true, before), call: callAfter(failure, before) };
  const scene = { ...before, state: { ...failed, coolDowns: coolDownsAfter(failure, { ...before, state: failed }) } };
  const planned = plan(scene, failure);
  const step = stepOf(planned, failure, scene);

  const attempt = summary ? {} : { lastModel: model, lastServedBy: failure.servedBy };
  const call = { ...callWith(step, failure, scene), ...attempt };
  const state = { ...scene.state, call, phase: phaseAfter(step, planned, failure) };
  const effects: Effect[] = [
    { type: "step", step },
    ...postOf(failure, sentAtMs, scene),
    ...fixEffects(step, failure, scene),
  ];
  // A model cools down only once the call has been given up on it.
  const keepsModel = step.kind === "retry" || step.kind === "fix" || step.kind === "compact";
  if (keepsModel) return { state: { ...state, coolDowns: failed.coolDowns }, effects };
  return sayOnce({ state, effects }, skippedFallbacks(scene));
}
