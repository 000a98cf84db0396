// Holds one connection to the store on a thread of its own. SQLite's calls are synchronous, so on the server's thread
// a long report would stop ingestion, and a busy database would stop everything.
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../core/common/errors.ts";
import type { Paths } from "../../core/config/paths.ts";
import { groupCommit } from "../store/group-commit.ts";
import { isClickHouseUrl, openStore } from "../store/open.ts";
import { PacedWork } from "../store/paced-work.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import type { Parameters } from "../store/store.ts";
import { Intake } from "./intake.ts";
import { syncLocal } from "./sync.ts";

export interface StoreSetup {
  db: string | undefined;
  paths: Paths;
  busyTimeoutMs: number;
}

const { db, paths, busyTimeoutMs } = workerData as StoreSetup;
const opening = openStore(db, paths, busyTimeoutMs);
// Every call reports a failure to open.
opening.catch(() => {});

// Other clients of ClickHouse are waiting for its episodes. Nobody waits for SQLite's rollups.
const catchUpAfterMs = isClickHouseUrl(db) ? 1000 : 30_000;
// What fails here stays to be done, and a store that is down fails the next write or query in the open.
const catchUp = new PacedWork(() => opening.then((store) => store.catchUp()).catch(() => {}), catchUpAfterMs);
const write = groupCommit(async (records) => (await opening).write(records).finally(() => catchUp.request()));

const methods = {
  async describe() {
    const { name, dialect } = await opening;
    return { name, dialect: dialect.name };
  },
  write,
  query: async (sql: string, parameters?: Parameters) => (await opening).query(sql, parameters),
  async sync(sessions: boolean) {
    const store = await opening;
    const sqlite = store instanceof SqliteStore ? store : undefined;
    const notices: string[] = [];
    const intake = new Intake(store, (text) => notices.push(text), sqlite);
    if (!sqlite?.readOnly) await syncLocal(paths, intake, { ownsJournal: true, sessions });
    catchUp.request();
    return { notices, tally: intake.tally };
  },
  close: () => catchUp.finish().then(async () => (await opening).close()),
};

export type StoreMethods = typeof methods;

parentPort?.on("message", async ({ id, method, args }: { id: number; method: keyof StoreMethods; args: unknown[] }) => {
  try {
    parentPort?.postMessage({ id, result: await Reflect.apply(methods[method], undefined, args) });
  } catch (error) {
    parentPort?.postMessage({ id, error: messageOf(error) });
  }
});
