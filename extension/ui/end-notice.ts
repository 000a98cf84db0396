import { formatDuration } from "../common/figures.ts";
import { formatLocalTime, oneLine, plural } from "../common/text.ts";
import type { Settings } from "../config/settings.ts";
import type { JudgedError } from "../live/live-task.ts";
import { nextCheck } from "../recording/classify.ts";
import type { Task } from "../recording/records.ts";
import { predictRuling } from "../rules/decide.ts";

function whyAndWhatNext({ attempt, finding, ruling, situation }: JudgedError, { mode }: Settings): string {
  const rule = finding.winner;
  const named = rule && `${rule.name} (rule ${rule.id})`;
  const advice = rule?.waitHint ?? nextCheck(attempt.failure_kind);
  switch (ruling.decision) {
    case "retry":
      return "The retry did not happen.";
    case "exhausted":
      return `Gave up after ${plural(attempt.retry_no ?? 0, "retry", "retries")}, all that pi's retry.maxRetries allows. ${advice}`;
    case "retry_disabled":
      return "Not retried: retries are off. Set retry.enabled and retry.maxRetries in pi's settings.";
    case "compact":
      return "The context is too long, and pi could not compact it enough. Run /compact, or start a new session.";
    case "blocked_by_pi":
      return rule?.verdict === "overflow"
        ? `Not compacted: pi reads this error as a rate limit, against rule ${rule.id}. Run /compact.`
        : `Not retried: pi's never-retry list overruled ${rule ? `rule ${rule.id}` : "the retry marker"}. If the error does pass, give a retryable rule "override": true.`;
    case "stopped_by_rule":
    case "not_retryable":
      if (mode === "observe" && predictRuling(situation).decision === "retry") {
        return `Not retried in observe mode; rule ${rule?.id} would have. Set mode to "enforce" to apply it.`;
      }
      return named
        ? `Not retried: ${named}. ${advice}`
        : `Not retried: neither pi nor a rule takes this error for a passing one. If it is, see /retries why.`;
  }
}

/** The one line for a task that ended on this error; none if the user ended it and has seen the error. */
export function endNotice(task: Task, error: JudgedError, settings: Settings): string | undefined {
  if (task.outcome === "cancelled") {
    return error.replaced ? `Retry cancelled. The provider said: ${oneLine(error.finding.text, 2000)}` : undefined;
  }
  const hintMs = error.finding.evidence.retryHintMs ?? 0;
  const reset =
    hintMs >= 60_000 && hintMs < 1e11
      ? ` The limit resets in ${formatDuration(hintMs)}, at ${formatLocalTime(new Date(error.atMs + hintMs))}.`
      : "";
  return oneLine(whyAndWhatNext(error, settings) + reset);
}
