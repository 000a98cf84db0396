import { clip } from "../common/text.ts";
import { failureKind } from "./classify.ts";
import { digest } from "./identity.ts";
import {
  type Attempt,
  type AttemptOutcome,
  type Diagnosis,
  type Entry,
  isoTime,
  type Labels,
  type Task,
  type Trigger,
  type Usage,
} from "./records.ts";
import { addAttempt, closeTotals, noTotals, plus, taskRevision } from "./totals.ts";

export const MAX_LABEL_LENGTH = 256;

export interface TaskStart {
  taskId: string;
  traceId: string;
  spanId: string;
  parentSpanId: string | null;
  atMs: number;
  labels: Labels;
  /** True of what a fork has copied from its parent session. */
  copied?: boolean;
}

export type DueRetry = Extract<Trigger, "native" | "marker" | "provider">;

export type Setting = Pick<Attempt, "max_retries" | "endpoint_host" | "pi_version" | "mode">;

/** One try at a call, as far as it can be told without knowing what came before. */
export interface Observation {
  id: string;
  spanId: string;
  key: string | null;
  startedAtMs: number;
  /** Null if only the moment of its failure is known. */
  durationMs: number | null;
  provider: string | null;
  model: string | null;
  outcome: AttemptOutcome;
  finishReason: string | null;
  usage: Usage;
  setting: Setting;
  diagnosis?: Diagnosis;
  estimatedCostUsd?: number | null;
  /** How this error is about to be retried, if it is. */
  dueRetry?: DueRetry;
}

export interface Cancellation {
  requestedAtMs: number | null;
  confirmedAtMs: number | null;
  tools: readonly string[];
}

export interface ToolFailure {
  toolCallId: string;
  name: string;
  startedAtMs: number;
  durationMs: number | null;
  aborted: boolean;
}

const label = (text: string | null): string | null => (text ? clip(text, MAX_LABEL_LENGTH) : null);
const timeOrNull = (ms: number | null | undefined): string | null => (ms == null ? null : isoTime(ms));

/**
 * Groups attempts into calls and one task, and says why each was made.
 * Live events and session files both feed it, so they cannot count differently.
 */
export class TaskRecorder {
  readonly #start: TaskStart;
  readonly #startedAt: string;
  readonly #emit: (entry: Entry) => void;
  readonly #totals = noTotals();
  #last?: { attempt: Attempt; endedAtMs: number; dueRetry?: DueRetry };
  #sinceLast = { input: false, compacted: false, compactionMs: 0 };
  #someCallFailed = false;
  #cancellation?: Cancellation;

