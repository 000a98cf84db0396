import type { Attempt, Task, Totals } from "./records.ts";

export const noTotals = (): Totals => ({
  provider: null,
  model: null,
  calls: 0,
  attempts: 0,
  failed_attempts: 0,
  retries: 0,
  marker_retries: 0,
  native_retries: 0,
  failed_ms: 0,
  wait_ms: 0,
  compaction_ms: 0,
  lost_ms: 0,
  cost_usd: null,
  wasted_cost_usd: null,
  estimated_cost_usd: null,
  compaction_cost_usd: null,
  unpriced_attempts: 0,
});

/** Adds what is known. The sum is unknown only while every part is. */
export const plus = (sum: number | null, part: number | null): number | null =>
  part === null ? sum : (sum ?? 0) + part;

export function addAttempt(totals: Totals, attempt: Attempt): void {
  totals.provider = attempt.provider;
  totals.model = attempt.model;
  totals.attempts++;
  if (attempt.trigger === "initial") totals.calls++;
  else totals.retries++;
  if (attempt.trigger === "marker") totals.marker_retries++;
  if (attempt.trigger === "native") totals.native_retries++;
  if (attempt.input_tokens !== null && attempt.cost_usd === null) totals.unpriced_attempts++;
  totals.wait_ms += attempt.wait_ms ?? 0;
  totals.cost_usd = plus(totals.cost_usd, attempt.cost_usd);
  if (attempt.outcome !== "error") return;
  totals.failed_attempts++;
  totals.failed_ms += attempt.duration_ms ?? 0;
  totals.wasted_cost_usd = plus(totals.wasted_cost_usd, attempt.cost_usd);
  totals.estimated_cost_usd = plus(totals.estimated_cost_usd, attempt.estimated_cost_usd);
}

/** Fills in the figures that follow from the others. */
export function closeTotals(totals: Totals): Totals {
  const nothingWasted = totals.failed_attempts === 0 && totals.cost_usd !== null;
  return {
    ...totals,
    lost_ms: totals.failed_ms + totals.wait_ms + totals.compaction_ms,
    wasted_cost_usd: nothingWasted ? 0 : totals.wasted_cost_usd,
  };
}

/**
 * A record that knows of more attempts wins; then one that saw the end; then the original over a fork's copy.
 * A cancellation outranks other ends: in a session file it shows only in what is written later.
 */
export function taskRevision(attempts: number, outcome: string, original: boolean): number {
  const seen = outcome === "unfinished" ? 0 : outcome === "cancelled" ? 2 : 1;
  return attempts * 8 + seen * 2 + (original ? 1 : 0);
}

/** The row of a task whose end is not recorded, from its attempts in order of time. */
export function unfinishedTask(attempts: readonly [Attempt, ...Attempt[]]): Task {
  const totals = noTotals();
  for (const attempt of attempts) addAttempt(totals, attempt);
  const [{ task_id, trace_id, parent_span_id, span_id, task_started_at, session_id, project, team, host, source }] =
    attempts;
  return {
    ...{ task_id, trace_id, session_id, project, team, host, source },
    span_id: parent_span_id ?? span_id,
    parent_span_id: null,
    started_at: task_started_at,
    revision: taskRevision(attempts.length, "unfinished", false),
    outcome: "unfinished",
    duration_ms: null,
    cancel_requested_at: null,
    cancel_confirmed_at: null,
    tools_interrupted: null,
    ...closeTotals(totals),
  };
}
