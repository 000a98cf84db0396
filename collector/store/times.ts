import { isoTime } from "../../core/common/time.ts";
import { LAST_TIME_MS } from "../../core/recording/field-types.ts";

// Times, and ids that start with their time, sort as text.
export const earliest = (times: readonly string[]): string => times.toSorted()[0] ?? "";
export const latest = (times: readonly string[]): string => times.toSorted().at(-1) ?? "";

/** Stays among the times that a record can have. */
export const shifted = (time: string, ms: number): string =>
  isoTime(Math.min(LAST_TIME_MS, Math.max(0, Date.parse(time) + ms) || 0));
