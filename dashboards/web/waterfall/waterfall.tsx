import type { ComponentChildren, VNode } from "preact";
import { startOf } from "../../../core/common/time.ts";
import { ErrorText } from "../components/error-text.tsx";
import { Badge } from "../components/figures.tsx";
import { TriggerBadge } from "../components/triggers.tsx";
import type { Episode, Failure, Task } from "../data/rows.ts";
import { linkToTask } from "../routing/route.ts";
import { deadline } from "../text/dates.ts";
import { dotted, duration, plural } from "../text/format.ts";
import { endedBy, fixName, modelName, stageName, waitName } from "../text/words.ts";
import { Evidence } from "./evidence.tsx";
import type { Step } from "./steps.ts";

/** With more, their evidence would hide the shape of the task. */
const MOST_OPEN_FAILURES = 2;

/** What one row of the waterfall says. */
interface Line {
  label: ComponentChildren;
  /** The colour of its bar, and its badge. */
  outcome?: string;
  /** The colour of the whole row. */
  tone?: string;
  below?: ComponentChildren;
}

function attemptLine(task: Task, { attempt, callNo, previous, repeat }: Step & { kind: "attempt" }): Line {
  const { attempt_no, retry_no, max_retries, trigger, outcome, no_answer, fix, response_model, cut_off_calls } =
    attempt;
  const isBudgeted = (trigger === "native" || trigger === "marker") && retry_no && max_retries;
  const hasSwitched = previous && modelName(previous) !== modelName(attempt);
  const open = task.failed_attempts <= MOST_OPEN_FAILURES;
  return {
    label: (
      <>
        Call {callNo}
        {(repeat || trigger !== "initial") && `, attempt ${attempt_no}`}{" "}
        {trigger !== "initial" && <TriggerBadge of={trigger} />}{" "}
        <span class="muted">
          {dotted(
            isBudgeted && `${retry_no} of ${max_retries}`,
            hasSwitched && `to ${modelName(attempt)}`,
            fix && `of ${fixName(fix)}`,
            response_model && `answered by ${response_model}`,
            cut_off_calls && `${plural(cut_off_calls, "tool call")} cut off`,
            no_answer && `${no_answer} reply`,
          )}
        </span>
      </>
    ),
    outcome,
    below: (outcome === "error" || outcome === "resent") && <Evidence {...{ task, attempt, repeat, open }} />,
  };
}

function waitLine({ outcome }: Task, { before, until }: Step & { kind: "wait" }): Line {
  if (until) return { label: `Waiting until ${deadline(until)}`, tone: "waiting" };
  if (!before) return { label: outcome === "cancelled" ? "Waited until it was cancelled" : "Waited" };
  const tone = before.trigger === "recovery" || before.wait_reason === "shared" ? "recovery" : undefined;
  return { label: before.wait_reason ? waitName(before.wait_reason) : tone ? "Recovery waited" : "Waited", tone };
}

function failureLine({ stage, name, failure_kind, error_text }: Failure): Line {
  return {
    label: stage === "tool" ? `Tool ${name}` : stageName(stage),
    outcome: failure_kind === "cancelled" ? "cancelled" : "error",
    below: error_text && (
      <details class="evidence">
        <summary>Its error</summary>
        <ErrorText text={error_text} />
      </details>
    ),
  };
}

function episodeLine(task: Task, episode: Episode): Line {
  const { failed_attempts, tasks, manual_resumes, idle_ms, ended_by, task_id } = episode;
  return {
    label: <b>Blocked{episode.reason && ` by ${episode.reason}`}</b>,
    tone: "waiting",
    below: (
      <p class="muted">
        {dotted(
          failed_attempts && plural(failed_attempts, "failed attempt"),
          tasks > 1 && `over ${plural(tasks, "task")}`,
          manual_resumes && plural(manual_resumes, "manual resume"),
          idle_ms && `${duration(idle_ms)} idle`,
          ended_by ? `ended by ${endedBy(ended_by).toLowerCase()}` : "still open",
        )}
        {task_id !== task.task_id && (
          <>
            {" · "}
            <a href={linkToTask(task_id)}>It began in an earlier task</a>
          </>
        )}
      </p>
    ),
  };
}

function lineOf(task: Task, step: Step): Line {
  switch (step.kind) {
    case "attempt":
      return attemptLine(task, step);
    case "wait":
      return waitLine(task, step);
    case "failure":
      return failureLine(step.failure);
    case "episode":
      return episodeLine(task, step.episode);
    case "folded":
      return { label: `${plural(step.attempts, "call")} with no failure`, outcome: "ok" };
  }
}

export function Waterfall({ task, steps }: { task: Task; steps: Step[] }): VNode {
  const firstMs = startOf(task);
  // An episode can outlast the task by hours, so it is cut to the task's own length.
  const totalMs = steps
    .filter(({ kind }) => kind !== "episode")
    .reduce(
      (longestMs, { startMs, lengthMs }) => Math.max(longestMs, startMs + lengthMs - firstMs),
      task.duration_ms || 1,
    );
  const percentAt = (ms: number): number => 100 * Math.min(1, Math.max(0, (ms - firstMs) / totalMs));

  return (
    <ol class="waterfall">
      <li class="step scale" aria-hidden="true">
        <span />
        <span>
          <span>0</span>
          <span>{duration(totalMs)}</span>
        </span>
      </li>
      {steps.map((step, index) => {
        const { label, outcome, tone, below } = lineOf(task, step);
        const [from, to] = [percentAt(step.startMs), percentAt(step.startMs + step.lengthMs)];
        return (
          <li key={index} class={`step ${step.kind}`} data-tone={tone}>
            <span>{label}</span>
            <span class="track">
              <span data-tone={outcome} style={{ left: `${from}%`, width: `${to - from}%` }} />
            </span>
            <span class="length">
              {duration(step.lengthMs)} {outcome && <Badge of={outcome} />}
            </span>
            {below}
          </li>
        );
      })}
    </ol>
  );
}
