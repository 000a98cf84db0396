// How a task ended, and what to do about it. `show`, `check` and the dashboard all tell it from here.

import { tryParseJson } from "../../core/common/errors.ts";
import { formatDuration } from "../../core/common/figures.ts";
import { groupsOf } from "../../core/common/lists.ts";
import { plural } from "../../core/common/text.ts";
import { endOf } from "../../core/common/time.ts";
import { valueAt } from "../../core/errors/error-body.ts";
import { readError } from "../../core/errors/provider-error.ts";
import { fixKindOf } from "../../core/fixes/complaint.ts";
import { accountOfNoAnswer, adviceOnEnding } from "../../core/policy/advice.ts";
import { type Liveness, livenessOf } from "../../core/recording/liveness.ts";
import { type Attempt, type Failure, type Task, timeOrNull } from "../../core/recording/records.ts";
import { adviceOnRow, meaningOf } from "../../core/rules/advice.ts";
import type { ErrorClass } from "../../core/rules/classification.ts";
import { storedClassification } from "../../core/rules/stored-classification.ts";
import { isError, modelOf } from "./attempt.ts";
import { resumeOf } from "./resume.ts";

export interface TaskRecords {
  task: Task;
  /** In order of time. Good first attempts may be left out. */
  attempts: Attempt[];
  failures: Failure[];
}

/** The other tasks that bear on a task's ending. */
export interface Relatives {
  /** The task whose tool started this pi. */
  parent?: Task;
  /** The session's later tasks, in order of time. */
  later?: Task[];
}

/** Its sentences hold no times, so that each reader can show those in the viewer's zone, and no paths. */
export interface Ending {
  /** The task's outcome, or `no_answer`, `interrupted` (by a signal) or `waiting` where that says more. */
  state: string;
  cause: string;
  advice: string | null;
  /** Whether running the task again may succeed without anybody changing anything. */
  transient: boolean;
  /** From here to `reset_zone_known`, of the error that ended the task or that it waits on. */
  attempt_id: string | null;
  error_class: string | null;
  error_text: string | null;
  resets_at: string | null;
  reset_zone_known: boolean;
  waiting_until: string | null;
  resume_command: string | null;
  /** Where to run that command, or why there is none. */
  resume_note: string | null;
  /** The later task that brought its session to a good end. */
  resumed_by: string | null;
  /** When the wait would have ended, if a signal or the deadline kept the task from waiting. */
  retry_at: string | null;
}

type Story = Pick<Ending, "cause"> & Partial<Ending>;

const RESCUERS: Record<string, string> = {
  pi: "pi's own retries",
  marker: "a retry that a rule asked for",
  recovery: "recovery, after pi had given up",
  fallback: "a fallback model",
  fix: "a fix to the request",
  extension: "another extension",
};

const endedWell = ({ outcome, no_answer }: Task): boolean =>
  (outcome === "ok" || outcome === "recovered") && no_answer === null;

function described(errorClass: string | null, { http_status, reason }: Attempt | Failure): string {
  const details = [http_status, reason].filter(Boolean).join(", ");
  return meaningOf(errorClass).what + (details && ` (${details})`);
}

/** An error that no rule knows, but that pi's own list does, is as transient as pi takes it to be. */
const classInEffect = (errorClass: ErrorClass, piAction: string | null): ErrorClass =>
  errorClass === "unknown" && piAction === "retry" ? "transient" : errorClass;

/** Whether a task that ended on such an error will fail again until somebody changes something. */
export const needsPerson = (errorClass: string, piAction: string | null): boolean =>
  !meaningOf(classInEffect(errorClass as ErrorClass, piAction)).transient;

function errorStory(error: Attempt, { task, attempts }: TaskRecords): Story {
  const classification = storedClassification(error);
  const { rule, resetsAtMs, resetZoneKnown, byUser } = classification;
  const errorClass = classInEffect(classification.errorClass, error.pi_action);
  const fixKind = fixKindOf(readError({ text: error.error_text ?? "", atMs: endOf(error) }), classification);
  const fixWasTried =
    attempts.some(({ trigger }) => trigger === "fix") ||
    valueAt(tryParseJson(task.settings ?? ""), "fixRequests") === true;
  const tries = plural(error.attempt_no ?? 1, "attempt");
  return {
    cause: `${modelOf(error)} failed with ${described(errorClass, error)} after ${tries}.`,
    advice: adviceOnEnding({ classification: { rule, errorClass }, fixKind, fixWasTried }, false),
    transient: meaningOf(errorClass).transient ?? false,
    attempt_id: error.attempt_id,
    error_class: errorClass,
    error_text: error.error_text,
    resets_at: timeOrNull(resetsAtMs),
    reset_zone_known: resetZoneKnown,
    // A rule of the user's that names no known reason says only "stop", and nothing about the request.
    ...(byUser &&
      errorClass === "bad_request" && {
        cause: `Your rule ${error.rule_id} stopped ${modelOf(error)} after ${tries}.`,
        advice: "Read the error. If it can clear by itself, change the rule.",
      }),
  };
}

