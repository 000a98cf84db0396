// Reads from the store what /metrics says about pi.
import { TRIGGERS } from "../../core/recording/records.ts";
import { classOfVerdict, ERROR_CLASSES } from "../../core/rules/classification.ts";
import { VERDICTS } from "../../core/rules/schema.ts";
import { needsPerson } from "../analysis/ending.ts";
import type { Queryable, Row } from "../store/store.ts";
import { among, commonest, type Dimension, type Source, sumsByWindow } from "./window-query.ts";

const MAX_MODELS = 20;
const MAX_REASONS = 20;
const OUTCOMES = among("outcome", ["ok", "recovered", "failed", "cancelled", "unfinished", "error", "resent"]);

const recent =
  (view: string, columns: string, condition = "TRUE"): Source =>
  (since) =>
    `SELECT started_at, ${columns} FROM ${view} WHERE started_at >= ${since} AND ${condition}`;
const both =
  (first: Source, second: Source): Source =>
  (since) =>
    `${first(since)} UNION ALL ${second(since)}`;

const MODEL = "provider, model";
const ERRORS = recent("attempts", `${MODEL}, task_id, reason, error_class, verdict, pi_action`, "outcome = 'error'");
/** All that a task can end on. */
const FATAL_ERRORS = both(
  ERRORS,
  recent("failures", `${MODEL}, task_id, reason, error_class, NULL, NULL`, "stage IN ('setup', 'compaction')"),
);
const FAILED_TASKS: Source = (since) => `
  SELECT task.started_at AS started_at, task.provider AS provider, task.model AS model,
    reason, error_class, verdict, pi_action
  FROM (${recent("tasks", `${MODEL}, task_id`, "outcome = 'failed'")(since)}) AS task
  LEFT JOIN (
    SELECT * FROM (
      SELECT task_id, reason, error_class, verdict, pi_action,
        row_number() OVER (PARTITION BY task_id ORDER BY started_at DESC) AS from_last
      FROM (${FATAL_ERRORS(since)}) AS errors
    ) AS numbered WHERE from_last = 1
  ) AS last_error ON last_error.task_id = task.task_id`;

async function failedTasks(store: Queryable, nowMs: number, by: Dimension[]): Promise<Row[]> {
  const evidence = [
    among("error_class", [...ERROR_CLASSES, null]),
    among("verdict", VERDICTS),
    among("pi_action", ["retry"]),
  ];
  const rows = await sumsByWindow(store, nowMs, { from: FAILED_TASKS, by: [...by, ...evidence], sums: { n: "1" } });
  return rows.map((row) => {
    // Older senders give no class.
    const errorClass = row.error_class ?? classOfVerdict(String(row.verdict), String(row.reason));
    return { ...row, needs: needsPerson(String(errorClass), String(row.pi_action)) ? "person" : "rerun" };
  });
}

export async function readMetricRows(store: Queryable, nowMs: number) {
  const allWork = both(recent("attempts", MODEL), recent("tasks", MODEL));
  const [models, reasons] = await Promise.all([
    commonest(store, nowMs, { from: allWork, columns: ["provider", "model"], limit: MAX_MODELS }),
    commonest(store, nowMs, { from: FATAL_ERRORS, columns: ["reason"], limit: MAX_REASONS }),
  ]);
  const sum = (from: Source, by: Dimension[], sums: Record<string, string>): Promise<Row[]> =>
    sumsByWindow(store, nowMs, { from, by: [models, ...by], sums });

  const [tasks, attempts, errors, blocked, failed] = await Promise.all([
    sum(
      recent("tasks", `${MODEL}, outcome, lost_ms, retry_cost_usd, recovery_cost_usd, estimated_cost_usd`),
      [OUTCOMES],
      {
        n: "1",
        lost: "lost_ms",
        retry_cost: "retry_cost_usd",
        recovery_cost: "recovery_cost_usd",
        estimated_cost: "estimated_cost_usd",
      },
    ),
    sum(recent("attempts", `${MODEL}, outcome, trigger, cost_usd`), [OUTCOMES, among("trigger", TRIGGERS)], {
      n: "1",
      cost: "cost_usd",
    }),
    sum(ERRORS, [reasons], { n: "1" }),
    sum(recent("episode_shares", `${MODEL}, reason, blocked_ms, idle_ms`), [reasons], {
      blocked: "blocked_ms",
      idle: "idle_ms",
    }),
    failedTasks(store, nowMs, [models, reasons]),
  ]);
  const retries = attempts.filter(({ trigger }) => trigger !== "initial");
  return { tasks, attempts, retries, errors, blocked, failed };
}

export type MetricRows = Awaited<ReturnType<typeof readMetricRows>>;
