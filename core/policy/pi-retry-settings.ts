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

/** Whether pi's settings allow another retry of a call. */
export type Budget = "available" | "exhausted" | "retry_disabled";

export function budgetAfter(retriesMade: number, settings: PiRetrySettings): Budget {
  if (maxRetries(settings) === 0) return "retry_disabled";
  return retriesMade < maxRetries(settings) ? "available" : "exhausted";
}

export const baseDelayMs = (settings: PiRetrySettings): number => Number(settings.baseDelayMs ?? 2000) || 0;
export const maxDelayMs = (settings: PiRetrySettings): number => Number(settings.maxAgentDelayMs ?? 60_000) || 0;

/** pi's own pause before its retry number `retryNo`, counted from 1. */
export function backoffMs(retryNo: number, settings: PiRetrySettings): number {
  return Math.min(baseDelayMs(settings) * 2 ** (retryNo - 1), maxDelayMs(settings));
}

/** Safely past the last retry that pi has left: twice its pauses, since the attempts take time too. */
export function pastPisRetriesMs(retriesMade: number, settings: PiRetrySettings): number {
  const doubling = Math.min(maxRetries(settings), 32);
  let pausesMs = Math.max(0, maxRetries(settings) - Math.max(doubling, retriesMade)) * backoffMs(doubling, settings);
  for (let retryNo = retriesMade + 1; retryNo <= doubling; retryNo++) pausesMs += backoffMs(retryNo, settings);
  return 2 * pausesMs;
}

export const BEDROCK_API = "bedrock-converse-stream";
/** The AWS SDK's default. pi does not pass `retry.provider.maxRetries` on to it. */
export const BEDROCK_SDK_TRIES = 3;

/** The most HTTP requests that lie behind one of pi's attempts. */
export function requestsPerAttempt(settings: PiRetrySettings, api?: string): number {
  if (api === BEDROCK_API) return BEDROCK_SDK_TRIES;
  return 1 + Math.max(0, Math.floor(Number(settings.provider?.maxRetries)) || 0);
}
