// The rollups of the fact tables. A write marks the days that it changes, and reports read those days from the records
// until they have been rolled up again. So a rollup may be late, and a figure is never stale.
import type { Database, Statement } from "better-sqlite3";
import { isoTime } from "../../../core/common/time.ts";
import { LAST_TIME_MS } from "../../../core/recording/field-types.ts";
import { type Fact, factSql, measuresOf, type Rollup, type Scope, STEPS } from "../facts/fact.ts";
import { ALL_FACTS, FACTS, tableOf } from "../facts/index.ts";
import { LABEL_FILTERS } from "../filters.ts";

const EVERY_RECORD: Scope = { selected: (view) => view, nearby: "", materialized: "MATERIALIZED", inParts: false };

/** Every time of a day sorts between its date and that date with a letter after the T. */
const ON_THE_DAY = "started_at > :day AND started_at < :day || 'U'";
const ONE_DAY: Scope = {
  ...EVERY_RECORD,
  selected: (view) => `(SELECT * FROM ${view} WHERE ${ON_THE_DAY})`,
  inParts: true,
};

const ROLLUPS = ALL_FACTS.flatMap(([, fact]) => fact.rollups.map((rollup): [Fact, Rollup] => [fact, rollup]));

const covers = ([step, columns]: Rollup, [wantedStep, wanted]: Rollup): boolean =>
  STEPS[step] >= STEPS[wantedStep] && wanted.every((column) => columns.includes(column));

/** Adds up a larger rollup of the same facts if one will do, and the records otherwise. */
function fillSql(fact: Fact, rollup: Rollup): string {
  const [step, columns] = rollup;
  const larger = fact.rollups.slice(0, fact.rollups.indexOf(rollup)).findLast((other) => covers(other, rollup));
  const source = larger ? `${tableOf(fact, larger)} WHERE ${ON_THE_DAY}` : `(${factSql(fact, ONE_DAY, columns)})`;
  const period = `substr(started_at, 1, ${STEPS[step]})`;
  const start = `${period} || '${"0000-00-00T00:00:00.000Z".slice(STEPS[step])}'`;
  const totals = Object.keys(measuresOf(fact)).map(
    (name) => `${name in fact.sums ? "sum" : fact.least?.[name] ? "min" : "max"}(${name})`,
  );
  const keys = step === "day" ? columns : [period, ...columns];
  return `INSERT INTO ${tableOf(fact, rollup)} SELECT ${[start, ...columns, ...totals]} FROM ${source} GROUP BY ${keys}`;
}

/** The views let a report's file run as it is, in any client. */
function viewSql(name: string, fact: Fact): string {
  const columns = new Set([...LABEL_FILTERS, ...fact.rollups.flatMap(([, ofRollup]) => ofRollup)]);
  return `CREATE VIEW ${name} AS ${factSql(fact, EVERY_RECORD, [...columns])}`;
}

const FILLS = ROLLUPS.map(([fact, rollup]) => fillSql(fact, rollup));

/** With the queries that fill them, so that a change to any of these is seen as a change of the schema. */
export const ROLLUP_SCHEMA = {
  statements: [
    "CREATE TABLE rollup_days (day TEXT PRIMARY KEY, is_stale INTEGER NOT NULL) WITHOUT ROWID",
    ...ROLLUPS.flatMap(([fact, rollup]) => [
      `CREATE TABLE ${tableOf(fact, rollup)} (${["started_at", ...rollup[1], ...Object.keys(measuresOf(fact))]})`,
      `CREATE INDEX ${tableOf(fact, rollup)}_by_time ON ${tableOf(fact, rollup)} (started_at)`,
    ]),
    ...Object.entries(FACTS).map(([name, fact]) => viewSql(name, fact)),
  ],
  fills: FILLS,
};

const markDaysOf = (query: string): string =>
  `REPLACE INTO rollup_days SELECT DISTINCT substr(started_at, 1, 10), 1 FROM (${query})`;

/** Every method that writes needs the caller's transaction. */
export class Rollups {
  readonly #db: Database;
  readonly #markTasks: Statement<[{ ids: string }]>;
  readonly #markTimes: Statement<[string]>;
  #refill?: Statement<[{ day: string }]>[];

  constructor(db: Database) {
    this.#db = db;
    const ofTasks = (table: string): string =>
      `SELECT started_at FROM json_each(:ids) AS ids CROSS JOIN ${table} ON task_id = ids.value`;
    this.#markTasks = db.prepare(markDaysOf(`${ofTasks("task_records")} UNION ALL ${ofTasks("attempt_records")}`));
    this.#markTimes = db.prepare(markDaysOf("SELECT value AS started_at FROM json_each(?)"));
  }

  /** A fact can depend on any record of its task, so this marks every day on which these tasks have one. */
  markTasks(taskIds: Iterable<string>): void {
    this.#markTasks.run({ ids: JSON.stringify([...taskIds]) });
  }

  markTimes(times: string[]): void {
    if (times.length > 0) this.#markTimes.run(JSON.stringify([...new Set(times.map((time) => time.slice(0, 10)))]));
  }

  /** Marks the days of all the tasks that started before a time, and of their attempts and episodes. */
  markTasksBefore(time: string): void {
    const records = `SELECT started_at FROM task_records WHERE started_at < :time
      UNION ALL SELECT started_at FROM attempt_records WHERE task_started_at < :time
      UNION ALL SELECT started_at FROM episode_records WHERE task_started_at < :time`;
    this.#db.prepare(markDaysOf(records)).run({ time });
  }

  /** Today is left out, because its next record would undo the work. */
  dueDays(): string[] {
    return this.#db.prepare<[], string>("SELECT day FROM rollup_days WHERE is_stale AND day < date()").pluck().all();
  }

  /** Does nothing if another process has done it since `dueDays`. */
  rollUp(day: string): void {
    const { changes } = this.#db.prepare("UPDATE rollup_days SET is_stale = 0 WHERE day = ? AND is_stale").run(day);
    if (changes === 0) return;
    this.#refill ??= [
      ...ROLLUPS.map(([fact, rollup]) => `DELETE FROM ${tableOf(fact, rollup)} WHERE ${ON_THE_DAY}`),
      ...FILLS,
    ].map((sql) => this.#db.prepare(sql));
    for (const statement of this.#refill) statement.run({ day });
  }

  rollUpDueDays(): void {
    for (const day of this.dueDays()) this.rollUp(day);
  }

  rebuild(): void {
    this.#db.exec("UPDATE rollup_days SET is_stale = 1");
    this.markTasksBefore(isoTime(LAST_TIME_MS));
    this.rollUpDueDays();
  }
}
