import { plural } from "../../core/common/text.ts";
import { type Paths, pathsIn } from "../../core/config/paths.ts";
import { readLosses } from "../../core/journal/losses.ts";
import { drainJournal, removePassed } from "../ingest/drain-journal.ts";
import { syncLocal } from "../ingest/sync.ts";
import { namedStore, openStore } from "../store/open.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import type { Store } from "../store/store.ts";
import { notice, progressBar } from "../terminal/output.ts";
import { catchUpShowingProgress, withIntake } from "./with-intake.ts";

export interface StoreOptions {
  db?: string;
  /** False skips session files. The journal is drained regardless. */
  sync?: boolean;
}

export async function syncOwnStore(store: SqliteStore, paths: Paths, sessions: boolean): Promise<void> {
  const options = { ownsJournal: true, sessions, progress: progressBar("Reading pi's sessions") };
  // One report reads new records much faster than they can be rolled up, so that is left to the next command.
  await catchUpShowingProgress(store);
  await withIntake(store, { incremental: true, catchUp: false }, (intake) => syncLocal(paths, intake, options));
  const dropped = readLosses(paths.journal).journal_cap;
  if (dropped > 0)
    notice(`${plural(dropped, "span")} went when the journal passed its cap; the figures may be incomplete.`);
}

/** Moves the journal into the machine's own store, and removes every segment that nothing else needs. */
export async function emptyJournal(store: SqliteStore, paths: Paths): Promise<void> {
  await withIntake(store, { incremental: true }, async (intake) =>
    removePassed(await drainJournal(paths.journal, intake), intake, { database: store.name, now: true }),
  );
}

/** Whether this is the store that takes in the machine's journal and sessions. */
export const isOwnStore = (store: Store, { db }: StoreOptions): store is SqliteStore =>
  !namedStore(db) && store instanceof SqliteStore && !store.readOnly;

/** Opens the store, brings the machine's own up to date, and closes it after the work. */
export async function withStore<T>(options: StoreOptions, work: (store: Store) => Promise<T>): Promise<T> {
  const paths = pathsIn();
  const named = namedStore(options.db);
  const store = await openStore(named, paths);
  try {
    if (isOwnStore(store, options)) await syncOwnStore(store, paths, options.sync ?? true);
    else if (!named) notice(`${store.name} is read-only, so newer work in the journal and the sessions is left out.`);
    return await work(store);
  } finally {
    await store.close();
  }
}