  constructor(start: TaskStart, emit: (entry: Entry) => void) {
    const { session_id, project, team, host, source } = start.labels;
    this.#start = {
      ...start,
      labels: { session_id: label(session_id), project: label(project), team: label(team), host: label(host), source },
    };
    this.#startedAt = isoTime(start.atMs);
    this.#emit = emit;
  }

  get lastAttempt(): Attempt | undefined {
    return this.#last?.attempt;
  }

  get dueRetry(): DueRetry | undefined {
    return this.#last?.dueRetry;
  }

  /** pi's own count for the attempt that comes next. */
  get nextRetryNo(): number {
    const count = this.#last?.attempt.retry_no ?? 0;
    if (!this.dueRetry) return 0;
    return this.dueRetry === "provider" ? count : count + 1;
  }

  /** A steering message or a follow-up has entered the conversation. */
  noteInput(): void {
    this.#sinceLast.input = true;
  }

  /** A compaction that pi began in order to repeat the last attempt. */
  noteCompaction(durationMs: number, costUsd: number | null, succeeded: boolean): void {
    this.#totals.compaction_ms += durationMs;
    this.#totals.compaction_cost_usd = plus(this.#totals.compaction_cost_usd, costUsd);
    this.#sinceLast.compactionMs += durationMs;
    this.#sinceLast.compacted = succeeded;
  }

  /** The user stopped the task. A wait that was under way ends here, and its retry never comes. */
  noteCancellation(cancellation: Cancellation): void {
    this.#cancellation ??= cancellation;
    if (!this.#last?.dueRetry) return;
    this.#totals.wait_ms += Math.max(0, (cancellation.confirmedAtMs ?? 0) - this.#last.endedAtMs);
    this.#last.dueRetry = undefined;
  }

  addAttempt(seen: Observation): Attempt {
    const trigger = this.#nextTrigger();
    const last = this.#last;
    if (last && trigger === "initial" && last.attempt.outcome === "error") this.#someCallFailed = true;
    if (last && trigger === "extension") this.#amendDecision(last.attempt);
    const repeated = trigger === "initial" ? undefined : last;
    const cause = repeated?.attempt;
    const { usage, setting, diagnosis } = seen;
    const { labels } = this.#start;

    // Spelt out, not spread: an import builds hundreds of thousands of these.
    const attempt: Attempt = {
      task_id: this.#start.taskId,
      task_started_at: this.#startedAt,
      trace_id: this.#start.traceId,
      span_id: seen.spanId,
      parent_span_id: this.#start.spanId,
      repeats_span_id: cause?.span_id ?? null,
      started_at: isoTime(seen.startedAtMs),
      session_id: labels.session_id,
      project: labels.project,
      team: labels.team,
      host: labels.host,
      source: labels.source,
      revision: this.#revision(diagnosis?.decision === "retry" || diagnosis?.decision === "compact"),
      attempt_id: seen.id,
      attempt_key: seen.key,
      call_id: cause?.call_id ?? seen.id,
      attempt_no: (cause?.attempt_no ?? 0) + 1,
      retry_no: this.nextRetryNo,
      max_retries: setting.max_retries,
      trigger,
      outcome: seen.outcome,
      finish_reason: label(seen.finishReason),
      duration_ms: seen.durationMs,
      wait_ms: repeated ? Math.max(0, seen.startedAtMs - repeated.endedAtMs - this.#sinceLast.compactionMs) : 0,
      provider: label(seen.provider),
      model: label(seen.model),
      endpoint_host: label(setting.endpoint_host),
      pi_version: setting.pi_version,
      mode: setting.mode,
      input_tokens: usage.input_tokens,
      output_tokens: usage.output_tokens,
      cache_read_tokens: usage.cache_read_tokens,
      cache_write_tokens: usage.cache_write_tokens,
      cost_usd: usage.cost_usd,
      estimated_cost_usd: seen.estimatedCostUsd ?? null,
      http_status: diagnosis?.http_status ?? null,
      error_code: diagnosis?.error_code ?? null,
      stage: diagnosis?.stage ?? null,
      failure_kind: seen.outcome === "cancelled" ? failureKind({}, true) : (diagnosis?.failure_kind ?? null),
      rule_id: diagnosis?.rule_id ?? null,
      verdict: diagnosis?.verdict ?? null,
      reason: label(diagnosis?.reason ?? null),
      pi_action: diagnosis?.pi_action ?? null,
      decision: diagnosis?.decision ?? null,
      retry_after_ms: diagnosis?.retry_after_ms ?? null,
      fingerprint: diagnosis?.fingerprint ?? null,
      error_text: diagnosis?.error_text ?? null,
      cause_rule_id: cause?.rule_id ?? null,
      cause_reason: cause?.reason ?? null,
      cause_fingerprint: cause?.fingerprint ?? null,
    };
    addAttempt(this.#totals, attempt);
    this.#last = { attempt, endedAtMs: seen.startedAtMs + (seen.durationMs ?? 0), dueRetry: seen.dueRetry };
    this.#sinceLast = { input: false, compacted: false, compactionMs: 0 };
    this.#emit({ kind: "attempts", record: attempt });
    return attempt;
  }

  addToolFailure({ toolCallId, name, startedAtMs, durationMs, aborted }: ToolFailure): void {
    const attemptId = this.#last?.attempt.attempt_id ?? null;
    // Some providers number tool calls from 0 in every reply.
    const id = digest(`${attemptId} ${toolCallId}`, 32);
    this.#emit({
      kind: "failures",
      record: {
        ...this.#start.labels,
        failure_id: id,
        task_id: this.#start.taskId,
        task_started_at: this.#startedAt,
        trace_id: this.#start.traceId,
        span_id: id.slice(16),
        parent_span_id: this.#start.spanId,
        started_at: isoTime(startedAtMs),
        revision: this.#revision(false),
        attempt_id: attemptId,
        tool_call_id: label(toolCallId),
        stage: "tool",
        failure_kind: failureKind({ stage: "tool" }, aborted),
        name: label(name),
        provider: this.#totals.provider,
        model: this.#totals.model,
        duration_ms: durationMs,
      },
    });
  }

  finish(atMs: number): Task {
    const { taskId, traceId, spanId, parentSpanId, labels, copied } = this.#start;
    const task: Task = {
      ...labels,
      ...closeTotals(this.#totals),
      task_id: taskId,
      trace_id: traceId,
      span_id: spanId,
      parent_span_id: parentSpanId,
      started_at: this.#startedAt,
      revision: taskRevision(this.#totals.attempts, this.#outcome(), !copied),
      outcome: this.#outcome(),
      duration_ms: Math.max(0, atMs - this.#start.atMs),
      cancel_requested_at: timeOrNull(this.#cancellation?.requestedAtMs),
      cancel_confirmed_at: timeOrNull(this.#cancellation?.confirmedAtMs),
      tools_interrupted: label(this.#cancellation?.tools.join(",") ?? null),
    };
    this.#emit({ kind: "tasks", record: task });
    return task;
  }

  #nextTrigger(): Trigger {
    if (this.#last?.dueRetry) return this.#last.dueRetry;
    if (this.#last && this.#sinceLast.compacted) return "compaction";
    return this.#last?.attempt.outcome === "error" && !this.#sinceLast.input ? "extension" : "initial";
  }

  /** The error was recorded as final before anyone could know that another extension would go on. */
  #amendDecision(attempt: Attempt): void {
    if (attempt.decision === "retry") return;
    this.#emit({ kind: "attempts", record: { ...attempt, decision: "retry", revision: this.#revision(true) } });
  }

  /** A record that knows the attempt was repeated beats one that does not; then an original beats a fork's copy. */
  #revision(repeated: boolean): number {
    return (repeated ? 2 : 0) + (this.#start.copied ? 0 : 1);
  }

  #outcome(): string {
    const lastOutcome = this.#last?.attempt.outcome;
    if (this.#cancellation || lastOutcome === "cancelled") return "cancelled";
    if (this.#someCallFailed || lastOutcome === "error") return "failed";
    return this.#totals.failed_attempts > 0 ? "recovered" : "ok";
  }
}
