import type { Database } from "better-sqlite3";
import { DUPLICATE_SLACK_MS, firstIdAt } from "../counting.ts";
import type { ChangedTask } from "../derived/step.ts";
import { RECORDS } from "../store.ts";
import { Deriver } from "./deriver.ts";
import { Rollups } from "./rollups.ts";

/** Returns the number of tasks removed. The caller holds the transaction. */
export function prune(db: Database, cutOff: string): number {
  const remove = ({ relation, taskStart }: (typeof RECORDS)[keyof typeof RECORDS]): number =>
    db.prepare(`DELETE FROM ${relation} WHERE coalesce(${taskStart}, started_at) < ?`).run(cutOff).changes;
  const rollups = new Rollups(db);
  rollups.markTasksBefore(cutOff);
  db.prepare("INSERT INTO prunings VALUES (?)").run(cutOff);
  remove(RECORDS.attempts);
  remove(RECORDS.failures);
  const tasks = remove(RECORDS.tasks);
  const cutThrough = db.prepare<[{ cutOff: string }], ChangedTask>(
    `SELECT task_id, session_key AS family, :cutOff AS started_at FROM episode_records
     WHERE task_started_at < :cutOff AND reach >= :cutOff`,
  );
  new Deriver(db).update(cutThrough.all({ cutOff }));
  db.prepare("DELETE FROM episode_records WHERE task_started_at < ?").run(cutOff);
  rollups.rollUpDueDays();
  return tasks;
}

/**
 * The imported duplicates of pruned live tasks must stop being hidden, or those tasks could never come back. A duplicate whose
 * live task remains is hidden again when it is next imported.
 */
export function forgetPruning(db: Database): void {
  const cutOff = db.prepare<[], string | null>("SELECT max(cut_off) FROM prunings").pluck().get();
  if (!cutOff) return;
  db.prepare("DELETE FROM hidden_tasks WHERE task_id < ?").run(firstIdAt(cutOff, DUPLICATE_SLACK_MS));
  db.exec("DELETE FROM prunings");
}
