import { type Attempt, blankRecord, type Task } from "./records.ts";
import type { Cancellation, PlannedRetry, WaitCause } from "./task-events.ts";

/** How far a task has come. It is plain data, so that an import can stop inside a task and go on in a later run. */
export interface TaskProgress {
  totals: Task;
  /** The triggers of the call under way. */
  triggers: string[];
  /** The triggers that are credited with the calls that have succeeded. */
  credited: string[];
  /** The model that the first switch to a fallback left. */
  ownModel?: string;
  last?: { attempt: Attempt; endedAtMs: number; due?: PlannedRetry };
  sinceLast: { input?: true; compacted?: boolean; compactionMs: number; sharedWaitMs: number; sharedCause?: WaitCause };
  /** The number of the latest status that was reported, from 0. */
  statusNo?: number;
  someCallFailed: boolean;
  cancellation?: Cancellation;
}

export const nothingSinceLast = (): TaskProgress["sinceLast"] => ({ compactionMs: 0, sharedWaitMs: 0 });

export const noProgress = (): TaskProgress => ({
  totals: blankRecord("tasks"),
  triggers: [],
  credited: [],
  sinceLast: nothingSinceLast(),
  someCallFailed: false,
});

/** The totals, with a shared wait that no attempt has followed yet. */
export function totalsOf({ totals, sinceLast }: TaskProgress): Task {
  const { provider, model } = totals.attempts === 0 ? { ...totals, ...sinceLast.sharedCause } : totals;
  return { ...totals, provider, model, wait_ms: totals.wait_ms + sinceLast.sharedWaitMs };
}

/** All the time before a retry is a wait. Before a call's first attempt, only a shared wait is. */
export function waitedMs({ last, sinceLast }: TaskProgress, untilMs: number, beforeRetry: boolean): number {
  const gapMs = last && beforeRetry ? untilMs - last.endedAtMs - sinceLast.compactionMs : 0;
  return Math.max(gapMs, sinceLast.sharedWaitMs);
}

/** A fallback is credited only with a reply of its own. If it failed too, recovery still kept the call alive. */
export function credit(progress: TaskProgress, { trigger, outcome, on_fallback, fix }: Attempt): void {
  if (trigger === "initial") progress.triggers = fix ? ["fix"] : [];
  else if (!progress.triggers.includes(trigger)) progress.triggers.push(trigger);
  if (outcome !== "ok" || trigger === "initial") return;
  const credits = progress.triggers.map((used) => (used === "fallback" && !on_fallback ? "recovery" : used));
  progress.credited = [...new Set([...progress.credited, ...credits])];
}

/** The task's outcome, if it ended now. */
export function outcomeOf({ totals, last, cancellation, someCallFailed }: TaskProgress): string {
  const lastOutcome = last?.attempt.outcome;
  if (cancellation || lastOutcome === "cancelled") return "cancelled";
  if (someCallFailed || lastOutcome === "error") return "failed";
  return totals.failed_attempts > 0 ? "recovered" : "ok";
}
