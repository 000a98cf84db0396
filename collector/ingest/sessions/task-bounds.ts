// Nothing in a session file marks the end of a task, so it is inferred from what comes next.
import type { ErrorNote, TaskNote } from "../../../core/recording/notes.ts";
import type { SessionEntry } from "./entries.ts";

/** A prompt is written to the file at once. One that took longer was waiting in pi's queue. */
const QUEUED_FOR_MS = 100;
/** An extension's message that comes later than this after the last reply found pi idle. */
const IDLE_AFTER_MS = 1000;

/** The last reply, and what the file has shown since. */
export interface Aftermath {
  replyId: unknown;
  replyAtMs: number;
  stopReason: string;
  /** How many entries that matter have followed. */
  entries: number;
  /** The reply was taken out of the context, which is done just before it is repeated. */
  omitted: boolean;
  note: ErrorNote;
  notedAtMs: number;
  /** The first compaction. Any later one cannot have been for this reply. */
  compaction?: { atMs: number; costUsd: number | null };
  input: boolean;
  extensionSpoke: boolean;
  abortedTools: string[];
}

export const aftermathOf = (replyId: unknown, replyAtMs: number, stopReason: string): Aftermath => ({
  replyId,
  replyAtMs,
  stopReason,
  entries: 0,
  omitted: false,
  note: {},
  notedAtMs: 0,
  input: false,
  extensionSpoke: false,
  abortedTools: [],
});

export interface TaskPosition {
  since?: Aftermath;
  /** The time of the last reply or tool result. */
  lastAtMs: number;
  cancelled: boolean;
  /** The extension has noted that the task ended in a wait. */
  ending?: TaskNote & { atMs: number };
  /** The file has gone on to another branch of its tree, or to a fork's own entries. */
  left: boolean;
}

export const isRetryDue = ({ omitted, note }: Aftermath): boolean => omitted || note.dueRetry !== undefined;

/** A message that was not queued during a task starts the next. */
export function startsNextTask(entry: SessionEntry, position: TaskPosition): boolean {
  const { since, lastAtMs, cancelled } = position;
  const left = position.left || position.ending !== undefined;
  switch (entry.type) {
    case "header":
    case "resume":
      return true;
    case "reply":
      return cancelled || left;
    case "user": {
      if (!since || cancelled || left) return true;
      const queuedInWait = entry.atMs - entry.sentAtMs >= QUEUED_FOR_MS || entry.sentAtMs <= since.notedAtMs;
      return entry.sentAtMs >= lastAtMs && !(isRetryDue(since) && queuedInWait);
    }
    case "extension message": {
      const running = !since || isRetryDue(since) || since.input || since.stopReason === "toolUse";
      return left || (!running && entry.atMs - lastAtMs > IDLE_AFTER_MS);
    }
    default:
      return false;
  }
}
