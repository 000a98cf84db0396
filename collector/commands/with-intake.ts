import { Intake, type Tally } from "../ingest/intake.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import type { Store } from "../store/store.ts";
import { notice, progressBar } from "../terminal/output.ts";

export const catchUpShowingProgress = (store: Store): Promise<void> =>
  store.catchUp(progressBar("Adding up past days"));

/** An intake for a command. Unless `incremental`, every file is read from its start. */
export async function withIntake(
  store: Store,
  { incremental, catchUp = true }: { incremental: boolean; catchUp?: boolean },
  work: (intake: Intake) => Promise<unknown>,
): Promise<Tally> {
  const sqlite = store instanceof SqliteStore ? store : undefined;
  const intake = new Intake(store, notice, incremental ? sqlite : undefined, sqlite?.name);
  await work(intake);
  if (catchUp) await catchUpShowingProgress(store);
  return intake.tally;
}
