// The rules of "count once" that every store applies in the same way.
import { type Attempt, countRecords, type Entry, type Records, type Task } from "../../core/recording/records.ts";
import { FINAL_REVISION, unfinishedTask } from "../../core/recording/totals.ts";
import { ERROR_COLUMNS } from "./store.ts";

/** Goes by the start of each record's task, so that a task is kept or left out whole. */
export function withoutPruned(records: Records, cutOff: string | undefined): { kept: Records; pruned: number } {
  if (!cutOff) return { kept: records, pruned: 0 };
  const kept = {
    tasks: records.tasks.filter((task) => task.started_at >= cutOff),
    attempts: records.attempts.filter((attempt) => attempt.task_started_at >= cutOff),
    failures: records.failures.filter((failure) => (failure.task_started_at ?? failure.started_at) >= cutOff),
  };
  return { kept, pruned: countRecords(records) - countRecords(kept) };
}

/** A cut-off in the future would keep out work that has not happened yet. */
export function cutOffFor(before: string): string {
  const now = new Date().toISOString();
  return before < now ? before : now;
}

/** Ids and keys start with their time, so this sorts after those of earlier times and before all the others. */
export const firstIdAt = (time: string, laterByMs = 0): string =>
  (Date.parse(time) + laterByMs).toString(16).padStart(12, "0");

/** How much later than a live task its imported duplicate may start. A session file can show one live task as several. */
export const DUPLICATE_SLACK_MS = 86_400_000;

/** The live end of a task outranks every other record of it. An imported task can still grow. */
export function withFinalRevisions(records: Records): Records {
  const tasks = records.tasks.map((task) =>
    task.source === "import" || task.outcome === "unfinished"
      ? task
      : { ...task, revision: Math.max(task.revision, FINAL_REVISION) },
  );
  return { ...records, tasks };
}

/** 0 for a live record, and for one that was imported before readers gave their version. */
export const readerOf = (record: Entry["record"]): number => record.reader_version ?? 0;

/** The row of a task whose end is not stored, from its attempts in order of time. */
export function unfinishedRow(attempts: [Attempt, ...Attempt[]], stored: Task | undefined): Task {
  // While a task is being read again, its row must not outrank the one that the new reader is about to write.
  const oldestReader = attempts.reduce((oldest, attempt) => Math.min(oldest, readerOf(attempt)), Infinity);
  return { ...unfinishedTask(attempts, stored), reader_version: oldestReader || null };
}

/** What the rules of the day made of an error. */
// biome-ignore format: a list of names
const JUDGEMENT = [
  "http_status", "stage", "failure_kind", "rule_id", "verdict", "reason", "error_class", "confidence", "pi_action",
  "retry_after_ms", "resets_at", "fingerprint", "cause_rule_id", "cause_reason", "cause_fingerprint",
];

/**
 * What to store in place of a record when another comes with its id, or undefined to leave it. The newer reader wins,
 * then the higher revision, then the higher precedence, and then the first to arrive. An error is never judged again
 * by a later release, and its text is never replaced, because `mask` may have removed a secret from it.
 */
export function replacementOf<R extends Entry["record"]>(stored: R, incoming: R): R | undefined {
  const [newerReader, laterRevision] = [readerOf(incoming) - readerOf(stored), incoming.revision - stored.revision];
  if ((newerReader || laterRevision || (incoming.precedence ?? -1) - (stored.precedence ?? -1)) <= 0) return undefined;
  // The first release gave no precedence.
  const isReadAgain = newerReader > 0 || (laterRevision === 0 && stored.precedence === null);
  const columns = [...ERROR_COLUMNS, ...(isReadAgain ? JUDGEMENT : [])] as (keyof R)[];
  const kept = columns.filter((column) => stored[column] != null && incoming[column] != null);
  return { ...incoming, ...Object.fromEntries(kept.map((column) => [column, stored[column]])) };
}
