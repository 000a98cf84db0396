// The top of the overview: the summary's row, and its two leading figures in the range before. A summary with a
// comparison has the same figures, but reads much more to get the rest of its own.
import { sum } from "../../core/common/lists.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable, Row } from "../store/store.ts";
import { blocksOf, type FigureName } from "./blocks.ts";
import { type Change, changeIn, filtersBefore } from "./comparison.ts";
import { percentilesOf } from "./percentiles.ts";
import { type Query, runQuery } from "./query.ts";
import type { Block } from "./statistics.ts";

/** The change is that of the figure for each task, since more work alone raises a total. */
export interface Before extends Change {
  /** Of the range before. */
  total: number;
}

export interface Headline {
  /** Null if the range holds nothing. */
  summary: Row | null;
  rescues: Row[];
  /** Only if a comparison was asked for. */
  before?: { filters: Filters; tasks: number; blocked_ms: Before; failed: Before };
}

const FIGURES: FigureName[] = ["blocked_per_100_tasks_ms", "task_failure_rate"];

const sumOf = (blocks: Block[], side: "part" | "whole"): number => sum(blocks, (block) => block[side]);

async function figuresBefore(store: Queryable, query: Query): Promise<Headline["before"]> {
  const filters = filtersBefore(query);
  const [now, then] = await Promise.all([
    blocksOf(store, query, FIGURES),
    blocksOf(store, { ...query, filters }, FIGURES),
  ]);
  const before = (figure: FigureName): Before => ({
    total: sumOf(then("all", figure), "part"),
    ...changeIn(figure, then("all", figure), now("all", figure)),
  });
  return {
    filters,
    tasks: sumOf(then("all", "blocked_per_100_tasks_ms"), "whole"),
    blocked_ms: before("blocked_per_100_tasks_ms"),
    failed: before("task_failure_rate"),
  };
}

export async function headline(store: Queryable, asked: Query): Promise<Headline> {
  const { filters, overlap, tz, compare } = asked;
  const query = { filters, overlap, tz, before: asked.before };
  const [totals, percentile, rescues, before] = await Promise.all([
    runQuery(store, "summary", query),
    percentilesOf(store, "parts/episode-lengths", query),
    runQuery(store, "rescues", query),
    compare && filters?.since !== undefined ? figuresBefore(store, query) : undefined,
  ]);
  const [row] = totals.rows;
  const summary = row ? { ...row, median_blocked_ms: percentile(row.label, "blocked_ms", 0.5) } : null;
  return { summary, rescues: rescues.rows, before };
}