function failureStory(failure: Failure): Story {
  const { stage, attempt_id, error_class, error_text } = failure;
  if (stage === "setup") {
    const advice =
      error_class === "misconfigured"
        ? "Fix what pi complained of as it started."
        : 'Give pi a model and its credential. "pi-retrace doctor" checks the set-up.';
    return { cause: "pi stopped before it sent a request.", advice, error_class, error_text };
  }
  return {
    cause: `The context overflowed, and the request to compact it failed with ${described(error_class, failure)}.`,
    advice: adviceOnRow({ error_class }),
    transient: meaningOf(error_class).transient ?? false,
    attempt_id,
    error_class,
    error_text,
  };
}

/** Several calls of one task can fail. One that needs a person matters more than one that will pass. */
function failedStory(records: TaskRecords): Story {
  const { task, attempts, failures } = records;
  const lastErrors = groupsOf(attempts, (attempt) => attempt.call_id).flatMap((call) => call.slice(-1).filter(isError));
  const stories = [
    ...lastErrors.map((error) => {
      const compaction = failures.findLast(
        ({ stage, attempt_id }) => stage === "compaction" && attempt_id === error.attempt_id,
      );
      return compaction ? failureStory(compaction) : errorStory(error, records);
    }),
    ...failures.filter(({ stage }) => stage === "setup").map(failureStory),
  ];
  if (task.retry_at) stories.push(pastDeadline(task, stories.pop()));
  return stories.findLast((story) => !story.transient) ?? stories.at(-1) ?? { cause: "Its error is not in the store." };
}

function pastDeadline({ retry_at }: Task, waitedOn: Story | undefined): Story {
  return {
    ...waitedOn,
    cause: [waitedOn?.cause, "The wait for another try would have run past the deadline."].filter(Boolean).join(" "),
    advice: "Run it again once that wait is over, or give it a later deadline.",
    transient: true,
    retry_at,
  };
}

/** The error that the task was last seen waiting on. A wait that another pi was given follows no attempt of its own. */
function waitStory(records: TaskRecords): Story {
  const { task, attempts } = records;
  const last = attempts.at(-1);
  const isShared = task.wait_reason === "shared";
  if (!isShared && last && isError(last) && last.decision !== "compact") return errorStory(last, records);
  const whose = isShared ? "another pi's request" : "the request for a summary";
  return { cause: `${modelOf(task)} failed ${whose}${task.waiting_for ? ` (${task.waiting_for})` : ""}.` };
}

/** The wait was the only thing in the task's way, so running it again after that may well succeed. */
function endedInWait(records: TaskRecords, how: string, retry_at: string): Story {
  const story = waitStory(records);
  const advice = "Run it again once that wait is over.";
  return { ...story, cause: `${how} during a wait: ${story.cause}`, advice, transient: true, retry_at };
}

/** Esc on a parent reaches its children as a signal, or kills them outright. */
const withParent = (parent: Task | undefined): Story | undefined =>
  parent?.outcome === "cancelled" && parent.cancelled_by !== "signal"
    ? { state: "cancelled", cause: "It ended when its parent task was cancelled." }
    : undefined;

/** A session that has gone on has left an unfinished task behind, unless that task's own pi says that it still waits. */
export function livenessAmong(task: Task, { later = [] }: Relatives, nowMs: number): Liveness {
  const liveness = livenessOf(task, nowMs);
  return later.length === 0 || (liveness === "waiting" && task.alive_until !== null) ? liveness : "gone";
}

function unfinishedStory(records: TaskRecords, relatives: Relatives, nowMs: number): Story {
  const { waiting_until } = records.task;
  const liveness = livenessAmong(records.task, relatives, nowMs);
  if (liveness === "waiting") {
    const story = waitStory(records);
    const advice = "Leave pi running, and it carries on by itself.";
    return { ...story, state: "waiting", cause: `pi is waiting to try again: ${story.cause}`, advice, waiting_until };
  }
  if (liveness === "unknown") {
    const advice = "If pi is not running any more, resume the session.";
    return { cause: "No end is recorded: pi is still at work, or was killed.", advice };
  }
  const killed = { cause: "pi was killed before the task ended.", advice: "Resume the session, or run it again." };
  return (
    withParent(relatives.parent) ?? (waiting_until ? endedInWait(records, "pi was killed", waiting_until) : killed)
  );
}

