import { readFileSync } from "node:fs";
import { oneLine } from "../../extension/common/text.ts";
import { nextCheck } from "../../extension/recording/classify.ts";
import { shippedRules } from "../../extension/rules/builtin/index.ts";
import { packagePath } from "../package.ts";
import type { Queryable, Result, Row } from "../store/store.ts";
import { UsageError } from "../usage-error.ts";
import { type Advice, bestAdvice } from "./advice.ts";
import type { Filters } from "./filters.ts";
import { type Query, runQuery } from "./query.ts";

export const REPORT_NAMES = [
  "summary",
  "triggers",
  "cost",
  "errors",
  "rules",
  "budget",
  "failures",
  "tasks",
  "dearest",
  "endings",
  "timeline",
] as const;
export type ReportName = (typeof REPORT_NAMES)[number];

/** The one result behind every form of output: table, JSON, CSV and dashboard. */
export interface Report extends Result {
  report: ReportName;
  filters: Filters;
  by: string | null;
  /** Of the ungrouped summary. */
  advice?: Advice | null;
  /** Of `cost`. */
  dearest?: Row[];
  /** Of `budget`: what the data cannot say. */
  caveat?: string;
}

export function reportNamed(name: string, { by }: Query): ReportName {
  const report = REPORT_NAMES.find((known) => known === name.toLowerCase());
  if (!report)
    throw new UsageError(`There is no report "${oneLine(name, 40)}"; expected one of ${REPORT_NAMES.join(", ")}`);
  if (by && report !== "summary" && report !== "cost")
    throw new UsageError(`--by works with summary and cost, not with ${report}`);
  return report;
}

/** The first line of its file. */
export function descriptionOf(name: ReportName): string {
  return readFileSync(packagePath(`dashboards/reports/${name}.sql`), "utf8")
    .split(/\r?\n/, 1)
    .join()
    .replace("-- ", "");
}

function withNextCheck({ columns, rows }: Result): Result {
  const advice = new Map(shippedRules().map((rule) => [rule.id, rule.waitHint]));
  return {
    columns: [...columns, "next_check"],
    rows: rows.map((row) => ({ ...row, next_check: advice.get(String(row.rule_id)) ?? nextCheck(row.failure_kind) })),
  };
}

const BUDGET_CAVEAT =
  "The data cannot say what a higher retry.maxRetries would have done: those attempts were never made.";

export async function runReport(store: Queryable, report: ReportName, query: Query): Promise<Report> {
  const { filters = {}, by = null } = query;
  const [result, endings, dearest] = await Promise.all([
    runQuery(store, report, query),
    report === "summary" && !by ? runQuery(store, "endings", query) : undefined,
    report === "cost" ? runQuery(store, "dearest", { filters, limit: 5 }) : undefined,
  ]);
  return {
    report,
    filters,
    by,
    ...(report === "errors" || report === "failures" ? withNextCheck(result) : result),
    ...(endings && { advice: bestAdvice(endings.rows) }),
    ...(dearest && { dearest: dearest.rows }),
    ...(report === "budget" && { caveat: BUDGET_CAVEAT }),
  };
}
