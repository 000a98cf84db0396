import { plural } from "../../extension/common/text.ts";
import { type Paths, pathsIn } from "../../extension/config/paths.ts";
import { readLosses } from "../../extension/spans/losses.ts";
import { syncLocal } from "../ingest/sync.ts";
import { withIntake } from "../ingest/with-intake.ts";
import { namedStore, openStore } from "../store/open.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import type { Store } from "../store/store.ts";
import { notice, progressBar } from "../terminal/output.ts";

export interface StoreOptions {
  db?: string;
  /** False skips session files. The journal is drained regardless. */
  sync?: boolean;
}

export async function syncOwnStore(store: SqliteStore, paths: Paths, sessions: boolean): Promise<void> {
  const options = { ownsJournal: true, sessions, progress: progressBar("Reading pi's sessions") };
  await withIntake(store, { paths, incremental: true }, (intake) => syncLocal(paths, intake, options));
  const dropped = readLosses(paths.journal).journal_cap;
  if (dropped > 0)
    notice(`${plural(dropped, "span")} went when the journal passed its cap; the figures may be incomplete.`);
}

/** Opens the store, brings the machine's own up to date, and closes it after the work. */
export async function withStore<T>({ db, sync = true }: StoreOptions, work: (store: Store) => Promise<T>): Promise<T> {
  const paths = pathsIn();
  const named = namedStore(db);
  const store = await openStore(named, paths);
  try {
    if (!named && store instanceof SqliteStore) await syncOwnStore(store, paths, sync);
    return await work(store);
  } finally {
    await store.close();
  }
}
