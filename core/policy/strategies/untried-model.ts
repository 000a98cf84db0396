// A model that has not had this call gets it at once.
import { coolDownsOn } from "../cool-down.ts";
import { ownModel } from "../scene.ts";
import type { Strategy } from "./strategy.ts";

/**
 * One that is cooling down comes last, but is still asked: a cap seldom says which of a provider's models it covers,
 * and may have been lifted since.
 */
export const untriedModel: Strategy = (options) => {
  const { untried, state, now } = options;
  const isRested = (model: string): boolean => coolDownsOn(model, state.coolDowns, now.nowMs).length === 0;
  const model = untried.find(isRested) ?? untried[0];
  if (model === undefined) return [];
  return [{ model, why: "fallback", atMs: now.nowMs, first: model === ownModel(options) && isRested(model) }];
};
