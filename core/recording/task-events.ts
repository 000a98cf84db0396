// What a TaskRecorder is told, by the live extension or by an import.
import type { Attempt, AttemptOutcome, Failure, Labels, Part, Task, Trigger, WaitReason } from "./records.ts";

export interface TaskStart {
  taskId: string;
  traceId: string;
  spanId: string;
  parentSpanId: string | null;
  atMs: number;
  /** What each of its records says. */
  labels: Partial<Labels & Pick<Task, "root_session_id" | "reader_version">>;
  /** What only the task's own record says: who started it, and where it runs. */
  context?: Partial<Pick<Task, "parent_task_id" | "root_task_id" | "process_id" | "folder" | "session_file">>;
  /** True of what a fork has copied from its parent session. */
  copied?: boolean;
}

/** The triggers that are known before the attempt is made. */
export type DueRetry = Exclude<Trigger, "initial" | "compaction" | "extension">;

/** How the last attempt is about to be repeated. */
export interface PlannedRetry {
  trigger: DueRetry;
  waitReason?: WaitReason;
  fix?: string;
}

/** What recovery knows of the model that a request goes to. */
export interface ModelChoice {
  /** Recovery chose it, and not the user. */
  onFallback: boolean;
  /** It is on a subscription, so its requests spend nothing of recovery's budget. */
  free: boolean;
}

/** The error that a wait is for. */
export type WaitCause = Partial<
  Pick<Failure, "provider" | "model" | "reason" | "error_class" | "fingerprint" | "http_status" | "error_code">
>;

/** Time that a task lost outside its attempts: a shared wait, or a summary's failed request or wait. */
export interface Delay {
  kind: "shared wait" | "summary failure" | "summary wait";
  startedAtMs: number;
  durationMs: number;
  cause: Part<Failure>;
}

/** One try at a call: the columns that can be told without knowing what came before it. */
export interface Observation extends Partial<Attempt> {
  attempt_id: string;
  span_id: string;
  outcome: AttemptOutcome;
  startedAtMs: number;
  /** How this attempt is about to be repeated, if it is. */
  dueRetry?: DueRetry;
  /** If left out, it is inferred from the triggers, which is all that an older session file has. */
  choice?: ModelChoice;
}

export interface Cancellation {
  /** Null if nobody saw who it was, as in a session file. */
  by: "user" | "signal" | null;
  signal?: string;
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
  /** Of a request that a script in the tool made to a model. */
  cause?: Part<Failure>;
}
