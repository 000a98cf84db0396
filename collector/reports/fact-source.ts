// Says where a query reads a fact table from: rollups for the past days that it covers whole, and records for the rest.
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS } from "../../core/common/time.ts";
import type { Dialect } from "../store/dialects.ts";
import { type Fact, factSql, measuresOf, type Rollup, type Scope, SHARE_FLAGS, STEPS } from "../store/facts/fact.ts";
import { FACTS, tableOf } from "../store/facts/index.ts";
import { type Bind, type Filters, filterSql, VALUE_FILTERS } from "../store/filters.ts";
import type { Queryable } from "../store/store.ts";
import type { Query } from "./query.ts";
import { carriedOverSql, nearbySql, startedInRangeSql } from "./scope.ts";
import { offsetsOf } from "./zones.ts";

type Range = [sinceMs: number, untilMs: number];

const STEP_MS = { "ten minutes": 10 * MINUTE_MS, hour: HOUR_MS, day: DAY_MS };
const END_OF_TIME_MS = Date.UTC(9999, 0);
const BY_REASON = ["reason", "failure_kind", "http_status"];
const REASON_KEY = ["reason", "coalesce(reason, failure_kind)", "CASE WHEN reason IS NULL THEN http_status END"];

/** What a report's file needs of a fact table. */
export interface Reading {
  dialect: Dialect;
  bind: Bind;
  /** The days whose rollups are up to date, in order. */
  rolledUpDays: string[];
  /** How much of `started_at` it tells apart. */
  timeLength: number;
  /** Set if it tells this zone's days apart. */
  zone?: string;
}

export async function rolledUpDaysOf(store: Queryable): Promise<string[]> {
  if (store.dialect.name !== "sqlite") return [];
  const { rows } = await store.query("SELECT day FROM rollup_days WHERE NOT is_stale ORDER BY day");
  return rows.map(({ day }) => String(day));
}

function columnsOf(by: Query["by"]): string[] {
  if (by === "reason") return BY_REASON;
  return by === undefined || by === "day" || by === "week" || by === "month" ? [] : by.split("/");
}

/** The parts of the range that a rollup covers, joined where they touch. */
function rolledUpRanges({ rolledUpDays, zone }: Reading, [step]: Rollup, [sinceMs, untilMs]: Range): Range[] {
  const stepMs = STEP_MS[step];
  // Where a zone is off by half an hour, its midnight falls inside a step, which must then be read from the records.
  const midnightsMs = zone === undefined ? [] : offsetsOf(zone).map((offsetMs) => (DAY_MS - offsetMs) % DAY_MS);
  const stepsMs = Array.from({ length: DAY_MS / stepMs }, (_, index) => index * stepMs).filter(
    (fromMs) => !midnightsMs.some((ms) => ms > fromMs && ms < fromMs + stepMs),
  );
  const ranges: Range[] = [];
  for (const dayMs of rolledUpDays.map(Date.parse)) {
    for (const fromMs of stepsMs.map((ms) => dayMs + ms)) {
      if (fromMs < sinceMs || fromMs + stepMs > untilMs) continue;
      const last = ranges.at(-1);
      if (last?.[1] === fromMs) last[1] += stepMs;
      else ranges.push([fromMs, fromMs + stepMs]);
    }
  }
  return ranges;
}

function gapsBetween(ranges: Range[], [sinceMs, untilMs]: Range): Range[] {
  const edges = [sinceMs, ...ranges.flat(), untilMs];
  return Array.from({ length: ranges.length + 1 }, (_, index) => edges.slice(2 * index, 2 * index + 2) as Range);
}

/** CROSS and the likelihood make SQLite look each range up, where it would index the whole table by some filter. */
function within(ranges: Range[], table: string): string {
  const values = ranges.map((range) => `('${range.map(isoTime).join("', '")}')`);
  return `(VALUES ${values}) CROSS JOIN ${table} ON likelihood(started_at >= column1, 0.0001) AND likelihood(started_at < column2, 0.0001)`;
}

