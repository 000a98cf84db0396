import { setImmediate as yieldToEvents } from "node:timers/promises";
import { isObject, messageOf } from "../../extension/common/errors.ts";
import type { Paths } from "../../extension/config/paths.ts";
import { drainJournal, removePassed } from "./drain-journal.ts";
import type { Intake } from "./intake.ts";
import { findFiles, type SessionFile, sessionFolders } from "./sessions/find-sessions.ts";
import type { SessionBookmark } from "./sessions/read-session.ts";

export type ShowProgress = (doneBytes: number, totalBytes: number) => void;

export interface SyncOptions {
  /** Whether this is the machine's own store, the one that the journal is kept for. */
  ownsJournal: boolean;
  sessions: boolean;
  progress?: ShowProgress;
}

async function importSessions(files: SessionFile[], intake: Intake, progress?: ShowProgress): Promise<void> {
  // With nothing new, the usual case, the rules and the recorder are not even loaded.
  const { readSession } = await import("./sessions/read-session.ts");
  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  let doneBytes = 0;
  for (const file of files) {
    try {
      await readSession(file, intake);
    } catch (error) {
      const unreadable = isObject(error) && "syscall" in error;
      if (!unreadable) throw error;
      intake.notice(`Skipped ${file.path}: ${messageOf(error)}`);
    }
    doneBytes += file.bytes;
    progress?.(doneBytes, totalBytes);
    // In `serve`, spans from the network must not wait for months of history.
    await yieldToEvents();
  }
  await intake.commit();
}

/** Brings a store up to date with this machine. The journal goes first, so that live records need replace nothing. */
export async function syncLocal(
  paths: Paths,
  intake: Intake,
  { ownsJournal, sessions, progress }: SyncOptions,
): Promise<void> {
  const passed = await drainJournal(paths.journal, intake);
  if (ownsJournal) await removePassed(passed, intake);
  if (!sessions) return;
  const changed = sessionFolders(paths)
    .flatMap((folder) => findFiles(folder, /\.jsonl$/i, intake.notice))
    .filter(({ path, stamp }) => intake.bookmarkOf<SessionBookmark>(path)?.stamp !== stamp);
  if (changed.length > 0) await importSessions(changed, intake, progress);
}
