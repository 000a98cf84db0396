// What a store reads back of a session, in order to work out what no span says.
import { DELAY_STAGES } from "../../../core/recording/episodes.ts";
import type { Attempt, Failure, Task } from "../../../core/recording/records.ts";

// biome-ignore format: lists of names
export const TASK_COLUMNS = [
  "task_id", "started_at", "duration_ms", "outcome", "rescued_by", "marker_retries", "trace_id", "session_id", "source",
  "project", "team", "host", "ci_run_id", "ci_run_url", "commit", "branch", "root_session_id",
] as const satisfies (keyof Task)[];

// biome-ignore format: lists of names
export const ATTEMPT_COLUMNS = [
  "task_id", "attempt_id", "started_at", "duration_ms", "attempt_no", "outcome", "trigger", "provider", "model",
  "next_attempt_at", "reason", "fingerprint", "rule_id", "error_class", "failure_kind", "http_status",
  "span_id", "repeats_span_id", "cause_model", "on_fallback", "fix",
] as const satisfies (keyof Attempt)[];

// biome-ignore format: lists of names
export const DELAY_COLUMNS = [
  "task_id", "failure_id", "started_at", "duration_ms", "stage", "provider", "model", "reason", "fingerprint",
  "error_class", "failure_kind", "http_status",
] as const satisfies (keyof Failure)[];

/** Of a failure: it held its task up, as a shared wait does. */
export const IS_DELAY_SQL = `stage IN ('${DELAY_STAGES.join("', '")}')`;

export type DelayRow = Pick<Failure, (typeof DELAY_COLUMNS)[number]>;
export type TaskRow = Pick<Task, (typeof TASK_COLUMNS)[number]>;
export type AttemptRow = Pick<Attempt, (typeof ATTEMPT_COLUMNS)[number]>;
export type SessionTask = TaskRow & { attempts: AttemptRow[]; failures: DelayRow[] };

/** A task that names no session is a session by itself. */
export const SESSION_KEY_SQL = "coalesce(session_id, task_id)";
export const sessionKeyOf = (task: Pick<Task, "session_id" | "task_id">): string => task.session_id ?? task.task_id;

/** A session and those of its children make a family. Its episodes can overlap, so they are derived together. */
export const FAMILY_SQL = "coalesce(root_session_id, session_id, task_id)";
export const familyOf = (task: Pick<Task, "root_session_id" | "session_id" | "task_id">): string =>
  task.root_session_id ?? sessionKeyOf(task);

export const compare = (one: string, other: string): number => (one < other ? -1 : one > other ? 1 : 0);

const byTaskOrder = (one: TaskRow, other: TaskRow): number =>
  compare(one.started_at, other.started_at) || compare(one.task_id, other.task_id);

export const byAttemptOrder = (one: AttemptRow, other: AttemptRow): number =>
  compare(one.started_at, other.started_at) ||
  (one.attempt_no ?? 0) - (other.attempt_no ?? 0) ||
  compare(one.attempt_id, other.attempt_id);

const byDelayOrder = (one: DelayRow, other: DelayRow): number =>
  compare(one.started_at, other.started_at) || compare(one.failure_id, other.failure_id);

/** Ties are broken by id, so that the order never depends on the engine or on what arrived first. */
export function inOrder<T extends TaskRow>(
  tasks: T[],
  attemptsOf: (task: T) => AttemptRow[] | undefined,
  delaysOf: (task: T) => DelayRow[] | undefined,
): SessionTask[] {
  return tasks.toSorted(byTaskOrder).map((task) => ({
    ...task,
    attempts: attemptsOf(task)?.toSorted(byAttemptOrder) ?? [],
    failures: delaysOf(task)?.toSorted(byDelayOrder) ?? [],
  }));
}
