// The rules of "count once" that every store applies in the same way.
import { type Attempt, countRecords, type Kind, type Records } from "../../extension/recording/records.ts";
import { FIELDS } from "../../extension/spans/attributes.ts";

const SPAN_COLUMNS = ["trace_id", "span_id", "parent_span_id", "started_at"];
const columnsOf = (kind: Kind): string[] => [...SPAN_COLUMNS, ...FIELDS[kind].map(([column]) => column)];

export const COLUMNS: Record<Kind, string[]> = {
  tasks: columnsOf("tasks"),
  attempts: [...columnsOf("attempts"), "repeats_span_id"],
  failures: columnsOf("failures"),
};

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

/** One attempt of each task whose end is not among these records. Such a task may need an `unfinished` row. */
export function attemptsWithoutEnd({ tasks, attempts }: Records): Attempt[] {
  const ended = new Set(tasks.map((task) => task.task_id));
  const open = attempts.filter((attempt) => !ended.has(attempt.task_id));
  return [...new Map(open.map((attempt) => [attempt.task_id, attempt])).values()];
}

/** Above any that `taskRevision` gives: the live end of a task is final. An imported task can still grow. */
const FINAL_REVISION = 2 ** 20;

export function withFinalRevisions(records: Records): Records {
  const tasks = records.tasks.map((task) => (task.source === "import" ? task : { ...task, revision: FINAL_REVISION }));
  return { ...records, tasks };
}
