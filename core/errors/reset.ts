import { DAY_MS } from "../common/time.ts";
import { durationMs, NUMBER } from "./durations.ts";
import { nextOccurrence, readMoment } from "./moments.ts";
import { LOCAL, UTC, type Zone } from "./time-zones.ts";

/** When the provider said that an error would clear. */
export interface Reset {
  atMs: number;
  /** If not, the provider named a time but no zone, and `atMs` is a guess. */
  zoneKnown: boolean;
  /** The provider's own words for it. */
  quote: string;
  /** The smallest unit of a wait in a sentence, such as a minute. The true reset may be that much earlier or later. */
  precisionMs?: number;
}

/** The time at which an error was seen, and the zone to assume for a time that names none. */
export interface ResetContext {
  nowMs: number;
  zone: Zone;
  /** Whether that zone is certain. */
  zoneKnown: boolean;
}

/** No limit lasts longer, so a later reset is a provider's mistake. */
const MAX_WAIT_MS = 366 * DAY_MS;
/** As a count of seconds this is over 30 years, so any larger number is a Unix time. */
const MIN_EPOCH_SECONDS = 1e9;
const WHOLE_NUMBER = new RegExp(`^${NUMBER}$`);

function resetAt(atMs: number | undefined, nowMs: number, quote: string, zoneKnown = true): Reset | undefined {
  if (atMs === undefined || atMs - nowMs > MAX_WAIT_MS) return undefined;
  return { atMs, zoneKnown, quote };
}

export function resetAfter(waitMs: number | undefined, nowMs: number, quote: string): Reset | undefined {
  // Rounding first keeps 1.1 s from becoming 1,101 ms.
  return waitMs === undefined ? undefined : resetAt(nowMs + Math.ceil(Number(waitMs.toFixed(3))), nowMs, quote);
}

/** The reset at the date or time that `text` starts with. */
export function resetAtMoment(text: string, context: ResetContext, label = ""): Reset | undefined {
  const { nowMs } = context;
  const { moment, written } = readMoment(text) ?? {};
  if (!moment) return undefined;
  const quote = label + written;
  const zone = moment.zone ?? (context.zoneKnown ? context.zone : undefined);
  if (zone) return resetAt(nextOccurrence(moment, zone, nowMs), nowMs, quote);
  // A guess that puts the reset in the past is wrong, so the next likeliest zone is tried.
  const guesses = [context.zone, LOCAL, UTC].map((guess) => nextOccurrence(moment, guess, nowMs) ?? 0);
  const atMs = guesses.find((guess) => guess > nowMs);
  return resetAt(atMs, nowMs, quote, false);
}

/** The reset in a header or a JSON field: a count, a Unix time in seconds or milliseconds, a duration or a date. */
export function resetInField(name: string, value: string, context: ResetContext): Reset | undefined {
  const { nowMs } = context;
  const label = `${name}: `;
  if (!WHOLE_NUMBER.test(value)) {
    return resetAfter(durationMs(value), nowMs, label + value) ?? resetAtMoment(value, context, label);
  }
  const number = Number(value);
  if (number >= MIN_EPOCH_SECONDS * 1000) return resetAt(Math.ceil(number), nowMs, label + value);
  const ms = /(?:ms|millis|milliseconds)$/i.test(name) ? number : number * 1000;
  const isEpoch = ms >= MIN_EPOCH_SECONDS * 1000;
  return isEpoch ? resetAt(Math.ceil(ms), nowMs, label + value) : resetAfter(ms, nowMs, label + value);
}
