// Who is waiting now. SQL knows who was last seen waiting, but not whether that pi is still there.
import { isoTime, LONGEST_TASK_MS } from "../../core/common/time.ts";
import type { Task } from "../../core/recording/records.ts";
import { livenessAmong } from "../analysis/ending.ts";
import type { Queryable, Row } from "../store/store.ts";
import type { Query } from "./query.ts";
import { relativesOf } from "./relatives.ts";
import { rowsOf } from "./typed-rows.ts";

const DEFAULT_LIMIT = 50;

export async function waitingTasks(
  store: Queryable,
  { filters, limit = DEFAULT_LIMIT }: Query,
  nowMs: number,
): Promise<{ total: number; rows: Row[] }> {
  const lately = { ...filters, since: isoTime(nowMs - LONGEST_TASK_MS), until: undefined };
  const query = { filters: lately, waiting_at: isoTime(nowMs) };
  const lastSeen = await rowsOf<Task & { last_reason: string | null }>(store, "parts/last-seen-waiting", query);
  const relatives = await relativesOf(store, lastSeen);
  const waiting = lastSeen.filter((task) => livenessAmong(task, relatives(task), nowMs) === "waiting");
  const rows = waiting.slice(0, limit).map((task) => {
    const { task_id, project, host, provider, model, waiting_until, wait_reason, parent_task_id } = task;
    const reason = task.waiting_for ?? task.last_reason;
    return { task_id, project, host, provider, model, waiting_until, reason, wait_reason, parent_task_id };
  });
  return { total: waiting.length, rows };
}

/** Rows of a list of tasks, in which only those that still wait have a `waiting_until`. */
export async function withTrueWaits(store: Queryable, rows: Row[], nowMs: number): Promise<Row[]> {
  if (!rows.some((row) => row.waiting_until)) return rows;
  const waiting = await waitingTasks(store, { limit: Number.POSITIVE_INFINITY }, nowMs);
  const ids = new Set(waiting.rows.map((row) => row.task_id));
  return rows.map((row) => (row.waiting_until && !ids.has(row.task_id) ? { ...row, waiting_until: null } : row));
}
