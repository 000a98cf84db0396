// This file runs in the browser too, so it imports nothing.

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** A task can sleep until a monthly cap is reset. Searches for the other records of a task reach this far. */
export const LONGEST_TASK_MS = 40 * DAY_MS;

/** The one spelling of a stored time. */
export const isoTime = (ms: number): string => new Date(ms).toISOString();

export const startOf = (record: { started_at: string }): number => Date.parse(record.started_at);

/** A record of unknown length ends where it starts. */
export const endOf = (record: { started_at: string; duration_ms: number | null }): number =>
  startOf(record) + (record.duration_ms ?? 0);
