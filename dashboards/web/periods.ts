// Charts over time. The API names a period by the start of its UTC time: 2026-12-01, 2026-12-01T08 or 2026-12-01T08:15.
import type { Get } from "./api.ts";
import { localTime } from "./format.ts";
import type { Params } from "./route.ts";
import type { Report } from "./rows.ts";

const PERIOD_MS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 };
type Period = keyof typeof PERIOD_MS;
const MOST_BARS = 200;
const FEWEST_BARS = 20;

export interface Periods {
  period: Period;
  /** The start of each, with no gaps. */
  startsMs: number[];
  /** The range that was asked for, which the first and the last period may reach beyond. */
  filters: Report<unknown>["filters"];
}

const startMsOf = (name: string): number => Date.parse(name + "0000-00-00T00:00Z".slice(name.length));

function finestFor(spanMs: number): Period {
  return (["minute", "hour"] as const).find((period) => spanMs <= MOST_BARS * PERIOD_MS[period]) ?? "day";
}

/** Loads rows by period. Where the data covers only the end of the range, as on a first day, it zooms in on that. */
export async function loadOverTime<Row extends { period: string }>(
  get: Get,
  path: string,
  params: Params = {},
): Promise<Periods & { rows: Row[] }> {
  const load = (period: Period) => get<Report<Row>>(path, { ...params, period });
  let period: Period = "hour";
  let { rows, filters } = await load(period);
  const timesMs = (): number[] => rows.map((row) => startMsOf(row.period)).sort((a, b) => a - b);
  const endMs = Math.min(filters.until ? Date.parse(filters.until) - 1 : Number.POSITIVE_INFINITY, Date.now());
  const wanted = finestFor(endMs - (timesMs()[0] ?? endMs));
  if (wanted === "minute" && rows.length > 0) ({ rows, filters } = await load(wanted));
  period = wanted;

  const sizeMs = PERIOD_MS[period];
  const floor = (ms: number): number => ms - (ms % sizeMs);
  const lastMs = floor(endMs);
  const firstMs = floor(Math.min(timesMs()[0] ?? lastMs, lastMs - (FEWEST_BARS - 1) * sizeMs));
  const startsMs = Array.from({ length: (lastMs - firstMs) / sizeMs + 1 }, (_, index) => firstMs + index * sizeMs);
  return { period, startsMs, filters, rows };
}

/** Adds up the rows of each period. */
export function totalsOver<Row extends { period: string }>(
  { period, startsMs }: Periods,
  rows: Row[],
  amountOf: (row: Row) => number,
): number[] {
  const totals = startsMs.map(() => 0);
  for (const row of rows) {
    const index = Math.floor((startMsOf(row.period) - (startsMs[0] ?? 0)) / PERIOD_MS[period]);
    // A sender whose clock is ahead has rows after the last period.
    const within = Math.min(index, totals.length - 1);
    totals[within] = (totals[within] ?? 0) + amountOf(row);
  }
  return totals;
}

/** The part of a period that lies in the range. */
export function rangeOf({ period, startsMs, filters }: Periods, index: number): Params {
  const [since = "", until = ""] = [0, PERIOD_MS[period]].map((ms) =>
    new Date((startsMs[index] ?? 0) + ms).toISOString(),
  );
  return {
    since: filters.since && filters.since > since && filters.since < until ? filters.since : since,
    until: filters.until && filters.until < until ? filters.until : until,
  };
}

export function nameOf({ period, startsMs }: Periods, index: number): string {
  const startMs = startsMs[index] ?? 0;
  return period === "day" ? new Date(startMs).toISOString().slice(0, 10) : localTime(startMs);
}

export const unitOf = ({ period }: Periods): string => (period === "day" ? "per day (UTC)" : `per ${period}`);

const TICK_STEPS = {
  minute: [1, 5, 10, 15, 30, 60, 120],
  hour: [1, 3, 6, 12, 24, 48, 96],
  day: [1, 2, 7, 14, 28, 91, 364],
};

/** At most `most` ticks, at round local times: each is an index and its label. */
export function ticksOf(periods: Periods, most: number): Map<number, string> {
  const { period, startsMs } = periods;
  const wanted = startsMs.length / Math.max(1, most);
  const step = TICK_STEPS[period].find((size) => size >= wanted) ?? Math.ceil(wanted);
  const localMs = (ms: number): number => (period === "day" ? ms : ms - new Date(ms).getTimezoneOffset() * 60_000);
  const labelOf = (name: string): string => {
    if (period === "day") return step > 28 ? name : name.slice(5);
    return name.slice(11, 13) === "00" && period === "hour" ? name.slice(5, 10) : name.slice(11);
  };
  const round = [...startsMs.entries()].filter(([, ms]) => Math.floor(localMs(ms) / PERIOD_MS[period]) % step === 0);
  return new Map(round.map(([index]) => [index, labelOf(nameOf(periods, index))]));
}
