import type { Task } from "./rows.ts";

/** The outcome, or a word that says more. The collector has worked it out for a task's children. */
export function stateOf({ state, outcome, waiting_until, cancelled_by, no_answer }: Task & { state?: string }): string {
  if (state) return state;
  if (outcome === "unfinished") return Date.parse(waiting_until ?? "") > Date.now() ? "waiting" : outcome;
  if (outcome === "cancelled") return cancelled_by === "signal" ? "interrupted" : outcome;
  return outcome !== "failed" && no_answer ? "no_answer" : outcome;
}

/** Failed attempts that reported nothing are not known to have been free, so 0 is not shown as a cost. */
export const retryCostOf = (task: Task): number | null => task.retry_cost_usd || null;
