import { oneLine } from "../../extension/common/text.ts";
import type { Queryable, Row } from "../store/store.ts";
import { UsageError } from "../usage-error.ts";

/** A clock can step back during a task. The bound only spares ClickHouse from reading all of history. */
const CLOCK_SLACK_MS = 86_400_000;

export interface TaskDetail {
  task: Row;
  attempts: Row[];
  /** Tool failures. */
  failures: Row[];
}

async function findTask(store: Queryable, id: string): Promise<Row | undefined> {
  if (id.toLowerCase() === "last")
    return (await store.query("SELECT * FROM tasks ORDER BY started_at DESC, task_id DESC LIMIT 1")).rows[0];
  const { parameter } = store.dialect;
  const sql = `SELECT * FROM tasks WHERE task_id >= ${parameter("id")} AND task_id < ${parameter("beyond")} ORDER BY task_id LIMIT 2`;
  const [first, second] = (await store.query(sql, { id, beyond: `${id}\uffff` })).rows;
  if (second && first?.task_id !== id)
    throw new UsageError(`Several tasks' ids start with "${oneLine(id, 40)}"; give more of the id`);
  return first;
}

/** `id` is a task's id, the start of one, or `last`. */
export async function taskDetail(store: Queryable, id: string): Promise<TaskDetail | undefined> {
  const task = await findTask(store, id);
  if (!task) return undefined;
  const { parameter } = store.dialect;
  const since = new Date((Date.parse(String(task.started_at)) || CLOCK_SLACK_MS) - CLOCK_SLACK_MS).toISOString();
  const ofTask = `task_id = ${parameter("id")} AND started_at >= ${parameter("since")}`;
  const parameters = { id: String(task.task_id), since };
  const [attempts, failures] = await Promise.all([
    store.query(`SELECT * FROM attempts WHERE ${ofTask} ORDER BY started_at, attempt_no`, parameters),
    store.query(
      `SELECT * FROM failures WHERE ${ofTask} AND stage = 'tool' ORDER BY started_at, tool_call_id`,
      parameters,
    ),
  ]);
  return { task, attempts: attempts.rows, failures: failures.rows };
}
