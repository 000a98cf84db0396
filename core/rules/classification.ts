import type { ShippedRule } from "./builtin/vocabulary.ts";
import type { Rule, Verdict } from "./schema.ts";

export const ERROR_CLASSES = [
  "transient",
  "throttle",
  "cap",
  "balance",
  "auth",
  "model_gone",
  "refusal",
  "bad_request",
  "misconfigured",
  "overflow",
  "unknown",
] as const;
export type ErrorClass = (typeof ERROR_CLASSES)[number];

/**
 * `high`: the user's rule, a header, a network fact, a documented code, or two signals that agree.
 * `medium`: one weaker signal, or a stop on a status and general words. `low`: the signals conflict, or there is none.
 */
export type Confidence = "high" | "medium" | "low";

/** What an error means: its cause, when it clears, how sure that is, and why. */
export interface Classification {
  errorClass: ErrorClass;
  /** The label for reports. */
  reason: string | null;
  /** What is asked of pi. Null leaves the error to pi, which also happens when the evidence is too weak to stop on. */
  verdict: Verdict | null;
  /** Whether the error is retried even if its words are on pi's never-retry list. */
  override: boolean;
  /** The signals conflict, so the error gets one retry and no more. */
  retryOnce: boolean;
  /**
   * If the task stops here, it does so on a status or on general words, and the error may yet pass by itself.
   * Such a stop never overrules pi's own wish to retry. False for a named cause, a refusal and a user's rule.
   */
  doubtful: boolean;
  /** The period that a cap says it is counted over, such as a day. Infinite if no wait lifts the cap. */
  capWindowMs: number | null;
  /** The rule that decided. */
  rule: Rule | undefined;
  /** The rule came from one of the user's files, and is obeyed whatever else is known. */
  byUser: boolean;
  /** How long the provider asked us to wait. Null if it did not say, or named a time in an unknown zone. */
  hintMs: number | null;
  /** When the limit resets. Only a guess unless `resetZoneKnown`, and then not to be slept on. */
  resetsAtMs: number | null;
  resetZoneKnown: boolean;
  confidence: Confidence;
  /** The evidence in short phrases, strongest first. */
  because: string[];
  /** The user's rules that matched, in order of precedence, then the shipped ones that decided. */
  matched: Rule[];
  /** The user's rule that ran past its limit of CPU time. */
  timedOut?: Rule;
}

export const EMPTY_REPLY_REASON = "empty-reply";

/** Whether a stop is `doubtful`, given the shipped rule that decided. It needs only what is stored of an error. */
export function isDoubtful(rule: ShippedRule | undefined, errorClass: ErrorClass, confidence: Confidence): boolean {
  if (!rule) return errorClass === "unknown";
  if (isNeverInDoubt(errorClass)) return false;
  return rule.verdict === "retryable" ? confidence === "low" : rule.rank === "clue" && confidence !== "high";
}

/** A status such as 402 or 413 names these by itself, and a filter must not be tried again. */
export const isNeverInDoubt = (errorClass: ErrorClass): boolean =>
  errorClass === "refusal" || errorClass === "balance" || errorClass === "overflow";

const CLASS_OF_REASON = new Map<string | null, ErrorClass>([
  ["rate-limit", "throttle"],
  ["rate_limited", "throttle"],
  ["quota", "cap"],
  ["auth", "auth"],
  ["content-filter", "refusal"],
]);

/** The class that follows from a verdict and a reason alone, as for a rule of the user's. */
export function classOfVerdict(verdict: string | null, reason: string | null): ErrorClass {
  const named = CLASS_OF_REASON.get(reason);
  if (verdict === "overflow") return "overflow";
  if (verdict === "retryable") return named === "throttle" ? named : "transient";
  if (verdict !== "stop" && verdict !== "non_retryable") return "unknown";
  if (named === "cap" && verdict === "non_retryable") return "balance";
  return named && named !== "throttle" ? named : "bad_request";
}
