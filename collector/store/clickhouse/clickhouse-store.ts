import type { ClickHouseSettings } from "@clickhouse/client";
import { KINDS, type Records } from "../../../extension/recording/records.ts";
import { cutOffFor } from "../counting.ts";
import { CLICKHOUSE, CLICKHOUSE_REPORT_SETTINGS } from "../dialects.ts";
import { type Parameters, RECORDS, type Result, type Store } from "../store.ts";
import type { Link } from "./link.ts";
import { isCurrent, type Layout, localTable, migrate, readApplied } from "./migrations.ts";
import { ROW_TABLES, Writer } from "./writer.ts";

/** Whatever the user's profile says, a missing shard or a passed limit is an error and never a smaller answer. */
const WHOLE_AND_READ_ONLY = {
  readonly: "1",
  skip_unavailable_shards: 0,
  read_overflow_mode: "throw",
  result_overflow_mode: "throw",
  timeout_overflow_mode: "throw",
  group_by_overflow_mode: "throw",
} as const;

const MODERN_SETTINGS = {
  ...CLICKHOUSE_REPORT_SETTINGS,
  output_format_json_quote_64bit_integers: 1,
  // A row's copies share its time, and so its partition.
  do_not_merge_across_partitions_select_final: 1,
} as const;

export interface Connection {
  name: string;
  database: string;
  cluster?: string;
  replicated?: boolean;
  /** A link that starts in no database of ours, to the server that this process talks to. */
  server: Link;
  /** The same server, inside our database once that exists. */
  inDatabase(): Promise<Link>;
  /** Every server of the cluster. */
  nodes(cluster: string): Promise<Link[]>;
}

export class ClickHouseStore implements Store {
  readonly dialect = CLICKHOUSE;
  readonly name: string;
  readonly #connection: Connection;
  readonly #layout: Layout;
  readonly #link: Link;
  readonly #writer: Writer;

  private constructor(connection: Connection, layout: Layout, link: Link) {
    this.name = connection.name;
    this.#connection = connection;
    this.#layout = layout;
    this.#link = link;
    this.#writer = new Writer(link, layout);
  }

  static async open(connection: Connection): Promise<ClickHouseStore> {
    const { server, database, replicated } = connection;
    const modern =
      Number.parseInt(String((await server.select("SELECT version() AS version")).rows[0]?.version), 10) >= 23;
    const applied = await readApplied(server, database);
    // The store remembers its cluster, so a URL that leaves it out cannot read one shard as if it were all.
    const cluster = (applied.version > 0 ? applied.cluster : connection.cluster) || undefined;
    if (connection.cluster && connection.cluster !== cluster) {
      throw new Error(
        `${connection.name} was created ${cluster ? `on cluster ${cluster}` : "without a cluster"}; correct the URL, or use another database`,
      );
    }
    const layout = { database, cluster, replicated, modern };
    if (!isCurrent(applied)) await onNodes(connection, layout, (nodes) => migrate(nodes, layout, applied.version));
    return new ClickHouseStore(connection, layout, await connection.inDatabase());
  }

  write(records: Records): Promise<number> {
    return this.#writer.write(records);
  }

  query(sql: string, parameters?: Parameters): Promise<Result> {
    const settings = { ...(this.#layout.modern && MODERN_SETTINGS), ...WHOLE_AND_READ_ONLY } as ClickHouseSettings;
    return this.#link.select(sql, parameters, settings);
  }

  async prune(before: string): Promise<number> {
    const cutOff = CLICKHOUSE.literal(cutOffFor(before));
    const { rows } = await this.query(`SELECT count() AS n FROM tasks WHERE started_at < ${cutOff}`);
    await this.#writer.insertInto("prunings", [{ at_ms: Date.now(), cut_off: cutOffFor(before) }]);
    const { database, modern } = this.#layout;
    const firstKey = CLICKHOUSE.literal(Date.parse(cutOffFor(before)).toString(16).padStart(12, "0"));
    const deletions = [
      ...KINDS.map((kind) => [ROW_TABLES[kind], `ifNull(${RECORDS[kind].taskStart}, started_at) < ${cutOff}`] as const),
      ["imported_keys", `attempt_key < ${firstKey}`] as const,
    ];
    await onNodes(this.#connection, this.#layout, async (nodes) => {
      for (const node of nodes) {
        for (const [table, condition] of deletions) {
          await node.run(
            `ALTER TABLE ${database}.${localTable(this.#layout, table)} DELETE WHERE ${condition}`,
            modern ? { mutations_sync: "2" } : {},
          );
        }
      }
    });
    return Number(rows[0]?.n ?? 0);
  }

  forgetPruning(): Promise<void> {
    return this.#writer.insertInto("prunings", [{ at_ms: Date.now(), cut_off: "" }]);
  }

  async close(): Promise<void> {
    await Promise.all([...new Set([this.#link, this.#connection.server])].map((link) => link.close()));
  }
}

async function onNodes(
  connection: Connection,
  { cluster }: Layout,
  work: (nodes: Link[]) => Promise<void>,
): Promise<void> {
  if (!cluster) return work([connection.server]);
  const nodes = await connection.nodes(cluster);
  await work(nodes).finally(() => Promise.all(nodes.map((node) => node.close())));
}
