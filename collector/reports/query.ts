import { readFileSync } from "node:fs";
import { packagePath } from "../package.ts";
import type { Dialect } from "../store/dialects.ts";
import type { Parameters, Queryable, Result } from "../store/store.ts";
import { type Bind, conditionSql, type Filters, filterSql } from "./filters.ts";

export const GROUPINGS = ["day", "month", "provider", "model", "project", "team", "host"] as const;
/** How much of `started_at` names the period. */
export const PERIODS = { minute: 16, hour: 13, day: 10 };
export const TASK_ORDERS = {
  newest: "",
  lost: "lost_ms DESC,",
  estimated: "estimated_cost_usd DESC NULLS LAST,",
  reported: "coalesce(wasted_cost_usd, 0) + coalesce(compaction_cost_usd, 0) DESC,",
};

export interface Query {
  filters?: Filters;
  by?: (typeof GROUPINGS)[number];
  period?: keyof typeof PERIODS;
  limit?: number;
  offset?: number;
  fingerprint?: string;
  /** The rest narrow and order the list of tasks. */
  outcome?: string;
  trigger?: string;
  rule?: string;
  decision?: string;
  rescuedBy?: "marker" | "pi";
  minAttemptNo?: number;
  order?: keyof typeof TASK_ORDERS;
}

function groupingSql(by: NonNullable<Query["by"]>, dialect: Dialect): string {
  if (by === "day") return dialect.localDate("started_at");
  return by === "month" ? `substr(${dialect.localDate("started_at")}, 1, 7)` : by;
}

function taskFilterSql(query: Query, bind: Bind): string {
  // All of these hold of one attempt. A retry has the rule that caused it, not one of its own.
  const ofAttempt = [
    conditionSql("fingerprint", "=", "fingerprint", query.fingerprint, bind),
    query.trigger === "other"
      ? " AND trigger NOT IN ('initial', 'native', 'marker')"
      : conditionSql("trigger", "=", "trigger", query.trigger, bind),
    conditionSql(query.trigger ? "cause_rule_id" : "rule_id", "=", "rule", query.rule, bind),
    conditionSql("decision", "=", "decision", query.decision, bind),
    query.minAttemptNo ? ` AND attempt_no >= ${query.minAttemptNo}` : "",
  ].join("");
  return [
    conditionSql("outcome", "=", "outcome", query.outcome, bind),
    query.rescuedBy
      ? ` AND outcome = 'recovered' AND marker_retries ${query.rescuedBy === "marker" ? ">" : "="} 0`
      : "",
    ofAttempt &&
      ` AND task_id IN (SELECT task_id FROM attempts WHERE TRUE${ofAttempt}${filterSql({ since: query.filters?.since }, bind)})`,
  ].join("");
}

/** A slot is a comment, so each file runs as it is. A slot that touches a literal replaces it, or else leaves it. */
const SLOT = /('\w*'|\d+| )?\/\*\{(\w+)\}\*\//g;

function fillSlots(file: string, query: Query, dialect: Dialect, bind: Bind): string {
  const { filters = {}, by, period, limit, offset, fingerprint, order } = query;
  const slots: Record<string, () => string | number | undefined> = {
    filters: () => filterSql(filters, bind),
    range: () => filterSql({ since: filters.since, until: filters.until }, bind),
    since: () => filterSql({ since: filters.since }, bind),
    fingerprint: () => conditionSql("fingerprint", "=", "fingerprint", fingerprint, bind),
    task_filters: () => taskFilterSql(query, bind),
    task_order: () => (order ? ` ${TASK_ORDERS[order]}` : ""),
    by: () => by && groupingSql(by, dialect),
    // Not by the label: sorting the bare column takes a tenth less time.
    group: () => (by ? ` GROUP BY ${groupingSql(by, dialect)}` : ""),
    period: () => period && PERIODS[period],
    limit: () => limit,
    offset: () => offset,
  };
  const sql = readFileSync(packagePath(`dashboards/reports/${file}.sql`), "utf8");
  return sql.replace(SLOT, (_slot, literal = "", name: string) => {
    const fill = slots[name];
    if (!fill) throw new Error(`${file}.sql has an unknown slot, ${name}`);
    return String(fill() ?? literal);
  });
}

/** The SQL with its values written out, to read or to paste. */
export function printQuery(file: string, query: Query, dialect: Dialect): string {
  return fillSlots(file, query, dialect, (_name, value) => dialect.literal(value)).replace(/\n +\n/g, "\n");
}

export function runQuery(store: Queryable, file: string, query: Query = {}): Promise<Result> {
  const parameters: Parameters = {};
  const sql = fillSlots(file, query, store.dialect, (name, value) => {
    parameters[name] = value;
    return store.dialect.parameter(name);
  });
  return store.query(sql, parameters);
}
