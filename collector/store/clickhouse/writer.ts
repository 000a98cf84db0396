import type { ClickHouseSettings } from "@clickhouse/client";
import { type Attempt, type Entry, KINDS, type Kind, type Records } from "../../../extension/recording/records.ts";
import { unfinishedTask } from "../../../extension/recording/totals.ts";
import { attemptsWithoutEnd, COLUMNS, withFinalRevisions, withoutPruned } from "../counting.ts";
import { CLICKHOUSE } from "../dialects.ts";
import type { Row } from "../store.ts";
import type { Link } from "./link.ts";
import type { Layout } from "./migrations.ts";

export const ROW_TABLES: Record<Kind, string> = {
  tasks: "task_rows",
  attempts: "attempt_rows",
  failures: "failure_rows",
};

/** Keeps a statement under the server's default `max_query_size`, even with ids of the greatest length. */
const IDS_PER_QUERY = 300;
/** How far a live attempt's start may lie from its message's timestamp, or from the start of its task. */
const SLACK_MS = 86_400_000;

/** Values are written out, not bound: the 2018 server has no query parameters. */
const list = (values: string[]): string => values.map(CLICKHOUSE.literal).join(", ");
const shifted = (time: string, ms: number): string =>
  CLICKHOUSE.literal(new Date(Math.max(0, Date.parse(time) + ms) || 0).toISOString());
const earliest = (times: string[]): string => times.toSorted()[0] ?? "";
const latest = (times: string[]): string => times.toSorted().at(-1) ?? "";

/** Of equal revisions the first to arrive stands, as in SQLite: stored attempts are never judged again. */
function versionOf(revision: number): number {
  return Math.min(revision, 2 ** 20) * 2 ** 32 + (2 ** 32 - Math.floor(Date.now() / 1000));
}

/**
 * Applies the rules of "count once" with no lock and no state. Each step writes first and then reads, so of two
 * collectors with related records at least one sees both. A batch that fails midway is repaired by its resend.
 */
export class Writer {
  readonly #link: Link;
  readonly #db: string;
  readonly #modern: boolean;
  readonly #settings: ClickHouseSettings;

