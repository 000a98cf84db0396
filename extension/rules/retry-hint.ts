/** Longest spelling first, so that "ms" and "min" are not read as "m". */
const UNITS: [spelling: string, ms: number][] = [
  ["milliseconds?|msecs?|ms|毫秒", 1],
  ["seconds?|secs?|s|秒钟?", 1000],
  ["minutes?|mins?|m|分钟?", 60_000],
  ["hours?|hrs?|h|个?小时", 3_600_000],
  ["days?|d|天", 86_400_000],
];
const NUMBER = String.raw`\d{1,10}(?:\.\d{1,12})?`;
const PART = `(${NUMBER}) ?(?:${UNITS.map(([spelling]) => `(${spelling})`).join("|")})(?![a-z])`;
const DURATION = `(?<duration>(?:${PART}(?:,? and |,? )?){1,4})`;
/** Quotes and backslashes between a key and its value: the body may be JSON inside a JSON string. */
const TO_VALUE = String.raw`[\\"']{0,4}\s?[:=]\s?[\\"']{0,4}`;

const DURATION_HINTS = [
  `(?:retry_?delay|quota_?reset_?delay)${TO_VALUE}${DURATION}`,
  `(?:try again|retry|resets?|available again) (?:in|after):? (?:about |approximately |~)?${DURATION}`,
  `(?:please |must |should )wait (?:for |about )?${DURATION}`,
  String.raw`(?<![\d.])${DURATION}之?后.{0,4}(?:试|重置|恢复)`,
  // pi's HTTP layer, when the header asks for longer than it is willing to wait.
  `server requested ${DURATION}retry delay`,
];
const NUMERIC_HINT = `(?:retry[_-]?after|resets?_in|reset(?=_seconds))[_-]?(?<unit>ms|s|secs?|seconds)?${TO_VALUE}(?<number>${NUMBER})(?![\\d:-])`;
/** A time without a zone is left alone: it could be the provider's, the user's or UTC. */
const RESET_TIME = String.raw`(?:resets?|again|retry) (?:at|on|after) (?<time>\d{4}-\d\d-\d\d[T ][\d:.]{5,18} ?(?:Z|UTC|[+-]\d\d:?\d\d))`;

const find = (text: string, pattern: string): Record<string, string | undefined> =>
  new RegExp(pattern, "i").exec(text)?.groups ?? {};

function durationMs(duration: string): number {
  let total = 0;
  for (const [, amount, ...units] of duration.matchAll(new RegExp(PART, "gi"))) {
    total += Number(amount) * (UNITS[units.findIndex(Boolean)]?.[1] ?? 0);
  }
  return total;
}

function fromHeaders(headers: Record<string, string>, nowMs: number): number | undefined {
  const header = (name: string): string =>
    Object.entries(headers)
      .find(([key]) => key.toLowerCase() === name)?.[1]
      .trim() ?? "";
  const isNumber = (value: string): boolean => new RegExp(`^${NUMBER}$`).test(value);
  if (isNumber(header("retry-after-ms"))) return Number(header("retry-after-ms"));
  const retryAfter = header("retry-after");
  if (isNumber(retryAfter)) return Number(retryAfter) * 1000;
  const until = retryAfter.includes(":") ? Date.parse(retryAfter) : Number.NaN;
  return Number.isNaN(until) ? undefined : Math.max(0, until - nowMs);
}

function fromText(text: string, nowMs: number): number | undefined {
  for (const pattern of DURATION_HINTS) {
    const { duration } = find(text, pattern);
    if (duration) return durationMs(duration);
  }
  const { number, unit } = find(text, NUMERIC_HINT);
  if (number) return Number(number) * (unit?.toLowerCase() === "ms" ? 1 : 1000);
  const untilResetMs = Date.parse(find(text, RESET_TIME).time ?? "") - nowMs;
  return untilResetMs > 0 ? untilResetMs : undefined;
}

/** How long the provider asked us to wait, counted from `nowMs`. A header beats the body. */
export function retryHintMs(text: string, headers: Record<string, string>, nowMs: number): number | null {
  const hint = fromHeaders(headers, nowMs) ?? fromText(text, nowMs);
  return hint === undefined ? null : Math.ceil(Number(hint.toFixed(3)));
}

/** The whole pause wanted before a retry, pi's own backoff included. */
export function wantedWaitMs(hintMs: number | null, minWaitMs: number | undefined, maxWaitMs: number): number {
  return Math.min(Math.max(hintMs ?? 0, minWaitMs ?? 0), maxWaitMs);
}
