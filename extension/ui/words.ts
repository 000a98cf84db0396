import { formatLocalTime, oneLine } from "../../core/common/text.ts";
import { DAY_MS } from "../../core/common/time.ts";
import { localZoneName } from "../../core/errors/describe-reset.ts";
import type { Cause } from "../../core/policy/state.ts";

/** With recovery off and no UI, a wait shorter than this passes without a word. */
export const QUIET_WAIT_MS = 10_000;
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

type CauseInBrief = Pick<Cause, "reason" | "errorClass"> & Partial<Pick<Cause, "evidence">>;

export const describeReason = (reason: string): string => oneLine(reason.replace(/[-_]/g, " "), 40);

/** The error in a few words, such as "overloaded (529)". */
export function describeCause({ reason, errorClass, evidence }: CauseInBrief): string {
  // An empty balance has the reason "quota" too, which would read as if it passed by itself.
  const named = errorClass === "balance" ? "empty balance" : reason;
  const label = describeReason(named ?? (errorClass === "unknown" ? "error" : errorClass));
  return label + (evidence ? ` (${oneLine(String(evidence), 40)})` : "");
}

/** A local time for where there is little room: "17:00" today, "Mon 17:00" in the coming days, and else with its date. */
export function shortTime(atMs: number, nowMs: number): string {
  const time = new Date(atMs);
  const local = formatLocalTime(time);
  if (local.startsWith(formatLocalTime(new Date(nowMs)).slice(0, 10))) return local.slice(11);
  return atMs - nowMs < 6 * DAY_MS ? `${WEEKDAYS[time.getDay()]} ${local.slice(11)}` : local;
}

/** A local time with its zone, and with its date unless that is today's. */
export function clockTime(atMs: number, nowMs: number): string {
  const time = new Date(atMs);
  const local = formatLocalTime(time);
  const today = local.slice(0, 10) === formatLocalTime(new Date(nowMs)).slice(0, 10);
  return `${today ? time.toTimeString().slice(0, 8) : local} ${localZoneName(time)}`;
}

/** Rounded up, and to whole minutes when it is long, so that a status line seldom changes. */
export function timeLeft(ms: number): string {
  if (ms <= 120_000) return `${Math.ceil(ms / 1000)} s`;
  const minutes = Math.ceil(ms / 60_000);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
