import { type Paths, resolveUserPath } from "../../extension/config/paths.ts";
import { UsageError } from "../usage-error.ts";
import { SqliteStore } from "./sqlite/sqlite-store.ts";
import type { Store } from "./store.ts";

/** The store that the user has named, if any. A named store takes in this machine's data only on `import`. */
export function namedStore(option: string | undefined): string | undefined {
  return option || process.env.PI_RETRACE_DB || undefined;
}

export const isClickHouseUrl = (named = ""): boolean => /^clickhouses?:\/\//i.test(named);

export async function openStore(named: string | undefined, paths: Paths, busyTimeoutMs?: number): Promise<Store> {
  // A mistyped URL must not become a file that has the password in its name. One letter and a colon is a drive.
  if (!named || !/^[a-z][\w+-]+:/i.test(named))
    return SqliteStore.open(named ? resolveUserPath(named) : paths.database, busyTimeoutMs);
  if (!isClickHouseUrl(named)) {
    throw new UsageError(
      "--db looks like a URL; expected clickhouse://…, clickhouses://… or a path such as ./retrace.db",
    );
  }
  // Loaded on demand: SQLite users never load the client.
  const { connectToClickHouse } = await import("./clickhouse/connect.ts");
  return connectToClickHouse(named);
}
