// Holds one connection to the store on a thread of its own. SQLite's calls are synchronous, so on the server's thread
// a long report would stop ingestion, and a busy database would stop everything.
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../extension/common/errors.ts";
import type { Paths } from "../../extension/config/paths.ts";
import type { Records } from "../../extension/recording/records.ts";
import { Intake } from "../ingest/intake.ts";
import { syncLocal } from "../ingest/sync.ts";
import { openStore } from "./open.ts";
import { SqliteStore } from "./sqlite/sqlite-store.ts";
import type { Parameters } from "./store.ts";

export interface StoreSetup {
  db: string | undefined;
  paths: Paths;
  busyTimeoutMs: number;
}

const { db, paths, busyTimeoutMs } = workerData as StoreSetup;
const opening = openStore(db, paths, busyTimeoutMs);
// Every call reports a failure to open.
opening.catch(() => {});

const methods = {
  async describe() {
    const { name, dialect } = await opening;
    return { name, dialect: dialect.name };
  },
  write: async (records: Records) => (await opening).write(records),
  query: async (sql: string, parameters?: Parameters) => (await opening).query(sql, parameters),
  async sync(sessions: boolean) {
    const store = await opening;
    const notices: string[] = [];
    const intake = new Intake(store, (text) => notices.push(text), store instanceof SqliteStore ? store : undefined);
    await syncLocal(paths, intake, { ownsJournal: true, sessions });
    return { notices, tally: intake.tally };
  },
  close: async () => (await opening).close(),
};

export type StoreMethods = typeof methods;

parentPort?.on("message", async ({ id, method, args }: { id: number; method: keyof StoreMethods; args: unknown[] }) => {
  try {
    parentPort?.postMessage({ id, result: await Reflect.apply(methods[method], undefined, args) });
  } catch (error) {
    parentPort?.postMessage({ id, error: messageOf(error) });
  }
});
