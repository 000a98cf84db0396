// Reads a range as the blocks of time that statistics.ts works on.
import type { Queryable, Row } from "../store/store.ts";
import { type Query, runQuery } from "./query.ts";
import { BLOCKS, type Block } from "./statistics.ts";

/** A ratio, by the columns of trend.sql that add up to its two sides. */
export interface Figure {
  part: string;
  whole: readonly string[];
  /** For an amount, the column that counts what it is made of. */
  events?: string;
  scale?: number;
}

const per100Tasks = (part: string, events: string): Figure => ({ part, whole: ["tasks"], events, scale: 100 });

export const FIGURES = {
  task_failure_rate: { part: "failed", whole: ["ok", "recovered", "failed"] },
  attempt_failure_rate: { part: "failed_attempts", whole: ["ok_attempts", "failed_attempts"] },
  blocked_per_100_tasks_ms: per100Tasks("blocked_ms", "episodes"),
  lost_per_100_tasks_ms: per100Tasks("lost_ms", "failed_attempts"),
  retry_cost_per_100_tasks_usd: per100Tasks("retry_cost_usd", "failed_attempts"),
  error_rate: { part: "errors", whole: ["ok_attempts", "failed_attempts"] },
} satisfies Record<string, Figure>;

export type FigureName = keyof typeof FIGURES;

/** The blocks of one figure for one group: a label of trend.sql or, for `error_rate`, a fingerprint. */
export type Blocks = (group: string, figure: FigureName) => Block[];

/** Longest first. */
const PERIOD_MS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

const startOf = (period: string): number => Date.parse(period + "0000-01-01T00:00:00Z".slice(period.length));

/** Divides the time from a range's first attempt to its last into blocks. */
interface Grid {
  /** Short enough that each block holds several. */
  period: Query["period"];
  /** Adds up rows that each have a `period`. */
  blocks(rows: readonly Row[] | undefined, figure: FigureName): Block[];
}

async function gridOf(store: Queryable, { filters }: Query): Promise<Grid> {
  const ends = (await runQuery(store, "parts/extent", { filters })).rows;
  const [firstMs = 0, lastMs = 0] = ends.map((row) => Date.parse(String(row.started_at)));
  const blockMs = (lastMs - firstMs + 1) / BLOCKS;
  const [period] = PERIOD_MS.find(([, ms]) => 2 * ms <= blockMs) ?? (["second"] as const);
  const placeOf = (row: Row): number =>
    Math.min(BLOCKS - 1, Math.max(0, Math.floor((startOf(String(row.period)) - firstMs) / blockMs)));
  return {
    period,
    blocks(rows = [], figure) {
      const { part, whole, events }: Figure = FIGURES[figure];
      const blocks = Array.from({ length: BLOCKS }, (): Block => ({ part: 0, whole: 0 }));
      for (const row of rows) {
        const block = blocks[placeOf(row)] as Block;
        block.part += Number(row[part] ?? 0);
        for (const column of whole) block.whole += Number(row[column] ?? 0);
        if (events) block.events = (block.events ?? 0) + Number(row[events]);
      }
      return blocks;
    },
  };
}

export async function blocksOf(store: Queryable, query: Query, figures: readonly FigureName[]): Promise<Blocks> {
  const { filters, by, overlap, fingerprint } = query;
  const { period, blocks } = await gridOf(store, query);
  const trend = (await runQuery(store, "trend", { filters, by, overlap, period })).rows;
  if (!figures.includes("error_rate")) {
    const byLabel = Map.groupBy(trend, (row) => row.label ?? "");
    return (label, figure) => blocks(byLabel.get(label), figure);
  }
  const errors = (await runQuery(store, "parts/errors-by-period", { filters, fingerprint, period })).rows;
  const byFingerprint = Map.groupBy(errors, (row) => row.fingerprint ?? "");
  const attempts = blocks(trend, "error_rate");
  return (group, figure) =>
    blocks(byFingerprint.get(group), figure).map(({ part }, place) => ({ part, whole: attempts[place]?.whole ?? 0 }));
}
