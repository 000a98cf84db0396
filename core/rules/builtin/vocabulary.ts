import { finishCode } from "../../errors/error-content.ts";
import type { ErrorClass } from "../classification.ts";
import type { Condition, Rule } from "../schema.ts";

/**
 * How much a match proves, strongest first.
 * - `fact`: a header, the state of the network, or figures that leave no doubt.
 * - `code`: a code whose meaning its provider documents.
 * - `wording`: words in the message that name one cause.
 * - `clue`: the status, a code that only repeats the status, or words that many errors use.
 */
export const RANKS = ["fact", "code", "wording", "clue"] as const;
export type Rank = (typeof RANKS)[number];

/** What the user can do. Where it names one of pi's commands, it is worded again for those who cannot type them. */
export type Advice = string | readonly [inPi: string, elsewhere: string];

export const adviceText = (advice: Advice, inPi: boolean): string =>
  typeof advice === "string" ? advice : advice[inPi ? 0 : 1];

export const orSwitch = (what: "model" | "provider", first: string): Advice => [
  `${first}, or switch ${what} with /model.`,
  `${first}, or run with another ${what}.`,
];

/** A rule in the public format, plus what is needed to weigh it against others. Its first condition is its evidence. */
export interface ShippedRule extends Rule {
  rank: Rank;
  errorClass: ErrorClass;
  reason: string;
  advice: Advice;
  /** The advice as it reads in pi. */
  waitHint: string;
  reference: string;
  /** It says whether to retry but not what went wrong, so the cause comes from any rule that agrees with it. */
  namesNoCause?: boolean;
  /** The wait that comes with such an error is that of another limit, and does not clear this one. */
  ignoresHint?: boolean;
  /** The cap is part of the plan, so no wait lifts it. */
  neverResets?: boolean;
}

export type Draft = Omit<ShippedRule, "class" | "source" | "waitHint">;

/** The message has any of these. They are matched against `plainWords`, where identifiers are spelt as words. */
export const says = (...anyOf: string[]): Condition => ({ kind: "wording", anyOf });
export const unless = (...anyOf: string[]): Condition => ({ kind: "notWording", anyOf });
/** The error's whole text has this, links and JSON included. */
export const text = (pattern: string): Condition => ({ kind: "pattern", pattern });
export const code = (...anyOf: string[]): Condition => ({ kind: "code", anyOf });
export const finishReasons = (list: string): string => list.replace(/\S+/g, finishCode);
export const header = (name: string, pattern: string): Condition => ({ kind: "header", name, pattern });
export const fact = (name: Extract<Condition, { kind: "fact" }>["name"]): Condition => ({ kind: "fact", name });
export const status = (...anyOf: Extract<Condition, { kind: "status" }>["anyOf"]): Condition => ({
  kind: "status",
  anyOf,
});

/** A wait that pi's retries, or ours, can sit out. */
export const SHORT_WAIT_MS = 120_000;
export const A_SHORT_HINT: Condition = { kind: "retryHint", maxMs: SHORT_WAIT_MS };

/** The request was not refused. A 4xx that mentions a network or parser fault is about our own input. */
export const NOT_REFUSED = status("none", "5xx", 408, 424, 499);

/** A limit that clears within minutes. */
export const SHORT_WINDOW = [
  String.raw`(?:per|every|each|within|last)[ -]?(?:\d\d? ?)?(?:min|sec)|per[ -]?\d\d? ?s\b|\b\d\d?[ -](?:minute|second) (?:window|limit)`,
  String.raw`/ ?(?:min(?:ute)?|sec(?:ond)?)\b|\b(?:[io]?tpm|rpm|qp[sm]|[rt]ps)\b`,
  "concurren|simultaneous|parallel request|active (?:requests|sessions)|in[ -]flight",
  "open (?:sessions|connections)|your connection limit|requests at (?:a time|once)|(?:this|current) minute",
  "每分钟|每秒|分钟内|并发",
];

/** A limit that is counted over an hour or more, named by its period. */
export const LONG_PERIOD = [
  String.raw`\b(?:hour|dai|week|month)ly|today's|\b(?:for|used|until) (?:today|tomorrow)|(?:again|back|resets?) tomorrow`,
  String.raw`\b(?:\d+|five|seven)[ -]?(?:h|hr|hour|d|day|week)s? (?:\w+ ){0,2}(?:limit|quota|window|cap|allowance|budget)`,
  "(?:this|for the|current|next) (?:day|week|month|period|cycle)|billing (?:cycle|period)",
  String.raw`(?:reached for|within|the past|the last) \d+ (?:hour|day)s?\b`,
];

/** The same, named as a rate. */
export const LONG_RATE = [
  String.raw`(?:per|every)[ -]?(?:\d+ ?)?(?:hour|day|week|month|h\b)|per[ -]?(?:3600|86400) ?s`,
  String.raw`\b[rt]p[dh]\b|[a-z\d] ?/ ?(?:hour|day|week|month)\b|\b(?:hour|day|week|month) (?:allocated|quota)`,
];

/** The message expects the limit to clear by itself, and soon. */
export const CLEARS_SOON = [
  String.raw`(?:wait|again in|retry in|after) a (?:moment|bit|while|(?:brief|short) \w+|few (?:seconds|moments))`,
  "(?:again|retry) (?:shortly|soon|momentarily)",
];

/** The message calls the fault temporary, which keeps a rule from stopping on it. */
export const SOUNDS_TRANSIENT = ["temporar|overload|(?:again|retry) later|稍后|暂时|繁忙|饱和"];
