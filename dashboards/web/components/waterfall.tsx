import { Fragment, type VNode } from "preact";
import { duration } from "../format.ts";
import { linkToError } from "../route.ts";
import type { Attempt, TaskDetail, ToolFailure } from "../rows.ts";
import { decided, NO_TEXT, why } from "../words.ts";
import { Badge } from "./parts.tsx";

/** Where a stretch of time lies on the task's track, as a style. */
type Place = (startMs: number, lengthMs: number | null) => { left: string; width: string };

/** With more, their evidence would hide the shape of the task. */
const MOST_OPEN_FAILURES = 4;

const startOf = (row: { started_at: string }): number => Date.parse(row.started_at);

function Failure({ attempt, open }: { attempt: Attempt; open: boolean }): VNode {
  const { http_status, error_code, stage, failure_kind, retry_after_ms, fingerprint, error_text } = attempt;
  const evidence = [
    http_status && `status ${http_status}`,
    error_code && `code ${error_code}`,
    stage && `stage ${stage}`,
    failure_kind && `kind ${failure_kind}`,
    retry_after_ms !== null && `asked for a wait of ${duration(retry_after_ms)}`,
  ];
  return (
    <details class="failure" open={open}>
      <summary>
        <b>{decided(attempt)}:</b> {why(attempt)}
      </summary>
      {error_text === null ? <p class="muted">{NO_TEXT}</p> : <pre>{error_text}</pre>}
      <p class="muted">
        {evidence.filter(Boolean).join(" · ")} {fingerprint && "·"}{" "}
        {fingerprint && <a href={linkToError(fingerprint)}>Errors like it</a>}
      </p>
    </details>
  );
}

function Wait({ startMs, waitMs, place }: { startMs: number; waitMs: number; place: Place }): VNode {
  return (
    <li class="step wait">
      <span>waited</span>
      <span class="track">
        <span class="gap" style={place(startMs, waitMs)} />
      </span>
      <span>{duration(waitMs)}</span>
    </li>
  );
}

interface AttemptStepProps {
  attempt: Attempt;
  callNo: number;
  place: Place;
  open: boolean;
}

function AttemptStep({ attempt, callNo, place, open }: AttemptStepProps): VNode {
  const { attempt_no, retry_no, max_retries, trigger, outcome, duration_ms } = attempt;
  const budgeted = (trigger === "native" || trigger === "marker") && retry_no && max_retries;
  return (
    <li class="step attempt">
      <span>
        Call {callNo}, attempt {attempt_no} <Badge of={trigger} />{" "}
        {Boolean(budgeted) && (
          <small>
            retry {retry_no} of {max_retries}
          </small>
        )}
      </span>
      <span class="track">
        <span class="bar" data-tone={outcome} style={place(startOf(attempt), duration_ms)} />
      </span>
      <span>
        <Badge of={outcome} /> {duration(duration_ms)}
      </span>
      {outcome === "error" && <Failure attempt={attempt} open={open} />}
    </li>
  );
}

function ToolStep({ tool, place }: { tool: ToolFailure; place: Place }): VNode {
  const outcome = tool.failure_kind === "cancelled" ? "cancelled" : "failed";
  return (
    <li class="step">
      <span class="muted">tool {tool.name}</span>
      <span class="track">
        <span class="bar thin" data-tone={outcome} style={place(startOf(tool), tool.duration_ms)} />
      </span>
      <span>
        <Badge of={outcome} /> {duration(tool.duration_ms)}
      </span>
    </li>
  );
}

export function Waterfall({ task, attempts, failures }: TaskDetail): VNode {
  const endOf = (row: Attempt | TaskDetail["task"]): number => startOf(row) + (row.duration_ms ?? 0);
  const spanMs = Math.max(1, attempts.reduce((end, row) => Math.max(end, endOf(row)), endOf(task)) - startOf(task));
  const percent = (ms: number): string => `${(100 * Math.max(0, ms)) / spanMs}%`;
  const place: Place = (startMs, lengthMs) => ({
    left: percent(startMs - startOf(task)),
    width: percent(lengthMs ?? 0),
  });
  const callNumbers = new Map([...new Set(attempts.map(({ call_id }) => call_id))].map((id, index) => [id, index + 1]));
  const toolsAfter = Map.groupBy(failures, (failure) => failure.attempt_id);
  // A wait that was cancelled led to no attempt, so only the task's total holds it.
  const lastWaitMs = attempts.reduce((left, attempt) => left - (attempt.wait_ms ?? 0), task.wait_ms);
  const last = attempts.length === task.attempts ? attempts.at(-1) : undefined;

  return (
    <ol class="waterfall">
      <li class="step scale" aria-hidden="true">
        <span />
        <span>
          <span>0</span>
          <span>{duration(spanMs)}</span>
        </span>
      </li>
      {attempts.map((attempt) => (
        <Fragment key={attempt.attempt_id}>
          {attempt.wait_ms ? (
            <Wait startMs={startOf(attempt) - attempt.wait_ms} waitMs={attempt.wait_ms} place={place} />
          ) : null}
          <AttemptStep
            attempt={attempt}
            callNo={callNumbers.get(attempt.call_id) ?? 0}
            place={place}
            open={task.failed_attempts <= MOST_OPEN_FAILURES}
          />
          {toolsAfter.get(attempt.attempt_id)?.map((tool) => (
            <ToolStep key={tool.tool_call_id} tool={tool} place={place} />
          ))}
        </Fragment>
      ))}
      {last && lastWaitMs > 0 && <Wait startMs={endOf(last)} waitMs={lastWaitMs} place={place} />}
    </ol>
  );
}
