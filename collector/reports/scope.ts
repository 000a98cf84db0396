// Which rows a query counts. Figures and lists share these conditions, so a list holds what its figure counted.
import { DAY_MS, LONGEST_TASK_MS } from "../../core/common/time.ts";
import type { Dialect } from "../store/dialects.ts";
import { type Bind, conditionSql, type Filters, filterSql } from "../store/filters.ts";
import { shifted } from "../store/times.ts";
import type { Query } from "./query.ts";

/** With `overlap`, a task that began this long before the range can still count in it, as docs/reports.md says. */
const OVERLAP_MS = DAY_MS;

const modelFilterSql = ({ provider, model }: Filters, bind: Bind): string => filterSql({ provider, model }, bind);

/** For attempts, where a retry and the wait before it belong to the model whose error caused them. */
export function causeFilterSql({ provider, model, ...others }: Filters, bind: Bind): string {
  return (
    filterSql(others, bind) +
    conditionSql("coalesce(cause_provider, provider)", "=", "provider", provider, bind) +
    conditionSql("coalesce(cause_model, model)", "=", "model", model, bind)
  );
}

/** Spares an engine without indexes from reading all of history, when it looks for the other rows of a task. */
export function nearbySql({ since, until }: Filters, bind: Bind): string {
  return (
    conditionSql("started_at", ">=", "nearby_since", since && shifted(since, -LONGEST_TASK_MS), bind) +
    conditionSql("started_at", "<", "nearby_until", until && shifted(until, LONGEST_TASK_MS), bind)
  );
}

/** For tasks: every filter but the provider and the model. */
export function startedInRangeSql({ provider, model, outcome, ...others }: Filters, bind: Bind): string {
  return filterSql(others, bind) + conditionSql("outcome", "=", "outcome", outcome, bind);
}

/** For `tasks`: it began at most a day before the range. For `attempts`: it lies in the range's first day. */
function overlapSql(since: string, until: string | undefined, bind: Bind): { earliest: string; atStart: string } {
  const latest = shifted(since, OVERLAP_MS);
  const end = bind("latest", until !== undefined && until < latest ? until : latest);
  return {
    earliest: ` AND started_at >= ${bind("earliest", shifted(since, -OVERLAP_MS))}`,
    atStart: `started_at >= ${bind("since", since)} AND started_at < ${end}`,
  };
}

/** As `startedInRangeSql`, for the tasks that began before the range and made an attempt in it. */
export function carriedOverSql({ since = "", until, ...others }: Filters, bind: Bind, dialect: Dialect): string {
  const { earliest, atStart } = overlapSql(since, until, bind);
  const start = bind("since", since);
  // SQLite has an index on the task, so it looks up only the few tasks that last until the range.
  const active =
    dialect.name === "sqlite"
      ? `coalesce(unixepoch(started_at) + duration_ms / 1000 + 2 >= unixepoch(${start}), TRUE)
        AND EXISTS (SELECT 1 FROM attempts WHERE task_id = tasks.task_id AND ${atStart})`
      : `task_id IN (SELECT task_id FROM attempts WHERE ${atStart})`;
  return `${startedInRangeSql(others, bind)}${earliest} AND started_at < ${start} AND ${active}`;
}

/** A task counts under every model that it used, but a failed one only under those that failed in it. */
export function usedModelSql(filters: Filters, bind: Bind): string {
  const ofModel = modelFilterSql(filters, bind);
  if (!ofModel) return "";
  const attempts = `SELECT task_id FROM attempts WHERE TRUE${ofModel}${nearbySql(filters, bind)}`;
  return ` AND ((outcome <> 'failed' OR failed_attempts = 0) AND (TRUE${ofModel} OR task_id IN (${attempts}))
    OR task_id IN (${attempts} AND outcome = 'error'))`;
}

/** Conditions on `tasks` that keep the ones that the summary counts for this query. */
export function taskScopeSql({ filters = {}, overlap }: Query, bind: Bind): string {
  const { since, ...others } = filters;
  if (!overlap || since === undefined) return startedInRangeSql(filters, bind) + usedModelSql(filters, bind);
  const { earliest, atStart } = overlapSql(since, filters.until, bind);
  const active = `task_id IN (SELECT task_id FROM attempts WHERE ${atStart})`;
  const inRange = `${earliest} AND (started_at >= ${bind("since", since)} OR ${active})`;
  return startedInRangeSql(others, bind) + inRange + usedModelSql(filters, bind);
}

/** Conditions on `episode_shares`. With `by_failure`, a share lies where its model first failed, and not its episode. */
export function shareScopeSql({ filters = {}, by_failure }: Query, bind: Bind): string {
  return by_failure ? filterSql(filters, bind, "failed_at") + nearbySql(filters, bind) : filterSql(filters, bind);
}

/** Conditions on `episodes`. A model has those in which it failed, though another may have begun them. */
export function episodeScopeSql(query: Query, bind: Bind): string {
  const { provider, model, ...others } = query.filters ?? {};
  const ofShares = ` AND episode_id IN (SELECT episode_id FROM episode_shares WHERE TRUE${shareScopeSql(query, bind)})`;
  if (query.by_failure) return nearbySql(others, bind) + ofShares;
  return filterSql(others, bind) + ((provider ?? model) === undefined ? "" : ofShares);
}
