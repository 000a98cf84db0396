import type { Situation } from "./events.ts";
import { maxRetries } from "./pi-retry-settings.ts";
import type { Setback, State } from "./state.ts";
import type { PolicySettings } from "./step.ts";

/** Everything that a decision goes by. */
export interface Scene {
  state: State;
  now: Situation;
  settings: PolicySettings;
}

const mayAct = ({ mode, retry }: PolicySettings): boolean => mode === "enforce" && maxRetries(retry) > 0;

export function recoveryIsOn(settings: PolicySettings): boolean {
  const { recoverForMs, waitForResetMs, fallbackModels, fixRequests = false } = settings;
  return (recoverForMs > 0 || waitForResetMs > 0 || fallbackModels.length > 0 || fixRequests) && mayAct(settings);
}

export const sharingIsOn = (settings: PolicySettings): boolean => settings.shareWaits === true && mayAct(settings);

/** The model that the user chose last. */
export const ownModel = ({ state, now }: Scene): string => state.loan?.own ?? now.selected;

/** The request that has just been answered. We are not told of those that pi makes for a summary. */
export function requestUnderWay({ state: { phase }, now }: Scene): { model: string; atMs: number } {
  return phase.name === "sent" ? phase : { model: now.selected, atMs: now.nowMs };
}

export const setbackOf = ({ call }: State, model: string): Setback | undefined =>
  call.setbacks.find((setback) => setback.model === model);

export const budgetIsSpent = ({ state, settings }: Scene): boolean =>
  state.spentUsd >= (settings.recoveryBudgetUsd ?? Number.POSITIVE_INFINITY);
