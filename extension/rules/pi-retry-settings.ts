import type { Budget } from "./decide.ts";

/** The `retry` object of pi's settings. pi does not fill in its defaults. */
export interface PiRetrySettings {
  enabled?: boolean;
  maxRetries?: number;
  baseDelayMs?: number;
  maxAgentDelayMs?: number;
  provider?: { maxRetries?: number };
}

/** How many times pi retries one call; 0 if retries are off. The defaults here and below are pi's. */
export function maxRetries(settings: PiRetrySettings): number {
  return (settings.enabled ?? true) ? Math.max(0, Math.floor(Number(settings.maxRetries ?? 3)) || 0) : 0;
}

export function budgetAfter(retriesMade: number, settings: PiRetrySettings): Budget {
  if (maxRetries(settings) === 0) return "retry_disabled";
  return retriesMade < maxRetries(settings) ? "available" : "exhausted";
}

/** pi's own pause before its retry number `retryNo`, counted from 1. */
export function backoffMs(retryNo: number, { baseDelayMs = 2000, maxAgentDelayMs = 60_000 }: PiRetrySettings): number {
  return Math.min(baseDelayMs * 2 ** (retryNo - 1), maxAgentDelayMs);
}
