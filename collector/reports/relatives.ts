import { isoTime, LONGEST_TASK_MS, startOf } from "../../core/common/time.ts";
import type { Task } from "../../core/recording/records.ts";
import type { Relatives } from "../analysis/ending.ts";
import type { Queryable } from "../store/store.ts";
import { select } from "./typed-rows.ts";

/** The bound on the time spares ClickHouse from reading all of history. */
function tasksWhere(store: Queryable, column: string, values: (string | null)[], sinceMs: number): Promise<Task[]> {
  const list = [...new Set(values)].flatMap((value) => (value === null ? [] : store.dialect.literal(value)));
  if (list.length === 0) return Promise.resolve([]);
  return select<Task>(
    store,
    (bind) =>
      `SELECT * FROM tasks WHERE ${column} IN (${list.join(", ")}) AND started_at >= ${bind("since", isoTime(Math.max(0, sinceMs)))}
       ORDER BY started_at, task_id`,
  );
}

/** Reads the parents and the later tasks of the same sessions, and returns a function that gives one task's. */
export async function relativesOf(store: Queryable, tasks: Task[]): Promise<(task: Task) => Relatives> {
  const firstMs = Math.min(...tasks.map(startOf));
  const [parents, ofSessions] = await Promise.all([
    tasksWhere(
      store,
      "task_id",
      tasks.map((task) => task.parent_task_id),
      firstMs - LONGEST_TASK_MS,
    ),
    tasksWhere(
      store,
      "session_id",
      tasks.map((task) => task.session_id),
      firstMs,
    ),
  ]);
  const bySession = Map.groupBy(ofSessions, (task) => task.session_id);
  return (task) => ({
    parent: parents.find(({ task_id }) => task_id === task.parent_task_id),
    later: bySession.get(task.session_id)?.filter(({ started_at }) => started_at > task.started_at),
  });
}

/** The tasks that this task's tools started, in order of time. */
export const childrenOf = (store: Queryable, task: Task): Promise<Task[]> =>
  tasksWhere(store, "parent_task_id", [task.task_id], startOf(task));
