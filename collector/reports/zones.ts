// SQLite knows no time zones, so a query carries its zone's changes of clock with it.

import { oneLine } from "../../core/common/text.ts";
import { DAY_MS, isoTime, MINUTE_MS, SECOND_MS } from "../../core/common/time.ts";
import { ianaZone, LOCAL, type Zone } from "../../core/errors/time-zones.ts";
import type { Dialect } from "../store/dialects.ts";
import { UsageError } from "../usage-error.ts";

/** No zone changes its clocks twice within this time. */
const STEP_MS = 14 * DAY_MS;
/** Older than pi, and so than any record. */
const FIRST_MS = Date.UTC(2024, 0);

/** This process's own zone, which TZ may define without naming one. */
export const OWN_ZONE = "local";

export function zoneOf(tz = OWN_ZONE): Zone {
  const zone = tz === OWN_ZONE ? LOCAL : ianaZone(tz);
  if (!zone) throw new UsageError(`tz is "${oneLine(tz, 40)}"; expected a time zone such as Europe/Berlin or UTC`);
  return zone;
}

/** The first minute after `fromMs` whose offset is that of `toMs`. */
function changeBetween(offsetAt: Zone, fromMs: number, toMs: number): number {
  if (toMs - fromMs <= MINUTE_MS) return toMs;
  const middleMs = fromMs + Math.floor((toMs - fromMs) / 2 / MINUTE_MS) * MINUTE_MS;
  return offsetAt(middleMs) === offsetAt(toMs)
    ? changeBetween(offsetAt, fromMs, middleMs)
    : changeBetween(offsetAt, middleMs, toMs);
}

/** A zone's first offset from UTC, and each later one with the time at which it began, the newest first. */
interface Offsets {
  firstMs: number;
  changes: [at: string, offsetMs: number][];
}

function findOffsets(offsetAt: Zone): Offsets {
  const lastMs = Date.UTC(new Date().getUTCFullYear() + 2, 0);
  const changes: Offsets["changes"] = [];
  for (let ms = FIRST_MS; ms < lastMs; ms += STEP_MS) {
    const next = offsetAt(ms + STEP_MS);
    if (next !== offsetAt(ms)) changes.unshift([isoTime(changeBetween(offsetAt, ms, ms + STEP_MS)), next]);
  }
  return { firstMs: offsetAt(FIRST_MS), changes };
}

/** Only the last zone is remembered, since zones come from requests. */
let last: (Offsets & { zone: string }) | undefined;

function offsetsIn(zone: string): Offsets {
  if (last?.zone !== zone) last = { zone, ...findOffsets(zoneOf(zone)) };
  return last;
}

/** Every offset that the zone has had, in milliseconds ahead of UTC. */
export function offsetsOf(zone: string): number[] {
  const { firstMs, changes } = offsetsIn(zone);
  return [...new Set([firstMs, ...changes.map(([, offsetMs]) => offsetMs)])];
}

/** SQL for the `YYYY-MM-DD` of `started_at` in a zone. */
export function localDateSql(dialect: Dialect, zone = OWN_ZONE): string {
  const { firstMs, changes } = offsetsIn(zone);
  if (changes.length === 0 && firstMs === 0) return "substr(started_at, 1, 10)";
  const cases = changes.map(([at, offsetMs]) => `WHEN started_at >= '${at}' THEN ${offsetMs / SECOND_MS}`);
  const first = String(firstMs / SECOND_MS);
  return dialect.dateAfter("started_at", cases.length > 0 ? `CASE ${cases.join(" ")} ELSE ${first} END` : first);
}
