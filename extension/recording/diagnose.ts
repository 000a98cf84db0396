import { type Evaluation, type EvaluationOptions, evaluate } from "../rules/match.ts";
import { type Rule, reasonOf } from "../rules/schema.ts";
import { failureKind } from "./classify.ts";
import { type Evidence, evidenceOf, type Sighting } from "./evidence.ts";
import { fingerprint } from "./fingerprint.ts";
import type { Diagnosis } from "./records.ts";
import { redact } from "./redact.ts";

export interface Finding extends Evaluation {
  /** The provider's own words, unmasked. */
  text: string;
  evidence: Evidence;
}

/** Gathers the evidence on one error and tries the rules on it. */
export function examine(
  sighting: Sighting,
  origin: { provider: string | null; model: string | null },
  rules: readonly Rule[],
  options?: EvaluationOptions,
): Finding {
  const { text } = sighting;
  const evidence = evidenceOf(sighting);
  const { provider, model } = origin;
  const facts = { text, provider, model, status: evidence.status, retryHintMs: evidence.retryHintMs };
  return { text, evidence, ...(text.trim() ? evaluate(rules, facts, options) : { matched: [] }) };
}

/** The part of a finding that may be stored. What pi did about it is for the caller to add. */
export function diagnosisOf({ text, evidence, winner }: Finding, privateTexts: readonly string[]): Diagnosis {
  const errorText = redact(text, privateTexts);
  const errorCode = evidence.errorCode && redact(evidence.errorCode, privateTexts);
  return {
    http_status: evidence.status,
    error_code: errorCode,
    stage: evidence.stage,
    failure_kind: failureKind(evidence),
    rule_id: winner?.id ?? null,
    verdict: winner?.verdict ?? null,
    reason: reasonOf(winner),
    pi_action: null,
    decision: null,
    retry_after_ms: evidence.retryHintMs,
    fingerprint: fingerprint(evidence.status, errorCode, errorText),
    error_text: errorText || null,
  };
}
