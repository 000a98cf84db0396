import { resumeCommand, type SessionPlace } from "../../core/common/resume-command.ts";
import { oneLine, plural, printable } from "../../core/common/text.ts";
import { accountOfCutOffCalls } from "../../core/policy/advice.ts";
import type { Task } from "../../core/recording/records.ts";
import type { Ending } from "../analysis/ending.ts";
import type { TaskDetail } from "../reports/task-detail.ts";
import type { Row } from "../store/store.ts";
import { endingFacts, type Fact, known } from "./ending-lines.ts";
import { paint } from "./output.ts";
import { FORMATS, labelled, wrap } from "./table.ts";
import { coloured, timelineLines } from "./task-timeline.ts";

const { duration, money, text, time } = FORMATS;
const MOST_EPISODES = 3;

const stateText = (state: string): string => text(state.replace("_", " "));

const EPISODE_ENDS = new Map([
  ["retry", "until a retry succeeded"],
  ["recovery", "until recovery succeeded"],
  ["fallback", "until a fallback answered"],
  ["fix", "until a fixed request succeeded"],
  ["extension", "until another extension carried on"],
  ["user", "until a new prompt succeeded"],
  ["model_switch", "until another model was chosen"],
  ["cancelled", "until it was cancelled"],
  ["abandoned", "and then nobody came back"],
]);

function episodeText({
  started_at,
  blocked_ms,
  overlap_ms,
  idle_ms,
  failed_attempts,
  tasks,
  manual_resumes,
  ended_by,
}: Row): string {
  const details = [
    failed_attempts && `${plural(Number(failed_attempts), "failed attempt")} in ${plural(Number(tasks), "task")}`,
    manual_resumes && plural(Number(manual_resumes), "manual resume"),
    idle_ms && `${duration(idle_ms)} idle`,
  ].filter(Boolean);
  const end = EPISODE_ENDS.get(String(ended_by)) ?? "so far";
  // `blocked_ms` leaves out the time in which a sibling was blocked too, and here we speak of this task alone.
  return `${duration(Number(blocked_ms) + Number(overlap_ms))} from ${time(started_at)} ${end}${details.length > 0 ? `: ${details.join(", ")}` : ""}`;
}

function episodeFacts(episodes: Row[]): Fact[] {
  const longest = episodes.toSorted((a, b) => Number(b.blocked_ms) - Number(a.blocked_ms)).slice(0, MOST_EPISODES);
  const lines = episodes.filter((episode) => longest.includes(episode)).map(episodeText);
  if (episodes.length > MOST_EPISODES) lines.push(`and ${plural(episodes.length - MOST_EPISODES, "shorter episode")}`);
  return lines.map((line, index) => [index === 0 ? "Blocked" : "", line]);
}

function cancellationText({ cancel_requested_at, cancel_confirmed_at, tools_interrupted }: Task): string {
  const times = `Asked for at ${text(cancel_requested_at)}, confirmed at ${text(cancel_confirmed_at)}.`;
  if (tools_interrupted === null) return times;
  return `${times} Running then: ${text(tools_interrupted)}. Nothing was undone, and nobody has checked their effects.`;
}

function timeText({ task: { duration_ms, lost_ms, wait_ms }, children, ending }: TaskDetail): string {
  const soFar = ending.state === "waiting" ? " so far" : "";
  const apart = children.some((child) => child.lost_ms > 0) ? ", not counting its children" : "";
  const lost = `${duration(lost_ms)} lost (${duration(wait_ms)} in waits)`;
  return (duration_ms === null ? lost + soFar : `${duration(duration_ms)}, of which ${lost}`) + apart;
}

function costText({ cost_usd, estimated_cost_usd, recovery_cost_usd }: Task): string {
  return [
    `${cost_usd === null ? "nothing" : money(cost_usd)} reported`,
    estimated_cost_usd !== null && `${money(estimated_cost_usd)} estimated for broken streams`,
    recovery_cost_usd && `recovery spent ${money(recovery_cost_usd)} of that`,
  ]
    .filter(Boolean)
    .join("; ");
}

function childFacts(children: TaskDetail["children"]): Fact[] {
  return children.map(({ task_id, state, provider, model, duration_ms, lost_ms, cost_usd }, index) => {
    const figures = [
      `${text(provider)} / ${text(model)}`,
      duration_ms !== null && duration(duration_ms),
      lost_ms > 0 && `${duration(lost_ms)} lost`,
      cost_usd !== null && money(cost_usd),
    ];
    return [
      index === 0 ? "Children" : "",
      `${text(task_id)}: ${stateText(state)}, ${figures.filter(Boolean).join(", ")}`,
    ];
  });
}

function taskFacts(detail: TaskDetail): Fact[] {
  const { task, attempts, episodes, children } = detail;
  const { session_id, host, ci_run_id, ci_run_url, branch, commit } = task;
  const missing = task.attempts - attempts.length;
  return [
    ...known([
      ["Started", `${time(task.started_at)}, in ${text(task.project)} (${text(task.source)})`],
      ["Session", [session_id, host && `on ${host}`].filter(Boolean).join(" ")],
      ["Parent", task.parent_task_id && text(task.parent_task_id)],
      ["CI run", [ci_run_url ?? ci_run_id, branch, commit?.slice(0, 12)].filter(Boolean).join(", ")],
      ["Model", `${text(task.provider)} / ${text(task.model)}`],
      ["Work", `${plural(task.calls, "call")}, ${plural(task.attempts, "attempt")}, ${task.failed_attempts} failed`],
      ["Time", timeText(detail)],
      ["Cost", costText(task)],
      [
        "Cut off",
        task.cut_off_calls !== null &&
          task.cut_off_calls > 0 &&
          accountOfCutOffCalls(task.cut_off_calls, task.cut_off_cost_usd).cause,
      ],
      ["Cancelled", task.outcome === "cancelled" && cancellationText(task)],
      ["Incomplete", missing > 0 && `${plural(missing, "attempt")} not in the store yet.`],
    ]),
    ...episodeFacts(episodes),
    ...childFacts(children),
  ];
}

/** A command is not wrapped, so that it can be copied whole. */
function resumeText({ resume_command, resume_note }: Ending, place: SessionPlace | undefined): string | null {
  if (!resume_command) return resume_note && wrap(resume_note);
  if (place) return `To resume:\n  ${printable(resumeCommand(place))}`;
  return `${wrap(`This resumes it. ${oneLine(resume_note ?? "")}`)}\n  ${oneLine(resume_command)}`;
}

/** `place` is where the task's session is, if that is on this machine. */
export function taskView(detail: TaskDetail, place: SessionPlace | undefined): string {
  const { task, ending } = detail;
  const title = `${paint("bold", `Task ${text(task.task_id)}`)}: ${coloured(stateText(ending.state), ending.state)}`;
  return [
    ending.state === "ok" ? title : `${title}\n${labelled(endingFacts(ending))}`,
    labelled(taskFacts(detail)),
    resumeText(ending, place),
    timelineLines(detail).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
