// Every copy of a task, in any file and on any machine, must get the same ids, and of two copies that differ the same
// one must stand, whichever is read first. Both therefore follow from the file alone.
import { digest } from "../../../core/common/hash.ts";
import { derivedId } from "../../../core/recording/identity.ts";
import type { TaskStart } from "../../../core/recording/task-events.ts";
import type { Header } from "./entries.ts";
import { READER_VERSION } from "./find-sessions.ts";

/** The task that started a subagent. It is the parent of those tasks of the child's session that began while it ran. */
export interface ImportedParent {
  start: TaskStart;
  untilMs: number;
  /** 1 for a task that has no parent itself. */
  depth: number;
}

/** The session that a task is read from, and the task that started it, if that is known. */
export interface Origin {
  header: Header;
  parent?: ImportedParent;
}

export function importedStart({ header, parent }: Origin, firstKey: string, atMs: number): TaskStart {
  const { sessionId, cwd, forkedAtMs } = header;
  const ids = digest(`trace ${firstKey}`, 48);
  // The file may come from another system, with the other kind of slash.
  const project = cwd?.split(/[\\/]/).findLast(Boolean) ?? null;
  const above = parent?.start;
  const root_session_id = above && (above.labels.root_session_id ?? above.labels.session_id);
  const root_task_id = above && (above.context?.root_task_id ?? above.taskId);
  return {
    taskId: derivedId(atMs, firstKey),
    traceId: above?.traceId ?? ids.slice(0, 32),
    spanId: ids.slice(32),
    parentSpanId: above?.spanId ?? null,
    atMs,
    labels: { session_id: sessionId, project, source: "import", reader_version: READER_VERSION, root_session_id },
    context: { parent_task_id: above?.taskId, root_task_id },
    copied: forkedAtMs !== null && atMs < forkedAtMs,
  };
}

/** A precedence has 30 bits, which is what ClickHouse's row version has room for. */
const [DEPTH_BITS, ENTRY_BITS, SESSION_BITS, ENDING_BITS] = [2, 5, 11, 12];

/** Children further down than this are not looked for. */
export const MAX_DEPTH = 2 ** DEPTH_BITS - 1;

const sessionRanks = new WeakMap<Header, number>();
const lastBits = (hex: string, bits: number): number => Number.parseInt(hex.slice(-8), 16) % 2 ** bits;

function rankOf(header: Header): number {
  const rank = sessionRanks.get(header) ?? lastBits(digest(`${header.sessionId} ${header.cwd}`, 8), SESSION_BITS);
  sessionRanks.set(header, rank);
  return rank;
}

/**
 * Decides between two records of one revision. The one that knows more wins: of the task's ancestors, and then of the
 * entries after its last reply. Failing that, any fixed order will do: by session, so that a task and its attempts come
 * from one file, and then by the key of the last attempt, for copies of a session that each went their own way.
 */
export function precedenceOf({ header, parent }: Origin, laterEntries = 0, lastKey = "0"): number {
  const known = (parent?.depth ?? 0) * 2 ** ENTRY_BITS + Math.min(laterEntries, 2 ** ENTRY_BITS - 1);
  return (known * 2 ** SESSION_BITS + rankOf(header)) * 2 ** ENDING_BITS + lastBits(lastKey, ENDING_BITS);
}
