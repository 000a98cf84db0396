import { ATTEMPTS_V1, FAILED_ATTEMPTS_V1, FAILURES_V1, TASKS_V1 } from "../views.ts";
import type { Link } from "./link.ts";

export interface Layout {
  database: string;
  cluster?: string;
  replicated?: boolean;
  /** Debian's 2018 server has no LowCardinality, query parameters or `mutations_sync`. */
  modern: boolean;
}

/** The table that holds this server's own share of the rows. */
export const localTable = ({ cluster }: Layout, table: string): string => (cluster ? `${table}_local` : table);

interface Table {
  name: string;
  columns: string;
  orderBy: string;
  shardBy: string;
  /** Records are partitioned by month, and the highest `version` of each stands. */
  records?: boolean;
}

/** A month that gets no rows for a day is merged into one part, where FINAL has no repeats to look for. */
const MERGE_PAST_MONTHS =
  "SETTINGS min_age_to_force_merge_seconds = 86400, min_age_to_force_merge_on_partition_only = 1";

function createTable(layout: Layout, { name, columns, orderBy, shardBy, records }: Table): string[] {
  const { database, cluster, replicated } = layout;
  const local = localTable(layout, name);
  const replica = replicated ? [`'/clickhouse/tables/{shard}/${database}/${local}'`, "'{replica}'"] : [];
  const engine = `${replicated ? "Replicated" : ""}ReplacingMergeTree(${[...replica, ...(records ? ["version"] : [])]})`;
  const partition = records ? "PARTITION BY substring(started_at, 1, 7)" : "";
  const settings = records && layout.modern ? MERGE_PAST_MONTHS : "";
  const statements = [
    `CREATE TABLE IF NOT EXISTS ${database}.${local} (${columns}) ENGINE = ${engine} ${partition} ORDER BY (${orderBy}) ${settings}`,
  ];
  // FINAL removes repeats only within a shard, so every copy of a row must go to the same one.
  const distributed = `Distributed('${cluster}', '${database}', '${local}', cityHash64(${shardBy}))`;
  return cluster
    ? [...statements, `CREATE TABLE IF NOT EXISTS ${database}.${name} AS ${database}.${local} ENGINE = ${distributed}`]
    : statements;
}

