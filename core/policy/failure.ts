// The machine's answer to a failed attempt.
import type { FixKind } from "../fixes/kinds.ts";
import { faultOf } from "./cool-down.ts";
import type { Effect, Event, Transition } from "./events.ts";
import { afterPaying, isAllowed, sayOnce, windowOf } from "./models.ts";
import { backoffMs } from "./pi-retry-settings.ts";
import { type Plan, plan, skippedFallbacks } from "./plan.ts";
import { ownModel, type Scene } from "./scene.ts";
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

/** A good reply that a compaction or a later try brings must not keep the fixes that were refused. An outage proves nothing. */
const endsTrial = ({ kind }: Step, { error }: Failure): boolean =>
  kind === "compact" || kind === "stop" || (kind !== "retry" && faultOf(error) === "request");

export function onFailure(event: Extract<Event, { type: "failure" }>, before: Scene): Transition {
  const { phase, coolDowns } = before.state;
  const { model, atMs: sentAtMs } = phase.name === "sent" ? phase : { model: event.selected, atMs: event.nowMs };
  const failure: Failure = { error: event.error, model, servedBy: event.servedBy ?? model, summary: event.summary };

  const paid = afterPaying(event.costUsd ?? 0, failure.servedBy, true, before);
  const failed = { ...paid, call: callAfter(failure, before) };
  const scene = { ...before, state: { ...failed, coolDowns: coolDownsAfter(failure, { ...before, state: failed }) } };
  const planned = plan(scene, failure);
  const step = stepOf(planned, failure, scene);

  const next = step.kind === "compact" ? undefined : planned.next;
  const waiting: Phase = next
    ? { name: "waiting", next, cause: causeOf(failure) }
    : step.kind === "stop"
      ? { name: "stopped" }
      : IDLE;
  const call = {
    ...callWith(step, failure, scene),
    ...(!failure.summary && { lastModel: model, lastServedBy: failure.servedBy }),
  };
  const effects: Effect[] = [{ type: "step", step }, ...postOf(failure, sentAtMs, scene)];
  if (step.kind === "fix") effects.push({ type: "tryFix" });
  else if (before.settings.fixRequests && endsTrial(step, failure)) effects.push({ type: "undoFix" });
  // A model cools down only once the call has been given up on it.
  if (step.kind === "retry" || step.kind === "fix" || step.kind === "compact") {
    return { state: { ...scene.state, phase: waiting, call, coolDowns }, effects };
  }
  return sayOnce({ state: { ...scene.state, phase: waiting, call }, effects }, skippedFallbacks(scene));
}
