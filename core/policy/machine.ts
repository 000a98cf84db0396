// Recovery as one pure state machine. The extension turns pi's events into ours and carries the effects out; `explain`,
// the advice's replay and the simulation drive the same function.
import { covers } from "./cool-down.ts";
import type { Effect, Event, Transition } from "./events.ts";
import { onFailure } from "./failure.ts";
import { afterPaying, isAllowed, moveTo, reviewLoan } from "./models.ts";
import { leavesAtMs } from "./plan.ts";
import { ownModel, recoveryIsOn, type Scene, setbackOf } from "./scene.ts";
import { withdrawalOf } from "./shared-wait.ts";
import { type Cause, IDLE, INITIAL_STATE, NEW_CALL, type SavedState, type State, type Try } from "./state.ts";
import type { PolicySettings } from "./step.ts";
import { isPlannedOnce, onChoice, onRequest, onTimer, onWake } from "./waiting.ts";

type EventOf<Type> = Extract<Event, { type: Type }>;

function onOpen({ saved, chosen, answered }: EventOf<"open">, scene: Scene): Transition {
  const { loan = null, coolDowns = [], due } = saved ?? {};
  const state: State = {
    ...INITIAL_STATE,
    answered,
    coolDowns,
    // pi has restored the model as its catalogue has it, with its whole window.
    loan: loan?.fallback === scene.now.selected ? { ...loan, contextWindow: null } : null,
    ...(due && {
      call: { ...due.call, piRetryNo: 0, compacted: false },
      spentUsd: due.spentUsd,
      phase: { name: "interrupted", next: due.next, cause: due.cause },
    }),
  };
  return chosen ? onChose([scene.now.selected], { ...scene, state }) : reviewLoan({ ...scene, state });
}

function onChose(models: readonly string[], scene: Scene): Transition {
  const coolDowns = scene.state.coolDowns.filter((coolDown) => !models.some((model) => covers(coolDown, model)));
  return onChoice({ ...scene, state: { ...scene.state, loan: null, coolDowns } });
}

function onTask({ resumes }: EventOf<"task">, scene: Scene): Transition {
  const { state, now } = scene;
  if (resumes === "when_due" && state.phase.name === "waiting") return { state, effects: [] };
  if (resumes !== "when_due" || state.phase.name !== "interrupted") {
    // With `/retries resume` the user says that the provider is worth trying now.
    const overruledAtMs = resumes ? now.nowMs : state.overruledAtMs;
    // pi may have had a fallback write a summary for this task already.
    const spentUsd = state.phase.name === "interrupted" ? 0 : state.spentUsd;
    return reviewLoan({ ...scene, state: { ...state, phase: IDLE, call: NEW_CALL, spentUsd, overruledAtMs } });
  }
  const { next, cause } = state.phase;
  const lookAtMs = leavesAtMs(next, scene);
  return { state: { ...state, phase: { name: "waiting", next, cause, lookAtMs } }, effects: [] };
}

function onReply({ servedBy, costUsd = 0, summary, noAnswer }: EventOf<"reply">, scene: Scene): Transition {
  const { state, now } = scene;
  const { call, phase, answered } = state;
  const { model, atMs: sentAtMs } = phase.name === "sent" ? phase : { model: now.selected, atMs: now.nowMs };
  const realModel = servedBy ?? model;
  const effects = withdrawalOf(realModel, sentAtMs, scene);
  const { spentUsd } = afterPaying(costUsd, realModel, false, scene);
  // The call that overflowed is still to be answered, and keeps its counts.
  if (summary) return { state: { ...state, spentUsd, phase: IDLE }, effects };

  if (call.failingSinceMs !== null && !noAnswer) {
    const { failures, carriedOn, longestHintMs } = call;
    const afterMs = now.nowMs - call.failingSinceMs;
    effects.push({ type: "tell", notice: { about: "recovery", model, afterMs, failures, carriedOn, longestHintMs } });
  }
  // If this model was out of reach too, the fault was this machine's network, and not that of the user's model.
  const own = ownModel(scene);
  const wasOffline = setbackOf(state, model)?.unreachable && setbackOf(state, own)?.unreachable;
  const cleared = [model, realModel, ...(wasOffline ? [own] : [])];
  const coolDowns = state.coolDowns.filter((coolDown) => !cleared.includes(coolDown.model));
  const after: State = {
    ...state,
    phase: IDLE,
    call: NEW_CALL,
    spentUsd,
    coolDowns: coolDowns.length < state.coolDowns.length ? coolDowns : state.coolDowns,
    answered: answered.includes(realModel) ? answered : [...answered, realModel],
  };
  // pi looks at the window next, to see whether it should compact.
  const kept = after.loan ? moveTo(after.loan.fallback, { ...scene, state: after }) : { state: after, effects: [] };
  return { state: kept.state, effects: [...kept.effects, ...effects] };
}

