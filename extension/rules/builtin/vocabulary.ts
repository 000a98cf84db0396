import type { Condition, Rule } from "../schema.ts";

/** A shipped rule must say what the error is, what the user can do, and where the fact comes from. */
export type ShippedRule = Omit<Rule, "class" | "source"> & Required<Pick<Rule, "reason" | "waitHint" | "reference">>;

/** The text has any of these. */
export const says = (...patterns: string[]): Condition => ({ kind: "pattern", pattern: patterns.join("|") });
/** The text has none of these. */
export const unless = (...patterns: string[]): Condition => ({ kind: "notPattern", pattern: patterns.join("|") });
export const status = (...anyOf: Extract<Condition, { kind: "status" }>["anyOf"]): Condition => ({
  kind: "status",
  anyOf,
});

/** A provider's numeric code, which gateways pass on as `code`, as `type`, or in brackets inside the message. */
export const code = (...codes: number[]): Condition =>
  says(String.raw`(?:"(?:code|type)\\?": ?\\?"?|\[)(?:${codes.join("|")})[\\"\],}]`);

/** A limit that clears within a minute. */
export const SHORT_WINDOW =
  "per[ _-]?(?:min|sec|60 ?s)|/ ?min(?:ute)?\\b|(?<![a-z\\d])(?:[io]?tpm|rpm|qp[sm]|rps)(?![a-z\\d])|concurren|in[ _-]flight|每分钟|每秒|并发";

/** The text itself calls the fault passing, which vetoes a rule that would stop on status or loose wording. */
export const SOUNDS_TRANSIENT = [
  "temporar|overload|(?:again|retry) later|rate.?limit|too many req|connection|unavailable|capacity|稍后|繁忙|超时",
  // pi's bash tool has a parameter named timeout, which complaints about its schema quote.
  "(?<!['`]|properties\\.)timed? ?out",
  // Alibaba files bad parameters under InternalError.Algo.
  "(?:server|internal).?error(?!\\.algo)",
].join("|");

/** The request may have been fine: a 4xx that quotes a network or parser fault is about our own input. */
export const NOT_REFUSED = status("none", "5xx", 408, 424, 499);

export const A_SHORT_HINT: Condition = { kind: "retryHint", maxMs: 120_000 };
