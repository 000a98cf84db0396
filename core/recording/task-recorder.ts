import { digest } from "../common/hash.ts";
import { isoTime } from "../common/time.ts";
import { failureKind } from "../errors/failure-kind.ts";
import {
  type Attempt,
  type Entry,
  type Failure,
  fillRecord,
  makeRecord,
  type Part,
  type Task,
  type Trigger,
  timeOrNull,
  type WaitReason,
} from "./records.ts";
import type {
  Cancellation,
  Delay,
  DueRetry,
  ModelChoice,
  Observation,
  PlannedRetry,
  TaskStart,
  ToolFailure,
} from "./task-events.ts";
import {
  credit,
  noProgress,
  nothingSinceLast,
  outcomeOf,
  type TaskProgress,
  totalsOf,
  waitedMs,
} from "./task-progress.ts";
import {
  addAttempt,
  derivedTotals,
  FINAL_REVISION,
  isSentByRecovery,
  plus,
  recoveryCost,
  rescuerOf,
  taskRevision,
} from "./totals.ts";

const nameOf = ({ provider, model }: Partial<Attempt>): string => `${provider}/${model}`;

/** pi backs off before each retry of its own. Where we hold a retry for longer, recovery says why. */
const usualWaitReason = (trigger: DueRetry): WaitReason | undefined =>
  isSentByRecovery(trigger) ? undefined : "backoff";

/**
 * Groups attempts into calls and one task, and says why each was made.
 * Live events and session files both feed it, so they cannot count differently.
 */
export class TaskRecorder {
  readonly start: TaskStart;
  /** What every record says of its task. */
  readonly #belonging: TaskStart["labels"] & Pick<Attempt, "task_id" | "task_started_at" | "trace_id">;
  readonly #emit: (entry: Entry) => void;
  readonly #progress: TaskProgress;
  #blankAttempt?: Attempt;

