// Sets a report's range against the one before it.

import { type ClosedRange, periodBefore } from "../../core/common/period-before.ts";
import { DAY_MS, isoTime } from "../../core/common/time.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable, Row, Value } from "../store/store.ts";
import { UsageError } from "../usage-error.ts";
import { blocksOf, FIGURES, type Figure, type FigureName } from "./blocks.ts";
import { isCalendar, type Query, runQuery } from "./query.ts";
import { type Block, couldBeChance, ratioOf } from "./statistics.ts";
import { zoneOf } from "./zones.ts";

const DEFAULT_RANGE_MS = 7 * DAY_MS;
const MOST_NEW_ERRORS = 20;
const EVERY_ROW = 2 ** 31 - 1;

/** What a report compares, for each of its rows. */
export interface Comparing {
  /** The columns that name a row. */
  key: readonly string[];
  figures: readonly FigureName[];
}

export interface Change extends Record<string, Value | boolean> {
  figure: FigureName;
  before: number | null;
  now: number | null;
  could_be_chance: boolean;
}

export interface Comparison {
  /** Those of the range before. */
  filters: Filters;
  /** The same report's rows for that range. */
  rows: Row[];
  changes: Change[];
  /** The most frequent of the errors that the range before did not have. */
  new_errors: Row[];
  new_error_count: number;
}

/** A comparison needs a start, so without one it is of the last seven days. */
export function withStart(filters: Filters, nowMs = Date.now()): Filters {
  const endMs = filters.until === undefined ? nowMs : Date.parse(filters.until);
  return { ...filters, since: filters.since ?? isoTime(Math.max(0, endMs - DEFAULT_RANGE_MS)) };
}

export function rangeBefore({ since = "", until }: Filters, tz?: string, nowMs = Date.now()): ClosedRange {
  if (until === undefined && nowMs <= Date.parse(since))
    throw new UsageError("The range to compare starts in the future; give an earlier start");
  return periodBefore({ since, until }, zoneOf(tz), nowMs);
}

/** The query's filters, for the range that it is set against. */
export const filtersBefore = ({ filters = {}, before, tz }: Query): Filters => ({
  ...filters,
  ...(before ?? rangeBefore(filters, tz)),
});

async function newErrors(store: Queryable, now: Query, before: Query): Promise<Row[]> {
  const groupsIn = async ({ filters, fingerprint }: Query): Promise<Row[]> =>
    (await runQuery(store, "errors", { filters, fingerprint, limit: EVERY_ROW })).rows;
  // Where only a part of the period before is compared, an error from the rest of it is not new either.
  const until = [before.filters?.until, now.filters?.since].sort().at(-1);
  const earlier = await groupsIn({ ...before, filters: { ...before.filters, until } });
  const known = new Set(earlier.map((row) => row.fingerprint));
  return (await groupsIn(now)).filter((row) => !known.has(row.fingerprint)).map(({ total, ...row }) => row);
}

/** How trend.sql, or the list of errors, names the group of a report's row. */
export const groupOf = (row: Row, key: readonly string[]): string => key.map((column) => row[column] ?? "").join("/");

/** The values and the test come from the same blocks, so that an arrow, its colour and the test cannot disagree. */
export function changeIn(figure: FigureName, then: Block[], latest: Block[]): Change {
  const { scale = 1 }: Figure = FIGURES[figure];
  const [before = null, now = null] = [then, latest].map(ratioOf).map((ratio) => ratio && ratio * scale);
  return { figure, before, now, could_be_chance: couldBeChance(then, latest) };
}

async function changesOf(
  store: Queryable,
  now: Query,
  before: Query,
  rows: Row[],
  comparing: Comparing,
): Promise<Change[]> {
  const { key, figures } = comparing;
  // A day has no counterpart in the range before, so the two ranges are compared whole.
  const [by, groups] = isCalendar(now.by) ? [undefined, [{ label: "all" }]] : [now.by, rows];
  const [blocksNow, blocksBefore] = await Promise.all([
    blocksOf(store, { ...now, by }, figures),
    blocksOf(store, { ...before, by }, figures),
  ]);
  return groups.flatMap((row: Row) =>
    figures.map((figure) => ({
      ...Object.fromEntries(key.map((column) => [column, row[column] ?? null])),
      ...changeIn(figure, blocksBefore(groupOf(row, key), figure), blocksNow(groupOf(row, key), figure)),
    })),
  );
}

/** `rowsFor` runs the report. */
export async function compare(
  store: Queryable,
  now: Query,
  rows: Row[],
  comparing: Comparing,
  rowsFor: (query: Query) => Promise<Row[]>,
): Promise<Comparison> {
  const filters = filtersBefore(now);
  const before = { ...now, filters, advice: false };
  const [rowsBefore, changes, fresh] = await Promise.all([
    rowsFor(before),
    changesOf(store, now, before, rows, comparing),
    newErrors(store, now, before),
  ]);
  return {
    filters,
    rows: rowsBefore,
    changes,
    new_errors: fresh.slice(0, MOST_NEW_ERRORS),
    new_error_count: fresh.length,
  };
}