  constructor(link: Link, { database, modern }: Layout) {
    this.#link = link;
    this.#db = database;
    this.#modern = modern;
    // Left alone, a Distributed table answers as soon as it has queued the rows on the server that we talk to.
    this.#settings = {
      insert_distributed_sync: 1,
      skip_unavailable_shards: 0,
      ...(modern && { async_insert: 0, input_format_parallel_parsing: 0, optimize_on_insert: 0 }),
    };
  }

  async write(records: Records): Promise<number> {
    const { kept, pruned } = withoutPruned(withFinalRevisions(records), await this.#cutOff());
    const keyed = kept.attempts.filter((attempt) => attempt.attempt_key !== null);
    const imported = keyed.filter((attempt) => attempt.source === "import");
    const importedKeys = imported.map(({ attempt_key, task_id }) => ({ attempt_key, task_id }));
    await Promise.all([
      ...KINDS.map((kind) => this.#insert(kind, kept[kind])),
      this.insertInto("imported_keys", importedKeys),
    ]);
    await Promise.all([
      this.#hideTwins(
        keyed.filter((attempt) => attempt.source !== "import"),
        imported,
      ),
      this.#listUnfinished(attemptsWithoutEnd(kept)),
    ]);
    return pruned;
  }

  insertInto(table: string, rows: object[]): Promise<void> {
    return this.#link.insert(`${this.#db}.${table}`, Object.keys(rows[0] ?? {}), rows, this.#settings);
  }

  /** An empty cut-off lifts those before it. */
  async #cutOff(): Promise<string | undefined> {
    const cutOffs = (await this.#select(`SELECT cut_off FROM ${this.#db}.prunings ORDER BY at_ms`)).map((row) =>
      String(row.cut_off),
    );
    return latest(cutOffs.slice(cutOffs.lastIndexOf("") + 1)) || undefined;
  }

  #insert(kind: Kind, records: Entry["record"][]): Promise<void> {
    const columns = [...COLUMNS[kind], "version"];
    // Lists take a quarter less work on both sides, but the 2018 server reads only objects.
    const rows = records.map((record) => {
      const version = versionOf(record.revision);
      return this.#modern
        ? columns.map((column) => (column === "version" ? version : record[column as keyof typeof record]))
        : { ...record, version };
    });
    return this.#link.insert(`${this.#db}.${ROW_TABLES[kind]}`, columns, rows, this.#settings);
  }

  /** An imported task that shares an attempt with a live one is the same work, and is hidden whole. */
  async #hideTwins(live: Attempt[], imported: Attempt[]): Promise<void> {
    const keysOf = (attempts: Attempt[]): string[] => attempts.map((attempt) => attempt.attempt_key ?? "");
    const timesOf = (attempts: Attempt[]): string[] => attempts.map((attempt) => attempt.started_at);
    // Keys start with their time, so one look at their range nearly always shows that nothing was imported from then.
    const range = (keys: string[]): string =>
      `attempt_key BETWEEN ${list([earliest(keys)])} AND ${list([latest(keys)])}`;
    const suspects =
      live.length > 0 &&
      (await this.#select(`SELECT 1 FROM ${this.#db}.imported_keys WHERE ${range(keysOf(live))} LIMIT 1`)).length > 0
        ? live
        : [];
    const twinsOfLive = await this.#selectInChunks(
      suspects,
      (some) => `SELECT task_id FROM ${this.#db}.imported_keys WHERE attempt_key IN (${list(keysOf(some))})`,
    );
    const liveTwins = await this.#selectInChunks(
      imported,
      (some) => `SELECT attempt_key FROM ${this.#db}.attempt_rows
        WHERE started_at BETWEEN ${shifted(earliest(timesOf(some)), -SLACK_MS)} AND ${shifted(latest(timesOf(some)), SLACK_MS)}
        AND source != 'import' AND attempt_key IN (${list(keysOf(some))})`,
    );
    const liveKeys = new Set(liveTwins.map((row) => row.attempt_key));
    const twins = new Set(
      [...twinsOfLive, ...imported.filter((attempt) => liveKeys.has(attempt.attempt_key))].map((row) => row.task_id),
    );
    await this.insertInto(
      "hidden_tasks",
      [...twins].map((task_id) => ({ task_id })),
    );
  }

  /** A task's own end outranks such a row, whichever is written first. */
  async #listUnfinished(open: Attempt[]): Promise<void> {
    const rows = await this.#selectInChunks(
      open,
      (some) => `SELECT ${COLUMNS.attempts} FROM ${this.#db}.attempt_rows
        WHERE started_at >= ${shifted(earliest(some.map((attempt) => attempt.task_started_at)), -60_000)}
        AND task_id IN (${list(some.map((attempt) => attempt.task_id))}) ORDER BY started_at, attempt_no`,
    );
    // Repeats are removed here: FINAL would merge every row of the period to find these few.
    const distinct = new Map(
      (rows as unknown as Attempt[]).map((attempt) => [`${attempt.task_id} ${attempt.attempt_id}`, attempt]),
    );
    const byTask = Map.groupBy(distinct.values(), (attempt) => attempt.task_id);
    await this.#insert(
      "tasks",
      [...byTask.values()].map((attempts) => unfinishedTask(attempts as [Attempt])),
    );
  }

  async #selectInChunks(attempts: Attempt[], sqlFor: (some: Attempt[]) => string): Promise<Row[]> {
    const answers: Row[][] = [];
    for (let from = 0; from < attempts.length; from += IDS_PER_QUERY)
      answers.push(await this.#select(sqlFor(attempts.slice(from, from + IDS_PER_QUERY))));
    return answers.flat();
  }

  async #select(sql: string): Promise<Row[]> {
    return (await this.#link.select(sql, {}, this.#settings)).rows;
  }
}
