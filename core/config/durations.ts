// Durations as people type them: `90s`, `45m`, `1h30m`. This file runs in the browser too.
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../common/time.ts";

/** Longest first. Each unit's first spelling is the one that we print. */
const UNITS: [ms: number, spellings: string[]][] = [
  [DAY_MS, ["d", "day", "days"]],
  [HOUR_MS, ["h", "hr", "hrs", "hour", "hours"]],
  [MINUTE_MS, ["m", "min", "mins", "minute", "minutes"]],
  [SECOND_MS, ["s", "sec", "secs", "second", "seconds"]],
  [1, ["ms"]],
];
const PART = /(\d+(?:\.\d+)?) ?([a-z]+) ?/gy;

/** A bare whole number counts milliseconds. Undefined if the text is no duration. */
export function parseDuration(text: string): number | undefined {
  const typed = text.trim().toLowerCase();
  if (/^\d+$/.test(typed)) return Number(typed);
  let [total, read] = [0, 0];
  for (const [part, count, unit = ""] of typed.matchAll(PART)) {
    total += Number(count) * (UNITS.find(([, spellings]) => spellings.includes(unit))?.[0] ?? Number.NaN);
    read += part.length;
  }
  return read > 0 && read === typed.length && Number.isFinite(total) ? Math.round(total) : undefined;
}

/** A setting's exact value as one word that can be typed back. `formatDuration` is for measured times, and rounds. */
export function durationText(ms: number): string {
  let [text, rest] = ["", Math.round(ms)];
  for (const [unitMs, [unit]] of UNITS) {
    if (rest >= unitMs) text += `${Math.floor(rest / unitMs)}${unit}`;
    rest %= unitMs;
  }
  return text || "0";
}
