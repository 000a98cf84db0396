import { isoTime, startOf } from "../../core/common/time.ts";
import type { CiRun } from "../../core/config/ci.ts";
import type { Task } from "../../core/recording/records.ts";
import { endingOf, wasFinishedLater } from "../analysis/ending.ts";
import { type Thresholds, type Totals, type Verdict, verdictOn } from "../analysis/verdict.ts";
import { conditionSql, type Filters, filterSql } from "../store/filters.ts";
import type { Queryable } from "../store/store.ts";
import { relativesOf } from "./relatives.ts";
import { taskScopeSql } from "./scope.ts";
import { lastTask } from "./task-detail.ts";
import { recordsOf } from "./task-records.ts";
import { rowsOf, select } from "./typed-rows.ts";

/** With more tasks than this gone wrong, the verdict is never a rerun. */
const MOST_PROBLEMS = 1000;
/** Each of these says whose tasks to judge, in CI too. */
const NAMING_TASKS = ["session", "ci_run_id", "commit"] as const;

export interface Check extends Verdict {
  /** How the tasks were chosen. */
  scope: "filters" | "ci_run" | "last_task";
  filters: Filters;
  /** How many tasks went wrong, and pass because `/retries resume` finished them. */
  finished_by_resuming: number;
}

type Scope = Pick<Check, "scope" | "filters">;

/** A job that is run again keeps its run's id and gets another URL, so the tasks of earlier tries are left out by time. */
async function thisCiRun(store: Queryable, given: Filters, { ci_run_id, ci_run_url }: CiRun): Promise<Filters> {
  const filters = { ...given, ci_run_id };
  if (!ci_run_url?.includes("/attempts/")) return filters;
  const [first] = await select<Task>(store, (bind) => {
    const ofThisTry = filterSql(filters, bind) + conditionSql("ci_run_url", "=", "url", ci_run_url, bind);
    return `SELECT started_at FROM tasks WHERE TRUE${ofThisTry} ORDER BY started_at LIMIT 1`;
  });
  return { ...filters, since: first?.started_at ?? isoTime(Date.now()) };
}

async function scopeOf(store: Queryable, given: Filters, run: CiRun | "all"): Promise<Scope> {
  if (run === "all" || NAMING_TASKS.some((name) => given[name] !== undefined))
    return { scope: "filters", filters: given };
  // Jobs can share a store, so a range narrows this run's tasks, and does not bring in the others'.
  if (run.ci_run_id) return { scope: "ci_run", filters: await thisCiRun(store, given, run) };
  if (given.since !== undefined || given.until !== undefined) return { scope: "filters", filters: given };
  const task = await lastTask(store, given);
  const ofTask = task && {
    since: task.started_at,
    until: isoTime(startOf(task) + 1),
    session: task.session_id ?? undefined,
  };
  return { scope: "last_task", filters: { ...given, ...ofTask } };
}

/**
 * A session's filter would miss its children's episodes, and the last task's range holds only its start. So here the
 * episodes are found by the tasks that began them.
 */
async function blockedMsOfFamily(store: Queryable, filters: Filters): Promise<number> {
  const { since, provider, model } = filters;
  const [row] = await select<Pick<Totals, "blocked_ms">>(store, (bind) => {
    const chosen = `SELECT task_id FROM tasks WHERE TRUE${taskScopeSql({ filters }, bind)}`;
    const children = `SELECT task_id FROM tasks WHERE root_task_id IN (${chosen})${filterSql({ since }, bind)}`;
    return `SELECT coalesce(sum(blocked_ms), 0) AS blocked_ms FROM episode_shares
      WHERE task_id IN (${chosen} UNION ALL ${children})${filterSql({ since, provider, model }, bind)}`;
  });
  return row?.blocked_ms ?? 0;
}

async function totalsOf(store: Queryable, { scope, filters }: Scope): Promise<Totals> {
  const [totals] = (await rowsOf<Totals>(store, "parts/check-totals", { filters })) as [Totals];
  const isFamily = scope === "last_task" || filters.session !== undefined;
  return isFamily ? { ...totals, blocked_ms: await blockedMsOfFamily(store, filters) } : totals;
}

export async function check(
  store: Queryable,
  given: Filters,
  run: CiRun | "all",
  thresholds: Thresholds,
): Promise<Check> {
  const { scope, filters } = await scopeOf(store, given, run);
  const [totals, tasks] = await Promise.all([
    totalsOf(store, { scope, filters }),
    rowsOf<Task>(store, "parts/check-problems", { filters, limit: MOST_PROBLEMS + 1 }),
  ]);
  const read = tasks.slice(0, MOST_PROBLEMS);
  const [records, relatives] = await Promise.all([
    recordsOf(store, read, "outcome <> 'ok' OR attempt_no > 1"),
    relativesOf(store, read),
  ]);
  const nowMs = Date.now();
  const open = records.filter(({ task }) => !wasFinishedLater(relatives(task)));
  const problems = open
    .map((ofTask) => {
      const { task_id, parent_task_id } = ofTask.task;
      return { task_id, ...endingOf(ofTask, nowMs, relatives(ofTask.task)), parent_task_id };
    })
    // A child that ended with its cancelled parent.
    .filter(({ state }) => state !== "cancelled");
  const verdict = verdictOn(totals, problems, read.length === tasks.length, thresholds, nowMs);
  return { scope, filters, ...verdict, finished_by_resuming: records.length - open.length };
}