/**
 * A summary is not asked of a model that may not have it, nor of one that has just failed the call. The call itself then
 * finds out when the model is back, and pi compacts after its reply.
 */
function onCompacting({ overflow }: EventOf<"compacting">, scene: Scene): Transition {
  const { state, now, settings } = scene;
  const hasFailed = setbackOf(state, now.selected) !== undefined && recoveryIsOn(settings);
  const skips = !overflow && (hasFailed || !isAllowed(now.selected, scene));
  return { state, effects: skips ? [{ type: "skipCompaction" }] : [] };
}

function onEnd({ state, now }: Scene): Transition {
  const cancelledWait = state.phase.name === "waiting" || state.phase.name === "held";
  const overruledAtMs = cancelledWait ? now.nowMs : state.overruledAtMs;
  const effects: Effect[] = [{ type: "undoFix" }];
  return { state: { ...state, phase: IDLE, call: NEW_CALL, spentUsd: 0, said: [], overruledAtMs }, effects };
}

function transition(event: Event, scene: Scene): Transition {
  const { now } = scene;
  switch (event.type) {
    case "open":
      return onOpen(event, scene);
    case "task":
      return onTask(event, scene);
    case "request":
      return onRequest(scene);
    case "failure":
      return onFailure(event, scene);
    case "reply":
      return onReply(event, scene);
    case "compacting":
      return onCompacting(event, scene);
    case "compacted":
      return { state: afterPaying(event.costUsd, now.selected, false, scene), effects: [] };
    case "timer":
      return onTimer(scene, event.hasTurn);
    case "wake":
      return onWake(scene);
    case "chose":
      return onChose(event.models, scene);
    case "end":
      return onEnd(scene);
  }
}

function dueStep({ phase }: State): { next: Try; cause: Cause } | undefined {
  return "next" in phase && !isPlannedOnce(phase.next) ? phase : undefined;
}

export function savedState(state: State): SavedState {
  const { loan, coolDowns, call, spentUsd } = state;
  const due = dueStep(state);
  return { loan, coolDowns, ...(due && { due: { call, spentUsd, next: due.next, cause: due.cause } }) };
}

function needsSaving(before: State, after: State, event: Event, settings: PolicySettings): boolean {
  // A task that a signal has ended stays saved as it was, so that it can be carried on.
  if (event.type === "end") return !event.interrupted && before.call.carriedOn;
  if (event.type === "open")
    return event.saved !== undefined && (event.chosen === true || after.loan?.fallback !== event.saved.loan?.fallback);
  if (before.loan !== after.loan) return true;
  if (!recoveryIsOn(settings)) return false;
  const callHasEnded = before.call.carriedOn && !after.call.carriedOn;
  const stepIsNew = dueStep(after) !== undefined && dueStep(after)?.next !== dueStep(before)?.next;
  return before.coolDowns !== after.coolDowns || callHasEnded || stepIsNew;
}

/** The next state, and what to do. It reads nothing but its arguments. */
export function reduce(state: State, event: Event, settings: PolicySettings): Transition {
  const next = transition(event, { state, now: event, settings });
  if (!needsSaving(state, next.state, event, settings)) return next;
  // The record of a loan must follow pi's record of the change of model, and come before any wait.
  const waits = next.effects.filter(({ type }) => type === "wait" || type === "claim");
  const others = next.effects.filter((effect) => !waits.includes(effect));
  return { state: next.state, effects: [...others, { type: "save", saved: savedState(next.state) }, ...waits] };
}
