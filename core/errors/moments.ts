import { DAY_MS } from "../common/time.ts";
import { momentInZone, type Zone } from "../common/zone.ts";
import { ZONE, zoneNamed } from "./time-zones.ts";

/** A date or a time as someone wrote it. Any part may be missing. */
export interface WrittenMoment {
  year?: number;
  /** From 1. */
  month?: number;
  day?: number;
  /** "4/12/2026" is in April or in December, by the writer's country. */
  dayMayBeMonth?: boolean;
  /** From 0, for Sunday. */
  weekday?: number;
  daysFromToday?: number;
  timeOfDayMs?: number;
  zone?: Zone;
}

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const WEEKDAYS = "sun mon tue wed thu fri sat".split(" ");
const MONTH = String.raw`(${MONTHS.join("|")})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?`;
const DAY = String.raw`(\d\d?)(?:st|nd|rd|th)?(?![\d:])`;
const HALF_OF_DAY = String.raw`([ap])\.?m\b\.?`;

const monthNamed = (name = ""): number => MONTHS.indexOf(name.toLowerCase()) + 1;
const date = (month: unknown, day: unknown): WrittenMoment => ({ month: Number(month), day: Number(day) });

function time(hours = "0", minutes = "0", seconds = "0", half?: string): WrittenMoment {
  const hour = half ? (Number(hours) % 12) + (/p|下午|晚上/i.test(half) ? 12 : 0) : Number(hours);
  return { timeOfDayMs: Math.round(((hour * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000) };
}

type Reader = (groups: (string | undefined)[]) => WrittenMoment;

/** The pieces that a moment is written in. They may come in any order, and the first that fits is taken. */
const PIECES = (
  [
    [
      String.raw`(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日T]?`,
      ([y, m, d]) => ({ year: Number(y), ...date(m, d) }),
    ],
    [
      String.raw`(\d\d?)[/.](\d\d?)[/.](\d{4})`,
      ([m, d, y]) => ({ year: Number(y), ...date(m, d), dayMayBeMonth: true }),
    ],
    [String.raw`(\d\d?) ?月 ?(\d\d?) ?[日号]|(\d\d)[-/](\d\d)(?= \d\d?:)`, ([m, d, m2, d2]) => date(m ?? m2, d ?? d2)],
    [String.raw`(\d\d)-${MONTH}-(\d\d)\b`, ([d, m, y]) => ({ year: 2000 + Number(y), ...date(monthNamed(m), d) })],
    [`${MONTH} {1,2}${DAY}`, ([m, d]) => date(monthNamed(m), d)],
    [`${DAY}[ -](?:of )?${MONTH}-?`, ([d, m]) => date(monthNamed(m), d)],
    [String.raw`(\d{4})(?![\d:])`, ([y]) => ({ year: Number(y) })],
    [
      String.raw`(${WEEKDAYS.join("|")})(?:day|s|sday|nesday|rs|rsday|urday)?\b\.?`,
      ([name = ""]) => ({ weekday: WEEKDAYS.indexOf(name.toLowerCase()) }),
    ],
    ["today|今[天日]", () => ({ daysFromToday: 0 })],
    ["tomorrow|明[天日]|次日", () => ({ daysFromToday: 1 })],
    [
      String.raw`(上午|下午|晚上|凌晨)? ?(\d\d?)(?::(\d\d)(?::(\d\d(?:\.\d{1,9})?))?| ?[点时](?: ?(\d\d?) ?分)?)(?: ?${HALF_OF_DAY})?`,
      ([zhHalf, h, m, s, zhMinutes, half]) => time(h, m ?? zhMinutes, s, half ?? zhHalf),
    ],
    [String.raw`(\d\d?) ?${HALF_OF_DAY}`, ([h, half]) => time(h, "0", "0", half)],
    ["midnight|零点", () => time()],
    ["noon", () => time("12")],
    [`(${ZONE})(?: time)?`, ([name = ""]) => ({ zone: zoneNamed(name) })],
  ] satisfies [string, Reader][]
).map(([pattern, read]): [RegExp, Reader] => [new RegExp(pattern, "iy"), read]);

const BETWEEN_PIECES = /(?:[\s,()（）]|(?:at|on|the|next)\b){0,8}/iy;

/** The moment that `text` starts with, and the part of the text that spells it. */
export function readMoment(text: string): { moment: WrittenMoment; written: string } | undefined {
  const matchAt = (pattern: RegExp, index: number): RegExpExecArray | null => {
    pattern.lastIndex = index;
    return pattern.exec(text);
  };
  let moment: WrittenMoment = {};
  let end = 0;
  for (let previousEnd = -1; end > previousEnd; ) {
    previousEnd = end;
    const start = end + (matchAt(BETWEEN_PIECES, end)?.[0].length ?? 0);
    for (const [pattern, read] of PIECES) {
      const [whole, ...groups] = matchAt(pattern, start) ?? [];
      if (!whole) continue;
      // The first spelling of a part stands: in "+0800 UTC" that is the offset.
      moment = { ...read(groups), ...moment };
      end = start + whole.length;
      break;
    }
  }
  const namesADayOrTime = (moment.day ?? moment.timeOfDayMs ?? moment.weekday) !== undefined;
  return namesADayOrTime ? { moment, written: text.slice(0, end).trim() } : undefined;
}

function existingDay(year: number, month: number, day: number): number[] {
  const dayMs = Date.UTC(year, month - 1, day);
  return new Date(dayMs).getUTCMonth() === month - 1 ? [dayMs] : [];
}

/** The days that the moment could be on, each as its midnight counted as if it were UTC. */
function possibleDays(moment: WrittenMoment, todayMs: number): number[] {
  const { year, month, day, weekday, daysFromToday } = moment;
  const today = new Date(todayMs);
  const inDays = (days: number): number => todayMs + days * DAY_MS;
  if (month !== undefined && day !== undefined) {
    const thisYear = today.getUTCFullYear();
    const isLongPast = today.getUTCMonth() + 1 - month > 6;
    const inYear = year ?? (isLongPast ? thisYear + 1 : thisYear);
    return [...existingDay(inYear, month, day), ...(moment.dayMayBeMonth ? existingDay(inYear, day, month) : [])];
  }
  if (daysFromToday !== undefined) return [inDays(daysFromToday)];
  if (weekday === undefined) return [todayMs, inDays(1)];
  const daysAhead = (weekday - today.getUTCDay() + 7) % 7;
  return [inDays(daysAhead), inDays(daysAhead + 7)];
}

/** A clock time is rounded to the minute, so one that has only just passed does not mean tomorrow. */
const JUST_PASSED_MS = 60_000;

/** The next time, from `nowMs`, that clocks in the zone show the moment. If there is none, the last time they did. */
export function nextOccurrence(moment: WrittenMoment, zone: Zone, nowMs: number): number | undefined {
  const { timeOfDayMs = 0 } = moment;
  if (timeOfDayMs > DAY_MS) return undefined;
  const todayMs = Math.floor((nowMs + zone(nowMs)) / DAY_MS) * DAY_MS;
  const times = possibleDays(moment, todayMs)
    .map((dayMs) => momentInZone(dayMs + timeOfDayMs, zone))
    .sort((a, b) => a - b);
  return times.find((atMs) => atMs > nowMs - JUST_PASSED_MS) ?? times.at(-1);
}
