// From a failure to the next request: the wait, whatever ends it, and the last look before the request leaves.
import type { Transition } from "./events.ts";
import { moveTo, reviewLoan, sayOnce } from "./models.ts";
import { backoffMs } from "./pi-retry-settings.ts";
import { leavesAtMs, mayTry, plan, skippedFallbacks } from "./plan.ts";
import { ownModel, type Scene, setbackOf, sharingIsOn } from "./scene.ts";
import { withTryCounted } from "./setback.ts";
import { holdOn, postedFor } from "./shared-wait.ts";
import { type Call, IDLE, NEW_CALL, type Phase, type Setback, type State, type Try } from "./state.ts";

type Waiting = Extract<Phase, { name: "waiting" }>;

/** A fault that only this call meets would otherwise be tried again after each reply that another pi gets. */
export const MAX_EARLY_TRIES = 3;
/** A timer that comes this late shows that pi was not running. */
const ASLEEP_AFTER_MS = 10_000;

/** pi goes on with its retry whatever we plan, and a fix is sent at once. */
export const isPlannedOnce = ({ why }: Try): boolean => why === "retry" || why === "fix";

const waitReasonOf = ({ why }: Try) => (why === "retry" || why === "fix" || why === "fallback" ? undefined : why);

/** Ends the wait, and has the call sent as `next` says. */
function resend(next: Try, call: Call, { cause }: Waiting, scene: Scene, byUser = false): Transition {
  const changesModel = next.model !== scene.now.selected;
  const moved = changesModel ? moveTo(next.model, scene, { cause }) : { state: scene.state, effects: [] };
  const toFallback = next.model !== call.lastModel && next.model !== ownModel(scene);
  const by = next.why === "retry" ? "pi" : next.why === "fix" ? "fix" : toFallback ? "fallback" : "recovery";
  return {
    state: { ...moved.state, call, phase: IDLE },
    effects: [...moved.effects, { type: "resend", by, waitReason: waitReasonOf(next), byUser }],
  };
}

function withPostsNoted(scene: Scene): Scene {
  const { state } = scene;
  const isNews = ({ seenPosted, cause }: Setback): boolean =>
    !seenPosted && postedFor(cause.model, scene) !== undefined;
  const setbacks = state.call.setbacks.map((setback) => (isNews(setback) ? { ...setback, seenPosted: true } : setback));
  return { ...scene, state: { ...state, call: { ...state.call, setbacks } } };
}

/** A try on a model that another pi has had a reply from, as its posted wait has been withdrawn. */
function earlyTry({ next: planned }: Waiting, scene: Scene): Try | undefined {
  const { state, now, settings } = scene;
  const byPi = planned.why === "retry";
  // An early try by pi uses up one of its retries, which is safe only where recovery can carry on after them.
  if (state.call.earlyTries >= MAX_EARLY_TRIES || planned.why === "fix" || (byPi && settings.recoverForMs === 0)) {
    return undefined;
  }
  return state.call.setbacks
    .filter(({ seenPosted, cause }) => seenPosted && sharingIsOn(settings) && !postedFor(cause.model, scene))
    .map(({ model }): Try => ({ model, why: byPi ? "retry" : "probe", atMs: now.nowMs }))
    .find((next) => (!byPi || next.model === planned.model) && mayTry(next, scene));
}

function goOnWaiting(waiting: Waiting, scene: Scene): Transition {
  const { state, now, settings } = scene;
  const { call } = state;
  const early = earlyTry(waiting, scene);
  if (early) return resend(early, { ...call, earlyTries: call.earlyTries + 1 }, waiting, scene);

  // The settings may have been saved since the failure, so every look at a wait of ours plans it again.
  const planned = isPlannedOnce(waiting.next) ? waiting : plan(scene);
  if (!planned.next)
    return { state: { ...state, phase: { name: "stopped" } }, effects: [{ type: "giveUp", stop: planned.stop }] };
  const { model, why, atMs } = planned.next;
  const same = model === waiting.next.model && why === waiting.next.why && atMs === waiting.next.atMs;
  const next = same ? waiting.next : planned.next;
  const { cause } = setbackOf(state, model) ?? waiting;

  // pi adds its own backoff before one of its retries.
  const leavesMs = leavesAtMs(next, scene);
  const untilMs = leavesMs - (why === "retry" ? backoffMs(call.piRetryNo, settings.retry) : 0);
  const stillWaiting: State = { ...state, phase: { ...waiting, next, lookAtMs: Math.max(untilMs, now.nowMs) } };
  if (now.nowMs < untilMs) {
    return {
      state: stillWaiting,
      effects: [{ type: "wait", untilMs, retryAtMs: atMs, cause, why: waitReasonOf(next) ?? "hint" }],
    };
  }
  const made: Try = leavesMs < atMs && now.nowMs < atMs ? { model, why: "probe", atMs: leavesMs } : next;
  const posted = made.why === "probe" ? postedFor(model, scene) : undefined;
  if (posted) return { state: stillWaiting, effects: [{ type: "claim", model, afterMs: posted.turnAtMs }] };
  return resend(made, isPlannedOnce(made) ? call : withTryCounted(call, model, made.why), waiting, scene);
}

