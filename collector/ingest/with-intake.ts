import type { Paths } from "../../extension/config/paths.ts";
import { countRecords, type Records } from "../../extension/recording/records.ts";
import { BUSY_TIMEOUT_MS, SqliteStore } from "../store/sqlite/sqlite-store.ts";
import type { Store } from "../store/store.ts";
import { StoreThread } from "../store/store-thread.ts";
import { notice } from "../terminal/output.ts";
import { BATCH_RECORDS, Intake } from "./intake.ts";
import { keepHeapSmall } from "./small-heap.ts";

/**
 * An intake for a command. A full batch means a long import, which SQLite then takes on a second thread while this
 * one reads on. Unless `incremental`, every file is read from its start.
 */
export async function withIntake(
  store: Store,
  { paths, incremental }: { paths: Paths; incremental: boolean },
  work: (intake: Intake) => Promise<void>,
): Promise<Intake["tally"]> {
  const sqlite = store instanceof SqliteStore ? store : undefined;
  const thread = sqlite && new StoreThread({ db: sqlite.name, paths, busyTimeoutMs: BUSY_TIMEOUT_MS });
  const write = (records: Records): Promise<number> => {
    if (countRecords(records) < BATCH_RECORDS) return store.write(records);
    keepHeapSmall();
    return thread ? thread.call("write", records) : store.write(records);
  };
  const intake = new Intake({ write }, notice, incremental ? sqlite : undefined);
  await work(intake).finally(() => thread?.close());
  return intake.tally;
}
