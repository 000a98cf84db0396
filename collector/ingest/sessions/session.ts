// What one task of a session file passes on to the next.
import { COLD_CACHE, cacheCompacted, cacheRefreshed, type PromptCache } from "../../../core/recording/prompt-cache.ts";
import type { Delay } from "../../../core/recording/task-events.ts";
import type { Header, SessionEntry } from "./entries.ts";

/** Its values are replaced and never changed, so a shallow copy is a snapshot. */
export interface Session {
  header: Header;
  userMessageAtMs: number | null;
  cache: PromptCache;
  /** Those since the last reply. pi saves a prompt only after the wait that held its request. */
  sharedWaits: readonly Delay[];
  /** Money that was spent while there was no task to charge it to. */
  unclaimedCostUsd: number | null;
}

export const newSession = (header: Header = { sessionId: null, cwd: null, forkedAtMs: null }): Session => ({
  header,
  userMessageAtMs: null,
  cache: COLD_CACHE,
  sharedWaits: [],
  unclaimedCostUsd: null,
});

export function remember(session: Session, entry: SessionEntry): void {
  if (entry.type === "header") session.header = entry.header;
  else if (entry.type === "compaction" || entry.type === "branch summary")
    session.cache = cacheCompacted(session.cache);
  else if (entry.type === "cache refresh") session.cache = cacheRefreshed(session.cache, entry.atMs);
  else if (entry.type === "user") session.userMessageAtMs = entry.sentAtMs;
}
