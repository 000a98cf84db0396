import { type Reset, resetInField } from "./reset.ts";
import { UTC } from "./time-zones.ts";

/** By their names in lower case. */
export type Headers = Readonly<Record<string, string>>;

/** `x-ratelimit-reset-tokens`, `anthropic-ratelimit-unified-5h-reset`, `x-codex-primary-reset-at` and their kin. */
const WINDOW_RESET = /^(?=.*(?:rate-?limit|codex))(.*)reset(?:-at|-after-seconds|-after|-date)?(.*)$/;
/** The IETF form, `RateLimit: "daily";r=0;t=30`, for a window that has nothing left. */
const SPENT_IETF_WINDOW = /\b(?:r|remaining)=0[;,] ?(?:t|reset)=(\d+)/;
const SHORT_WINDOW_MS = 120_000;

/** HTTP dates are in UTC, also in the asctime form, which does not say so. */
function resetIn(name: string, value: string | undefined, nowMs: number): Reset | undefined {
  return value ? resetInField(name, value, { nowMs, zone: UTC, zoneKnown: true }) : undefined;
}

/** The wait that the headers ask for. Copilot names that of the user's own limit apart, and both must have passed. */
export function retryAfter(headers: Headers, nowMs: number): Reset | undefined {
  const read = (name: string): Reset | undefined => resetIn(name, headers[name], nowMs);
  const general = ["retry-after-ms", "x-ms-retry-after-ms", "retry-after", "x-retry-after"].map(read).find(Boolean);
  const ofUser = read("x-ratelimit-user-retry-after");
  return ofUser && ofUser.atMs > (general?.atMs ?? 0) ? ofUser : general;
}

interface LimitWindow extends Reset {
  /** Undefined if no header says how much is left. */
  spent: boolean | undefined;
}

function limitWindows(headers: Headers, nowMs: number): LimitWindow[] {
  const ietf = resetIn("ratelimit", SPENT_IETF_WINDOW.exec(headers.ratelimit ?? "")?.[1], nowMs);
  const windows: LimitWindow[] = ietf ? [{ ...ietf, spent: true }] : [];
  for (const [name, value] of Object.entries(headers)) {
    const [, before, after] = WINDOW_RESET.exec(name) ?? [];
    // Overage is what a user may buy on top of a plan. It is "rejected" for all who have not.
    const reset = before === undefined || name.includes("overage") ? undefined : resetIn(name, value, nowMs);
    if (!reset) continue;
    const [remaining, used, status] = ["remaining", "used-percent", "status"].map(
      (word) => headers[before + word + after],
    );
    const spent = Number.parseFloat(remaining ?? "") <= 0 || Number(used) >= 100 || status === "rejected";
    windows.push({ ...reset, spent: (remaining ?? used ?? status) === undefined ? undefined : spent });
  }
  return windows.sort((a, b) => a.atMs - b.atMs);
}

const resetOf = ({ atMs, quote }: LimitWindow): Reset => ({ atMs, zoneKnown: true, quote });

/** The exact moment of a reset that a sentence gives in round figures, if the headers of a spent window have it. */
export function exactReset(rounded: Reset, headers: Headers, nowMs: number): Reset | undefined {
  const isMeant = ({ atMs, spent }: LimitWindow): boolean =>
    spent !== false && atMs > nowMs && Math.abs(atMs - rounded.atMs) <= (rounded.precisionMs ?? 0);
  const window = limitWindows(headers, nowMs).findLast(isMeant);
  return window && resetOf(window);
}

/**
 * When the limit that refused a request resets. Providers list all their windows, and most are not the one that was hit,
 * so a long window counts only if it is used up, or if it is the only clue.
 */
export function limitReset(headers: Headers, nowMs: number): Reset | undefined {
  const windows = limitWindows(headers, nowMs).filter(({ atMs }) => atMs > nowMs);
  const window =
    windows.findLast(({ spent }) => spent) ??
    windows.findLast(({ atMs }) => atMs - nowMs <= SHORT_WINDOW_MS) ??
    windows.find(({ spent }) => spent === undefined);
  return window && resetOf(window);
}
