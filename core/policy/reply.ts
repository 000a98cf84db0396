// The machine's answer to a good reply.
import type { EventOf, Transition } from "./events.ts";
import { afterPaying, moveTo } from "./models.ts";
import { ownModel, requestUnderWay, type Scene, setbackOf } from "./scene.ts";
import { withdrawalOf } from "./shared-wait.ts";
import { IDLE, NEW_CALL, type State } from "./state.ts";

export function onReply({ servedBy, costUsd = 0, summary, noAnswer }: EventOf<"reply">, scene: Scene): Transition {
  const { state, now } = scene;
  const { call, answered } = state;
  const { model, atMs: sentAtMs } = requestUnderWay(scene);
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
