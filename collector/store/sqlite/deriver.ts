import type { Database, Statement } from "better-sqlite3";
import type { Amendment } from "../derived/amendments.ts";
import { EPISODE_COLUMNS, type EpisodeRow } from "../derived/episode-rows.ts";
import {
  ATTEMPT_COLUMNS,
  type AttemptRow,
  DELAY_COLUMNS,
  type DelayRow,
  FAMILY_SQL,
  IS_DELAY_SQL,
  inOrder,
  TASK_COLUMNS,
  type TaskRow,
} from "../derived/session-tasks.ts";
import {
  CHANGED_TASK_SQL,
  type ChangedTask,
  type Changes,
  type FamilyRange,
  joined,
  planChanges,
  rangesAround,
} from "../derived/step.ts";
import { quoted } from "../formats.ts";
import { RECORDS } from "../store.ts";
import { earliest } from "../times.ts";
import { Rollups } from "./rollups.ts";
import { inserter } from "./upsert.ts";

const PAGE_TASKS = 4096;

type Bounds = [family: string, from: string, to: string];
type AttemptsByTask = Map<string, AttemptRow[]>;

/** Runs derived/step.ts on SQLite. The caller holds the transaction. */
export class Deriver {
  readonly #db: Database;
  readonly #rollups: Rollups;
  readonly #familiesWithEpisodes: Statement<[string, string], string>;
  readonly #stored: Statement<Bounds, EpisodeRow>;
  readonly #tasks: Statement<Bounds, TaskRow & { stored_attempts: number; stored_failures: number }>;
  readonly #attempts: Statement<[string], AttemptRow>;
  readonly #delays: Statement<[string], DelayRow>;
  readonly #add: (row: EpisodeRow) => boolean;
  readonly #remove: Statement<[EpisodeRow]>;
  readonly #updates = new Map<string, Statement>();

  constructor(db: Database) {
    this.#db = db;
    this.#rollups = new Rollups(db);
    this.#familiesWithEpisodes = db
      .prepare<[string, string], string>(
        `SELECT session_key FROM json_each(?) AS families
         CROSS JOIN episode_records ON session_key = families.value AND reach >= ?`,
      )
      .pluck();
    this.#stored = db.prepare(
      "SELECT * FROM episode_records WHERE session_key = ? AND reach >= ? AND task_started_at <= ?",
    );
    this.#tasks = db.prepare(
      `SELECT ${TASK_COLUMNS.map(quoted)},
         (SELECT count(*) FROM attempt_records WHERE task_id = task.task_id) AS stored_attempts,
         (SELECT count(*) FROM failure_records WHERE task_id = task.task_id) AS stored_failures
       FROM task_records AS task WHERE ${FAMILY_SQL} = ? AND started_at BETWEEN ? AND ?`,
    );
    this.#attempts = db.prepare(`SELECT ${ATTEMPT_COLUMNS.map(quoted)} FROM attempt_records WHERE task_id = ?`);
    this.#delays = db.prepare(`SELECT ${DELAY_COLUMNS} FROM failure_records WHERE task_id = ? AND ${IS_DELAY_SQL}`);
    this.#add = inserter<EpisodeRow>(db, "episode_records", EPISODE_COLUMNS);
    this.#remove = db.prepare(
      `DELETE FROM episode_records WHERE started_at = :started_at AND episode_id = :episode_id
       AND share_no = :share_no AND session_key = :session_key`,
    );
  }

  /**
   * Call this with every task whose records were added, changed or removed. `added` are attempts that are
   * stored just as they stand. A task that has no others is not read back.
   */
  update(changed: ChangedTask[], added: AttemptRow[] = []): void {
    const ranges = rangesAround(changed);
    if (ranges.length === 0) return;
    const from = earliest(ranges.map((range) => range.from));
    // Most sessions have no episode near the write, and one question shows that of them all.
    const families = JSON.stringify(ranges.map(({ family }) => family));
    const withEpisodes = new Set(this.#familiesWithEpisodes.all(families, from));
    const atHand = Map.groupBy(added, ({ task_id }) => task_id);
    const changes = ranges
      .filter(({ family, troubled }) => troubled || withEpisodes.has(family))
      .map((range) => this.#plan(range, atHand, withEpisodes.has(range.family)));
    this.#apply(joined(changes));
  }

  /** Works everything out afresh from the records. */
  rebuild(): void {
    this.#db.exec("DELETE FROM episode_records");
    const page = this.#db.prepare<[string, string], ChangedTask>(
      `SELECT ${CHANGED_TASK_SQL}, outcome = 'recovered' OR EXISTS (
         SELECT 1 FROM failure_records WHERE task_id = task.task_id AND ${IS_DELAY_SQL}) OR EXISTS (
         SELECT 1 FROM attempt_records AS attempt
         WHERE attempt.task_id = task.task_id AND (attempt.outcome = 'error' OR trigger <> 'initial')) AS troubled
       FROM task_records AS task WHERE (started_at, task_id) > (?, ?) ORDER BY started_at, task_id LIMIT ${PAGE_TASKS}`,
    );
    for (let changed = page.all("", ""); changed.length > 0; ) {
      this.update(changed.filter((task) => task.troubled));
      const { started_at, task_id } = changed.at(-1) as ChangedTask;
      changed = page.all(started_at, task_id);
    }
    this.#rollups.rebuild();
  }

  #amend({ kind, started_at, id, values }: Amendment): void {
    const { relation, id: idColumn } = RECORDS[kind];
    const assignments = Object.keys(values).map((column) => `${quoted(column)} = ?`);
    const sql = `UPDATE ${relation} SET ${assignments} WHERE started_at = ? AND ${idColumn} = ?`;
    const update = this.#updates.get(sql) ?? this.#db.prepare(sql);
    this.#updates.set(sql, update);
    update.run(...Object.values(values), started_at, id);
  }

  #plan(range: FamilyRange, atHand: AttemptsByTask, mayHaveEpisodes = true): Changes {
    const bounds: Bounds = [range.family, range.from, range.to];
    const stored = mayHaveEpisodes ? this.#stored.all(...bounds) : [];
    const tasks = inOrder(
      this.#tasks.all(...bounds),
      ({ task_id, stored_attempts }) =>
        atHand.get(task_id)?.length === stored_attempts ? atHand.get(task_id) : this.#attempts.all(task_id),
      ({ task_id, stored_failures }) => (stored_failures > 0 ? this.#delays.all(task_id) : []),
    );
    const plan = planChanges(range, stored, tasks);
    return "wider" in plan ? this.#plan(plan.wider, atHand) : plan;
  }

  #apply({ added, removed, amendments }: Changes): void {
    for (const row of removed) this.#remove.run(row);
    for (const row of added) this.#add(row);
    for (const amendment of amendments) this.#amend(amendment);
    this.#rollups.markTimes([...removed, ...added, ...amendments].map((row) => row.started_at));
  }
}
