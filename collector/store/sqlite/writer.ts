import type { Database, Statement } from "better-sqlite3";
import { type Attempt, type Entry, KINDS, type Kind, type Records } from "../../../extension/recording/records.ts";
import { unfinishedTask } from "../../../extension/recording/totals.ts";
import { attemptsWithoutEnd, COLUMNS, withFinalRevisions, withoutPruned } from "../counting.ts";
import { RECORDS } from "../store.ts";

function upsertInto(db: Database, kind: Kind): (record: Entry["record"]) => void {
  const columns = COLUMNS[kind];
  const statement = db.prepare(
    `INSERT INTO ${RECORDS[kind].relation} (${columns}) VALUES (${columns.map(() => "?")})
     ON CONFLICT DO UPDATE SET ${columns.map((column) => `${column} = excluded.${column}`)}
     WHERE excluded.revision > revision`,
  );
  // Positional: binding by name costs a third of the whole insert.
  return (record) => statement.run(...columns.map((column) => record[column as keyof typeof record]));
}

/** Applies the rules of "count once" to one batch. The caller holds the transaction. */
export class Writer {
  readonly #upsert: Record<Kind, (record: Entry["record"]) => void>;
  readonly #cutOff: Statement;
  readonly #importedTasksWith: Statement;
  readonly #liveKeysAmong: Statement;
  readonly #hide: Statement[];
  readonly #hidden: Statement;
  readonly #attemptsIfOpen: Statement;

  constructor(db: Database) {
    this.#upsert = {
      tasks: upsertInto(db, "tasks"),
      attempts: upsertInto(db, "attempts"),
      failures: upsertInto(db, "failures"),
    };
    this.#cutOff = db.prepare("SELECT max(cut_off) FROM prunings").pluck();
    this.#importedTasksWith = db
      .prepare(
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
    this.#hidden = db
      .prepare("SELECT task_id FROM hidden_tasks WHERE task_id IN (SELECT value FROM json_each(?))")
      .pluck();
    this.#attemptsIfOpen = db.prepare(
      `SELECT * FROM attempt_records WHERE task_id = :id
       AND NOT EXISTS (SELECT 1 FROM task_records WHERE task_id = :id AND outcome <> 'unfinished' AND source <> 'import')
       ORDER BY started_at, attempt_no`,
    );
  }

  /** Returns how many records were left out as pruned. */
  write(records: Records): number {
    const { kept, pruned } = withoutPruned(withFinalRevisions(records), this.#cutOff.get() as string | undefined);
    this.#insert(kept, (record) => record.source !== "import");
    const imported = kept.attempts.filter((attempt) => attempt.source === "import");
    this.#hideTwins(
      kept.attempts.filter((attempt) => attempt.source !== "import"),
      imported,
    );

    const importedTaskIds = KINDS.flatMap((kind) =>
      kept[kind].flatMap(({ source, task_id }) => (source === "import" ? [task_id] : [])),
    );
    const hidden = new Set(this.#hidden.all(JSON.stringify([...new Set(importedTaskIds)])));
    this.#insert(kept, (record) => record.source === "import" && !hidden.has(record.task_id));

    for (const { task_id: id } of attemptsWithoutEnd(kept)) {
      const [first, ...rest] = this.#attemptsIfOpen.all({ id }) as Attempt[];
      if (first) this.#upsert.tasks(unfinishedTask([first, ...rest]));
    }
    return pruned;
  }

  #insert(records: Records, wanted: (record: Entry["record"]) => boolean): void {
    for (const kind of KINDS) for (const record of records[kind]) if (wanted(record)) this.#upsert[kind](record);
  }

  /** An imported task that shares an attempt with a live one is the same work, and goes whole, whichever came first. */
  #hideTwins(live: Attempt[], imported: Attempt[]): void {
    const keysOf = (attempts: Attempt[]): string => JSON.stringify(attempts.map((attempt) => attempt.attempt_key));
    const liveKeys = new Set(this.#liveKeysAmong.all(keysOf(imported)));
    const twins = new Set([
      ...this.#importedTasksWith.all(keysOf(live)),
      ...imported.filter((attempt) => liveKeys.has(attempt.attempt_key)).map((attempt) => attempt.task_id),
    ]);
    for (const taskId of twins) for (const statement of this.#hide) statement.run(taskId);
  }
}
