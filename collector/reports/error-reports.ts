// The reports on errors, and on the retries that followed them.
import { adviceOnRow } from "../../core/rules/advice.ts";
import type { Result } from "../store/store.ts";
import type { ReportDefinition } from "./definition.ts";
import { runQuery } from "./query.ts";
import { withColumns, withColumnsLast, withoutColumn, withTotal } from "./results.ts";

function withNextCheck<R extends Result>(result: R): R {
  return withoutColumn(withColumns(result, { next_check: adviceOnRow }), "error_class");
}

const TASK_COUNTS = ["tasks_hit", "tasks_lost", "tasks_recovered"];

export const errors: ReportDefinition = {
  name: "errors",
  limit: 50,
  compares: { key: ["fingerprint"], figures: ["error_rate"] },
  async run(store, query) {
    return withColumnsLast(withNextCheck(withTotal(await runQuery(store, "errors", query))), TASK_COUNTS);
  },
};

export const failures: ReportDefinition = {
  name: "failures",
  run: async (store, query) => withNextCheck(await runQuery(store, "failures", query)),
  table: [
    ["stage", "stage", "text"],
    ["failure_kind", "kind", "text"],
    ["tool_or_file", "name", "text", "cut"],
    ["failures", "failures", "count"],
    ["tasks", "tasks", "count"],
    ["last_seen", "last seen", "time", "drop"],
  ],
};

export const endings: ReportDefinition = {
  name: "endings",
  table: [
    ["calls", "calls", "count"],
    ["stage", "stage", "text"],
    ["reason", "reason", "text", "cut"],
    ["decision", "decision", "text"],
    ["verdict", "verdict", "text", "drop"],
    ["failure_kind", "kind", "text", "drop"],
    ["max_retries", "max retries", "count", "drop"],
    ["in_observe_mode", "in observe mode", "count", "drop"],
  ],
};

export const triggers: ReportDefinition = {
  name: "triggers",
  table: [
    ["trigger", "trigger", "text"],
    ["attempts", "attempts", "count"],
    ["succeeded", "succeeded", "count"],
    ["success_rate", "rate", "rate"],
    ["lost_ms", "time lost", "duration"],
    ["wasted_cost_usd", "reported", "money", "drop"],
    ["estimated_cost_usd", "estimated", "money", "drop"],
  ],
};

export const rules: ReportDefinition = {
  name: "rules",
  table: [
    ["rule_id", "rule", "text", "cut"],
    ["verdict", "verdict", "text", "drop"],
    ["hits", "hits", "count"],
    ["retries_caused", "retries caused", "count"],
    ["recoveries", "recoveries", "count"],
    ["stops", "stops", "count"],
    ["blocked_by_pi", "blocked by pi", "count", "drop"],
    ["last_hit", "last hit", "time", "drop"],
  ],
};
