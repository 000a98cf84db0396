import { failureKind } from "../errors/failure-kind.ts";
import { fingerprint } from "../errors/fingerprint.ts";
import type { ProviderError } from "../errors/provider-error.ts";
import { redact } from "../errors/redact.ts";
import type { Classification } from "../rules/classification.ts";
import { type Diagnosis, timeOrNull } from "./records.ts";
import { type PrivateData, storedText } from "./stored-text.ts";

/**
 * The columns that say what an error was, for a live attempt and an imported one alike; the caller adds what was done
 * about it. The request is masked in the stored text, and changes nothing else.
 */
export function diagnose(
  error: ProviderError,
  classification: Classification,
  privateData: PrivateData,
): Partial<Diagnosis> {
  const { secrets } = privateData;
  const errorCode = error.errorCode && redact(error.errorCode, secrets);
  return {
    http_status: error.status,
    error_code: errorCode,
    stage: error.stage,
    failure_kind: failureKind(error),
    rule_id: classification.rule?.id ?? null,
    verdict: classification.verdict,
    reason: classification.reason,
    error_class: classification.errorClass,
    confidence: classification.confidence,
    retry_after_ms: classification.hintMs,
    resets_at: timeOrNull(classification.resetsAtMs),
    fingerprint: fingerprint(error.status, errorCode, redact(error.text, secrets)),
    error_text: storedText(error, classification, privateData) || null,
  };
}
