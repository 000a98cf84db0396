import { formatLocalTime, oneLine } from "../../core/common/text.ts";
import { localZoneName } from "../../core/errors/describe-reset.ts";
import type { Cause } from "../../core/policy/state.ts";

/** With recovery off and no UI, a wait shorter than this passes without a word. */
export const QUIET_WAIT_MS = 10_000;

/** The error in a few words, such as "overloaded (529)". */
export function describeCause({ reason, errorClass, evidence }: Cause): string {
  const label = reason ?? (errorClass === "unknown" ? "error" : errorClass);
  return oneLine(label.replace(/[-_]/g, " "), 40) + (evidence ? ` (${oneLine(String(evidence), 40)})` : "");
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
