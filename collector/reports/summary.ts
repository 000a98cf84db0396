import { plural } from "../../core/common/text.ts";
import type { Queryable } from "../store/store.ts";
import { summaryAdvice } from "./advice.ts";
import type { ReportDefinition } from "./definition.ts";
import { percentilesOf } from "./percentiles.ts";
import { type Query, runQuery } from "./query.ts";
import { withColumns, withColumnsLast } from "./results.ts";

const LATER_COLUMNS = ["recovery_cost_usd", "cut_off_calls", "cut_off_cost_usd", "child_tasks"];

/** A task counts where it started, so a range that is set to an outage can miss some of the tasks that it ended. */
async function carriedOverNote(store: Queryable, query: Query): Promise<{ caveat?: string }> {
  if (query.filters?.since === undefined || query.overlap) return {};
  const failed = Number((await runQuery(store, "parts/carried-over", query)).rows[0]?.failed ?? 0);
  if (failed === 0) return {};
  return {
    caveat: `${plural(failed, "more task")} began before this range, went on in it and failed; --overlap counts such tasks.`,
  };
}

export const summary: ReportDefinition = {
  name: "summary",
  groups: true,
  compares: {
    key: ["label"],
    figures: ["blocked_per_100_tasks_ms", "task_failure_rate", "attempt_failure_rate", "lost_per_100_tasks_ms"],
  },
  async run(store, query) {
    const [totals, percentile, note] = await Promise.all([
      runQuery(store, "summary", query),
      percentilesOf(store, "parts/episode-lengths", query),
      carriedOverNote(store, query),
    ]);
    const withMedians = withColumns(totals, {
      median_blocked_ms: ({ label }) => percentile(label, "blocked_ms", 0.5),
      median_idle_ms: ({ label }) => percentile(label, "idle_ms", 0.5),
    });
    const result = withColumnsLast(withMedians, LATER_COLUMNS);
    if (query.by) return { ...result, ...note };
    const [triggers, rescues, advice] = await Promise.all([
      runQuery(store, "parts/retries", query),
      runQuery(store, "rescues", query),
      query.advice === false ? undefined : summaryAdvice(store, query),
    ]);
    return { ...result, advice, triggers: triggers.rows, rescues: rescues.rows, ...note };
  },
};
