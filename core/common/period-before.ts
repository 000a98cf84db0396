// The range that a range is compared with. This file runs in the browser too, where a copied link pins that range.
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS } from "./time.ts";
import { momentInZone, type Zone } from "./zone.ts";

export interface ClosedRange {
  since: string;
  until: string;
}

const ZONE_OFFSETS = { leastMs: -12 * HOUR_MS, greatestMs: 14 * HOUR_MS, stepMs: 15 * MINUTE_MS };

/** The month that begins at this moment in some zone, counted from 1970, and that zone's offset. */
function monthStartingAt(ms: number): { month: number; offsetMs: number } | undefined {
  const date = new Date(ms + ZONE_OFFSETS.greatestMs);
  const month = 12 * (date.getUTCFullYear() - 1970) + date.getUTCMonth();
  const offsetMs = Date.UTC(1970, month) - ms;
  return offsetMs >= ZONE_OFFSETS.leastMs && offsetMs % ZONE_OFFSETS.stepMs === 0 ? { month, offsetMs } : undefined;
}

/**
 * Goes back by as many months, or else by as many days, or else by as much time. Months are known by their edges, so a
 * reader in another zone gets the same period. Where `zone` agrees with the edges, it supplies the changes of clock.
 */
function startOfPeriodBefore(startMs: number, endMs: number, zone: Zone): number {
  const [first, next] = [monthStartingAt(startMs), monthStartingAt(endMs)];
  const isMidnight = (ms: number): boolean => (ms + zone(ms)) % DAY_MS === 0;
  if (first && next && next.month > first.month && Math.abs(next.offsetMs - first.offsetMs) <= HOUR_MS) {
    const wallMs = Date.UTC(1970, 2 * first.month - next.month);
    return zone(startMs) === first.offsetMs ? momentInZone(wallMs, zone) : wallMs - first.offsetMs;
  }
  if (isMidnight(startMs) && isMidnight(endMs))
    return momentInZone(2 * (startMs + zone(startMs)) - (endMs + zone(endMs)), zone);
  return 2 * startMs - endMs;
}

/** A range with no end runs until now. If it began at today's midnight, it is the first part of today. */
function endOfOpenRange(startMs: number, zone: Zone, nowMs: number): number {
  const wallMs = startMs + zone(startMs);
  return wallMs % DAY_MS === 0 ? Math.max(nowMs, momentInZone(wallMs + DAY_MS, zone)) : nowMs;
}

/** A period that is still under way is set against as much of the period before, from its start. */
export function periodBefore({ since = "", until }: Partial<ClosedRange>, zone: Zone, nowMs: number): ClosedRange {
  const startMs = Date.parse(since);
  const endMs = until === undefined ? endOfOpenRange(startMs, zone, nowMs) : Date.parse(until);
  const beforeMs = Math.max(0, startOfPeriodBefore(startMs, endMs, zone));
  const isUnderWay = startMs < nowMs && nowMs < endMs;
  const untilMs = isUnderWay ? Math.min(startMs, beforeMs + nowMs - startMs) : startMs;
  return { since: isoTime(beforeMs), until: isoTime(untilMs) };
}
