import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../common/time.ts";

/** "ms" and "month" come before "m", so that neither is read as minutes. */
const UNITS: [spelling: string, ms: number][] = [
  ["milliseconds?|millis|msecs?|ms|毫秒", 1],
  ["months?|个月", 30 * DAY_MS],
  ["seconds?|secs?|s|秒钟?", SECOND_MS],
  ["minutes?|mins?|m|分钟?", MINUTE_MS],
  ["hours?|hrs?|h|个?小时|时", HOUR_MS],
  ["days?|d|天", DAY_MS],
  ["weeks?|w|周", 7 * DAY_MS],
];

/** "a second time" is no duration. */
const SPELT_AMOUNTS: [spelling: string, amount: number][] = [
  ["half an |半", 0.5],
  ["an? (?=min|hour|day|week|month)|one |一", 1],
  ["two |[两二]", 2],
  ["three |三", 3],
  ["five |五", 5],
  ["ten |十", 10],
  ["fifteen |十五", 15],
  ["twenty |二十", 20],
  ["thirty |三十", 30],
  ["sixty |六十", 60],
];

export const NUMBER = String.raw`\d{1,13}(?:\.\d{1,12})?`;

const groupsOf = (table: [string, number][]): string => table.map(([spelling]) => `(${spelling})`).join("|");
const valueOfGroups = (table: [string, number][], groups: (string | undefined)[]): number =>
  table[groups.findIndex(Boolean)]?.[1] ?? 0;

const AMOUNT = String.raw`(?<![\d.])(\d{1,3}(?:,\d{3})+|${NUMBER}) ?|(?<![一二三四五六七八九十百]|ty[ -])(?:${groupsOf(SPELT_AMOUNTS)})`;
const STOPWATCH = String.raw`(?<![\d:])(\d{1,3}:\d\d:\d\d)`;
/** One amount with its unit, or hours, minutes and seconds as a stopwatch shows them. */
const PART = new RegExp(
  String.raw`${STOPWATCH}|(?:${AMOUNT})(?:more )?(?:${groupsOf(UNITS)})(?:\(s\))?(?![a-z])`,
  "gi",
);
const BETWEEN_PARTS = /^,? ?(?:and )?$/;

function readPart([, stopwatch, digits, ...groups]: RegExpExecArray): [amount: number, unitMs: number] {
  if (stopwatch) return [stopwatch.split(":").reduce((total, part) => total * 60 + Number(part), 0), SECOND_MS];
  const amount = digits ? Number(digits.replaceAll(",", "")) : valueOfGroups(SPELT_AMOUNTS, groups);
  return [amount, valueOfGroups(UNITS, groups.slice(SPELT_AMOUNTS.length))];
}

export interface Duration {
  ms: number;
  /** The unit of its last part. */
  unitMs: number;
  start: number;
  end: number;
}

/** Finds durations such as "1h9m38.016s", "2 minutes and 5 seconds", "an hour", "3 小时 20 分钟" and "04:32:10". */
export function durationsIn(text: string): Duration[] {
  const durations: Duration[] = [];
  for (const part of text.matchAll(PART)) {
    const [amount, unitMs] = readPart(part);
    const [ms, start, end] = [amount * unitMs, part.index, part.index + part[0].length];
    const last = durations.at(-1);
    if (last && BETWEEN_PARTS.test(text.slice(last.end, start))) Object.assign(last, { ms: last.ms + ms, unitMs, end });
    else durations.push({ ms, unitMs, start, end });
  }
  return durations;
}

/** The length of a text that is a duration and nothing else. */
export function durationMs(written: string): number | undefined {
  // ISO 8601 writes 90 minutes as "PT1H30M".
  const text = written.replace(/^PT/, "");
  return durationsIn(text).find(({ start, end }) => start === 0 && end === text.length)?.ms;
}
