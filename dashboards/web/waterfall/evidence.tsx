import type { VNode } from "preact";
import { ErrorText } from "../components/error-text.tsx";
import type { Attempt, Task } from "../data/rows.ts";
import { linkToErrorAround } from "../routing/links.ts";
import { deadline } from "../text/dates.ts";
import { whyNoText } from "../text/errors.ts";
import { dotted, duration } from "../text/format.ts";
import { decided, why } from "../text/words.ts";

interface EvidenceProps {
  task: Task;
  attempt: Attempt;
  /** The next attempt at the same call, if one was made. */
  repeat: Attempt | undefined;
  open: boolean;
}

const REPEATED_BY = new Map([
  ["marker", "Retried because of a rule"],
  ["provider", "Resent by the HTTP layer"],
  ["recovery", "Recovery tried again"],
  ["fallback", "Recovery switched to a fallback model"],
  ["fix", "Recovery fixed the request and sent it again"],
]);

/** The stored decision says what was due, which is not always what then happened. */
function whatFollowed({ task, attempt, repeat }: EvidenceProps): string {
  const isDue = attempt.decision === "retry" || attempt.next_step === "wait" || attempt.next_step === "switch";
  if (repeat) return REPEATED_BY.get(repeat.trigger) ?? (isDue ? "Retried" : decided(attempt));
  if (!isDue) return decided(attempt);
  return task.outcome === "cancelled" ? "A retry was due, but the wait was cancelled" : "A retry was due";
}

/** Why an attempt failed, and why pi did what it did next. */
export function Evidence(props: EvidenceProps): VNode {
  const { attempt, open } = props;
  const { http_status, error_code, stage, failure_kind, retry_after_ms, resets_at, fingerprint, error_text } = attempt;
  const facts = dotted(
    http_status && `status ${http_status}`,
    error_code && `code ${error_code}`,
    stage && `stage ${stage}`,
    failure_kind && `kind ${failure_kind}`,
    retry_after_ms !== null && `asked for a wait of ${duration(retry_after_ms)}`,
    resets_at && `resets at ${deadline(resets_at)}`,
  );
  return (
    <details class="evidence" open={open}>
      <summary>
        <b>{whatFollowed(props)}:</b> {why(attempt)}
        {attempt.mode === "observe" && attempt.rule_id && ", but in observe mode rules change nothing"}
      </summary>
      {error_text === null ? <p class="muted">{whyNoText(attempt)}</p> : <ErrorText text={error_text} />}
      <p class="muted">
        {facts}
        {fingerprint && attempt.outcome === "error" && (
          <>
            {facts && " · "}
            <a href={linkToErrorAround(fingerprint, attempt.started_at)}>Errors like it</a>
          </>
        )}
      </p>
    </details>
  );
}
