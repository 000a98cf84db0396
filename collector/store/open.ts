import { type Paths, resolveUserPath } from "../../extension/config/paths.ts";
import { UsageError } from "../usage-error.ts";
import { SqliteStore } from "./sqlite/sqlite-store.ts";
import type { Store } from "./store.ts";

/** The store that the user has named, if any. A named store takes in this machine's data only on `import`. */
export function namedStore(option: string | undefined): string | undefined {
  return option || process.env.PI_RETRACE_DB || undefined;
}

export async function openStore(named: string | undefined, paths: Paths, busyTimeoutMs?: number): Promise<Store> {
  const scheme = named && /^([a-z][\w+]+):\/\//i.exec(named)?.[1]?.toLowerCase();
  if (!named || !scheme) return SqliteStore.open(named ? resolveUserPath(named) : paths.database, busyTimeoutMs);
  if (scheme !== "clickhouse" && scheme !== "clickhouses") {
    throw new UsageError(`--db has a ${scheme}:// URL; expected a file's path, clickhouse://… or clickhouses://…`);
  }
  // Loaded on demand: SQLite users never load the client.
  const { connectToClickHouse } = await import("./clickhouse/connect.ts");
  return connectToClickHouse(named);
}
