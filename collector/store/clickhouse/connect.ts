import { ClickHouseLogLevel, createClient } from "@clickhouse/client";
import { CLICKHOUSE } from "../dialects.ts";
import { type Address, parseAddress } from "./address.ts";
import { ClickHouseStore } from "./clickhouse-store.ts";
import { Link } from "./link.ts";

/** Long enough for an all-time report or a prune on a large store. */
const REQUEST_TIMEOUT_MS = 300_000;
/** A load balancer commonly drops a connection that is silent for 60 s. These headers keep a long request's alive. */
const PROGRESS_HEADERS = { send_progress_in_http_headers: 1, http_headers_progress_interval_ms: "20000" } as const;

function linkTo(origin: string, { username, password }: Address, database?: string): Link {
  const log = { level: ClickHouseLogLevel.OFF };
  const client = createClient({
    url: origin,
    username,
    password,
    database,
    application: "pi-retrace",
    request_timeout: REQUEST_TIMEOUT_MS,
    clickhouse_settings: PROGRESS_HEADERS,
    log,
  });
  return new Link(client, `ClickHouse at ${origin}`, password);
}

/** `system.clusters` lists native ports only, so each server is taken to serve HTTP where ours does. */
async function nodeOrigins(server: Link, address: Address, cluster: string): Promise<string[]> {
  const { rows } = await server.select(
    `SELECT host_name FROM system.clusters WHERE cluster = ${CLICKHOUSE.literal(cluster)}`,
  );
  if (rows.length === 0)
    throw new Error(`${address.name} knows no cluster "${cluster}"; check remote_servers in its configuration`);
  const origins = new Set(
    address.nodes ??
      rows.map(({ host_name }) => Object.assign(new URL(address.origin), { hostname: host_name }).origin),
  );
  if (origins.size < rows.length) {
    throw new Error(
      `Cluster ${cluster} has ${rows.length} servers; list the HTTP address of each in the URL, as nodes=host1:8123,host2:8123`,
    );
  }
  return [...origins];
}

export async function connectToClickHouse(url: string): Promise<ClickHouseStore> {
  const address = parseAddress(url);
  const server = linkTo(address.origin, address);
  try {
    return await ClickHouseStore.open({
      ...address,
      server,
      inDatabase: async () => linkTo(address.origin, address, address.database),
      nodes: async (cluster) => (await nodeOrigins(server, address, cluster)).map((origin) => linkTo(origin, address)),
    });
  } catch (error) {
    await server.close();
    throw error;
  }
}
