import { oneLine } from "../../core/common/text.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable, Result, Row } from "../store/store.ts";
import { UsageError } from "../usage-error.ts";
import { type Advice, advice } from "./advice.ts";
import { budget } from "./budget.ts";
import { type Comparison, compare, withStart } from "./comparison.ts";
import type { ReportDefinition } from "./definition.ts";
import { endings, errors, failures, rules, triggers } from "./error-reports.ts";
import { incidents } from "./incidents.ts";
import { type LimitUse, limits } from "./limits.ts";
import { models } from "./models.ts";
import { type Query, runQuery } from "./query.ts";
import { readSqlFile, sqlFileNames } from "./sql-files.ts";
import { summary } from "./summary.ts";
import { cost, dearest, episodes, tasks, timeline, trend } from "./task-reports.ts";

const DEFINED: ReportDefinition[] = [
  summary,
  triggers,
  cost,
  errors,
  rules,
  budget,
  failures,
  tasks,
  dearest,
  endings,
  timeline,
  trend,
  models,
  episodes,
  incidents,
  limits,
  advice,
];

export const REPORT_NAMES = [...new Set([...DEFINED.map(({ name }) => name), ...sqlFileNames()])];

/** The one result behind every form of output: table, JSON, CSV and dashboard. */
export interface Report extends Result {
  report: string;
  filters: Filters;
  by: string | null;
  /** Of the ungrouped summary. */
  advice?: Advice | null;
  triggers?: Row[];
  rescues?: Row[];
  comparison?: Comparison;
  /** How many rows there were before the limit. */
  total?: number;
  /** Of `cost`. */
  dearest?: Row[];
  response_models?: Row[];
  /** Of `limits`. */
  projects?: LimitUse[];
  models?: LimitUse[];
  /** What the data cannot say. */
  caveat?: string;
}

export function definitionOf(name: string): ReportDefinition {
  return DEFINED.find((definition) => definition.name === name) ?? { name };
}

function refuseUnless(option: string, name: string, takes: (definition: ReportDefinition) => unknown): void {
  if (takes(definitionOf(name))) return;
  const able = DEFINED.filter(takes).map((definition) => definition.name);
  throw new UsageError(`${option} works with ${able.slice(0, -1).join(", ")} and ${able.at(-1)}, not with ${name}`);
}

/** Checks that there is such a report, and that it can answer the query. */
export function reportNamed(text: string, query: Query): string {
  const name = text.toLowerCase();
  if (!REPORT_NAMES.includes(name))
    throw new UsageError(`There is no report "${oneLine(text, 40)}"; expected one of ${REPORT_NAMES.join(", ")}`);
  if (query.by) refuseUnless("--by", name, (definition) => definition.groups);
  if (query.compare) refuseUnless("--compare", name, (definition) => definition.compares);
  return name;
}

export function descriptionOf(name: string): string {
  return definitionOf(name).description ?? /^-- (.*)/.exec(readSqlFile(name))?.[1] ?? "";
}

/** The query as the report answers it. */
export function queryFor(name: string, asked: Query): Query & { filters: Filters } {
  const { filters = {} } = asked;
  return { ...asked, ...definitionOf(name).always, filters: asked.compare ? withStart(filters) : filters };
}

export async function runReport(store: Queryable, name: string, asked: Query): Promise<Report> {
  const { run = (_store, query) => runQuery(store, name, query), compares } = definitionOf(name);
  const query = queryFor(name, asked);
  const report = { report: name, filters: query.filters, by: asked.by ?? null, ...(await run(store, query)) };
  if (!query.compare || !compares) return report;
  const rowsFor = async (before: Query): Promise<Row[]> => (await run(store, before)).rows;
  return { ...report, comparison: await compare(store, query, report.rows, compares, rowsFor) };
}
