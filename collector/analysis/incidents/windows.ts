// The first step of finding incidents: from sums alone, choose the few windows whose attempts are worth reading.

import { groupsOf, sum } from "../../../core/common/lists.ts";
import { DAY_MS, endOf, MINUTE_MS, startOf } from "../../../core/common/time.ts";
import { clusters, type TimeRange } from "../time-ranges.ts";

/** A provider's usual rate is taken from the day itself and from this long before it. */
export const BASELINE_MS = 14 * DAY_MS;
/** Until a provider has a history, it counts as failing one call in fifty. */
const PRIOR = { calls: 50, failed: 1 };
const LOWEST_USUAL_RATE = 0.01;
/** Ten minutes in which this share of the calls failed are no part of what is usual. */
const PLAINLY_DOWN = 0.8;
/** Low, because a window that turns out to be harmless costs only the time to read it. */
const EVIDENCE_FOR_A_LOOK = 5;
const FEWEST_FAILED = 3;
const PADDING_MS = 20 * MINUTE_MS;
/** How many periods of ten minutes the padding can reach into, on each side. */
const NEIGHBOURS = 2;

/** A call counts as failed here if its first attempt did. */
interface Counts {
  calls: number;
  failed: number;
}

/** A row of parts/incident-signs.sql. */
export interface Sign extends Counts {
  /** A whole day, ten minutes with several failed calls, or any other reason to look. */
  sign: "day" | "errors" | "other";
  provider: string;
  started_at: string;
  duration_ms: number;
}

export interface Window extends TimeRange {
  provider: string;
  /** The share of this provider's calls whose first attempt usually fails. */
  usualRate: number;
}

const total = (parts: Counts[]): Counts => ({
  calls: sum(parts, ({ calls }) => calls),
  failed: sum(parts, ({ failed }) => failed),
});
const rateOf = ({ calls, failed }: Counts): number =>
  Math.max(LOWEST_USUAL_RATE, (PRIOR.failed + failed) / (PRIOR.calls + calls));
const isPlainlyDown = ({ calls, failed }: Counts): boolean => failed >= FEWEST_FAILED && failed >= PLAINLY_DOWN * calls;

/** The log of how much better these counts are explained by their own rate than by the usual one. */
function evidenceOf({ calls, failed }: Counts, usualRate: number): number {
  const rate = failed / calls;
  if (rate <= usualRate) return 0;
  return (
    failed * Math.log(rate / usualRate) + (rate < 1 ? (calls - failed) * Math.log((1 - rate) / (1 - usualRate)) : 0)
  );
}

const dateOf = (sign: Sign): string => sign.started_at.slice(0, 10);

/** One provider's calls on a day and the 14 before it, apart from those in `leftOut`. Days are `YYYY-MM-DD`. */
function baselines(days: Sign[], leftOut: Sign[]): (date: string) => Counts {
  const parts = [...days.map((sign) => ({ sign, weight: 1 })), ...leftOut.map((sign) => ({ sign, weight: -1 }))];
  const daily = [...Map.groupBy(parts, ({ sign }) => dateOf(sign))].map(([date, ofDay]) => ({
    atMs: Date.parse(date),
    calls: sum(ofDay, ({ sign, weight }) => weight * sign.calls),
    failed: sum(ofDay, ({ sign, weight }) => weight * sign.failed),
  }));
  const upTo = new Map(
    daily.map(({ atMs }) => [atMs, total(daily.filter((day) => day.atMs <= atMs && day.atMs >= atMs - BASELINE_MS))]),
  );
  return (date) => upTo.get(Date.parse(date)) ?? total([]);
}

/**
 * The ten minutes that stand out from their baseline. They and their neighbours are taken out of it first, or on a new
 * store an outage would be its own usual rate.
 */
function unusualAmong(busy: Sign[], days: Sign[]): Sign[] {
  const baselineOn = baselines(days, busy.filter(isPlainlyDown));
  return busy.filter((sign, index) => {
    const near = busy
      .slice(Math.max(0, index - NEIGHBOURS), index + NEIGHBOURS + 1)
      .filter((other) => Math.abs(startOf(other) - startOf(sign)) <= PADDING_MS && dateOf(other) <= dateOf(sign));
    const [all, own] = [baselineOn(dateOf(sign)), total(near.filter((other) => !isPlainlyDown(other)))];
    const usualRate = rateOf({ calls: all.calls - own.calls, failed: all.failed - own.failed });
    return sign.failed >= FEWEST_FAILED && evidenceOf(sign, usualRate) >= EVIDENCE_FOR_A_LOOK;
  });
}

function windowsOfProvider(signs: Sign[]): Window[] {
  const { day: days = [], errors: busy = [], other = [] } = Object.groupBy(signs, ({ sign }) => sign);
  const unusual = unusualAmong(
    busy.toSorted((a, b) => startOf(a) - startOf(b)),
    days,
  );
  const baselineOn = baselines(days, [...new Set([...unusual, ...busy.filter(isPlainlyDown)])]);
  const suspects = [...unusual, ...other].map((sign) => ({
    provider: sign.provider,
    usualRate: rateOf(baselineOn(dateOf(sign))),
    startMs: startOf(sign) - PADDING_MS,
    endMs: endOf(sign) + PADDING_MS,
  }));
  return clusters(suspects).map(({ parts, endMs }) => ({ ...(parts[0] as Window), endMs }));
}

/** The windows that may hold an incident, the newest first. */
export function suspectWindows(signs: Sign[]): Window[] {
  return groupsOf(signs, (sign) => sign.provider)
    .flatMap(windowsOfProvider)
    .sort((a, b) => b.startMs - a.startMs);
}
