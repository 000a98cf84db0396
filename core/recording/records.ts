// The three kinds of record, built from the table of fields. Enumerations are plain strings in a record, because a
// collector must keep values that a later release adds.
import { isoTime } from "../common/time.ts";
import { FIELD_TYPES, type Field, LAST_TIME_MS, type RecordOf } from "./field-types.ts";
import {
  ATTEMPT_FIELDS,
  type ERROR_FIELDS,
  FAILURE_FIELDS,
  type LABEL_FIELDS,
  TASK_FIELDS,
  type USAGE_FIELDS,
} from "./fields.ts";

export const TRIGGERS = [
  "initial",
  "native",
  "marker",
  "provider",
  "compaction",
  "recovery",
  "fallback",
  "fix",
  "extension",
] as const;
export type Trigger = (typeof TRIGGERS)[number];
export const WAIT_REASONS = ["backoff", "hint", "reset", "probe", "doubt", "shared"] as const;
export type WaitReason = (typeof WAIT_REASONS)[number];
export type AttemptOutcome = "ok" | "error" | "cancelled" | "resent";
export type Stage = "request" | "stream" | "decode" | "tool" | "resource" | "compaction" | "setup";

/** What a span holds by itself, and so needs no attribute for. */
export interface SpanIdentity {
  trace_id: string;
  span_id: string;
  parent_span_id: string | null;
  started_at: string;
}

export type Labels = RecordOf<typeof LABEL_FIELDS>;
export type Usage = RecordOf<typeof USAGE_FIELDS>;
export type Diagnosis = RecordOf<typeof ERROR_FIELDS>;

export type Task = SpanIdentity & RecordOf<typeof TASK_FIELDS>;
export type Attempt = SpanIdentity &
  RecordOf<typeof ATTEMPT_FIELDS> & { task_started_at: string; repeats_span_id: string | null };
/** A failure that is not an attempt: of a tool, a compaction, pi's set-up, or a config file of ours. */
export type Failure = SpanIdentity & RecordOf<typeof FAILURE_FIELDS>;

/** Some values for a record. One that is null or left out is not known. */
export type Part<R> = { [Column in keyof R]?: R[Column] | null };

export interface Records {
  tasks: Task[];
  attempts: Attempt[];
  failures: Failure[];
}

export type Kind = keyof Records;
export type Entry = { [K in Kind]: { kind: K; record: Records[K][number] } }[Kind];
export const KINDS: readonly Kind[] = ["attempts", "failures", "tasks"];

export const FIELDS: Record<Kind, [column: string, field: Field][]> = {
  tasks: Object.entries(TASK_FIELDS),
  attempts: Object.entries(ATTEMPT_FIELDS),
  failures: Object.entries(FAILURE_FIELDS),
};

function byKind<T>(make: (kind: Kind) => T): Record<Kind, T> {
  return { tasks: make("tasks"), attempts: make("attempts"), failures: make("failures") };
}

const SPAN_COLUMNS = ["trace_id", "span_id", "parent_span_id", "started_at"];

/** Every property of a record, and so every column of its table. */
export const COLUMNS = byKind((kind) => [
  ...SPAN_COLUMNS,
  ...FIELDS[kind].map(([column]) => column),
  ...(kind === "attempts" ? ["repeats_span_id"] : []),
]);

/** The fields that stay on the machine that ran pi. Whatever sends records elsewhere leaves them out. */
export const LOCAL_FIELDS = FIELDS.tasks.filter(([, field]) => field.local);

const FIELD_OF = byKind((kind) => new Map(FIELDS[kind]));

/** For each column, what makes a value fit it. A span's own ids and time are taken as they are. */
const FITTERS = byKind((kind) => {
  const fitterOf = (field?: Field) => (field ? FIELD_TYPES[field.type].fit : (value: unknown) => value);
  return new Map(COLUMNS[kind].map((column) => [column, fitterOf(FIELD_OF[kind].get(column))]));
});

/** The trip through JSON gives an object of fixed shape, whose copies V8 reads much faster than a dictionary. */
const BLANKS = byKind((kind): object => {
  const defaults = COLUMNS[kind].map((column) => [column, FIELD_OF[kind].get(column)?.default ?? null]);
  return JSON.parse(JSON.stringify(Object.fromEntries(defaults)));
});

/** A record in which each field has its default, or null. */
export function blankRecord<K extends Kind>(kind: K): Records[K][number] {
  return { ...BLANKS[kind] } as Records[K][number];
}

/** Sets the values that a part gives, each fitted to its field. What is unknown, or fits nowhere, changes nothing. */
export function fillRecord<K extends Kind>(
  kind: K,
  record: Records[K][number],
  part: Part<Records[K][number]>,
): Records[K][number] {
  const fitters = FITTERS[kind];
  for (const column in part) {
    const value = part[column];
    const fitted = value == null ? null : fitters.get(column)?.(value);
    if (fitted != null) (record as unknown as Record<string, unknown>)[column] = fitted;
  }
  return record;
}

/** A record with the values that the parts give. A later part overrides an earlier one. */
export function makeRecord<K extends Kind>(kind: K, ...parts: Part<Records[K][number]>[]): Records[K][number] {
  const record = blankRecord(kind);
  for (const part of parts) fillRecord(kind, record, part);
  return record;
}

export const noRecords = (): Records => ({ tasks: [], attempts: [], failures: [] });

export function addEntry(records: Records, { kind, record }: Entry): void {
  (records[kind] as Entry["record"][]).push(record);
}

export function countRecords({ tasks, attempts, failures }: Records): number {
  return tasks.length + attempts.length + failures.length;
}

/** For a time that may be unknown, or that came from a provider and may be absurd. */
export function timeOrNull(ms: number | null | undefined): string | null {
  return ms != null && ms >= 0 && ms < LAST_TIME_MS ? isoTime(ms) : null;
}
