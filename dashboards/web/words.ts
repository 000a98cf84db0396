import type { Decision, ErrorGroup, Ruling } from "./rows.ts";

/** Each outcome and trigger has a sign of its own, so that none is told by colour alone. */
export const SIGNS = new Map(
  Object.entries({
    ok: "✓",
    recovered: "↻",
    failed: "✕",
    error: "✕",
    cancelled: "⊘",
    unfinished: "…",
    initial: "○",
    native: "●",
    marker: "◆",
    provider: "▲",
    compaction: "■",
    extension: "+",
  }),
);

const DECISIONS: Record<Decision, string> = {
  retry: "Retried",
  compact: "Taken for a context overflow",
  exhausted: "Out of retries",
  retry_disabled: "Retries are off",
  stopped_by_rule: "Stopped by a rule",
  blocked_by_pi: "pi overruled the rule",
  not_retryable: "Not retried",
};

export function decided({ decision }: Ruling): string {
  return decision === null ? "Not known" : (new Map(Object.entries(DECISIONS)).get(decision) ?? decision);
}

export function why({ pi_action, rule_id, verdict }: Ruling): string {
  const pi = pi_action && `pi alone would ${pi_action === "overflow" ? "compact" : pi_action}`;
  return [pi, rule_id ? `rule ${rule_id} says ${verdict}` : "no rule matched"].filter(Boolean).join("; ");
}

export function errorName({ reason, failure_kind, http_status, error_code }: ErrorGroup): string {
  return [reason ?? failure_kind, http_status, error_code].filter((part) => part !== null).join(" · ") || "error";
}

export const NO_TEXT = "No text came with it. It stays on the sender's machine unless exportErrorText is set.";
