// Which models may get a request, and the moves between the user's own and a fallback.
import { coolDownsOn, readyAtMs } from "./cool-down.ts";
import type { Effect, Notice, Transition } from "./events.ts";
import { budgetIsSpent, ownModel, recoveryIsOn, type Scene } from "./scene.ts";
import type { Cause, State } from "./state.ts";

/** pi's default room for a reply. With less than that left, it compacts. */
const REPLY_TOKENS = 16_384;

export type Obstacle = "no_credential" | "too_small" | "no_vision" | "budget";

export const windowOf = (model: string, { now }: Scene): number =>
  now.factsOf(model)?.contextWindow || Number.POSITIVE_INFINITY;

/** A model as large as the one that holds the context can take it, however full it is: pi compacts it there. */
export function hasRoom(model: string, holder: string, scene: Scene): boolean {
  const window = windowOf(model, scene);
  if (window >= windowOf(holder, scene)) return true;
  return scene.now.context().tokens + Math.min(REPLY_TOKENS, window / 4) <= window;
}

/** The fallbacks that the user has listed, in order. */
export function listedFallbacks(scene: Scene): string[] {
  const own = ownModel(scene);
  return recoveryIsOn(scene.settings) ? scene.settings.fallbackModels.filter((model) => model !== own) : [];
}

const isOverBudget = (model: string, scene: Scene): boolean => budgetIsSpent(scene) && !scene.now.factsOf(model)?.free;

/** The state once this has been paid. Recovery pays for all that a fallback does, and for its own attempts that fail. */
export function afterPaying(costUsd: number, model: string, failed: boolean, { state, now }: Scene): State {
  const { phase, loan, call, spentUsd } = state;
  const onLoan = phase.name === "sent" ? phase.onLoan : loan !== null;
  const counts = costUsd > 0 && (onLoan || (failed && call.carriedOn && call.piRetryNo === 0));
  return counts && !now.factsOf(model)?.free ? { ...state, spentUsd: spentUsd + costUsd } : state;
}

/** Whether the user's word and money allow a request to this model. */
export function isAllowed(model: string, scene: Scene): boolean {
  return model === ownModel(scene) || (listedFallbacks(scene).includes(model) && !isOverBudget(model, scene));
}

/** Why this fallback cannot take the call, if it cannot. */
export function obstacleTo(fallback: string, scene: Scene): Obstacle | undefined {
  const facts = scene.now.factsOf(fallback);
  if (!facts) return "no_credential";
  if (isOverBudget(fallback, scene)) return "budget";
  if (fallback === scene.now.selected) return undefined;
  if (!hasRoom(fallback, ownModel(scene), scene)) return "too_small";
  return !facts.seesImages && scene.now.context().hasImages ? "no_vision" : undefined;
}

/** The credential for the user's own model can be taken away during a loan. */
export const canReturn = ({ state, now }: Scene): boolean => !state.loan || now.factsOf(state.loan.own) !== undefined;

/** A fallback that shares an empty balance or a refused key, or that had one lately, is not worth a request. */
export const isKnownToFail = (model: string, { state, now }: Scene): boolean =>
  coolDownsOn(model, state.coolDowns, now.nowMs).some(({ fault }) => fault === "lasting");

/**
 * On a larger fallback, pi is told to compact as it would on the user's own model. That keeps the way back open, even
 * if the fallback dies. If the context is larger all the same when a request leaves, pi needs the real window, or it
 * would leave the reply no room.
 */
function windowToKeep(own: string, fallback: string, sending: boolean, scene: Scene): number | null {
  const window = windowOf(own, scene);
  const limits = window < windowOf(fallback, scene) && !scene.now.factsOf(fallback)?.routes;
  return limits && (!sending || hasRoom(own, fallback, scene)) ? window : null;
}

/** Puts the session on this model. Going to the user's own ends the loan. */
export function moveTo(
  model: string,
  scene: Scene,
  { cause, sending = false }: { cause?: Cause; sending?: boolean } = {},
): Transition {
  const { state, now } = scene;
  const [own, from] = [ownModel(scene), now.selected];
  const contextWindow = model === own ? null : windowToKeep(own, model, sending, scene);
  if (model === from && contextWindow === (state.loan?.contextWindow ?? null)) return { state, effects: [] };

  const effects: Effect[] = [{ type: "select", model, contextWindow }];
  if (model === own) effects.push({ type: "tell", notice: { about: "return", from, to: own } });
  else if (cause) {
    const backAtMs = readyAtMs(own, state.coolDowns, now.nowMs);
    effects.push({ type: "tell", notice: { about: "switch", from, to: model, own, cause, backAtMs } });
  }
  return { state: { ...state, loan: model === own ? null : { own, fallback: model, contextWindow } }, effects };
}

/** Adds those of the notices that have not been given in this task. */
export function sayOnce({ state, effects }: Transition, notices: Notice[]): Transition {
  const keyOf = (notice: Notice): string => `${notice.about} ${"model" in notice ? notice.model : ""}`;
  const fresh = notices.filter((notice) => !state.said.includes(keyOf(notice)));
  if (fresh.length === 0) return { state, effects };
  return {
    state: { ...state, said: [...state.said, ...fresh.map(keyOf)] },
    effects: [...fresh.map((notice): Effect => ({ type: "tell", notice })), ...effects],
  };
}

export function budgetNotice({ state, settings }: Scene): Notice {
  return { about: "budget", spentUsd: state.spentUsd, budgetUsd: settings.recoveryBudgetUsd ?? 0 };
}

/** Ends the loan if the fallback is no longer allowed or, between calls, if the user's model is due back. */
export function reviewLoan(scene: Scene, sending = false): Transition {
  const { state, now } = scene;
  if (!state.loan || !canReturn(scene)) return { state, effects: [] };
  const { own, fallback } = state.loan;
  if (!isAllowed(fallback, scene)) {
    return sayOnce(moveTo(own, scene), listedFallbacks(scene).includes(fallback) ? [budgetNotice(scene)] : []);
  }
  const isCooling = (model: string): boolean =>
    coolDownsOn(model, state.coolDowns, now.nowMs).some((coolDown) => model === own || coolDown.model === model);
  const dueBack = state.call.failures === 0 && (!isCooling(own) || isCooling(fallback));
  if (!dueBack) return moveTo(fallback, scene, { sending });
  if (hasRoom(own, fallback, scene)) return moveTo(own, scene);
  // Until the request leaves, pi may yet compact the context on the fallback.
  return sayOnce(moveTo(fallback, scene, { sending }), sending ? [{ about: "stay", own, fallback }] : []);
}
