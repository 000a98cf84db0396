// Times as the pages write them: in the viewer's zone, on a 24-hour clock, with the year only if it is not this one.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../core/common/time.ts";
import { dayStart, localFields } from "../time/calendar.ts";
import type { Range, RangeParams } from "../time/range.ts";
import { plural } from "./format.ts";

type Time = string | number;

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

const msOf = (time: Time): number => new Date(time).getTime();
const sameDay = (a: Time, b: Time): boolean => dayStart(msOf(a)) === dayStart(msOf(b));

export const timeZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

export function day(time: Time): string {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? "" : `, ${date.getFullYear()}`;
  return `${MONTHS[date.getMonth()]} ${date.getDate()}${year}`;
}

export const month = (time: Time): string => `${MONTHS[new Date(time).getMonth()]} ${new Date(time).getFullYear()}`;

export function clock(time: Time, withSeconds = false): string {
  const seconds = withSeconds ? `:${String(new Date(time).getSeconds()).padStart(2, "0")}` : "";
  return localFields(msOf(time)).time + seconds;
}

export const moment = (time: Time, withSeconds = false): string => `${day(time)}, ${clock(time, withSeconds)}`;

/** For a time that somebody may plan by: the zone is named, and the day too unless it is today. */
export function deadline(time: Time): string {
  const zone = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" }).formatToParts(msOf(time)).at(-1)?.value;
  return `${sameDay(time, Date.now()) ? clock(time) : moment(time)} ${zone}`;
}

export function rangeText({ sinceMs, untilMs }: Range): string {
  if (sinceMs === undefined) return untilMs === undefined ? "All time" : `Before ${moment(untilMs)}`;
  if (untilMs === undefined) return `Since ${moment(sinceMs)}`;
  if (sinceMs === dayStart(sinceMs) && untilMs === dayStart(untilMs))
    return sameDay(sinceMs, untilMs - 1) ? day(sinceMs) : `${day(sinceMs)} – ${day(untilMs - 1)}`;
  const withSeconds = untilMs - sinceMs < 10 * MINUTE_MS && (sinceMs % MINUTE_MS > 0 || untilMs % MINUTE_MS > 0);
  const end = sameDay(sinceMs, untilMs - 1) ? clock : moment;
  return `${moment(sinceMs, withSeconds)} – ${end(untilMs, withSeconds)}`;
}

/** From here on, the hours no longer matter. */
const WHOLE_DAYS_MS = 7 * DAY_MS;

/** In its two largest units, rounded to the smaller. */
function roughly(ms: number): string {
  if (ms >= WHOLE_DAYS_MS) return plural(Math.round(ms / DAY_MS), "day");
  const [minutes, hours] = [Math.round(ms / MINUTE_MS), Math.round(ms / HOUR_MS)];
  const parts =
    minutes < 24 * 60
      ? [minutes >= 60 && `${Math.floor(minutes / 60)} h`, minutes % 60 > 0 && `${minutes % 60} min`]
      : [plural(Math.floor(hours / 24), "day"), hours % 24 > 0 && `${hours % 24} h`];
  return parts.filter(Boolean).join(" ");
}

/** "5 min ago", or "in 2 h 59 min". */
export function fromNow(time: Time): string {
  const aheadMs = msOf(time) - Date.now();
  if (Math.abs(aheadMs) < MINUTE_MS) return aheadMs > 0 ? "in under a minute" : "just now";
  return aheadMs > 0 ? `in ${roughly(aheadMs)}` : `${roughly(-aheadMs)} ago`;
}

/** Names the period that figures are set against. */
export function comparedWith({ since = "", until = "" }: RangeParams, hasData: boolean): string {
  if (!hasData) return "The period before has nothing to compare with";
  return `Compared with ${rangeText({ sinceMs: msOf(since), untilMs: msOf(until) })}`;
}
