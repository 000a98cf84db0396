import { oneLine } from "../../extension/common/text.ts";
import { UsageError } from "../usage-error.ts";
import { type Filters, LABEL_FILTERS } from "./filters.ts";

const UNIT_MS = { m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const AGO = /^(\d{1,5}) ?([mhdw])(?:in(?:ute)?s?|ours?|ays?|eeks?)?$/;
/** The year comes first: 01/02/2026 means different days in different countries. */
const DATE =
  /^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:[t ](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?)?$/;

function localDay(year: number, month: number, day: number): Date | undefined {
  const date = new Date(year, month - 1, day);
  return year >= 1970 && date.getMonth() === month - 1 && date.getDate() === day ? date : undefined;
}

function zoneOffsetMs(zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * UNIT_MS.h + Number(minutes) * UNIT_MS.m);
}

/** A day's start, and for a bare date also the next day's, which a change of clocks can put 23 or 25 hours later. */
function parse(text: string, now: Date): { at: Date; nextDay?: Date } | undefined {
  const wholeDay = (at: Date) => ({ at, nextDay: new Date(at.getFullYear(), at.getMonth(), at.getDate() + 1) });
  if (text === "now") return { at: now };
  if (text === "today" || text === "yesterday") {
    return wholeDay(new Date(now.getFullYear(), now.getMonth(), now.getDate() - (text === "today" ? 0 : 1)));
  }
  const [, amount, unit] = AGO.exec(text) ?? [];
  if (unit)
    return { at: new Date(Math.max(0, now.getTime() - Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS])) };

  const [, year, month, day, packedMonth, packedDay, hour, minute, second = "0", fraction = "0", zone] =
    DATE.exec(text) ?? [];
  const date = localDay(Number(year), Number(month ?? packedMonth), Number(day ?? packedDay));
  if (!date || hour === undefined) return date && wholeDay(date);
  if (Number(hour) > 23 || Number(minute) > 59 || Number(second) > 59) return undefined;
  const ms = Number(fraction.padEnd(3, "0").slice(0, 3));
  const parts = [
    date.getFullYear(),
    date.getMonth(),
    date.getDate(),
    Number(hour),
    Number(minute),
    Number(second),
    ms,
  ] as const;
  return { at: zone ? new Date(Date.UTC(...parts) - zoneOffsetMs(zone)) : new Date(...parts) };
}

/** Reads a time in the user's zone. As an `end`, a bare date includes that day. */
export function parseTime(option: string, text: string, edge: "start" | "end", now = new Date()): string {
  const parsed = parse(text.trim().toLowerCase(), now);
  if (!parsed) {
    throw new UsageError(
      `${option} is "${oneLine(text, 40)}"; expected an age (7d, 12h), a real date with the year first (2026-12-01, 20261201) or a time (2026-12-01T08:00)`,
    );
  }
  // Times compare as text, so the year must keep its four digits.
  return new Date(
    Math.min(((edge === "end" && parsed.nextDay) || parsed.at).getTime(), Date.UTC(9999, 11, 31)),
  ).toISOString();
}

function parseMonth(text: string, now: Date): Filters {
  const word = text.trim().toLowerCase();
  const [, year, month] = /^(\d{4})[-/.]?(\d\d?)$/.exec(word) ?? [];
  const first =
    word === "last" || word === "this"
      ? new Date(now.getFullYear(), now.getMonth() - (word === "last" ? 1 : 0))
      : localDay(Number(year), Number(month), 1);
  if (!first || first.getFullYear() > 9998)
    throw new UsageError(`--month is "${oneLine(text, 40)}"; expected a month such as 2026-11, "last" or "this"`);
  return { since: first.toISOString(), until: new Date(first.getFullYear(), first.getMonth() + 1).toISOString() };
}

export type FilterOptions = Filters & { month?: string };

/** From what the user typed, on the command line or in a URL. */
export function parseFilters(options: FilterOptions, now = new Date()): Filters {
  const { since, until, month } = options;
  if (month !== undefined && (since ?? until) !== undefined)
    throw new UsageError("Give --month, or --since and --until, but not both");
  const filters = month === undefined ? {} : parseMonth(month, now);
  if (since !== undefined) filters.since = parseTime("--since", since, "start", now);
  if (until !== undefined) filters.until = parseTime("--until", until, "end", now);
  if (filters.since && filters.until && filters.since >= filters.until) {
    throw new UsageError(`--since ${oneLine(since ?? "")} is not before --until ${oneLine(until ?? "")}; swap them`);
  }
  for (const label of LABEL_FILTERS) if (options[label] !== undefined) filters[label] = options[label];
  return filters;
}
