import { formatCount, formatDuration, formatMoney } from "../../core/common/figures.ts";
import { groupsOf } from "../../core/common/lists.ts";
import { oneLine, plural } from "../../core/common/text.ts";
import { accountOfCutOffCalls } from "../../core/policy/advice.ts";
import type { Problem, Totals } from "../analysis/verdict.ts";
import type { Check } from "../reports/check.ts";
import { endingFacts, type Fact, zonedTime } from "./ending-lines.ts";
import { paint } from "./output.ts";
import { labelled, wrap } from "./table.ts";

const MOST_CAUSES = 5;
const COLOURS = { pass: "green", rerun: "yellow", fail: "red" } as const;

/** The verdict in words, which the terminal and Markdown each lay out in their own way. */
interface Outline {
  title: string;
  lines: string[];
  causes: { heading: string; facts: Fact[] }[];
}

function titleOf({ verdict, retry_at, totals, thresholds_passed, problems }: Check): string {
  if (verdict === "pass") return "Passed";
  if (verdict === "rerun") return `Run the job again${retry_at ? ` after ${zonedTime(retry_at)}` : ""}`;
  if (totals.tasks === 0) return "Nothing was recorded";
  if (thresholds_passed.length > 0) return "A threshold was passed";
  const unfinished = problems.every(({ state }) => state === "unfinished" || state === "waiting");
  return unfinished ? "A task is unfinished" : "A person is needed";
}

function countsLine({ scope, filters, totals }: Check): string {
  const { tasks, failed, no_answer, interrupted, unfinished, cancelled, recovered, lost_ms, blocked_ms } = totals;
  const where = { filters: "in this range", ci_run: `in CI run ${filters.ci_run_id}`, last_task: "in the store" }[
    scope
  ];
  if (tasks === 0) {
    const others = scope === "ci_run" ? " To judge the tasks of other runs too, add --all-runs." : "";
    return `There is no task ${where}. If pi ran, "pi-retrace doctor" checks that it loads the extension.${others}`;
  }
  const counts = Object.entries({
    failed,
    "with no answer": no_answer,
    "ended by a signal": interrupted,
    unfinished,
    cancelled,
    recovered,
    ok: tasks - failed - no_answer - interrupted - unfinished - cancelled - recovered,
  }).flatMap(([words, count]) => (count > 0 ? `${formatCount(count)} ${words}` : []));
  const subject =
    scope === "last_task"
      ? `The last task, started ${zonedTime(filters.since as string)}`
      : `${plural(tasks, "task")} ${where}`;
  const children = totals.children > 0 ? `, with ${plural(totals.children, "child", "children")}` : "";
  const spent = totals.recovery_cost_usd ? ` Recovery spent ${formatMoney(totals.recovery_cost_usd)}.` : "";
  // Children run side by side, so what they lost can add up to more than the time that has passed.
  const blocked =
    totals.children > 0 && lost_ms > 0 ? ` in all tasks together. Blocked: ${formatDuration(blocked_ms)}` : "";
  return `${subject}${children}: ${counts.join(", ")}. Time lost: ${formatDuration(lost_ms)}${blocked}.${spent}`;
}

function cutOffLines({ cut_off_calls, cut_off_cost_usd }: Totals): string[] {
  const { cause, advice } = accountOfCutOffCalls(cut_off_calls, cut_off_cost_usd);
  return cut_off_calls > 0 ? [`${cause} ${advice}`] : [];
}

function outlineOf(check: Check, textsWithheld: boolean): Outline {
  const causes = groupsOf(check.problems, ({ cause, advice }) => `${cause} ${advice}`)
    .map((alike) => ({ newest: alike[0] as Problem, others: alike.length - 1 }))
    .sort((a, b) => Number(a.newest.transient) - Number(b.newest.transient) || b.others - a.others);
  const more = causes.length - MOST_CAUSES;
  return {
    title: `${titleOf(check)} (exit ${check.exit_code})`,
    lines: [
      countsLine(check),
      ...check.thresholds_passed.map(({ text }) => text),
      ...(check.finished_by_resuming > 0
        ? [`Resuming has since finished ${plural(check.finished_by_resuming, "task")}.`]
        : []),
      ...cutOffLines(check.totals),
      ...(textsWithheld ? ["The provider's own words are left out, since exportErrorText is off."] : []),
      ...(more > 0 ? [`Left out below: ${plural(more, "more cause")}, which --json lists.`] : []),
    ],
    causes: causes.slice(0, MOST_CAUSES).map(({ newest, others }) => ({
      heading: `${newest.parent_task_id ? "Child task" : "Task"} ${newest.task_id}${others > 0 ? `, and ${formatCount(others)} more like it` : ""}`,
      facts: endingFacts(newest),
    })),
  };
}

export function checkView(check: Check, textsWithheld: boolean): string {
  const { title, lines, causes } = outlineOf(check, textsWithheld);
  return [
    [paint(["bold", COLOURS[check.verdict]], wrap(title)), ...lines.map((line) => wrap(line))].join("\n"),
    ...causes.map(({ heading, facts }) => `${wrap(heading)}\n${labelled(facts, "  ")}`),
  ].join("\n\n");
}

/** Keeps a provider's words from becoming markup, a link or a mention. */
const escaped = (text: string): string => oneLine(text).replace(/[\\`*_[\]<>&|~$#!@]|:(?=\/\/)|(?<=www)\./gi, "\\$&");

export function checkMarkdown(check: Check, textsWithheld: boolean): string {
  const { title, lines, causes } = outlineOf(check, textsWithheld);
  return [
    `### pi-retrace: ${title}`,
    ...lines.map(escaped),
    ...causes.flatMap(({ heading, facts }) => [
      `**${escaped(heading)}**`,
      facts.map(([label, text]) => `- **${label}:** ${escaped(text)}`).join("\n"),
    ]),
  ].join("\n\n");
}
