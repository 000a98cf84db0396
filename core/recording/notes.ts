// What the live recorder knows and pi's own entries do not show. It goes into the session file as custom entries, so that
// an import tells the same story. A note holds no text. Anyone may have edited a file, so only its valid part is read.
import { isObject } from "../common/errors.ts";
import { FIELD_TYPES, type Field } from "./field-types.ts";
import { ATTEMPT_FIELDS, FAILURE_FIELDS, TASK_FIELDS } from "./fields.ts";
import { type Attempt, type Task, timeOrNull, WAIT_REASONS } from "./records.ts";
import type { Delay, DueRetry, ModelChoice, PlannedRetry } from "./task-events.ts";
import { isSentByRecovery } from "./totals.ts";

/** Follows an error: its headers, and what was decided. A later note on the same error adds to the earlier one. */
export const ERROR_NOTE_ENTRY = "retrace-error";
/** Comes before a reply that recovery had a hand in. */
export const ATTEMPT_NOTE_ENTRY = "retrace-attempt";
export const DELAY_NOTE_ENTRY = "retrace-delay";
/** What only the task's record says: how it ended in a wait, what a summary spent of recovery's budget, its children. */
export const TASK_NOTE_ENTRY = "retrace-task";

// biome-ignore format: lists of names
const COLUMNS = {
  error: ["http_status", "retry_after_ms", "resets_at", "error_class", "confidence", "decision", "next_step", "next_attempt_at"],
  attempt: ["fix", "estimated_cost_usd"],
  delay: ["provider", "model", "failure_kind", "http_status", "error_code", "reason", "error_class", "fingerprint"],
  task: ["outcome", "cancelled_by", "cancel_signal", "retry_at", "recovery_cost_usd"],
} as const;

export type ErrorNote = Partial<Pick<Attempt, (typeof COLUMNS.error)[number]>> & { dueRetry?: DueRetry };
export type AttemptNote = Partial<Pick<Attempt, (typeof COLUMNS.attempt)[number]>> &
  ModelChoice &
  Partial<Omit<PlannedRetry, "fix">>;
export type TaskNote = Partial<Pick<Task, (typeof COLUMNS.task)[number]>> & { childSessions?: string[] };

const DUE_RETRIES: readonly DueRetry[] = ["native", "marker", "recovery", "fallback", "fix"];
const DELAY_KINDS: readonly Delay["kind"][] = ["shared wait", "summary failure", "summary wait"];

const oneOf = <T>(values: readonly T[], value: unknown): T | undefined => values.find((known) => known === value);

/** These columns of the data, where it has a value that fits. */
function columnsIn(data: object, columns: readonly string[], fields: Record<string, Field>): object {
  const fitted = columns.map((column) => [
    column,
    FIELD_TYPES[fields[column]?.type ?? "text"].fit(Reflect.get(data, column)),
  ]);
  return Object.fromEntries(fitted.filter(([, value]) => value !== null));
}

/**
 * Undefined for a plain error that pi retries, since pi's entries say enough of those. Of a plain error that ends its
 * call, the note says only that: whatever reply follows is then known to be another extension's doing.
 */
export function errorNoteOf(attempt: Attempt, dueRetry: DueRetry | undefined): ErrorNote | undefined {
  if (attempt.outcome !== "error") return undefined;
  const namesTime = attempt.retry_after_ms !== null || attempt.resets_at !== null;
  if (namesTime || isSentByRecovery(dueRetry) || isSentByRecovery(attempt.trigger)) {
    return { ...columnsIn(attempt, COLUMNS.error, ATTEMPT_FIELDS), dueRetry };
  }
  return dueRetry || attempt.decision === "compact" ? undefined : { next_step: "stop" };
}

export function readErrorNote(data: unknown): ErrorNote {
  if (!isObject(data)) return {};
  const dueRetry = oneOf(DUE_RETRIES, data.dueRetry);
  return { ...columnsIn(data, COLUMNS.error, ATTEMPT_FIELDS), ...(dueRetry && { dueRetry }) };
}

export function readAttemptNote(data: unknown): AttemptNote | undefined {
  if (!isObject(data)) return undefined;
  return {
    ...columnsIn(data, COLUMNS.attempt, ATTEMPT_FIELDS),
    onFallback: data.onFallback === true,
    free: data.free === true,
    trigger: oneOf(DUE_RETRIES, data.trigger),
    waitReason: oneOf(WAIT_REASONS, data.waitReason),
  };
}

export const delayNoteOf = (delay: Delay): Delay => ({
  ...delay,
  cause: columnsIn(delay.cause, COLUMNS.delay, FAILURE_FIELDS),
});

export function readDelayNote(data: unknown): Delay | undefined {
  if (!isObject(data) || !isObject(data.cause)) return undefined;
  const [kind, durationMs] = [oneOf(DELAY_KINDS, data.kind), FIELD_TYPES.integer.fit(data.durationMs)];
  const { startedAtMs, cause } = data;
  if (!kind || durationMs === null || typeof startedAtMs !== "number" || !timeOrNull(startedAtMs)) return undefined;
  return delayNoteOf({ kind, startedAtMs, durationMs, cause });
}

export function readTaskNote(data: unknown): TaskNote {
  if (!isObject(data)) return {};
  const childSessions = Array.isArray(data.childSessions) ? data.childSessions.map(String) : undefined;
  return { ...columnsIn(data, COLUMNS.task, TASK_FIELDS), childSessions };
}
