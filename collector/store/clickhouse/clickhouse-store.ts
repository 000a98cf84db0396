import type { ClickHouseSettings } from "@clickhouse/client";
import { messageOf } from "../../../core/common/errors.ts";
import type { Records } from "../../../core/recording/records.ts";
import { cutOffFor } from "../counting.ts";
import { CLICKHOUSE, CLICKHOUSE_REPORT_SETTINGS } from "../dialects.ts";
import type { Parameters, Result, Store } from "../store.ts";
import { takeChanges } from "./changes.ts";
import { Deriver } from "./deriver.ts";
import type { Layout } from "./layout.ts";
import type { Link } from "./link.ts";
import { maskErrors } from "./mask.ts";
import { isCurrent, migrate, readApplied } from "./migrations.ts";
import { forgetPruning, prune, remove } from "./prune.ts";
import { Tables } from "./tables.ts";
import { Writer } from "./writer.ts";

/** Whatever the user's profile says, a missing shard or a passed limit is an error and never a smaller answer. */
const WHOLE_AND_READ_ONLY = {
  readonly: "1",
  skip_unavailable_shards: 0,
  read_overflow_mode: "throw",
  result_overflow_mode: "throw",
  timeout_overflow_mode: "throw",
  group_by_overflow_mode: "throw",
} as const;

const OLDEST_VERSION = 23;

const QUERY_SETTINGS = {
  ...WHOLE_AND_READ_ONLY,
  ...CLICKHOUSE_REPORT_SETTINGS,
  output_format_json_quote_64bit_integers: 1,
  // A row's copies share its time, and so its partition.
  do_not_merge_across_partitions_select_final: 1,
} as ClickHouseSettings;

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
  readonly #tables: Tables;
  readonly #writer: Writer;
  #catchingUp: Promise<unknown> = Promise.resolve();
  #nextCatchUp?: Promise<void>;

  private constructor(connection: Connection, layout: Layout, link: Link) {
    this.name = connection.name;
    this.#connection = connection;
    this.#layout = layout;
    this.#link = link;
    this.#tables = new Tables(link, layout);
    this.#writer = new Writer(this.#tables, (deletions) =>
      onNodes(connection, layout, (nodes) => remove(this.#tables, nodes, deletions)),
    );
  }

  static async open(connection: Connection): Promise<ClickHouseStore> {
    const { server, database, replicated } = connection;
    const version = String((await server.select("SELECT version() AS version")).rows[0]?.version);
    if (Number.parseInt(version, 10) < OLDEST_VERSION)
      throw new Error(`${connection.name} is on ClickHouse ${version}; pi-retrace needs ${OLDEST_VERSION} or later`);
    const applied = await readApplied(server, database);
    // The store remembers its cluster, so a URL that leaves it out cannot read one shard as if it were all.
    const cluster = (applied.version > 0 ? applied.cluster : connection.cluster) || undefined;
    if (connection.cluster && connection.cluster !== cluster) {
      throw new Error(
        `${connection.name} was created ${cluster ? `on cluster ${cluster}` : "without a cluster"}; correct the URL, or use another database`,
      );
    }
    const layout = { database, cluster, replicated };
    const fillIn = (): Promise<void> => new Deriver(new Tables(server, layout)).rebuild();
    if (!isCurrent(applied))
      await onNodes(connection, layout, (nodes) => migrate(nodes, layout, applied.version, fillIn));
    return new ClickHouseStore(connection, layout, await connection.inDatabase());
  }

  write(records: Records): Promise<number> {
    return this.#writer.write(records);
  }

  retract(taskIds: string[], reader: number): Promise<void> {
    return this.#writer.retract(taskIds, reader);
  }

  /** A run that is under way may have missed the caller's write, so callers share the next one. */
  catchUp(): Promise<void> {
    this.#nextCatchUp ??= this.#catchingUp.then(() => {
      this.#nextCatchUp = undefined;
      return takeChanges(this.#tables, (tasks) => new Deriver(this.#tables).update(tasks));
    });
    this.#catchingUp = this.#nextCatchUp.catch(() => {});
    return this.#nextCatchUp;
  }

  async query(sql: string, parameters?: Parameters): Promise<Result> {
    await this.catchUp().catch((error) => {
      // A user who may only read sees the last second's episodes once a collector has derived them.
      if (!/not enough privileges|readonly mode/i.test(messageOf(error))) throw error;
    });
    return this.#link.select(sql, parameters, QUERY_SETTINGS);
  }

  async prune(before: string): Promise<number> {
    const cutOff = cutOffFor(before);
    const { rows } = await this.query(
      `SELECT count() AS n FROM tasks WHERE started_at < ${CLICKHOUSE.literal(cutOff)}`,
    );
    await onNodes(this.#connection, this.#layout, (nodes) => prune(this.#tables, nodes, cutOff));
    return Number(rows[0]?.n ?? 0);
  }

  forgetPruning(): Promise<void> {
    return onNodes(this.#connection, this.#layout, (nodes) => forgetPruning(this.#tables, nodes));
  }

  maskErrors(mask: (text: string) => string): Promise<number> {
    return onNodes(this.#connection, this.#layout, (nodes) => maskErrors(this.#tables, nodes, mask));
  }

  rederive(): Promise<void> {
    return new Deriver(this.#tables).rebuild();
  }

  async close(): Promise<void> {
    await Promise.all([...new Set([this.#link, this.#connection.server])].map((link) => link.close()));
  }
}

async function onNodes<T>(
  connection: Connection,
  { cluster }: Layout,
  work: (nodes: Link[]) => Promise<T>,
): Promise<T> {
  if (!cluster) return work([connection.server]);
  const nodes = await connection.nodes(cluster);
  return work(nodes).finally(() => Promise.all(nodes.map((node) => node.close())));
}
