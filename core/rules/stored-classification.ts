import { endOf } from "../common/time.ts";
import { errorContent } from "../errors/error-content.ts";
import { shippedRule } from "./builtin/index.ts";
import { capWindowMs } from "./cap-window.ts";
import { type Classification, classOfVerdict, ERROR_CLASSES, isDoubtful } from "./classification.ts";
import { VERDICTS } from "./schema.ts";

/** The columns of `attempts` that a classification is rebuilt from. The optional ones may be NULL in any row. */
export interface ClassifiedRow {
  started_at: string;
  duration_ms: number | null;
  http_status: number | null;
  rule_id: string | null;
  verdict: string | null;
  reason: string | null;
  retry_after_ms: number | null;
  error_class?: string | null;
  confidence?: string | null;
  resets_at?: string | null;
  error_text?: string | null;
}

/** The classification of a stored attempt. Only a cap's window needs the text, which a sender may have kept back. */
export function storedClassification(row: ClassifiedRow): Classification {
  const rule = shippedRule(row.rule_id);
  const errorClass =
    ERROR_CLASSES.find((name) => name === row.error_class) ??
    rule?.errorClass ??
    classOfVerdict(row.verdict, row.reason);
  const hintMs = row.retry_after_ms;
  const hintEndsAtMs = hintMs === null ? null : endOf(row) + hintMs;
  const confidence = row.confidence === "high" || row.confidence === "low" ? row.confidence : "medium";
  const byUser = row.rule_id !== null && !rule;
  return {
    errorClass,
    reason: row.reason,
    verdict: VERDICTS.find((name) => name === row.verdict) ?? null,
    override: rule?.override ?? false,
    retryOnce: confidence === "low" && row.verdict === "retryable",
    doubtful: !byUser && isDoubtful(rule, errorClass, confidence),
    capWindowMs: errorClass === "cap" ? capWindowMs(rule, errorContent(row.error_text ?? "")) : null,
    rule,
    byUser,
    hintMs,
    resetsAtMs: row.resets_at ? Date.parse(row.resets_at) : hintEndsAtMs,
    // A reset in an unknown zone is stored without a hint.
    resetZoneKnown: hintMs !== null,
    confidence,
    because: [],
    matched: rule ? [rule] : [],
  };
}
