import type { ClickHouseSettings } from "@clickhouse/client";
import { batches } from "../../../core/common/lists.ts";
import { type Attempt, COLUMNS, type Entry, type Kind, LOCAL_FIELDS } from "../../../core/recording/records.ts";
import { readerOf } from "../counting.ts";
import { CLICKHOUSE } from "../dialects.ts";
import { columnList, quoted } from "../formats.ts";
import { idOf, RECORDS, type Row } from "../store.ts";
import { earliest, latest, shifted } from "../times.ts";
import { type Layout, ROW_TABLES } from "./layout.ts";
import type { Link } from "./link.ts";

export const MAX_QUERY_BYTES = String(4 * 1024 ** 2);
/** Keeps a statement under that size, even with ids of the greatest length. */
const IDS_PER_QUERY = 2048;

/** Values are written out, because parameters travel in the URL, which has no room for thousands of ids. */
export const list = (values: string[]): string => [...new Set(values)].map(CLICKHOUSE.literal).join(", ");
/** A condition for the records that started at these times, or this near to one. */
export const startedAround = (times: string[], beforeMs: number, afterMs = beforeMs): string =>
  `started_at BETWEEN ${list([shifted(earliest(times), -beforeMs)])} AND ${list([shifted(latest(times), afterMs)])}`;

export const chunksOf = <T>(items: readonly T[]): T[][] => batches(items, IDS_PER_QUERY);

/** A version that is too large for a number comes as text. */
export type Versioned<T> = T & { version: number | string };

/** Above every rank that the time of arrival can give. */
const FIRST_PRECEDENCE = 3 * 2 ** 30;

/** Ranks the copies of a record as `replacementOf` does. */
export function versionOf(record: Entry["record"]): bigint {
  const { revision, precedence } = record;
  const rank =
    precedence === null
      ? 2 ** 32 - Math.floor(Date.now() / 1000)
      : FIRST_PRECEDENCE + Math.min(precedence, 2 ** 30 - 1);
  const reader = BigInt(Math.min(readerOf(record), 2 ** 11 - 1));
  return (reader << 53n) + BigInt(Math.min(revision, 2 ** 21 - 2) * 2 ** 32 + rank);
}

/** Keeps the highest version of each row. It does the work of FINAL, which would merge a whole period to find a few. */
export function latestVersions<T>(rows: Versioned<T>[], keyOf: (row: T) => string): Versioned<T>[] {
  const kept = new Map<string, Versioned<T>>();
  for (const row of rows) {
    const rival = kept.get(keyOf(row));
    if (!rival || BigInt(row.version) >= BigInt(rival.version)) kept.set(keyOf(row), row);
  }
  return [...kept.values()];
}

/** These stay on the machine that ran pi, and the server is another. */
const LOCAL_COLUMNS = new Set(LOCAL_FIELDS.map(([column]) => column));

const SETTINGS: ClickHouseSettings = {
  // Left alone, a Distributed table answers as soon as it has queued the rows on the server that we talk to.
  insert_distributed_sync: 1,
  skip_unavailable_shards: 0,
  max_query_size: MAX_QUERY_BYTES,
  async_insert: 0,
  input_format_parallel_parsing: 0,
  optimize_on_insert: 0,
  output_format_json_quote_64bit_integers: 1,
};

/** Reads and writes the private tables of one store. */
export class Tables {
  readonly layout: Layout;
  readonly #link: Link;

  constructor(link: Link, layout: Layout) {
    this.#link = link;
    this.layout = layout;
  }

  name(table: string): string {
    return `${this.layout.database}.${table}`;
  }

  async select<T = Row>(sql: string): Promise<T[]> {
    return (await this.#link.select(sql, {}, SETTINGS)).rows as T[];
  }

  async selectInChunks<T = Row, Item = Attempt>(
    items: readonly Item[],
    sqlFor: (some: Item[]) => string,
  ): Promise<T[]> {
    const answers: T[][] = [];
    for (const some of chunksOf(items)) answers.push(await this.select<T>(sqlFor(some)));
    return answers.flat();
  }

  insert(table: string, rows: object[]): Promise<void> {
    return this.#link.insert(this.name(table), Object.keys(rows[0] ?? {}).map(quoted), rows, SETTINGS);
  }

  /** Records are mostly NULL, and a column that is NULL in all of them is left out. */
  insertRecords<R extends Entry["record"]>(kind: Kind, records: R[], version: (record: R) => bigint = versionOf) {
    const columns = (COLUMNS[kind] as (keyof R & string)[]).filter(
      (column) => !LOCAL_COLUMNS.has(column) && records.some((record) => record[column] != null),
    );
    const rows = records.map((record) => [...columns.map((column) => record[column]), String(version(record))]);
    return this.#link.insert(this.name(ROW_TABLES[kind]), [...columns, "version"].map(quoted), rows, SETTINGS);
  }

  /** The stored copies of these records, by id. */
  async storedRecords<R extends Entry["record"]>(
    kind: Kind,
    wanted: { started_at: string; id: string }[],
  ): Promise<Map<string, Versioned<R>>> {
    const { id } = RECORDS[kind];
    const rows = await this.selectInChunks<Versioned<R>, (typeof wanted)[number]>(
      wanted,
      (some) => `SELECT ${columnList(kind)}, version FROM ${this.name(ROW_TABLES[kind])}
        WHERE started_at IN (${list(some.map((one) => one.started_at))}) AND ${id} IN (${list(some.map((one) => one.id))})`,
    );
    return new Map(latestVersions(rows, (row) => idOf(kind, row)).map((row) => [idOf(kind, row), row]));
  }
}
