import { EMPTY_REPLY_TEXT } from "../errors/markers.ts";
import type { ProviderError } from "../errors/provider-error.ts";
import { isShipped } from "./builtin/index.ts";
import type { ShippedRule } from "./builtin/vocabulary.ts";
import { capWindowMs } from "./cap-window.ts";
import {
  type Classification,
  classOfVerdict,
  EMPTY_REPLY_REASON,
  type ErrorClass,
  isDoubtful,
  isNeverInDoubt,
} from "./classification.ts";
import { matchRule, subjectOf } from "./conditions.ts";
import { type Rule, reasonOf, SOURCES } from "./schema.ts";
import { gatherSignals, isFirm, type Signal } from "./signals.ts";
import { withinTimeLimit } from "./time-limit.ts";
import { type Balance, namingSide, weigh } from "./weigh.ts";

const CONFIDENCE = { proved: "high", likely: "medium", disputed: "low" } as const;
const NO_RESET = { hintMs: null, resetsAtMs: null, resetZoneKnown: false };

function unclassified({ hintMs, reset }: ProviderError): Classification {
  return {
    errorClass: "unknown",
    reason: null,
    verdict: null,
    override: false,
    retryOnce: false,
    doubtful: false,
    capWindowMs: null,
    rule: undefined,
    byUser: false,
    hintMs,
    resetsAtMs: reset?.atMs ?? null,
    resetZoneKnown: reset?.zoneKnown ?? false,
    confidence: "low",
    because: [],
    matched: [],
  };
}

const describe = (rule: Rule, evidence: string[]): string =>
  evidence.length > 0 ? `${rule.name} (${evidence.join(", ")})` : rule.name;
const describeSignal = ({ rule, evidence }: Signal): string => describe(rule, evidence);

/** Of the firm signals that give the same reason, one that read the message has the most particular name and advice. */
function creditedRule(signals: Balance["agreeing"]): ShippedRule {
  const [lead] = signals;
  const alike = signals.filter(isFirm).filter(({ rule }) => rule.reason === lead.rule.reason && !rule.namesNoCause);
  const final = alike.filter(
    ({ rule }) => rule.verdict === "non_retryable" && rule.errorClass === lead.rule.errorClass,
  );
  const candidates = final.length > 0 ? final : alike;
  return (candidates.find(({ origin }) => origin === "message") ?? candidates[0] ?? lead).rule;
}

function becauseOf({ standing, agreeing, opposing }: Balance, { status, quotedStatus }: ProviderError): string[] {
  const against = opposing.length > 0 ? opposing.map(describeSignal) : [`status ${status ?? quotedStatus}`];
  const objections = standing === "disputed" ? against.map((evidence) => `Against a retry: ${evidence}`) : [];
  return [...new Set([...agreeing.map(describeSignal), ...objections])];
}

/** Recovery sends a transient error to another model. A 403 may be a filter's doing, whatever it says of retrying. */
function classOf({ rule: { errorClass } }: Signal, { status, quotedStatus }: ProviderError): ErrorClass {
  return (status ?? quotedStatus) === 403 && errorClass === "transient" ? "bad_request" : errorClass;
}

function byShippedRules(balance: Balance, error: ProviderError): Classification {
  const { standing, agreeing, opposing } = balance;
  const naming = namingSide(balance);
  const rule = creditedRule(naming);
  const stops = rule.verdict !== "retryable" && rule.verdict !== "overflow";
  const verdicts = { proved: rule.verdict, likely: stops ? null : rule.verdict, disputed: "retryable" } as const;
  const deciding = isFirm(agreeing[0]) ? agreeing.filter(isFirm) : agreeing;
  const errorClass = classOf(naming[0], error);
  const stopsOnClues = stops && standing === "proved" && !agreeing.some(isFirm) && !isNeverInDoubt(errorClass);
  const confidence = stopsOnClues ? "medium" : CONFIDENCE[standing];
  return {
    ...unclassified(error),
    ...(agreeing.some((signal) => signal.rule.ignoresHint) && NO_RESET),
    errorClass,
    reason: rule.reason,
    verdict: verdicts[standing],
    override: agreeing.some((signal) => signal.rule.override),
    retryOnce: standing === "disputed",
    doubtful: isDoubtful(rule, errorClass, confidence),
    capWindowMs: capWindowMs(rule, error),
    rule,
    confidence,
    because: becauseOf(balance, error),
    matched: [...new Set([rule, ...[...deciding, ...opposing].map((signal) => signal.rule)])],
  };
}

/**
 * What an error means. The user's rules are tried in order and obeyed. The shipped ones are signals, which are weighed.
 * A `non_retryable` rule beats every other, but a shipped one only once it is proved.
 */
export function classify(error: ProviderError, rules: readonly Rule[]): Classification {
  if (error.text === EMPTY_REPLY_TEXT) {
    return { ...unclassified(error), errorClass: "transient", reason: EMPTY_REPLY_REASON, confidence: "high" };
  }
  const subject = subjectOf(error);
  const balance = weigh(gatherSignals(rules.filter(isShipped), subject), error);
  const shipped = balance ? byShippedRules(balance, error) : { ...unclassified(error), doubtful: true };
  // pi shows only the status and headers of a request that it resends by itself. That is labelled, and never judged.
  if (!error.text.trim()) return { ...shipped, verdict: null, retryOnce: false, rule: undefined, matched: [] };

  const ownRules = rules
    .filter((rule) => !isShipped(rule))
    .sort((a, b) => SOURCES.indexOf(a.source) - SOURCES.indexOf(b.source));
  const tried = withinTimeLimit(ownRules, (rule) => ({ rule, evidence: matchRule(rule, subject) }));
  if ("timedOut" in tried) return { ...unclassified(error), timedOut: tried.timedOut };

  const own = tried.results.filter(({ evidence }) => evidence);
  const matched = [...own.map(({ rule }) => rule), ...shipped.matched];
  const winner =
    own.find(({ rule }) => rule.verdict === "non_retryable") ??
    (shipped.verdict === "non_retryable" ? undefined : own[0]);
  if (!winner) return { ...shipped, matched };

  const { rule, evidence = [] } = winner;
  return {
    ...unclassified(error),
    errorClass: classOfVerdict(rule.verdict, reasonOf(rule)),
    reason: reasonOf(rule),
    verdict: rule.verdict,
    override: rule.override ?? false,
    rule,
    byUser: true,
    confidence: "high",
    because: [`Your rule: ${describe(rule, evidence)}`],
    matched,
  };
}