  constructor(start: TaskStart, emit: (entry: Entry) => void, progress = noProgress()) {
    this.#progress = progress;
    this.start = start;
    this.#belonging = {
      ...start.labels,
      task_id: start.taskId,
      task_started_at: isoTime(start.atMs),
      trace_id: start.traceId,
    };
    this.#emit = emit;
  }

  get progress(): Readonly<TaskProgress> {
    return this.#progress;
  }

  /** Goes on from here by itself, and leaves this one as it is. */
  copy(): TaskRecorder {
    return new TaskRecorder(this.start, this.#emit, structuredClone(this.#progress));
  }

  get lastAttempt(): Attempt | undefined {
    return this.#progress.last?.attempt;
  }

  get dueRetry(): DueRetry | undefined {
    return this.#progress.last?.due?.trigger;
  }

  /** pi's own count for the attempt that comes next. It starts again from 0 once pi has given up. */
  get nextRetryNo(): number {
    const count = this.#progress.last?.attempt.retry_no ?? 0;
    if (this.dueRetry === "provider") return count;
    return this.dueRetry === "native" || this.dueRetry === "marker" ? count + 1 : 0;
  }

  /** A steering message or a follow-up has entered the conversation. */
  noteInput(): void {
    this.#progress.sinceLast.input = true;
  }

  /** The task began with `/retries resume`, and not with a prompt. */
  noteResume(): void {
    if (!this.#progress.last) this.#progress.totals.resumed = 1;
  }

  /** A compaction that was made in order to repeat the last attempt. `durationMs` includes its delays. */
  noteCompaction(durationMs: number, costUsd: number | null, succeeded: boolean): void {
    const { sinceLast } = this.#progress;
    this.#countCompactionTime(Math.max(0, durationMs - sinceLast.compactionMs));
    this.noteCompactionCost(costUsd);
    sinceLast.compacted = succeeded;
  }

  noteCompactionCost(costUsd: number | null): void {
    this.#progress.totals.compaction_cost_usd = plus(this.#progress.totals.compaction_cost_usd, costUsd);
  }

  /** What a summary spent of recovery's budget. */
  noteRecoveryCost(costUsd: number | null): void {
    this.#progress.totals.recovery_cost_usd = plus(this.#progress.totals.recovery_cost_usd, costUsd);
  }

  /** Money that pi counts, and that paid for neither an attempt nor a compaction after an overflow. */
  noteOtherCost(costUsd: number | null): void {
    this.#progress.totals.other_cost_usd = plus(this.#progress.totals.other_cost_usd, costUsd);
  }

  /** The last attempt will be repeated after all, or in another way than was planned. */
  expectRetry(retry: PlannedRetry): void {
    const { last } = this.#progress;
    if (last) last.due = { ...last.due, ...retry };
  }

  /** The retry that was due will never come. The wait for it still counts, up to `atMs` if that is known. */
  dropRetry(atMs: number | null): void {
    const { totals, last, sinceLast } = this.#progress;
    if (!last?.due) return;
    totals.wait_ms += waitedMs(this.#progress, atMs ?? 0, true);
    last.endedAtMs = Math.max(last.endedAtMs, atMs ?? 0);
    last.due = undefined;
    sinceLast.compactionMs = sinceLast.sharedWaitMs = 0;
  }

  noteCancellation(cancellation: Cancellation): void {
    // A session file shows that a task was cancelled before it shows by whom.
    const { by, signal } = this.#progress.cancellation?.by ? this.#progress.cancellation : cancellation;
    this.#progress.cancellation = { ...cancellation, ...this.#progress.cancellation, by, signal };
    this.dropRetry(cancellation.confirmedAtMs);
  }

  addAttempt(seen: Observation): Attempt {
    const progress = this.#progress;
    const { totals, last, sinceLast } = progress;
    if (last?.due?.trigger === "fallback") progress.ownModel ??= nameOf(last.attempt);
    const onFallback = progress.ownModel !== undefined && progress.ownModel !== nameOf(seen);
    const choice = seen.choice ?? { onFallback, free: false };
    const trigger = this.#nextTrigger(choice);
    if (last && trigger === "initial" && last.attempt.outcome === "error") progress.someCallFailed = true;
    if (last && trigger === "extension") this.#amendDecision(last.attempt);
    const repeated = trigger === "initial" ? undefined : last?.attempt;
    const cause = repeated ?? sinceLast.sharedCause;
    const costUsd = seen.cost_usd ?? seen.estimated_cost_usd ?? null;
    this.#blankAttempt ??= makeRecord("attempts", this.#belonging, { parent_span_id: this.start.spanId });
    const attempt = fillRecord("attempts", fillRecord("attempts", { ...this.#blankAttempt }, seen), {
      started_at: isoTime(seen.startedAtMs),
      revision: this.#revision(seen.dueRetry !== undefined || seen.decision === "retry" || seen.decision === "compact"),
      repeats_span_id: repeated?.span_id,
      call_id: repeated?.call_id ?? seen.attempt_id,
      attempt_no: (repeated?.attempt_no ?? 0) + 1,
      retry_no: this.nextRetryNo,
      trigger,
      fix: last?.due?.fix,
      wait_ms: waitedMs(this.#progress, seen.startedAtMs, repeated !== undefined),
      wait_reason: sinceLast.sharedCause ? "shared" : last?.due?.waitReason,
      on_fallback: choice.onFallback ? 1 : null,
      recovery_cost_usd: recoveryCost(costUsd, choice, { trigger, failed: seen.outcome === "error" }),
      failure_kind: seen.outcome === "cancelled" ? failureKind({}, true) : undefined,
      cause_rule_id: repeated?.rule_id,
      cause_reason: cause?.reason,
      cause_fingerprint: cause?.fingerprint,
      cause_provider: cause?.provider,
      cause_model: cause?.model,
    });
    addAttempt(totals, attempt);
    credit(progress, attempt);
    const due = seen.dueRetry && { trigger: seen.dueRetry, waitReason: usualWaitReason(seen.dueRetry) };
    progress.last = { attempt, endedAtMs: seen.startedAtMs + (attempt.duration_ms ?? 0), due };
    progress.sinceLast = nothingSinceLast();
    this.#emit({ kind: "attempts", record: attempt });
    return attempt;
  }

  addToolFailure({ toolCallId, name, startedAtMs, durationMs, aborted, cause }: ToolFailure): void {
    const failure_kind = cause?.failure_kind ?? failureKind({ stage: "tool" }, aborted);
    const failure = { ...cause, stage: "tool", failure_kind, name, tool_call_id: toolCallId, duration_ms: durationMs };
    this.#addFailure(toolCallId, startedAtMs, failure);
  }

  addDelay({ kind, startedAtMs, durationMs, cause }: Delay): Failure {
    const { totals, sinceLast } = this.#progress;
    if (kind === "shared wait") {
      sinceLast.sharedWaitMs += durationMs;
      sinceLast.sharedCause = cause;
    } else this.#countCompactionTime(durationMs);
    return this.#addFailure(`${this.start.taskId} ${kind} ${startedAtMs}`, startedAtMs, {
      ...cause,
      stage: kind === "summary failure" ? "compaction" : "wait",
      failure_kind: cause.failure_kind ?? failureKind({ status: cause.http_status }),
      name: cause.model ?? totals.model,
      duration_ms: durationMs,
    });
  }

  /** pi could not send a request at all, for want of a key or a model. */
  addSetupFailure(failure: Part<Failure>): Failure {
    this.#progress.someCallFailed = true;
    this.#progress.totals.provider = failure.provider ?? null;
    this.#progress.totals.model = failure.model ?? null;
    return this.#addFailure(this.start.taskId, this.start.atMs, { ...failure, stage: "setup", name: failure.model });
  }

  /** `extra` is what only a live pi knows. */
  finish(atMs: number, extra: Partial<Task> = {}): Task {
    const task = this.summary(atMs, extra);
    this.#emit({ kind: "tasks", record: task });
    return task;
  }

  /** The task's record, if it ended at this time. */
  summary(atMs: number, extra: Partial<Task> = {}): Task {
    const { credited, cancellation } = this.#progress;
    const [outcome, last] = [outcomeOf(this.#progress), this.lastAttempt];
    const stalled = cancellation?.by === "signal" && last?.outcome === "cancelled";
    const totals = { ...totalsOf(this.#progress), stalled_ms: stalled ? last.duration_ms : null };
    return this.#record(atMs, outcome, totals, {
      no_answer: outcome === "cancelled" ? null : last?.no_answer,
      rescued_by: outcome === "recovered" ? rescuerOf(new Set(credited)) : null,
      cancelled_by: cancellation?.by,
      cancel_signal: cancellation?.signal,
      cancel_requested_at: timeOrNull(cancellation?.requestedAtMs),
      cancel_confirmed_at: timeOrNull(cancellation?.confirmedAtMs),
      tools_interrupted: cancellation?.tools.join(","),
      ...extra,
    });
  }

  /**
   * Says that the task is still under way. Other backends would keep every copy of one span, so each status is a span
   * of its own, below the task's.
   */
  reportStatus(atMs: number, extra: Partial<Task>, openWaitMs = 0): Task {
    this.#progress.statusNo = (this.#progress.statusNo ?? -1) + 1;
    const totals = totalsOf(this.#progress);
    if (this.dueRetry) totals.wait_ms = this.#progress.totals.wait_ms + waitedMs(this.#progress, atMs, true);
    else totals.wait_ms += openWaitMs;
    const task = this.#record(atMs, "unfinished", totals, extra);
    task.revision = Math.min(task.revision, FINAL_REVISION - 1);
    task.span_id = digest(`${task.task_id} ${this.#progress.statusNo}`, 16);
    task.parent_span_id = this.start.spanId;
    if (this.#progress.statusNo === 0) task.duration_ms = null;
    this.#emit({ kind: "tasks", record: task });
    return task;
  }

  #record(atMs: number, outcome: string, totals: Task, more: Partial<Task>): Task {
    const { spanId, parentSpanId, copied, context = {} } = this.start;
    const own = {
      span_id: spanId,
      parent_span_id: parentSpanId,
      started_at: isoTime(this.start.atMs),
      revision: taskRevision(totals.attempts + (this.#progress.statusNo ?? 0), outcome, !copied),
      outcome,
      duration_ms: Math.max(0, atMs - this.start.atMs),
    };
    return makeRecord("tasks", totals, derivedTotals(totals), this.#belonging, context, own, more);
  }

  #countCompactionTime(durationMs: number): void {
    this.#progress.totals.compaction_ms += durationMs;
    this.#progress.sinceLast.compactionMs += durationMs;
  }

  /** `name` tells this failure from others after the same attempt. Some providers reuse tool call ids in each reply. */
  #addFailure(name: string, startedAtMs: number, failure: Part<Failure>): Failure {
    const attemptId = this.#progress.last?.attempt.attempt_id ?? null;
    const id = digest(`${attemptId} ${name}`, 32);
    const { provider, model } = this.#progress.totals;
    const record = makeRecord("failures", this.#belonging, { provider, model }, failure, {
      failure_id: id,
      span_id: id.slice(16),
      parent_span_id: this.start.spanId,
      started_at: isoTime(startedAtMs),
      revision: this.#revision(false),
      attempt_id: attemptId,
    });
    this.#emit({ kind: "failures", record });
    return record;
  }

  #nextTrigger({ onFallback }: ModelChoice): Trigger {
    const { last, sinceLast } = this.#progress;
    // A return to the user's own model is no fallback.
    if (last?.due) return last.due.trigger === "fallback" && !onFallback ? "recovery" : last.due.trigger;
    if (last && sinceLast.compacted) return "compaction";
    return last?.attempt.outcome === "error" && !sinceLast.input ? "extension" : "initial";
  }

  /** The error was recorded as final before anyone could know that another extension would go on. */
  #amendDecision(attempt: Attempt): void {
    if (attempt.decision === "retry") return;
    this.#emit({ kind: "attempts", record: { ...attempt, decision: "retry", revision: this.#revision(true) } });
  }

  /** A record that knows the attempt was repeated beats one that does not; then an original beats a fork's copy. */
  #revision(repeated: boolean): number {
    return (repeated ? 2 : 0) + (this.start.copied ? 0 : 1);
  }
}
