import type { Paths } from "../../core/config/paths.ts";
import { drainJournal, removePassed } from "./drain-journal.ts";
import type { Intake } from "./intake.ts";
import type { ShowProgress } from "./read-files.ts";
import { findFiles, SESSION_FILE_NAME, sessionFolders } from "./sessions/find-sessions.ts";
import type { SessionBookmark } from "./sessions/read-session.ts";

export interface SyncOptions {
  /** Whether this is the machine's own store, the one that the journal is kept for. */
  ownsJournal: boolean;
  sessions: boolean;
  progress?: ShowProgress;
}

/** Brings a store up to date with this machine. The journal goes first, so that live records need replace nothing. */
export async function syncLocal(
  paths: Paths,
  intake: Intake,
  { ownsJournal, sessions, progress }: SyncOptions,
): Promise<void> {
  const passed = await drainJournal(paths.journal, intake);
  if (ownsJournal) await removePassed(passed, intake, paths);
  if (!sessions) return;
  const changed = sessionFolders(paths)
    .flatMap((folder) => findFiles(folder, SESSION_FILE_NAME, intake.notice))
    .filter(({ path, stamp }) => intake.bookmarkOf<SessionBookmark>(path)?.stamp !== stamp);
  if (changed.length === 0) return;
  // With nothing new, the usual case, the rules and the recorder are not even loaded.
  const { readFiles } = await import("./read-files.ts");
  await readFiles(changed, "sessions", intake, progress);
}
