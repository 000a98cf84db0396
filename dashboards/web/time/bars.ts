// Divides a range of time into a chart's bars, with edges at round times in the viewer's zone.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../core/common/time.ts";
import { dayStart, monthStart, weekStart } from "./calendar.ts";
import type { Range } from "./range.ts";

/** What the API sums by. It names days in the viewer's zone, and the others by their start in UTC. */
export type Period = "second" | "minute" | "hour" | "day";

export interface Step {
  /** As in "per 5 minutes". */
  name: string;
  period: Period;
  /** Roughly, since days and months vary. */
  lengthMs: number;
  /** The last edge at or before the time. */
  floor(ms: number): number;
}

const CLOCK = {
  second: { unitMs: 1000, read: (date: Date) => date.getSeconds() },
  minute: { unitMs: MINUTE_MS, read: (date: Date) => date.getMinutes() },
  hour: { unitMs: HOUR_MS, read: (date: Date) => date.getHours() },
};

function clockSteps(period: keyof typeof CLOCK, sizes: number[]): Step[] {
  const { unitMs, read } = CLOCK[period];
  return sizes.map((size) => ({
    name: size === 1 ? period : `${size} ${period}s`,
    period,
    lengthMs: size * unitMs,
    floor(ms) {
      let edgeMs = Math.floor(ms / unitMs) * unitMs;
      while (read(new Date(edgeMs)) % size !== 0) edgeMs -= unitMs;
      return edgeMs;
    },
  }));
}

const YEAR: Step = {
  name: "year",
  period: "day",
  lengthMs: 365 * DAY_MS,
  floor: (ms) => monthStart(ms, -new Date(ms).getMonth()),
};

const STEPS: Step[] = [
  ...clockSteps("second", [1, 5, 15, 30]),
  ...clockSteps("minute", [1, 2, 5, 10, 15, 30]),
  ...clockSteps("hour", [1, 2, 3, 6, 12]),
  { name: "day", period: "day", lengthMs: DAY_MS, floor: dayStart },
  { name: "week", period: "day", lengthMs: 7 * DAY_MS, floor: weekStart },
  { name: "month", period: "day", lengthMs: 30 * DAY_MS, floor: monthStart },
  YEAR,
];

/** The smallest step that divides the time into at most `most` parts. */
export function stepFor(totalMs: number, most: number): Step {
  return STEPS.find(({ lengthMs }) => totalMs / lengthMs <= most) ?? YEAR;
}

/** The edges before `toMs`, from the one at or before `fromMs`. */
export function edgesOf({ floor }: Step, fromMs: number, toMs: number): number[] {
  const edges = [floor(toMs - 1)];
  for (let first = edges[0] as number; first > fromMs; first = edges[0] as number) edges.unshift(floor(first - 1));
  return edges;
}

export interface Bars {
  step: Step;
  startsMs: number[];
  endMs: number;
  /** The range that was asked for. The first bar and the last cover all of it that the others do not. */
  range: Range;
}

/** Thirty days must come out as days, not as halves of days. */
const MOST_BARS = 58;
const SHORTEST_SPAN_MS = 20_000;

/** `data` is from the store's oldest attempt to its newest. An open range is drawn only where there can be data. */
export function barsOver(range: Range, data: Required<Range>, nowMs: number, most = MOST_BARS): Bars {
  const isClosed = range.sinceMs !== undefined && range.untilMs !== undefined;
  const isAllTime = range.sinceMs === undefined && range.untilMs === undefined;
  const endMs = isAllTime ? data.untilMs : Math.min(range.untilMs ?? nowMs, nowMs);
  const firstMs = isClosed
    ? (range.sinceMs ?? 0)
    : Math.max(range.sinceMs ?? 0, Math.min(data.sinceMs, endMs - SHORTEST_SPAN_MS));
  const toMs = Math.max(endMs, firstMs + 1);
  const step = stepFor(toMs - firstMs, most);
  return { step, startsMs: edgesOf(step, firstMs, toMs), endMs: toMs, range };
}

/** The time covered by the bars from `first` to `last`. */
export function rangeOfBars({ startsMs, range }: Bars, first: number, last = first): Range {
  return { sinceMs: first === 0 ? range.sinceMs : startsMs[first], untilMs: startsMs[last + 1] ?? range.untilMs };
}

/** Like `rangeOfBars`, but with both ends, as the chart shows them. */
export function extentOfBars(bars: Bars, first: number, last = first): Required<Range> {
  const sinceMs = Math.max(bars.startsMs[first] ?? 0, bars.range.sinceMs ?? 0);
  return { sinceMs, untilMs: bars.startsMs[last + 1] ?? bars.endMs };
}

const barAt = ({ startsMs }: Bars, ms: number): number =>
  Math.max(
    0,
    startsMs.findLastIndex((startMs) => startMs <= ms),
  );

/** Where a time lies on the chart, counted in bars from its left edge. */
export function positionOf(bars: Bars, ms: number): number {
  const index = barAt(bars, ms);
  const startMs = bars.startsMs[index] ?? 0;
  const lengthMs = (bars.startsMs[index + 1] ?? startMs + bars.step.lengthMs) - startMs;
  return index + Math.min(1, Math.max(0, (ms - startMs) / lengthMs));
}

/** A period is named 2026-12-01 (local), or 2026-12-01T08, 2026-12-01T08:15 or 2026-12-01T08:15:30 (UTC). */
function startOfPeriod(name: string): number {
  return Date.parse(name.includes("T") ? name + "0000-00-00T00:00:00Z".slice(name.length) : `${name}T00:00`);
}

/** Adds up the rows that fall in each bar. */
export function totalsOver<Row extends { period: string }>(
  bars: Bars,
  rows: Row[],
  amountOf: (row: Row) => number,
): number[] {
  const totals = bars.startsMs.map(() => 0);
  for (const row of rows) {
    const index = barAt(bars, startOfPeriod(row.period));
    totals[index] = (totals[index] ?? 0) + amountOf(row);
  }
  return totals;
}
