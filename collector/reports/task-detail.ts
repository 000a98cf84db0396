import { oneLine } from "../../core/common/text.ts";
import { endOf, isoTime } from "../../core/common/time.ts";
import { parentTaskId } from "../../core/config/parent-task.ts";
import type { Task } from "../../core/recording/records.ts";
import { type Ending, endingOf, type TaskRecords } from "../analysis/ending.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable, Row } from "../store/store.ts";
import { UsageError } from "../usage-error.ts";
import { childrenOf, relativesOf } from "./relatives.ts";
import { taskScopeSql } from "./scope.ts";
import { recordsOf } from "./task-records.ts";
import { select } from "./typed-rows.ts";

export interface TaskDetail extends TaskRecords {
  /** Those that the task began, continued or ended. */
  episodes: Row[];
  ending: Ending;
  /** The tasks that its tools started. */
  children: (Task & Pick<Ending, "state">)[];
}

/**
 * A child starts after its parent, but is not what the user ran last. A script in one of pi's tools, though, means the
 * pi that it has just run itself.
 */
export async function lastTask(store: Queryable, filters: Filters = {}): Promise<Task | undefined> {
  async function lastWhere(condition: string): Promise<Task | undefined> {
    const [task] = await select<Task>(
      store,
      (bind) =>
        `SELECT * FROM tasks WHERE ${condition}${taskScopeSql({ filters }, bind)} ORDER BY started_at DESC, task_id DESC LIMIT 1`,
    );
    return task;
  }
  const caller = parentTaskId(process.env);
  const ofCaller =
    caller === undefined ? undefined : await lastWhere(`parent_task_id = ${store.dialect.literal(caller)}`);
  return ofCaller ?? (await lastWhere("parent_task_id IS NULL")) ?? (await lastWhere("TRUE"));
}

/** `id` is a task's id, the start of one, or `last`. */
export async function findTask(store: Queryable, id: string): Promise<Task | undefined> {
  if (id.toLowerCase() === "last") return lastTask(store);
  const [first, second] = await select<Task>(
    store,
    (bind) =>
      `SELECT * FROM tasks WHERE task_id >= ${bind("id", id)} AND task_id < ${bind("beyond", `${id}\uffff`)}
       ORDER BY task_id LIMIT 2`,
  );
  if (second && first?.task_id !== id)
    throw new UsageError(`Several tasks' ids start with "${oneLine(id, 40)}"; give more of the id`);
  return first;
}

function episodesTouching(store: Queryable, { task, attempts }: TaskRecords): Promise<Row[]> {
  // An unfinished task has no length yet.
  const endMs = Math.max(endOf(task), endOf(attempts.at(-1) ?? task));
  return select<Row>(store, (bind) => {
    const ofSession =
      task.session_id === null
        ? `task_id = ${bind("id", task.task_id)}`
        : `session_id = ${bind("id", task.session_id)}`;
    const start = bind("start", task.started_at);
    return `SELECT * FROM episodes WHERE ${ofSession}
      AND started_at <= ${bind("end", isoTime(endMs))} AND coalesce(ended_at, ${start}) >= ${start}
      ORDER BY started_at`;
  });
}

export async function taskDetail(store: Queryable, id: string): Promise<TaskDetail | undefined> {
  const task = await findTask(store, id);
  const [records] = await recordsOf(store, task ? [task] : []);
  if (!task || !records) return undefined;
  const [episodes, relatives, children] = await Promise.all([
    episodesTouching(store, records),
    relativesOf(store, [task]),
    childrenOf(store, task),
  ]);
  const nowMs = Date.now();
  const stateOf = (child: Task): string =>
    endingOf({ task: child, attempts: [], failures: [] }, nowMs, { parent: task }).state;
  return {
    ...records,
    episodes,
    ending: endingOf(records, nowMs, relatives(task)),
    children: children.map((child) => ({ ...child, state: stateOf(child) })),
  };
}
