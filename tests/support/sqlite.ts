import { join } from "node:path";
import { onTestFinished } from "vitest";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { scratchFolder } from "./machine.ts";

export async function openSqlite(path = join(scratchFolder(), "retrace.db")) {
  const store = await SqliteStore.open(path);
  onTestFinished(() => store.close());
  return store;
}

export async function sqliteWith(records, path) {
  const store = await openSqlite(path);
  await store.write(records);
  return store;
}
