// The reports that count tasks.
import type { ReportDefinition } from "./definition.ts";
import { runQuery } from "./query.ts";
import { withTotal } from "./results.ts";

export const cost: ReportDefinition = {
  name: "cost",
  groups: true,
  compares: { key: ["label"], figures: ["lost_per_100_tasks_ms", "retry_cost_per_100_tasks_usd"] },
  async run(store, query) {
    const [result, dearest, answered] = await Promise.all([
      runQuery(store, "cost", query),
      runQuery(store, "dearest", { ...query, limit: 5 }),
      runQuery(store, "parts/response-models", query),
    ]);
    return { ...result, dearest: dearest.rows, response_models: answered.rows };
  },
};

export const dearest: ReportDefinition = {
  name: "dearest",
  table: [
    ["task_id", "task", "text"],
    ["started_at", "started", "time", "drop"],
    ["outcome", "outcome", "text"],
    ["lost_ms", "time lost", "duration"],
    ["failed_attempts", "errors", "count", "drop"],
    ["retry_cost_usd", "reported", "money", "drop"],
    ["estimated_cost_usd", "estimated", "money", "drop"],
    ["model", "model", "text", "drop"],
    ["project", "project", "text", "drop"],
  ],
};

export const tasks: ReportDefinition = {
  name: "tasks",
  limit: 50,
  table: [
    ["task_id", "task", "text"],
    ["started_at", "started", "time", "drop"],
    ["outcome", "outcome", "text"],
    ["attempts", "attempts", "count"],
    ["lost_ms", "time lost", "duration"],
    ["model", "model", "text", "drop"],
    ["project", "project", "text", "drop"],
  ],
};

export const timeline: ReportDefinition = { name: "timeline" };

export const trend: ReportDefinition = {
  name: "trend",
  table: [
    ["period", "period", "text"],
    ["tasks", "tasks", "count"],
    ["failed", "failed", "count"],
    ["attempts", "attempts", "count", "drop"],
    ["failed_attempts", "errors", "count"],
    ["blocked_ms", "blocked", "duration"],
    ["idle_ms", "idle", "duration", "drop"],
    ["lost_ms", "time lost", "duration", "drop"],
  ],
};

export const episodes: ReportDefinition = {
  name: "episodes",
  limit: 50,
  run: async (store, query) => withTotal(await runQuery(store, "episodes", query)),
  table: [
    ["started_at", "started", "time"],
    ["blocked_ms", "blocked", "duration"],
    ["idle_ms", "idle", "duration"],
    ["ended_by", "ended by", "text"],
    ["reason", "reason", "text", "drop"],
    ["task_id", "task", "text", "drop"],
    ["failed_attempts", "errors", "count", "drop"],
    ["manual_resumes", "resumes", "count", "drop"],
    ["model", "model", "text", "drop"],
  ],
};
