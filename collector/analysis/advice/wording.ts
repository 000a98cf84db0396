// The rows of `report advice`: their figures, the sentences that give their evidence, and the commands that apply them.
import { formatCount, formatDuration, formatMoney } from "../../../core/common/figures.ts";
import { byFrequency, sum } from "../../../core/common/lists.ts";
import { shellWord } from "../../../core/common/shell.ts";
import { oneLine, plural } from "../../../core/common/text.ts";
import { settingText } from "../../../core/config/settings.ts";
import { proposeIdleTimeoutMs } from "../../../core/policy/idle-timeout.ts";
import type { Filters } from "../../store/filters.ts";
import { modelOf } from "../attempt.ts";
import {
  addedModel,
  type Candidate,
  type Case,
  type Changed,
  type Gain,
  overtaken,
  type SettingValue,
} from "./changes.ts";

const MOST_HOSTS_NAMED = 3;

export type AdviceRow = {
  id: string;
  setting: string;
  /** As `pi-retrace set` takes it, with a time in milliseconds. */
  value: string | number;
  owner: Candidate["owner"];
  tasks_saved: number;
  /** Apart from `tasks_saved`. */
  tasks_possibly_saved: number;
  resumes_saved: number;
  /** At most. Below zero if the manual resumes had cost more. */
  extra_requests: number;
  extra_wait_ms: number;
  command: string;
  /** Its first sentence names the change. */
  text: string;
  /** An estimate of what the tasks would have spent on a fallback. */
  fallback_cost_usd: number | null;
};

/** A row of parts/advice-replies.sql. */
export interface Replies {
  provider: string | null;
  model: string | null;
  /** Set in the rows that count errors which came after a long silence. */
  stalled_ms: number | null;
  attempts: number;
  replies: number;
  timed_replies: number;
  longest_silent_ms: number | null;
  cost_per_task_usd: number | null;
}

type Figures = Omit<AdviceRow, "id" | "setting" | "value" | "owner" | "command" | "text">;

function adviceRow(
  { id, setting, owner }: Pick<Candidate, "id" | "setting" | "owner">,
  value: SettingValue,
  figures: Figures,
  sentences: (string | false | undefined)[],
): AdviceRow {
  const typed = settingText(setting, value);
  const [change, command] =
    id === "auto"
      ? ["Turn auto on.", "pi-retrace auto"]
      : [
          `Set ${owner === "pi" ? "pi's " : ""}${setting} to ${typed}.`,
          `pi-retrace set ${setting} ${shellWord(typed)}`,
        ];
  const text = [change, ...sentences].filter(Boolean).join(" ");
  return { id, setting, value: typeof value === "number" ? value : typed, owner, ...figures, command, text };
}

const more = (cases: Changed[], figure: "spared" | "resumesSaved" | "requests" | "waitMs"): number =>
  sum(cases, ({ played, after }) => after[figure] - played[figure]);

function benefit({ candidate, saved, possiblySaved }: Gain, ofLost: string): string {
  const doubt =
    candidate.id === "fix-requests"
      ? "the provider objected to a part of the request, but requests are not recorded, so a fix cannot be tried here"
      : "the record does not show that the provider would have answered";
  if (saved.length === 0) return `It might have saved ${formatCount(possiblySaved.length)} of ${ofLost}; ${doubt}.`;
  const [resumes, failedResumes] = [more(saved, "resumesSaved"), more(saved, "spared") - saved.length];
  const longestMs = saved.reduce((longest, { after }) => Math.max(longest, after.answer?.heldUpMs ?? 0), 0);
  return [
    `It would have saved ${formatCount(saved.length)} of ${ofLost}`,
    resumes > 0 && ` and ${plural(resumes, "manual resume")}`,
    resumes > 0 && failedResumes > 0 && ` (${formatCount(failedResumes)} of which failed too)`,
    possiblySaved.length > 0 && `, and perhaps ${plural(possiblySaved.length, "more task")}`,
    `, with an answer within ${formatDuration(longestMs)}.`,
  ]
    .filter(Boolean)
    .join("");
}

function price(requests: number, waitMs: number): string {
  const sent = requests > 0 ? `at most ${plural(requests, "more request")}` : "no more requests";
  return `That takes ${sent}${waitMs > 0 ? `, and up to ${formatDuration(waitMs)} more of waiting` : ""}.`;
}

/** Nothing shows how much work a lost task had left, so each is priced as the model's average task. */
function fallbackCost(model: string, tasks: number, latest: Replies[]): { usd: number | null; sentence: string } {
  const perTask = latest.find((row) => modelOf(row) === model && row.replies > 0)?.cost_per_task_usd ?? null;
  if (perTask === null) return { usd: null, sentence: `No price is recorded for ${model}.` };
  const usd = tasks * perTask;
  return {
    usd,
    sentence: `On ${model} it would have cost about ${formatMoney(usd)}, going by that model's average task.`,
  };
}

