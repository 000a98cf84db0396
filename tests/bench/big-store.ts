import { existsSync } from "node:fs";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { fill } from "../support/history.ts";

/** Makes a little over a million attempts, one in five of them an error. */
export const TASKS_PER_MILLION = 360_000;
const DAYS = 100;
const END_MS = Date.now();

/** A store of a million attempts over 100 days, or its last `share`. It is made once for all benchmarks. */
export async function bigStore(folder, share = 1) {
  const path = `${folder}/history-${share}.db`;
  if (!existsSync(path)) {
    const store = await SqliteStore.open(path);
    await fill(store, { tasks: TASKS_PER_MILLION * share, days: DAYS * share, endMs: END_MS });
    await store.catchUp();
    await store.close();
  }
  return path;
}
