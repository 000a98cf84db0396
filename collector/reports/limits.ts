import { groupsOf, sum } from "../../core/common/lists.ts";
import type { Queryable } from "../store/store.ts";
import type { ReportDefinition } from "./definition.ts";
import type { Query } from "./query.ts";
import { rowsOf } from "./typed-rows.ts";

/** One of a provider's limit windows. A share that is used runs from 0 to 1. */
export type LimitRow = {
  provider: string;
  window_ms: number;
  fills: number;
  /** Between each fill and its reset. */
  blocked_ms: number;
  peak_used: number;
  last_used: number;
  last_seen_at: string;
  /** As of `last_seen_at`, so it may have passed. */
  resets_at: string | null;
};

/** What one project or model used of a provider's limits. */
export type LimitUse = {
  provider: string;
  label: string | null;
  replies: number;
  tokens: number;
  cost_usd: number | null;
  /** Of that provider's use. Providers weigh tokens much as they price them, so it goes by price where all have one. */
  use_share: number | null;
};

/** A model found a window full. */
type Sighting = { provider: string; model: string; window_ms: number; filled_at: string; resets_at: string };
type Block = { failed_at: string; overlap_ms: number; blocked_ms: number };

/** Readings of one reset differ a little, whereas the next reset is a whole window later. */
const SAME_RESET_WITHIN = 0.1;

const NO_LIMITS =
  "No reply here reported a limit of an hour or more. Claude and ChatGPT plans report theirs, but imported sessions do not hold them.";

const COLUMNS: (keyof LimitRow)[] = [
  "provider",
  "window_ms",
  "fills",
  "blocked_ms",
  "peak_used",
  "last_used",
  "last_seen_at",
  "resets_at",
];

/** `sightings` are of one window, in order of their resets. */
function countFills(sightings: Sighting[], windowMs: number): number {
  const resetsMs = sightings.map(({ resets_at }) => Date.parse(resets_at));
  return resetsMs.filter((ms, index) => ms - (resetsMs[index - 1] ?? 0) > windowMs * SAME_RESET_WITHIN).length;
}

/** The part of a block in which the window was full. A user who comes back long after the reset was not kept by it. */
function whileFullMs({ failed_at, overlap_ms, blocked_ms }: Block, fullRanges: [number, number][]): number {
  let fromMs = Date.parse(failed_at) + overlap_ms;
  const untilMs = fromMs + blocked_ms;
  return sum(fullRanges, ([filledMs, resetMs]) => {
    const endMs = Math.min(untilMs, resetMs);
    const ms = Math.max(0, endMs - Math.max(fromMs, filledMs));
    if (ms > 0) fromMs = endMs;
    return ms;
  });
}

async function blockedMs(store: Queryable, query: Query, sightings: Sighting[]): Promise<number> {
  let totalMs = 0;
  for (const ofModel of groupsOf(sightings, ({ model }) => model)) {
    const { provider, model } = ofModel[0] as Sighting;
    const ranges = ofModel
      .map(({ filled_at, resets_at }) => [Date.parse(filled_at), Date.parse(resets_at)] as [number, number])
      .sort(([one], [other]) => one - other);
    const blocks = await rowsOf<Block>(store, "parts/limit-blocks", { filters: { ...query.filters, provider, model } });
    totalMs += sum(blocks, (block) => whileFullMs(block, ranges));
  }
  return totalMs;
}

async function useBy(store: Queryable, query: Query, by: "project" | "model"): Promise<LimitUse[]> {
  const rows = await rowsOf<Omit<LimitUse, "use_share">>(store, "parts/limit-use", { ...query, by });
  return groupsOf(rows, ({ provider }) => provider).flatMap((ofProvider) => {
    const weight = ofProvider.every(({ cost_usd }) => cost_usd) ? "cost_usd" : "tokens";
    const total = sum(ofProvider, (row) => row[weight] ?? 0);
    return ofProvider
      .map((row) => ({ ...row, label: row.label || null, use_share: total > 0 ? (row[weight] ?? 0) / total : null }))
      .sort((one, other) => (other.use_share ?? 0) - (one.use_share ?? 0));
  });
}

export const limits: ReportDefinition = {
  name: "limits",
  async run(store, query) {
    const [windows, sightings, projects, models] = await Promise.all([
      rowsOf<Omit<LimitRow, "fills" | "blocked_ms">>(store, "limits", query),
      rowsOf<Sighting>(store, "parts/limit-fills", query),
      useBy(store, query, "project"),
      useBy(store, query, "model"),
    ]);
    const rows: LimitRow[] = [];
    for (const { provider, window_ms, ...readings } of windows) {
      const full = sightings.filter((seen) => seen.provider === provider && seen.window_ms === window_ms);
      const figures = { fills: countFills(full, window_ms), blocked_ms: await blockedMs(store, query, full) };
      rows.push({ provider, window_ms, ...figures, ...readings });
    }
    return { columns: COLUMNS, rows, projects, models, ...(rows.length === 0 && { caveat: NO_LIMITS }) };
  },
};
