// Recovery as one pure state machine. The extension turns pi's events into ours and carries the effects out; `explain`,
// the advice's replay and the simulation drive the same function.
import { covers } from "./cool-down.ts";
import type { Effect, Event, EventOf, Transition } from "./events.ts";
import { onFailure } from "./failure.ts";
import { afterPaying, isAllowed, reviewLoan } from "./models.ts";
import { leavesAtMs } from "./plan.ts";
import { onReply } from "./reply.ts";
import { withSave } from "./saving.ts";
import { recoveryIsOn, type Scene, setbackOf } from "./scene.ts";
import { IDLE, INITIAL_STATE, NEW_CALL, type State } from "./state.ts";
import type { PolicySettings } from "./step.ts";
import { onChoice, onRequest, onTimer, onWake } from "./waiting.ts";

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
      return { state: afterPaying(event.costUsd, event.selected, false, scene), effects: [] };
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

/** The next state, and what to do. It reads nothing but its arguments. */
export function reduce(state: State, event: Event, settings: PolicySettings): Transition {
  const scene = { state, now: event, settings };
  return withSave(transition(event, scene), event, scene);
}
