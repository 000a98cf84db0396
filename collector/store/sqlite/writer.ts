import type { Database, Statement } from "better-sqlite3";
import {
  type Attempt,
  type Entry,
  KINDS,
  type Kind,
  noRecords,
  type Records,
  type Task,
} from "../../../core/recording/records.ts";
import { unfinishedRow, withFinalRevisions, withoutPruned } from "../counting.ts";
import { CHANGED_TASK_SQL, type ChangedTask, changedTasksOf } from "../derived/step.ts";
import { RECORDS } from "../store.ts";
import { Deriver } from "./deriver.ts";
import { Rollups } from "./rollups.ts";
import { type Upsert, upserter } from "./upsert.ts";

type AnyRecord = Entry["record"];

/** What a write has changed so far. */
interface Stored {
  news: Records;
  /** The ids of the tasks in which an attempt took the place of another. */
  revisedTasks: Set<string | null>;
}

const isImported = (record: AnyRecord): boolean => record.source === "import";

/** Applies the rules of "count once" to one batch. The caller holds the transaction. */
export class Writer {
  readonly #rollups: Rollups;
  readonly #deriver: Deriver;
  readonly #upsert: Record<Kind, Upsert>;
  readonly #cutOff: Statement;
  readonly #storedTasks: Statement<[string], ChangedTask>;
  readonly #importedTasksWith: Statement<[string], string>;
  readonly #liveKeysAmong: Statement;
  readonly #hide: Statement[];
  readonly #dropOlderReadings: Statement[];
  readonly #hidden: Statement;
  readonly #task: Statement<[string], Task>;
  readonly #attemptsOf: Statement<[string], Attempt>;

