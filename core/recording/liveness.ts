// Whether the pi behind an unfinished task is still there. A killed process cannot say that it has gone, so a waiting
// one keeps saying that it has not.
import { hostname } from "node:os";
import { hasEnded, thisHost } from "../common/processes.ts";
import type { Task } from "./records.ts";

export const HEARTBEAT_INTERVAL_MS = 30_000;
/** Long enough for one heartbeat to be missed, and for the next to wait for its export. */
export const ALIVE_FOR_MS = 90_000;

export type Liveness = "waiting" | "gone" | "unknown";
export type LivenessFields = Pick<Task, "source" | "host" | "process_id" | "waiting_until" | "alive_until">;

/** For a task whose outcome is `unfinished`. `unknown`: pi may be at work, or may have been killed on another machine. */
export function livenessOf(task: LivenessFields, nowMs: number): Liveness {
  const { source, host, process_id, waiting_until, alive_until } = task;
  // A session file is a snapshot, and says nothing of a process.
  if (source === "import") return "unknown";
  if (process_id !== null && host === hostname() && hasEnded(thisHost(), process_id)) return "gone";
  if (alive_until !== null && Date.parse(alive_until) <= nowMs) return "gone";
  return waiting_until !== null && Date.parse(waiting_until) > nowMs ? "waiting" : "unknown";
}