const metCapWithoutReset = ({ episode }: Case): boolean =>
  episode.calls.some(({ errors }) => errors.some(({ error }) => error.errorClass === "cap" && error.hintMs === null));

function whereToRun(cases: Case[]): string | false {
  const hosts = byFrequency(cases.flatMap(({ sender }) => sender.host ?? [])).map((host) => oneLine(host, 40));
  const others =
    hosts.length > MOST_HOSTS_NAMED ? ` and ${plural(hosts.length - MOST_HOSTS_NAMED, "other machine")}` : "";
  return (
    hosts.length > 0 &&
    `Make the change on ${hosts.slice(0, MOST_HOSTS_NAMED).join(", ")}${others}, where such tasks ran.`
  );
}

/** `ofLost` names the tasks that were looked at, as in "5 failed tasks". */
export function rowOf(gain: Gain, ofLost: string, latest: Replies[]): AdviceRow {
  const { candidate, value, saved, possiblySaved, changed } = gain;
  const helped = [...saved, ...possiblySaved];
  const cost = candidate.id === "fallback" ? fallbackCost(addedModel(value), helped.length, latest) : undefined;
  const probed = ["wait-for-reset", "auto"].includes(candidate.id) ? helped.filter(metCapWithoutReset).length : 0;
  const figures = {
    tasks_saved: saved.length,
    tasks_possibly_saved: possiblySaved.length,
    resumes_saved: more(saved, "resumesSaved"),
    extra_requests: more(changed, "requests"),
    extra_wait_ms: Math.round(more(changed, "waitMs")),
    fallback_cost_usd: cost?.usd ?? null,
  };
  return adviceRow(candidate, value, figures, [
    benefit(gain, ofLost),
    probed > 0 && `For ${plural(probed, "task")}, a cap that named no reset would have been probed until it lifted.`,
    overtaken(gain) > 0 && `Switching model by hand was quicker for ${plural(overtaken(gain), "task")}.`,
    price(figures.extra_requests, figures.extra_wait_ms),
    cost?.sentence,
    whereToRun(helped),
  ]);
}

/** A shorter timeout saves no task, only the time spent on requests that were never going to be answered. */
export function idleTimeoutRow(latest: Replies[], currentMs: number): AdviceRow | undefined {
  const replies = sum(latest, (row) => row.timed_replies);
  const longestSilentMs = latest.reduce((longest, row) => Math.max(longest, row.longest_silent_ms ?? 0), 0);
  const timeoutMs = proposeIdleTimeoutMs({ replies, longestSilentMs }, currentMs);
  const stalls = latest.filter(({ stalled_ms }) => timeoutMs !== null && (stalled_ms ?? 0) > timeoutMs);
  if (timeoutMs === null || stalls.length === 0) return undefined;
  const savedMs = sum(stalls, ({ stalled_ms, attempts }) => attempts * (Number(stalled_ms) - timeoutMs));
  const stalled = sum(stalls, ({ attempts }) => attempts);
  const noTasks = { tasks_saved: 0, tasks_possibly_saved: 0, resumes_saved: 0, extra_requests: 0 };
  const figures = { ...noTasks, extra_wait_ms: -savedMs, fallback_cost_usd: null };
  return adviceRow({ id: "idle-timeout", setting: "httpIdleTimeoutMs", owner: "pi" }, timeoutMs, figures, [
    `It would have ended ${plural(stalled, "stalled request")} ${formatDuration(savedMs)} sooner in all.`,
    `None of the latest ${plural(replies, "good reply", "good replies")} was silent for more than ${formatDuration(longestSilentMs)}.`,
  ]);
}

/** What to say in place of a row, when no change would have saved a task. */
export function withoutChange(cases: Case[]): string {
  const saved = cases.filter(({ played }) => played.spared > 0).length;
  const possibly = cases.filter(({ played }) => played.possiblySpared > 0).length;
  if (possibly === 0) return "No setting would have helped.";
  const tasks =
    saved > 0
      ? `would have saved ${plural(saved, "failed task")}`
      : `might have saved ${plural(possibly, "failed task")}`;
  return `Today's settings ${tasks}, and nothing shows that a change would help.`;
}

/** "Nothing to change" holds only of the tasks that were looked at, so this says when those were not all of them. */
export function noFailureText({ since, until, ...others }: Filters): string {
  const limits = [
    (since ?? until) !== undefined && " in this range",
    Object.values(others).some((value) => value !== undefined) && " under these filters",
  ].filter(Boolean);
  return limits.length > 0
    ? `No task failed${limits.join("")}. A wider look may find something to change.`
    : "No task failed, so there is nothing to save.";
}