  constructor(db: Database) {
    this.#rollups = new Rollups(db);
    this.#deriver = new Deriver(db);
    this.#upsert = {
      tasks: upserter(db, "tasks"),
      attempts: upserter(db, "attempts"),
      failures: upserter(db, "failures"),
    };
    this.#cutOff = db.prepare("SELECT max(cut_off) FROM prunings").pluck();
    this.#storedTasks = db.prepare(
      `SELECT ${CHANGED_TASK_SQL} FROM task_records WHERE task_id IN (SELECT value FROM json_each(?))`,
    );
    this.#importedTasksWith = db
      .prepare<[string], string>(
        `SELECT imported.task_id FROM json_each(?) AS keys
         CROSS JOIN attempt_records AS imported ON imported.attempt_key = keys.value AND imported.source = 'import'`,
      )
      .pluck();
    this.#liveKeysAmong = db
      .prepare(
        `SELECT keys.value FROM json_each(?) AS keys
         CROSS JOIN attempt_records AS live ON live.attempt_key = keys.value AND live.source <> 'import'`,
      )
      .pluck();
    this.#hide = [
      db.prepare("INSERT OR IGNORE INTO hidden_tasks VALUES (?)"),
      ...KINDS.map((kind) => db.prepare(`DELETE FROM ${RECORDS[kind].relation} WHERE task_id = ?`)),
    ];
    this.#dropOlderReadings = KINDS.map((kind) =>
      db.prepare(
        `DELETE FROM ${RECORDS[kind].relation} WHERE task_id = ? AND source = 'import' AND coalesce(reader_version, 0) < ?`,
      ),
    );
    this.#hidden = db
      .prepare("SELECT task_id FROM hidden_tasks WHERE task_id IN (SELECT value FROM json_each(?))")
      .pluck();
    this.#task = db.prepare("SELECT * FROM task_records WHERE task_id = ?");
    this.#attemptsOf = db.prepare("SELECT * FROM attempt_records WHERE task_id = ? ORDER BY started_at, attempt_no");
  }

  /** Returns how many records were left out as pruned. */
  write(records: Records): number {
    const { kept, pruned } = withoutPruned(withFinalRevisions(records), this.#cutOff.get() as string | undefined);
    const stored: Stored = { news: noRecords(), revisedTasks: new Set() };
    const importedTaskIds = [
      ...new Set(KINDS.flatMap((kind) => (kept[kind] as AnyRecord[]).filter(isImported).map(({ task_id }) => task_id))),
    ];
    const open = changedTasksOf(kept).flatMap((task) => (task.open ? task.task_id : []));
    // A better record can move a task to another session, as when the original of a fork's copy is found.
    const former = this.#storedTasks.all(JSON.stringify([...importedTaskIds, ...open]));
    this.#rollups.markTasks(former.map((task) => task.task_id));

    this.#insert(kept, stored, (record) => !isImported(record));
    const duplicates = this.#duplicatesOf(kept.attempts);
    const storedDuplicates = this.#storedTasks.all(JSON.stringify(duplicates));
    this.#rollups.markTasks(duplicates);
    for (const taskId of duplicates) for (const statement of this.#hide) statement.run(taskId);
    const hidden = new Set(this.#hidden.all(JSON.stringify(importedTaskIds)));
    this.#insert(kept, stored, (record) => isImported(record) && !hidden.has(record.task_id));

    const { news, revisedTasks } = stored;
    const wereStored = new Set(former.map((task) => task.task_id));
    // What a newer reader did not write again is something that the older one took for an attempt by mistake.
    for (const task of news.tasks.filter(({ task_id }) => wereStored.has(task_id)))
      for (const statement of this.#dropOlderReadings) statement.run(task.task_id, task.reader_version);
    for (const id of open) this.#listUnfinished(id, news);

    const changed = changedTasksOf(news);
    const changedIds = new Set(KINDS.flatMap((kind) => news[kind].flatMap(({ task_id }) => task_id ?? [])));
    this.#rollups.markTasks(changedIds);
    this.#deriver.update(
      [...changed, ...storedDuplicates, ...former.filter(({ task_id }) => changedIds.has(task_id))],
      news.attempts.filter(({ task_id }) => !revisedTasks.has(task_id)),
    );
    return pruned;
  }

  /** See `Store.retract`. */
  retract(taskIds: string[], reader: number): void {
    const stored = this.#storedTasks.all(JSON.stringify(taskIds));
    this.#rollups.markTasks(taskIds);
    for (const { task_id } of stored) for (const statement of this.#dropOlderReadings) statement.run(task_id, reader);
    this.#deriver.update(stored);
  }

  #listUnfinished(taskId: string, news: Records): void {
    const stored = this.#task.get(taskId);
    if (stored && stored.outcome !== "unfinished" && !isImported(stored)) return;
    const [first, ...rest] = this.#attemptsOf.all(taskId);
    const task = first && unfinishedRow([first, ...rest], stored);
    if (task && this.#upsert.tasks(task) !== "outranked") news.tasks.push(task);
  }

  #insert(records: Records, { news, revisedTasks }: Stored, wanted: (record: AnyRecord) => boolean): void {
    for (const kind of KINDS) {
      for (const record of (records[kind] as AnyRecord[]).filter(wanted)) {
        const result = this.#upsert[kind](record);
        if (result !== "outranked") (news[kind] as AnyRecord[]).push(record);
        if (result === "replaced" && kind === "attempts") revisedTasks.add(record.task_id);
      }
    }
  }

  /** An imported task that shares an attempt with a live one is the same work, and goes whole, whichever came first. */
  #duplicatesOf(attempts: Attempt[]): string[] {
    const keysOf = (some: Attempt[]): string => JSON.stringify(some.map((attempt) => attempt.attempt_key));
    const imported = attempts.filter(isImported);
    const liveKeys = new Set(this.#liveKeysAmong.all(keysOf(imported)));
    const duplicates = new Set([
      ...this.#importedTasksWith.all(keysOf(attempts.filter((attempt) => !isImported(attempt)))),
      ...imported.filter((attempt) => liveKeys.has(attempt.attempt_key)).map((attempt) => attempt.task_id),
    ]);
    return [...duplicates];
  }
}
