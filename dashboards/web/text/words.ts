// The words for stored values. A value that a later release adds is shown as it is.
import type { Attempt, Ruling } from "../data/rows.ts";

const lookUp =
  (words: Record<string, string>) =>
  (value: string): string =>
    Object.hasOwn(words, value) ? (words[value] as string) : value;

/** Each outcome has a sign of its own, so that none is told by colour alone. */
export const SIGNS = new Map(
  Object.entries({ ok: "✓", recovered: "↻", failed: "✕", error: "✕", cancelled: "⊘", unfinished: "…" }),
);

export const decisionName = lookUp({
  retry: "Retry planned",
  compact: "Taken for a context overflow",
  exhausted: "Out of retries",
  retry_disabled: "Retries are off",
  stopped_by_rule: "Stopped by a rule",
  blocked_by_pi: "pi overruled the rule",
  not_retryable: "Not retried",
});

export const rescuerName = lookUp({
  pi: "pi's retries",
  marker: "a rule",
  recovery: "recovery",
  fallback: "a fallback",
  fix: "a fix",
  extension: "another extension",
});

/** What a fix changed in the request. */
export const fixName = lookUp({
  image: "an image",
  "payload-size": "the request's size",
  thinking: "stored reasoning",
  "tool-pairing": "unpaired tool calls",
  "tool-arguments": "a stored tool call",
  "empty-content": "empty content",
  text: "ill-formed text",
  "max-tokens": "the output limit",
  parameter: "a parameter",
});

export const waitName = lookUp({
  backoff: "Backed off",
  hint: "Waited as the provider asked",
  reset: "Waited for the reset",
  probe: "Waited, then probed the cap",
  doubt: "Waited, then tested a doubtful stop",
  shared: "Shared another pi's wait",
});

export const stageName = lookUp({ setup: "Set-up", compaction: "Compaction", branch_summary: "Branch summary" });

const endedByName = lookUp({
  retry: "pi's retry",
  recovery: "Recovery",
  fallback: "A fallback model",
  fix: "A fix of the request",
  extension: "Another extension",
  user: "A new prompt",
  model_switch: "A change of model",
  cancelled: "Cancelling",
  abandoned: "Being abandoned",
});

export const endedBy = (value: string | null): string => (value === null ? "Still open" : endedByName(value));

export const decided = ({ decision }: Ruling): string =>
  decision === null ? "Decision not recorded" : decisionName(decision);

const piReading = lookUp({ retry: "retryable", stop: "not retryable", overflow: "a context overflow" });

/** How pi and the rules read the error. What then happened also depends on the retries that were left. */
export function why({ pi_action, rule_id, verdict }: Ruling): string {
  const pi = pi_action && `pi classes this error as ${piReading(pi_action)}`;
  return [pi, rule_id ? `rule ${rule_id} says ${verdict}` : "no rule matched"].filter(Boolean).join("; ");
}

export function modelName({ provider, model }: Pick<Attempt, "provider" | "model">): string {
  return [provider, model].filter(Boolean).join("/") || "an unknown model";
}
