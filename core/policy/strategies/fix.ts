// The same call without the part that the provider objects to.
import { triesOf } from "../setback.ts";
import type { Strategy } from "./strategy.ts";

export const MAX_FAILED_FIXES = 3;

export const fix: Strategy = ({ failure, setbacks, state, now, settings }) => {
  const kind = failure?.error.fix;
  const setback = setbacks.find(({ model }) => model === failure?.model);
  if (!settings.fixRequests || !kind || state.call.refusedBy || setback?.model !== now.selected) return [];
  // An error of a new kind shows that the last fix worked, so only a kind that comes again counts as a failure.
  const failed = triesOf(setback, "fix") - setback.fixes.length + Number(setback.fixes.includes(kind));
  return failed < MAX_FAILED_FIXES ? [{ model: setback.model, why: "fix", atMs: now.nowMs, first: true }] : [];
};