function smallestRollup(fact: Fact, columns: string[], { timeLength, zone }: Reading): Rollup | undefined {
  const hasOwnDays = zone !== undefined && offsetsOf(zone).some((offsetMs) => offsetMs !== 0);
  const length = Math.max(timeLength, hasOwnDays ? STEPS.hour : 0);
  return fact.rollups.findLast(([step, kept]) => STEPS[step] >= length && columns.every((name) => kept.includes(name)));
}

/** SQL for the rows of a fact table that the query's filters keep, with `started_at`, the columns and all its sums. */
export function factSource(name: string, named: string[], query: Query, reading: Reading): string {
  const { dialect, bind } = reading;
  const { filters = {}, by, overlap } = query;
  const { since, until, ...values } = filters;
  const { provider, model, ...ofRecords } = filters;
  const filtered = VALUE_FILTERS.filter((filter) => filters[filter] !== undefined);
  const read = [...new Set([...named, ...columnsOf(by)])];
  const modelKey = ["provider", "model"].filter((column) => [...read, ...filtered].includes(column));

  const whole = FACTS[name];
  if (!whole) throw new Error(`There is no fact table ${name}`);
  // An episode goes whole to its first error, but a task is cut by error as it is by model.
  const isCutByReason = by === "reason" && whole.ofTasks;
  const fact = ((modelKey.length > 0 || isCutByReason) && whole.shares) || whole;
  const columns = [...new Set([...read, ...modelKey, ...(fact.counts ? SHARE_FLAGS : [])])];

  const fromRecords = (selected: Scope["selected"], inParts = false): string => {
    const nearby = dialect.name === "clickhouse" ? nearbySql(filters, bind) : "";
    const reasonKey = isCutByReason ? [...modelKey, ...REASON_KEY] : undefined;
    const scope = { selected, nearby, materialized: dialect.materialized, inParts, reasonKey };
    return `${factSql(fact, scope, columns)} WHERE TRUE${filterSql({ provider, model }, bind)}`;
  };
  const conditions = (view: string, some: Filters): string =>
    (view === "tasks" ? startedInRangeSql : filterSql)(some, bind);

  const range: Range = [since ? Date.parse(since) : 0, until ? Date.parse(until) : END_OF_TIME_MS];
  const rollup = smallestRollup(fact, [...columns, ...filtered], reading);
  const rolledUp = rollup ? rolledUpRanges(reading, rollup, range) : [];
  const measures = Object.keys(measuresOf(fact));
  const parts: string[] = [];
  if (rollup && rolledUp.length > 0) {
    const [rest, labels] = [gapsBetween(rolledUp, range), { ...values, provider: undefined, model: undefined }];
    parts.push(
      `SELECT ${["started_at", ...columns, ...measures]} FROM ${within(rolledUp, tableOf(fact, rollup))}${filterSql(values, bind)}`,
      fromRecords((view) => `(SELECT ${view}.* FROM ${within(rest, view)}${conditions(view, labels)})`, true),
    );
  } else parts.push(fromRecords((view) => `(SELECT * FROM ${view} WHERE TRUE${conditions(view, ofRecords)})`));
  if (fact.ofTasks && overlap && since !== undefined)
    parts.push(fromRecords(() => `(SELECT * FROM tasks WHERE TRUE${carriedOverSql(filters, bind, dialect)})`));

  const rows = `(${parts.join("\nUNION ALL\n")}) AS ${name}`;
  if (!fact.counts || modelKey.length !== 1 || isCutByReason) return rows;
  const countedOnce = measures.map((measure) =>
    fact.counts?.includes(measure) ? `${measure} * first_of_${modelKey[0]} AS ${measure}` : measure,
  );
  return `(SELECT ${["started_at", ...read, ...countedOnce].join(", ")} FROM ${rows}) AS ${name}`;
}