function firstSchema(layout: Layout): string[] {
  const { database: db, cluster, modern } = layout;
  const TYPES = {
    id: "String",
    // Read five times as fast as text. Only for what the summary reads: on every label, inserts take twice as long.
    word: modern ? "LowCardinality(String)" : "String",
    optionalWord: modern ? "LowCardinality(Nullable(String))" : "Nullable(String)",
    text: "Nullable(String)",
    count: "Int64",
    integer: "Nullable(Int64)",
    usd: "Nullable(Float64)",
  };
  const columns = (names: Partial<Record<keyof typeof TYPES, string>>): string =>
    Object.entries(names)
      .flatMap(([type, list]) => list.split(/\s+/).map((name) => `${name} ${TYPES[type as keyof typeof TYPES]}`))
      .join(", ");
  const ofEverySpan = columns({
    id: "started_at trace_id span_id",
    word: "source",
    text: "provider model project team host session_id parent_span_id",
    count: "revision",
    integer: "duration_ms",
  });
  // Only imported tasks are ever hidden. This is empty in live rows, so every report is spared reading their task ids.
  const importedTask = "imported_task_id String DEFAULT if(source = 'import', ifNull(task_id, ''), '')";
  const common = `${ofEverySpan}, version UInt64, ${importedTask}`;

  const tasks = columns({
    id: "task_id",
    word: "outcome",
    count:
      "calls attempts failed_attempts retries marker_retries native_retries failed_ms wait_ms compaction_ms lost_ms unpriced_attempts",
    usd: "cost_usd wasted_cost_usd estimated_cost_usd compaction_cost_usd",
    text: "cancel_requested_at cancel_confirmed_at tools_interrupted",
  });
  const attempts = columns({
    id: "task_id task_started_at attempt_id",
    word: "trigger outcome",
    optionalWord: "mode failure_kind verdict reason decision",
    text: `finish_reason endpoint_host pi_version error_code stage rule_id pi_action cause_rule_id cause_reason
      attempt_key call_id repeats_span_id fingerprint cause_fingerprint error_text`,
    integer:
      "attempt_no retry_no max_retries wait_ms input_tokens output_tokens cache_read_tokens cache_write_tokens http_status retry_after_ms",
    usd: "cost_usd estimated_cost_usd",
  });
  const failures = columns({
    id: "failure_id",
    word: "stage failure_kind",
    text: "name task_id task_started_at attempt_id tool_call_id",
  });

  const tables: Table[] = [
    {
      name: "task_rows",
      columns: `${common}, ${tasks}`,
      orderBy: "started_at, task_id",
      shardBy: "task_id",
      records: true,
    },
    {
      name: "attempt_rows",
      columns: `${common}, ${attempts}`,
      orderBy: "started_at, attempt_id",
      shardBy: "task_id",
      records: true,
    },
    {
      name: "failure_rows",
      columns: `${common}, ${failures}`,
      orderBy: "started_at, failure_id",
      shardBy: "ifNull(task_id, failure_id)",
      records: true,
    },
    {
      name: "imported_keys",
      columns: "attempt_key String, task_id String",
      orderBy: "attempt_key, task_id",
      shardBy: "task_id",
    },
    { name: "hidden_tasks", columns: "task_id String", orderBy: "task_id", shardBy: "task_id" },
    { name: "prunings", columns: "at_ms UInt64, cut_off String", orderBy: "at_ms, cut_off", shardBy: "at_ms" },
  ];
  const visible = `imported_task_id ${cluster ? "GLOBAL " : ""}NOT IN (SELECT task_id FROM ${db}.hidden_tasks)`;
  const from = (table: string): string => `FROM ${db}.${table} FINAL WHERE ${visible}`;
  const views = {
    task_records: `SELECT * ${from("task_rows")}`,
    attempt_records: `SELECT * ${from("attempt_rows")}`,
    failure_records: `SELECT * ${from("failure_rows")}`,
    tasks: `SELECT ${TASKS_V1} ${from("task_rows")}`,
    attempts: `SELECT ${ATTEMPTS_V1} ${from("attempt_rows")}`,
    failures: `SELECT ${FAILURES_V1} ${from("failure_rows")} UNION ALL SELECT ${FAILED_ATTEMPTS_V1} ${from("attempt_rows")} AND outcome = 'error'`,
  };
  return [
    ...tables.flatMap((table) => createTable(layout, table)),
    ...Object.entries(views).map(([name, select]) => `CREATE VIEW IF NOT EXISTS ${db}.${name} AS ${select}`),
  ];
}

/** Append only. ClickHouse has no transactions, so every statement must be safe to run twice, and by two collectors. */
const MIGRATIONS = [firstSchema];

export interface Applied {
  version: number;
  /** Empty for a single server. */
  cluster: string;
}

export async function readApplied(link: Link, database: string): Promise<Applied> {
  const { rows: tables } = await link.select(
    `SELECT name FROM system.tables WHERE database = '${database}' AND name = 'migrations'`,
  );
  const rows =
    tables.length > 0
      ? (await link.select(`SELECT version, cluster FROM ${database}.migrations ORDER BY version DESC LIMIT 1`)).rows
      : [];
  const applied = { version: Number(rows[0]?.version ?? 0), cluster: String(rows[0]?.cluster ?? "") };
  if (applied.version > MIGRATIONS.length) {
    throw new Error(
      `${database} has format ${applied.version}, and this release knows up to ${MIGRATIONS.length}; upgrade pi-retrace`,
    );
  }
  return applied;
}

export const isCurrent = ({ version }: Applied): boolean => version === MIGRATIONS.length;

/** On each server in turn, which unlike ON CLUSTER needs no Keeper. None is marked done until all of them are. */
export async function migrate(nodes: Link[], layout: Layout, from: number): Promise<void> {
  const { database, cluster = "" } = layout;
  for (const node of nodes) {
    await node.run(`CREATE DATABASE IF NOT EXISTS ${database}`);
    await node.run(
      `CREATE TABLE IF NOT EXISTS ${database}.migrations (version UInt32, cluster String) ENGINE = ReplacingMergeTree ORDER BY version`,
    );
    for (const migration of MIGRATIONS.slice(from))
      for (const statement of migration(layout)) await node.run(statement);
  }
  for (const node of nodes)
    await node.insert(`${database}.migrations`, ["version", "cluster"], [{ version: MIGRATIONS.length, cluster }], {});
}
