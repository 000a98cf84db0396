// How tables and views are laid out on one server or on a cluster.
import type { Kind } from "../../../core/recording/records.ts";
import { episodeViewColumns } from "../derived/episode-rows.ts";
import { viewColumns } from "../formats.ts";

export interface Layout {
  database: string;
  cluster?: string;
  replicated?: boolean;
}

export const ROW_TABLES: Record<Kind, string> = {
  tasks: "task_rows",
  attempts: "attempt_rows",
  failures: "failure_rows",
};

/** The table that holds this server's own share of the rows. */
export const localTable = ({ cluster }: Layout, table: string): string => (cluster ? `${table}_local` : table);

export interface Table {
  name: string;
  columns: string;
  orderBy: string;
  shardBy: string;
  /** Of rows with one key, the one with the highest value in this column wins. */
  version?: string;
  /** What follows ORDER BY in its definition. */
  clauses?: string;
}

/** A month that gets no rows for a day is merged into one part, where FINAL has no repeats to look for. */
export const MONTHLY_RECORDS = {
  version: "version",
  clauses: `PARTITION BY substring(started_at, 1, 7)
    SETTINGS min_age_to_force_merge_seconds = 86400, min_age_to_force_merge_on_partition_only = 1`,
};

export function createTable(
  layout: Layout,
  { name, columns, orderBy, shardBy, version, clauses = "" }: Table,
): string[] {
  const { database, cluster, replicated } = layout;
  const local = localTable(layout, name);
  const replica = replicated ? [`'/clickhouse/tables/{shard}/${database}/${local}'`, "'{replica}'"] : [];
  const engine = `${replicated ? "Replicated" : ""}ReplacingMergeTree(${[...replica, ...(version ? [version] : [])]})`;
  const statements = [
    `CREATE TABLE IF NOT EXISTS ${database}.${local} (${columns}) ENGINE = ${engine} ORDER BY (${orderBy}) ${clauses}`,
  ];
  // FINAL removes repeats only within a shard, so every copy of a row must go to the same one.
  const distributed = `Distributed('${cluster}', '${database}', '${local}', cityHash64(${shardBy}))`;
  return cluster
    ? [...statements, `CREATE TABLE IF NOT EXISTS ${database}.${name} AS ${database}.${local} ENGINE = ${distributed}`]
    : statements;
}

/** A condition that leaves out the imported tasks which a live one hides. */
export const notHidden = ({ database, cluster }: Layout): string =>
  `imported_task_id ${cluster ? "GLOBAL " : ""}NOT IN (SELECT task_id FROM ${database}.hidden_tasks)`;

const NOW = "replaceOne(toString(now(), 'UTC'), ' ', 'T')";

export function viewsOf(layout: Layout, format: number): [name: string, select: string][] {
  const db = layout.database;
  const from = (table: string): string => `FROM ${db}.${table} FINAL WHERE ${notHidden(layout)}`;
  const { tasks, attempts, failures, failedAttempts } = viewColumns(format);
  const { episodes, episode_shares } = episodeViewColumns(NOW);
  const fromEpisodes = `FROM ${db}.episode_rows FINAL WHERE removed = 0`;
  const views = {
    task_records: `SELECT * ${from("task_rows")}`,
    attempt_records: `SELECT * ${from("attempt_rows")}`,
    failure_records: `SELECT * ${from("failure_rows")}`,
    tasks: `SELECT ${tasks} ${from("task_rows")}`,
    attempts: `SELECT ${attempts} ${from("attempt_rows")}`,
    failures: `SELECT ${failures} ${from("failure_rows")} UNION ALL SELECT ${failedAttempts} ${from("attempt_rows")} AND outcome = 'error'`,
    // Format 2 had these too, but its table lacks columns that they now read.
    ...(format > 2 && {
      episodes: `SELECT ${episodes} ${fromEpisodes} AND share_no = 0`,
      episode_shares: `SELECT ${episode_shares} ${fromEpisodes}`,
    }),
  };
  return Object.entries(views).map(([name, select]) => [`${db}.${name}`, select]);
}
