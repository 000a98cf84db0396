import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { systemClock } from "../../core/common/clock.ts";
import { codeOf } from "../../core/common/errors.ts";
import { plural } from "../../core/common/text.ts";
import { configReader } from "../../core/config/load.ts";
import { readLosses } from "../../core/journal/losses.ts";
import type { Records } from "../../core/recording/records.ts";
import { LIMITS } from "../ingest/limits.ts";
import { StoreThread, StoreUnavailable } from "../ingest/store-thread.ts";
import type { StoreSetup } from "../ingest/store-worker.ts";
import { CLICKHOUSE, SQLITE } from "../store/dialects.ts";
import type { Queryable } from "../store/store.ts";
import { notice } from "../terminal/output.ts";
import { UsageError } from "../usage-error.ts";
import { isLoopback } from "./access.ts";
import { createApp } from "./app.ts";
import { Health } from "./health.ts";
import type { Tokens } from "./tokens.ts";

const DRAIN_INTERVAL_MS = 1000;
/** Looking for changed sessions means a `stat` of every one. */
const DRAINS_PER_SESSION_SYNC = 15;
const SHUTDOWN_GRACE_MS = 5000;
/** Short, so that a sender gets its 503 well before its own timeout of 10 s. */
const BUSY_TIMEOUT_MS = 2000;
const READERS = 2;
const MAX_QUERIES_PER_READER = 64;

export interface ServerOptions extends Pick<StoreSetup, "db" | "paths"> {
  host: string;
  port: number;
  tokens?: Tokens;
  /** Whether the machine's own store also takes in pi's session files. */
  sessions: boolean;
}

export interface RunningServer {
  url: string;
  storeName: string;
  close(): Promise<void>;
}

async function keepDraining(
  writer: StoreThread,
  sessions: boolean,
  health: Health,
  signal: AbortSignal,
): Promise<void> {
  for (let round = 0; !signal.aborted; round++) {
    try {
      const { notices, tally } = await writer.call("sync", sessions && round % DRAINS_PER_SESSION_SYNC === 0);
      notices.forEach(notice);
      if (tally.attempts + tally.tasks > 0) health.noteArrival();
    } catch (error) {
      if (!signal.aborted) health.noteStoreError("sync", error);
    }
    await sleep(DRAIN_INTERVAL_MS, undefined, { ref: false });
  }
}

async function localGaps(store: Queryable, { paths }: StoreSetup): Promise<string[]> {
  const skipped = Number((await store.query("SELECT sum(skipped_lines) AS n FROM bookmarks")).rows[0]?.n);
  const dropped = readLosses(paths.journal).journal_cap;
  return [
    ...(skipped > 0 ? [`${plural(skipped, "torn or bad line")} skipped; "pi-retrace doctor" says where.`] : []),
    ...(dropped > 0 ? [`${plural(dropped, "span")} went when the journal passed its cap.`] : []),
  ];
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  await once(server.listen(port, host), "listening").catch((error) => {
    throw codeOf(error) === "EADDRINUSE"
      ? new Error(`Port ${port} on ${host} is in use; choose another with --port.`)
      : error;
  });
  return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** Requests that are under way get their answers; then the connections go. */
async function drainConnections(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  const sweep = setInterval(() => server.closeIdleConnections(), 50);
  const deadline = setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS);
  await closed;
  clearInterval(sweep);
  clearTimeout(deadline);
}

export async function startServer({ host, port, tokens, sessions, db, paths }: ServerOptions): Promise<RunningServer> {
  if (!tokens && !isLoopback(host)) {
    throw new UsageError(
      `--host ${host} is beyond loopback, so it needs a token. Set PI_RETRACE_TOKEN to a long random text, such as from "openssl rand -hex 32".`,
    );
  }
  const setup = { db, paths, busyTimeoutMs: BUSY_TIMEOUT_MS };
  const health = new Health(systemClock);
  const writer = new StoreThread(setup);
  const readers = Array.from({ length: READERS }, () => new StoreThread(setup));
  const stopping = new AbortController();
  const closeThreads = (): Promise<unknown> =>
    Promise.all(readers.map((reader) => reader.close())).then(() => writer.close());

  try {
    const { name, dialect } = await writer.call("describe");
    const store: Queryable = {
      dialect: dialect === "sqlite" ? SQLITE : CLICKHOUSE,
      async query(sql, parameters) {
        const reader = readers.reduce((best, other) => (other.load < best.load ? other : best));
        if (reader.load >= MAX_QUERIES_PER_READER) throw new StoreUnavailable("too many queries are waiting");
        return reader.call("query", sql, parameters);
      },
    };
    const write = (records: Records): Promise<void> =>
      writer.write(records).then(
        (pruned) => health.notePruned(pruned),
        (error) => {
          health.noteStoreError("write", error);
          throw error;
        },
      );
    const app = createApp({
      tokens,
      clock: systemClock,
      store,
      health,
      write,
      config: configReader(setup.paths),
      localGaps: async () => (setup.db ? [] : localGaps(store, setup)),
    });
    const timeouts = {
      headersTimeout: LIMITS.headersMs,
      requestTimeout: LIMITS.requestMs,
      connectionsCheckingInterval: 1000,
    };
    const server = createServer(timeouts, getRequestListener(app.fetch));
    server.maxConnections = LIMITS.connections;
    const url = await listen(server, host, port);
    if (!setup.db) void keepDraining(writer, sessions, health, stopping.signal);
    return {
      url,
      storeName: name,
      async close() {
        stopping.abort();
        await drainConnections(server);
        await closeThreads();
      },
    };
  } catch (error) {
    await closeThreads();
    throw error;
  }
}