function signalOf({ cancel_signal, parent_task_id }: Task): { how: string; advice: string } {
  if (cancel_signal === "SIGHUP")
    return {
      how: "Closing its terminal ended the task",
      advice: "Resume the session. Under tmux, pi outlives its terminal.",
    };
  if (cancel_signal === "SIGINT")
    return { how: "Ctrl+C, or a job's cancellation, ended the task", advice: "Resume the session, or run it again." };
  if (parent_task_id !== null)
    return {
      how: "A signal ended this child pi",
      advice: "See its parent task: that may have ended, or timed its tool out.",
    };
  return {
    how: "A signal, such as a job's timeout, ended the task",
    advice: "Find out what sent the signal. If it was a timeout, raise it.",
  };
}

function interruptedStory(records: TaskRecords): Story {
  const { task, attempts } = records;
  const { how, advice } = signalOf(task);
  const last = attempts.at(-1);
  // An earlier release recorded the end of a wait only on the error before it.
  const retryAt = task.retry_at ?? (last?.next_step === "wait" && !task.stalled_ms ? last.next_attempt_at : null);
  if (retryAt) return endedInWait(records, how, retryAt);
  if (last && isError(last) && !task.stalled_ms) {
    const story = errorStory(last, records);
    return { ...story, cause: `${how} during a wait: ${story.cause}`, advice, transient: false };
  }
  const hanging = task.stalled_ms ? ` while a request had been open for ${formatDuration(task.stalled_ms)}` : "";
  return { cause: `${how}${hanging}.`, advice };
}

function storyOf(records: TaskRecords, relatives: Relatives, nowMs: number): Story {
  const { outcome, cancelled_by, no_answer, failed_attempts, rescued_by } = records.task;
  if (outcome === "failed") return failedStory(records);
  if (outcome === "unfinished") return unfinishedStory(records, relatives, nowMs);
  if (outcome === "cancelled" && cancelled_by !== "signal") return { cause: "It was cancelled." };
  if (outcome === "cancelled")
    return withParent(relatives.parent) ?? { ...interruptedStory(records), state: "interrupted" };
  const noAnswer = accountOfNoAnswer(no_answer);
  if (noAnswer) return { ...noAnswer, state: "no_answer", transient: no_answer === "empty" };
  if (outcome !== "recovered") return { cause: "No attempt failed." };
  const rescuer = RESCUERS[rescued_by ?? ""] ?? "a retry";
  return { cause: `It got past ${plural(failed_attempts, "failed attempt")} through ${rescuer}.` };
}

/** What became of the work after the task itself had gone wrong. */
function sequelOf({ cause }: Story, { parent, later = [] }: Relatives): Partial<Ending> {
  const resumed = later.find(endedWell);
  if (resumed) {
    const advice = wasFinishedLater({ later })
      ? `Nothing. It was resumed, and finished as task ${resumed.task_id}.`
      : `The session has since gone on to a good end, in task ${resumed.task_id}. Check that this task's work is done.`;
    return { advice, resumed_by: resumed.task_id, resume_command: null, resume_note: null };
  }
  return parent && endedWell(parent) ? { cause: `${cause} It did not fail its parent, task ${parent.task_id}.` } : {};
}

/** Whether resuming has finished this very task. Any other prompt may have asked for something else. */
export function wasFinishedLater({ later = [] }: Relatives): boolean {
  const next = later.find((task) => !task.resumed || endedWell(task));
  return Boolean(next?.resumed);
}

export function endingOf(records: TaskRecords, nowMs: number, relatives: Relatives = {}): Ending {
  const story = storyOf(records, relatives, nowMs);
  const isWaiting = story.state === "waiting";
  return {
    state: records.task.outcome,
    advice: null,
    transient: false,
    attempt_id: null,
    error_class: null,
    error_text: null,
    resets_at: null,
    reset_zone_known: false,
    waiting_until: null,
    ...(isWaiting ? { resume_command: null, resume_note: null } : resumeOf(records.task)),
    resumed_by: null,
    retry_at: null,
    ...story,
    ...(story.advice && !isWaiting && sequelOf(story, relatives)),
  };
}
