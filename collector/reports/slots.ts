// What each slot of a report's file stands for.
import type { Dialect } from "../store/dialects.ts";
import { type Bind, conditionSql, filterSql } from "../store/filters.ts";
import type { Query } from "./query.ts";
import {
  carriedOverSql,
  causeFilterSql,
  episodeScopeSql,
  nearbySql,
  shareScopeSql,
  taskScopeSql,
  usedModelSql,
} from "./scope.ts";
import { attemptListSql, taskListSql } from "./selection.ts";
import { localDateSql } from "./zones.ts";

/** A slot that gives nothing keeps the word that it touches. */
type Slots = Record<string, (bind: Bind) => string | number | undefined>;

/** How much of `started_at` names the period. */
export const PERIODS = { second: 19, minute: 16, hour: 13, day: 10 };

/** For each report that takes `order`, what goes before its usual sort keys. The first is its usual order. */
export const ORDERS = {
  tasks: {
    newest: "",
    lost: "lost_ms DESC,",
    estimated: "estimated_cost_usd DESC NULLS LAST,",
    reported: "coalesce(retry_cost_usd, 0) DESC,",
    recovery: "coalesce(recovery_cost_usd, 0) DESC,",
  },
  errors: { errors: "", lost: "lost_ms DESC,", tasks_lost: "tasks_lost DESC,", newest: "last_seen DESC," },
  episodes: { newest: "", blocked: "blocked_ms DESC," },
  // These come from no one query, and are sorted by the code that finds them.
  incidents: { newest: "", blocked: "", tasks_lost: "", cost: "", duration: "" },
};

export const ordersOf = (report: string): Record<string, string> => ORDERS[report as keyof typeof ORDERS] ?? {};

function labelSql({ by, tz }: Query, dialect: Dialect): string | undefined {
  switch (by) {
    case "day":
      return localDateSql(dialect, tz);
    case "week":
      return dialect.monday(localDateSql(dialect, tz));
    case "month":
      return `substr(${localDateSql(dialect, tz)}, 1, 7)`;
    case "reason":
      return `coalesce(reason, nullif(failure_kind, 'cancelled') || coalesce(' ' || ${dialect.text("http_status")}, ''))`;
    case "provider/model":
      return "coalesce(provider, '') || '/' || coalesce(model, '')";
    default:
      return by;
  }
}

/** Days are those of the query's zone if it names one. Shorter periods stay in UTC, where no hour comes twice. */
function localTimeSql({ period, tz }: Query, dialect: Dialect): string | undefined {
  return period === "day" && tz !== undefined ? localDateSql(dialect, tz) : undefined;
}

export function slotsOf(file: string, query: Query, dialect: Dialect): Slots {
  const { filters = {}, period, order } = query;
  const { since, until } = filters;
  return {
    filters: (bind) => filterSql(filters, bind),
    range: (bind) => filterSql({ since, until }, bind),
    since: (bind) => filterSql({ since }, bind),
    cause_filters: (bind) => causeFilterSql(filters, bind),
    nearby: (bind) => (dialect.name === "clickhouse" ? nearbySql(filters, bind) : ""),
    fingerprint: (bind) => conditionSql("fingerprint", "=", "fingerprint", query.fingerprint, bind),
    task_scope: (bind) => taskScopeSql(query, bind),
    task_list: (bind) => taskListSql(query, bind),
    attempt_list: (bind) => attemptListSql(query, bind),
    carried_over: (bind) => since && carriedOverSql(filters, bind, dialect) + usedModelSql(filters, bind),
    episode_scope: (bind) => episodeScopeSql(query, bind),
    share_scope: (bind) => shareScopeSql(query, bind),
    by: () => labelSql(query, dialect),
    period: () => period && PERIODS[period],
    materialized: () => dialect.materialized,
    local_time: () => localTimeSql(query, dialect),
    order: () => (order && ordersOf(file)[order]) ?? "",
    limit: () => query.limit,
    offset: () => query.offset,
  };
}