function holdOrSend(sinceMs: number, hasTurn: boolean, before: Scene): Transition {
  const { state, effects } = reviewLoan(before, true);
  const model = state.loan?.fallback ?? ownModel(before);
  const hold = holdOn(sinceMs, hasTurn, { ...before, state, now: { ...before.now, selected: model } });
  if (hold) return { state: { ...state, phase: { name: "held", sinceMs } }, effects: [...effects, hold] };
  return {
    state: { ...state, phase: { name: "sent", model, atMs: before.now.nowMs, onLoan: state.loan !== null } },
    effects,
  };
}

export function onRequest(scene: Scene): Transition {
  const { state, now } = scene;
  return holdOrSend(
    now.nowMs,
    false,
    state.phase.name === "stopped" ? { ...scene, state: { ...state, call: NEW_CALL } } : scene,
  );
}

/** Starts the time that the call is allowed, for backing off and for caps, later than it did. */
function withClocksMoved(scene: Scene, move: (sinceMs: number) => number): Scene {
  const { state } = scene;
  const setbacks = state.call.setbacks.map((setback) => ({
    ...setback,
    failingSinceMs: move(setback.failingSinceMs),
    cappedSinceMs: setback.cappedSinceMs === null ? null : move(setback.cappedSinceMs),
  }));
  return { ...scene, state: { ...state, call: { ...state.call, setbacks } } };
}

export function onTimer(scene: Scene, hasTurn = false): Transition {
  const { state, now } = scene;
  const { phase } = state;
  if (phase.name === "held") return holdOrSend(phase.sinceMs, hasTurn, scene);
  if (phase.name !== "waiting") return { state, effects: [] };
  if (hasTurn) {
    const { model } = phase.next;
    return resend({ model, why: "probe", atMs: now.nowMs }, withTryCounted(state.call, model, "probe"), phase, scene);
  }
  // Time in which the machine slept, or pi was not running, is not held against the call.
  const lateMs = now.nowMs - (phase.lookAtMs ?? now.nowMs);
  const awake = lateMs > ASLEEP_AFTER_MS ? withClocksMoved(scene, (sinceMs) => sinceMs + lateMs) : scene;
  const next = goOnWaiting(phase, withPostsNoted(awake));
  return isPlannedOnce(phase.next) ? next : sayOnce(next, skippedFallbacks(scene));
}

/** A try that the user asks for is not counted against the call, and the time allowed for it starts again. */
function sendNow(model: string | undefined, before: Scene): Transition {
  const { phase } = before.state;
  if (phase.name !== "waiting" && phase.name !== "held") return { state: before.state, effects: [] };
  const { nowMs } = before.now;
  const overruling = { ...before, state: { ...before.state, overruledAtMs: nowMs } };
  if (phase.name === "held") return holdOrSend(phase.sinceMs, true, overruling);
  const next = isPlannedOnce(phase.next)
    ? phase.next
    : (plan(before).next ?? { ...phase.next, model: ownModel(before) });
  const scene = withClocksMoved(overruling, () => nowMs);
  return resend({ ...next, model: model ?? next.model, atMs: nowMs }, scene.state.call, phase, scene, true);
}

export const onWake = (scene: Scene): Transition => sendNow(undefined, scene);

export function onChoice(scene: Scene): Transition {
  const { state, now } = scene;
  if (state.phase.name === "interrupted") return { state: { ...state, call: NEW_CALL }, effects: [] };
  const call = {
    ...state.call,
    // The chosen model starts afresh, and so is asked next even if another model's request is still under way.
    setbacks: state.call.setbacks.filter(({ model }) => model !== now.selected),
    // A refusal bars recovery from choosing another model. The user may.
    refusedBy: state.call.refusedBy && now.selected,
  };
  return sendNow(now.selected, { ...scene, state: { ...state, call } });
}
