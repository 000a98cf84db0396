// This file runs in the browser too.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../common/time.ts";

/** A shorter limit clears by itself while pi retries, and is not worth a warning or a report. */
export const LONG_WINDOW_MS = HOUR_MS;

const USUAL_NAMES = new Map([
  [MINUTE_MS, "per-minute"],
  [HOUR_MS, "hourly"],
  [DAY_MS, "daily"],
  [7 * DAY_MS, "weekly"],
  [30 * DAY_MS, "monthly"],
]);

/** The word that goes before "limit", such as "5-hour" or "weekly". */
export function windowName(lengthMs: number): string {
  const minutes = Math.round(lengthMs / MINUTE_MS);
  const counted =
    lengthMs % DAY_MS === 0
      ? `${minutes / 1440}-day`
      : minutes % 60 === 0
        ? `${minutes / 60}-hour`
        : `${minutes}-minute`;
  return USUAL_NAMES.get(lengthMs) ?? counted;
}
