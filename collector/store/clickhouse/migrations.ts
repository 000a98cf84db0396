import { KINDS, type Kind } from "../../../core/recording/records.ts";
import { EPISODE_TYPES } from "../derived/episode-rows.ts";
import { fieldsAddedIn, LATER_FORMATS, quoted } from "../formats.ts";
import { CHANGES_TABLE } from "./changes.ts";
import { firstSchema } from "./first-schema.ts";
import { createTable, type Layout, localTable, MONTHLY_RECORDS, ROW_TABLES, viewsOf } from "./layout.ts";
import type { Link } from "./link.ts";

const COLUMN_TYPES = {
  key: "String",
  count: "Int64",
  text: "Nullable(String)",
  longText: "Nullable(String)",
  time: "Nullable(String)",
  integer: "Nullable(Int64)",
  number: "Nullable(Float64)",
};

const typed = (column: string, type: keyof typeof COLUMN_TYPES): string => `${quoted(column)} ${COLUMN_TYPES[type]}`;
const EPISODE_COLUMNS = Object.entries(EPISODE_TYPES).map(([column, type]) => typed(column, type));

function addColumns(layout: Layout, table: string, columns: string[]): string[] {
  if (columns.length === 0) return [];
  const additions = columns.map((column) => `ADD COLUMN IF NOT EXISTS ${column}`).join(", ");
  const tables = new Set([localTable(layout, table), table]);
  return [...tables].map((name) => `ALTER TABLE ${layout.database}.${name} ${additions}`);
}

/** What a format adds besides its fields. */
const ADDITIONS: Record<number, (layout: Layout) => string[]> = {
  // A row is never changed in place: a later version of it says `removed`. The index finds the episodes that reach
  // into the time of a write, however long ago they began.
  2: (layout) =>
    createTable(layout, {
      name: "episode_rows",
      columns: `${EPISODE_COLUMNS.join(", ")}, removed UInt8, version UInt64, INDEX by_reach reach TYPE minmax GRANULARITY 1`,
      orderBy: "started_at, episode_id, share_no, session_key, task_started_at",
      shardBy: "episode_id",
      ...MONTHLY_RECORDS,
    }),
  3: (layout) => [...addColumns(layout, "episode_rows", EPISODE_COLUMNS), ...createTable(layout, CHANGES_TABLE)],
};

function laterFormat(layout: Layout, format: number): string[] {
  const added = (kind: Kind): string[] => fieldsAddedIn(format, kind).map(([column, { type }]) => typed(column, type));
  return [
    ...KINDS.flatMap((kind) => addColumns(layout, ROW_TABLES[kind], added(kind))),
    ...(ADDITIONS[format]?.(layout) ?? []),
    ...viewsOf(layout, format).map(([name, select]) => `CREATE OR REPLACE VIEW ${name} AS ${select}`),
  ];
}

/** Append only. ClickHouse has no transactions, so every statement must be safe to run twice, and by two collectors. */
export const MIGRATIONS = [
  firstSchema,
  ...LATER_FORMATS.map((format) => (layout: Layout) => laterFormat(layout, format)),
];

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

/**
 * On each server in turn, which unlike ON CLUSTER needs no Keeper. None is marked done until all of them are, and until
 * `fillIn` has worked out the new columns for the old rows. So after a kill, the next start does it all again.
 */
export async function migrate(nodes: Link[], layout: Layout, from: number, fillIn: () => Promise<void>): Promise<void> {
  const { database, cluster = "" } = layout;
  for (const node of nodes) {
    await node.run(`CREATE DATABASE IF NOT EXISTS ${database}`);
    await node.run(
      `CREATE TABLE IF NOT EXISTS ${database}.migrations (version UInt32, cluster String) ENGINE = ReplacingMergeTree ORDER BY version`,
    );
    for (const statement of MIGRATIONS.slice(from).flatMap((migration) => migration(layout))) await node.run(statement);
  }
  if (from > 0) await fillIn();
  for (const node of nodes)
    await node.insert(`${database}.migrations`, ["version", "cluster"], [{ version: MIGRATIONS.length, cluster }], {});
}
