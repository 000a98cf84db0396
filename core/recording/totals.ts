// How a task's figures follow from its attempts.
import { LABEL_FIELDS } from "./fields.ts";
import { type Attempt, blankRecord, makeRecord, type Task } from "./records.ts";
import type { ModelChoice, TaskStart } from "./task-events.ts";

/** Adds what is known. The sum is unknown only while every part is. */
export const plus = (sum: number | null, part: number | null): number | null =>
  part === null ? sum : (sum ?? 0) + part;

export function addAttempt(totals: Task, attempt: Attempt): void {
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
  totals.recovery_cost_usd = plus(totals.recovery_cost_usd, attempt.recovery_cost_usd);
  if (attempt.cut_off_calls) {
    totals.cut_off_calls = plus(totals.cut_off_calls, attempt.cut_off_calls);
    totals.cut_off_cost_usd = plus(totals.cut_off_cost_usd, attempt.cost_usd);
    totals.wasted_cost_usd = plus(totals.wasted_cost_usd, attempt.cost_usd);
  }
  if (attempt.outcome !== "error") return;
  totals.failed_attempts++;
  totals.failed_ms += attempt.duration_ms ?? 0;
  totals.wasted_cost_usd = plus(totals.wasted_cost_usd, attempt.cost_usd);
  totals.estimated_cost_usd = plus(totals.estimated_cost_usd, attempt.estimated_cost_usd);
}

/** The figures that follow from the other totals. */
export function derivedTotals(totals: Task): Pick<Task, "lost_ms" | "wasted_cost_usd" | "recovery_cost_usd"> {
  const priced = totals.cost_usd !== null;
  return {
    lost_ms: totals.failed_ms + totals.wait_ms + totals.compaction_ms + (totals.stalled_ms ?? 0),
    wasted_cost_usd: totals.wasted_cost_usd ?? (priced && totals.failed_attempts === 0 ? 0 : null),
    recovery_cost_usd: totals.recovery_cost_usd ?? (priced ? 0 : null),
  };
}

/** In order of credit. Each of these triggers means that pi's own loop would have given up. */
const RESCUING_TRIGGERS = ["fallback", "fix", "recovery", "marker", "extension"] as const;
export type Rescuer = (typeof RESCUING_TRIGGERS)[number] | "pi";

/** Whether pi would not have made an attempt with this trigger by itself, and we did. */
export const isSentByRecovery = (trigger: string | undefined): boolean =>
  trigger === "recovery" || trigger === "fallback" || trigger === "fix";

/** What an attempt spends of recovery's budget, given what it cost or is thought to have cost. */
export function recoveryCost(
  costUsd: number | null,
  { onFallback, free }: ModelChoice,
  { trigger, failed }: { trigger?: string; failed: boolean },
): number | null {
  return !free && (onFallback || (failed && isSentByRecovery(trigger))) ? costUsd : null;
}

/** Who is credited with a recovered task whose attempts had these triggers. */
export function rescuerOf(triggers: ReadonlySet<string>): Rescuer {
  return RESCUING_TRIGGERS.find((trigger) => triggers.has(trigger)) ?? "pi";
}

const REVISIONS_PER_STEP = 8;

/**
 * Ranks two records of one task. The one that knows of more attempts wins, then the one that saw the task end, then
 * the original over a fork's copy. A cancellation beats any other end: a session file reveals it only in later lines,
 * so the record that says "cancelled" is the one that has read further. A live task also counts each of its status
 * updates among its `steps`.
 */
export function taskRevision(steps: number, outcome: string, original: boolean): number {
  const seen = outcome === "unfinished" ? 0 : outcome === "cancelled" ? 2 : 1;
  return steps * REVISIONS_PER_STEP + seen * 2 + (original ? 1 : 0);
}

/** Stores give at least this revision to the end of a live task, since no count of attempts may replace it. */
export const FINAL_REVISION = 2 ** 20;

/** A finished task again, with money that pi spent after its end, and a revision that replaces the earlier record. */
export function withLateCost(task: Task, costUsd: number): Task {
  const revision = Math.max(task.revision, FINAL_REVISION) + 1;
  return makeRecord("tasks", task, { other_cost_usd: plus(task.other_cost_usd, costUsd), revision });
}

/** What a sender says of a running task, and its attempts do not. */
function sendersPart(status: Task): Partial<Task> {
  const { span_id, parent_span_id, parent_task_id, root_task_id, resumed, settings } = status;
  const { process_id, folder, session_file } = status;
  return { span_id, parent_span_id, parent_task_id, root_task_id, resumed, settings, process_id, folder, session_file };
}

/**
 * The row of a task whose end is not recorded, from its attempts in order of time. `stored` is the row that it has so
 * far, which may be its sender's own word.
 */
export function unfinishedTask(attempts: readonly [Attempt, ...Attempt[]], stored?: Task): Task {
  const status = stored?.outcome === "unfinished" && stored.source !== "import" ? stored : undefined;
  if (status && status.attempts >= attempts.length) return status;
  const totals = blankRecord("tasks");
  for (const attempt of attempts) addAttempt(totals, attempt);
  const [first] = attempts;
  const labels = [...Object.keys(LABEL_FIELDS), "root_session_id", "reader_version"].map((column) => [
    column,
    first[column as keyof Attempt],
  ]);
  const fromAttempts = {
    task_id: first.task_id,
    trace_id: first.trace_id,
    span_id: first.parent_span_id ?? first.span_id,
    started_at: first.task_started_at,
    revision: (status?.revision ?? 0) + (attempts.length - (status?.attempts ?? 0)) * REVISIONS_PER_STEP,
    outcome: "unfinished",
    waiting_until: attempts.at(-1)?.next_attempt_at,
  };
  const known = [totals, derivedTotals(totals), Object.fromEntries(labels), fromAttempts];
  return makeRecord("tasks", ...known, status ? sendersPart(status) : {});
}

/** The end of a task that was killed in a wait, from the last status that it gave. */
export function killedTask(status: Task, start: Pick<TaskStart, "spanId" | "parentSpanId">): Task {
  return {
    ...status,
    span_id: start.spanId,
    parent_span_id: start.parentSpanId,
    revision: FINAL_REVISION,
    outcome: "cancelled",
    cancelled_by: "signal",
    retry_at: status.waiting_until,
    waiting_until: null,
    waiting_for: null,
    alive_until: null,
  };
}
