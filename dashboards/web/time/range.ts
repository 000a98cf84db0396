// The time range, from the `since` and `until` of a page's URL. The API only ever gets exact times from the pages.
import { type ClosedRange, periodBefore } from "../../../core/common/period-before.ts";
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS } from "../../../core/common/time.ts";
import { LOCAL } from "../../../core/errors/time-zones.ts";
import { dayStart, monthStart, weekStart } from "./calendar.ts";

export const ALL_TIME = "all";
export const DEFAULT_SINCE = "7d";

export interface RangeParams {
  since?: string;
  until?: string;
  /** The period to compare with, as its start and its end with `..` between. */
  before?: string;
}

/** From `sinceMs` up to, but not including, `untilMs`. A missing end is open. */
export interface Range {
  sinceMs?: number;
  untilMs?: number;
}

const UNIT_MS = { m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };
const AGE = /^(\d{1,4})([mhdw])$/;
const DATE = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d.*)?$/;

/** The start is rounded down, so that a figure and the list that it links to cover the same time. */
function startOfAge(ageMs: number, nowMs: number): number {
  const stepMs = ageMs > DAY_MS ? HOUR_MS : MINUTE_MS;
  return Math.max(0, Math.floor((nowMs - ageMs) / stepMs) * stepMs);
}

/** As the end of a range, a date with no time includes that whole day. */
function parseEdge(text: string, edge: "From" | "To", nowMs: number): number {
  const [, amount, unit] = AGE.exec(text) ?? [];
  if (unit) return startOfAge(Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS], nowMs);
  const [, date, time] = DATE.exec(text) ?? [];
  // Date.parse reads 30 February as 2 March, so the date has to survive a round trip.
  const isRealDate = date !== undefined && new Date(date).toJSON()?.startsWith(date);
  const ms = isRealDate ? Date.parse(`${date}${time ?? "T00:00"}`) : Number.NaN;
  if (!(ms >= 0))
    throw new Error(`${edge} is "${text.slice(0, 40)}"; expected a date such as 2026-12-01, or an age such as 7d.`);
  return edge === "To" && !time ? dayStart(ms, 1) : ms;
}

/** Throws a message for the viewer if the parameters name no range. */
export function parseRange({ since = ALL_TIME, until }: RangeParams, nowMs: number): Range {
  const sinceMs = since === ALL_TIME ? undefined : parseEdge(since, "From", nowMs);
  const untilMs = until === undefined ? undefined : parseEdge(until, "To", nowMs);
  if (sinceMs !== undefined && untilMs !== undefined && sinceMs >= untilMs) throw new Error("From must be before To.");
  return { sinceMs, untilMs };
}

/** A sender's clock may be a little ahead, so only what is dated after this counts as the future. */
export const endOfPresent = (nowMs: number): number => (Math.ceil(nowMs / HOUR_MS) + 1) * HOUR_MS;

/** What is dated next year is not of the last 7 days. */
export function withoutFuture({ sinceMs, untilMs }: Range, nowMs: number): Range {
  const runsUntilNow = sinceMs !== undefined && sinceMs < nowMs && untilMs === undefined;
  return { sinceMs, untilMs: runsUntilNow ? endOfPresent(nowMs) : untilMs };
}

/** The same range in a form that means the same tomorrow, and in every time zone. */
export function exactly({ sinceMs, untilMs }: Range): RangeParams {
  return {
    since: sinceMs === undefined ? ALL_TIME : isoTime(sinceMs),
    until: untilMs === undefined ? undefined : isoTime(untilMs),
  };
}

/** A range with no start has nothing before it, and one that has yet to start has nothing to compare. */
export function rangeToCompare(params: RangeParams, nowMs: number): ClosedRange | undefined {
  const range = parseRange(params, nowMs);
  if (range.sinceMs === undefined || range.sinceMs >= nowMs) return undefined;
  if (params.before === undefined) return periodBefore(exactly(range), LOCAL, nowMs);
  const [since = "", until = ""] = params.before.split("..");
  if (!(Date.parse(since) < Date.parse(until)))
    throw new Error("The period to compare with in this link is damaged. Choose a range again.");
  return { since, until };
}

/** What a copied link says, so that it shows the same figures later and elsewhere. A period under way ends now. */
export function pinned(params: RangeParams, nowMs: number): RangeParams {
  const { sinceMs, untilMs = nowMs } = parseRange(params, nowMs);
  const before = rangeToCompare(params, nowMs);
  return {
    ...exactly({ sinceMs, untilMs: (sinceMs ?? 0) < nowMs ? Math.min(untilMs, nowMs) : untilMs }),
    before: before && `${before.since}..${before.until}`,
  };
}

/**
 * With no range in the URL: the last 7 days, or else the last 7 days that have any data. `newestAt` leaves out what is
 * dated in the future, so it is null if all is.
 */
export function defaultRange(newestAt: string | null, nowMs: number): RangeParams {
  if (newestAt === null) return { since: ALL_TIME };
  const newestMs = Date.parse(newestAt);
  if (newestMs >= nowMs - 7 * DAY_MS) return { since: DEFAULT_SINCE };
  return exactly({ sinceMs: dayStart(newestMs, -6), untilMs: dayStart(newestMs, 1) });
}

export const ROLLING_RANGES = new Map([
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  [DEFAULT_SINCE, "Last 7 days"],
  ["30d", "Last 30 days"],
  [ALL_TIME, "All time"],
]);

/** These go into the URL as dates, so a link to last week still shows that week a month later. */
export function calendarRanges(nowMs: number): [name: string, RangeParams][] {
  const one = (startOf: typeof dayStart, offset: number): RangeParams =>
    exactly({ sinceMs: startOf(nowMs, offset), untilMs: startOf(nowMs, offset + 1) });
  return [
    ["Today", one(dayStart, 0)],
    ["Yesterday", one(dayStart, -1)],
    ["This week", one(weekStart, 0)],
    ["Last week", one(weekStart, -1)],
    ["This month", one(monthStart, 0)],
    ["Last month", one(monthStart, -1)],
  ];
}
