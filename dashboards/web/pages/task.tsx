import type { VNode } from "preact";
import { startOf } from "../../../core/common/time.ts";
import { CopyButton, Snippet } from "../components/copy.tsx";
import { ErrorText } from "../components/error-text.tsx";
import { Badge } from "../components/figures.tsx";
import { Card, Facts, PageHeading, Tabs } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Prose } from "../components/prose.tsx";
import { TriggerLegend } from "../components/triggers.tsx";
import { useLoad } from "../data/load.ts";
import { PAGE_TIMEOUT_MS, request } from "../data/request.ts";
import type { Task, TaskDetail } from "../data/rows.ts";
import { retryCostOf } from "../data/task.ts";
import { linkHere, linkTo, linkToTask, NO_LABELS, type Route } from "../routing/route.ts";
import { clock, deadline, fromNow, moment } from "../text/dates.ts";
import { count, dotted, duration, money, plural } from "../text/format.ts";
import { modelName } from "../text/words.ts";
import { ALL_TIME } from "../time/range.ts";
import { foldGoodAttempts, stepsOf } from "../waterfall/steps.ts";
import { Waterfall } from "../waterfall/waterfall.tsx";
import { TaskTable } from "./tasks.tsx";

/** A sender chooses the URL, so only a web address becomes a link. */
function CiRun({ task: { ci_run_id, ci_run_url } }: { task: Task }): VNode {
  const name = ci_run_id ?? "Open the run";
  return /^https?:\/\//i.test(ci_run_url ?? "") ? (
    <a href={ci_run_url ?? ""} rel="noreferrer">
      {name}
    </a>
  ) : (
    <span>{ci_run_id}</span>
  );
}

function Resume({ resume_command, resume_note }: TaskDetail["ending"]): VNode {
  return (
    <div class="labelled">
      <p class="footnote">
        {resume_command && "This resumes the session. "}
        <Prose text={resume_note ?? ""} />
      </p>
      {resume_command && <Snippet text={resume_command} />}
    </div>
  );
}

function Ending({ task, ending }: TaskDetail): VNode {
  const { state, cause, advice, error_text, resets_at, reset_zone_known, waiting_until } = ending;
  const session = { ...NO_LABELS, session: task.session_id, since: ALL_TIME, until: null };
  const zoneNote = reset_zone_known ? "" : ". The provider named no time zone";
  return (
    <section class="card" data-tone={state} aria-label="How it ended">
      <p class="lead">
        <Badge of={state} /> {cause}
      </p>
      {error_text && <ErrorText text={error_text} />}
      {advice && (
        <p>
          <b>What to do:</b> <Prose text={advice} />
        </p>
      )}
      <Facts
        facts={[
          ["Resets at", resets_at && `${deadline(resets_at)}, ${fromNow(resets_at)}${zoneNote}`],
          ["Waiting until", waiting_until && `${deadline(waiting_until)}, ${fromNow(waiting_until)}`],
          ["Worth retrying from", ending.retry_at && deadline(ending.retry_at)],
          ["Started", moment(task.started_at, true)],
          ["Ended", task.duration_ms !== null && moment(startOf(task) + task.duration_ms, true)],
          ["Session", task.session_id && <a href={linkTo("tasks", session)}>{task.session_id}</a>],
          ["Started by", task.parent_task_id && <a href={linkToTask(task.parent_task_id)}>Its parent task</a>],
          ["Carried on in", ending.resumed_by && <a href={linkToTask(ending.resumed_by)}>A later task</a>],
          ["CI run", (task.ci_run_id ?? task.ci_run_url) && <CiRun task={task} />],
        ]}
      />
      {(ending.resume_command ?? ending.resume_note) && <Resume {...ending} />}
    </section>
  );
}

function cancellation({ cancel_requested_at, cancel_confirmed_at, tools_interrupted }: Task): string {
  return [
    cancel_requested_at && `Cancelling was asked for at ${clock(cancel_requested_at, true)}.`,
    cancel_confirmed_at && `pi had stopped at ${clock(cancel_confirmed_at, true)}.`,
    tools_interrupted &&
      `Running then: ${tools_interrupted}. Nothing was undone, and nobody has checked their effects.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function noticesOf({ task, attempts }: TaskDetail): string[] {
  const missing = task.attempts - attempts.length;
  return [
    cancellation(task),
    attempts.some(({ mode }) => mode === "observe") &&
      "This task ran in observe mode: pi-retrace recorded it, and changed no decision and no wait.",
    task.source === "import" && "This task was read from a session file, which says less than a live record.",
    missing > 0 && `Incomplete: ${plural(missing, "attempt")} not in the store yet.`,
  ].flatMap((notice) => notice || []);
}

function Timeline({ detail, failuresOnly }: { detail: TaskDetail; failuresOnly: boolean }): VNode {
  const steps = stepsOf(detail);
  const folded = foldGoodAttempts(steps);
  const tabs = (
    <Tabs
      label="Attempts shown"
      tabs={[
        ["All", linkHere({ show: null }), !failuresOnly],
        ["Failures only", linkHere({ show: "failures" }), failuresOnly],
      ]}
    />
  );
  return (
    <Card title="Timeline" action={folded.length < steps.length && tabs}>
      <Waterfall task={detail.task} steps={failuresOnly ? folded : steps} />
      <TriggerLegend attempts={detail.attempts} />
    </Card>
  );
}

function Totals({ task }: { task: Task }): VNode {
  return (
    <Card title="Totals">
      <Facts
        facts={[
          ["Calls", count(task.calls)],
          ["Attempts failed", `${count(task.failed_attempts)} of ${count(task.attempts)}`],
          ["Retries", count(task.retries)],
          ["Duration", duration(task.duration_ms)],
          ["Time lost", duration(task.lost_ms)],
          ["Retry cost", money(retryCostOf(task))],
          ["Recovery spent", task.recovery_cost_usd ? money(task.recovery_cost_usd) : null],
          ["Estimated cost", money(task.estimated_cost_usd)],
          [
            "Total cost",
            money((task.cost_usd ?? 0) + (task.compaction_cost_usd ?? 0) + (task.other_cost_usd ?? 0) || null),
          ],
          ["Commit", dotted(task.branch, task.commit?.slice(0, 12))],
          ["Task id", <code key="id">{task.task_id}</code>],
        ]}
      />
    </Card>
  );
}

export function TaskPage({ id, params }: Route): VNode {
  const loading = useLoad(`tasks/${id}`, (signal) => request<TaskDetail>(`tasks/${id}`, {}, signal, PAGE_TIMEOUT_MS));
  const task = loading.data?.task;
  return (
    <>
      <PageHeading
        parent={["Tasks", "tasks"]}
        title={task?.project ? `Task in ${task.project}` : "Task"}
        note={task && dotted(task.model && modelName(task), task.team, task.host)}
      >
        <CopyButton name="Copy link" text={() => location.href} />
      </PageHeading>
      <Loaded from={loading} size="page">
        {(detail) => (
          <>
            <Ending {...detail} />
            {noticesOf(detail).map((notice) => (
              <p class="notice" key={notice}>
                {notice}
              </p>
            ))}
            <Timeline detail={detail} failuresOnly={params.show === "failures"} />
            {detail.children.length > 0 && (
              <Card title="Child tasks" note="started by this task's tools">
                <TaskTable tasks={detail.children} />
              </Card>
            )}
            <Totals task={detail.task} />
          </>
        )}
      </Loaded>
    </>
  );
}
