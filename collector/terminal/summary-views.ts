// The summary and the cost report, which share their lines on money.
import { oneLine, plural } from "../../core/common/text.ts";
import { noFailureText } from "../analysis/advice/wording.ts";
import type { Report } from "../reports/catalog.ts";
import type { Row } from "../store/store.ts";
import { defaultTable } from "./default-tables.ts";
import { type Column, column, FORMATS, labelled, sum, table, wrap } from "./table.ts";

type Line = [label: string, text: string];

const { count, duration, money, rate, text } = FORMATS;
const RESCUERS: Record<string, string> = {
  marker: "a marker",
  fix: "a fix",
  fallback: "a fallback",
  extension: "another extension",
};

const share = (row: Row, rateKey: string, part: string, ...others: string[]): string =>
  `${rate(row[rateKey])} (${count(row[part])} of ${count(sum(row, part, ...others))})`;
const taskRate = (row: Row): string => share(row, "task_failure_rate", "failed", "ok", "recovered");
const attemptRate = (row: Row): string => share(row, "attempt_failure_rate", "failed_attempts", "ok_attempts");
const labelColumn = (by: string | null): Column => ({
  ...column("label", by ?? "", "text", "cut"),
  cell: ({ label }) => text(label ?? (by === "reason" ? "(no error)" : null)),
});
const lineIf = (value: unknown, label: string, words: string): Line[] => (value ? [[label, words]] : []);

function blockedLines(row: Row): Line[] {
  if (!row.episodes) return [["Blocked", row.failed_attempts ? "Only in episodes that began earlier" : "Never"]];
  const episodes = plural(Number(row.episodes), "episode");
  const resumes = row.manual_resumes ? `; resumed by hand ${plural(Number(row.manual_resumes), "time")}` : "";
  const idle = row.idle_ms
    ? `${duration(row.idle_ms)} of that, after pi had given up (median ${duration(row.median_idle_ms)})`
    : "None of that";
  return [
    ["Blocked", `${duration(row.blocked_ms)} in ${episodes} (median ${duration(row.median_blocked_ms)})`],
    ["Idle", idle + resumes],
  ];
}

function moneyLines(row: Row): Line[] {
  const unpriced = row.unpriced_attempts
    ? `; incomplete, as ${plural(Number(row.unpriced_attempts), "attempt")} had an unpriced model`
    : "";
  const reported = row.retry_cost_usd === null ? "nothing reported" : `${money(row.retry_cost_usd)} reported`;
  const estimated =
    row.estimated_cost_usd === null
      ? ""
      : `; apart from that, about ${money(row.estimated_cost_usd)} estimated for broken streams`;
  const cacheMiss = `about ${money(row.cache_miss_cost_usd)} estimated, which good replies paid after errors had let the prompt cache go cold`;
  const total = `${money(row.total_cost_usd)} reported, with compactions and everything else that pi counts`;
  const recovery = `${money(row.recovery_cost_usd)} on fallback models and on its own attempts that failed, estimates included`;
  const cost = row.cut_off_cost_usd ? `; their ${money(row.cut_off_cost_usd)} is part of the retry cost` : "";
  const cutOff = `${plural(Number(row.cut_off_calls), "tool call")} never ran, because the output limit cut the reply off${cost}`;
  return [
    ["Retry cost", reported + estimated],
    ...lineIf(row.recovery_cost_usd, "Recovery spent", recovery),
    ...lineIf(row.cut_off_calls, "Cut off", cutOff),
    ...lineIf(row.cache_miss_cost_usd, "Cache misses", cacheMiss),
    ["All attempts", (row.cost_usd === null ? "no cost reported" : `${money(row.cost_usd)} reported`) + unpriced],
    ...lineIf(sum(row, "compaction_cost_usd", "other_cost_usd"), "All money", total),
  ];
}

function outcomeTable(row: Row): string {
  const line = (label: string, tasks: string, attempts = ""): Row => ({ label, tasks, attempts });
  const rightAligned = (key: string, heading: string): Column => ({ ...column(key, heading, "text"), right: true });
  return table(
    [labelColumn(null), rightAligned("tasks", "Tasks"), rightAligned("attempts", "Attempts")],
    [
      line("Failure rate", taskRate(row), attemptRate(row)),
      ...(row.no_answer ? [line("No answer", count(row.no_answer))] : []),
      line("Ok", count(row.ok), count(row.ok_attempts)),
      line("Recovered", count(row.recovered)),
      line("Failed", count(row.failed), count(row.failed_attempts)),
      line("Cancelled", count(row.cancelled), count(row.cancelled_attempts)),
      ...(row.ended_by_signal ? [line("Of those, by a signal", count(row.ended_by_signal))] : []),
      line("Unfinished", count(row.unfinished)),
      ...(row.child_tasks ? [line("Started by another task", count(row.child_tasks))] : []),
      ...(row.resent_attempts ? [line("Resent", "", count(row.resent_attempts))] : []),
    ],
  );
}

function creditLines({ triggers = [], rescues = [] }: Report): Line[] {
  const retries = triggers.map((row) => `${count(row.retries)} ${text(row.trigger)}`);
  const rescued = rescues.map(({ rescued_by: rescuer, tasks }, index) => {
    const howMany = index === 0 ? plural(Number(tasks), "task") : count(tasks);
    return `${howMany} by ${Object.hasOwn(RESCUERS, String(rescuer)) ? RESCUERS[String(rescuer)] : text(rescuer)}`;
  });
  return [
    ["Retries", retries.join(", ") || "none"],
    ["Rescued", rescued.join(", ") || "no task"],
  ];
}

/** A column that would be empty in every row is left out. */
const columnIfAny = (rows: Row[], key: string, heading: string, format: "count" | "money"): Column[] =>
  rows.some((row) => row[key]) ? [column(key, heading, format, format === "money" ? undefined : "drop")] : [];

function groupedSummary({ rows, by }: Report): string {
  return table(
    [
      labelColumn(by),
      column("blocked_ms", "blocked", "duration"),
      column("median_blocked_ms", "median", "duration", "drop"),
      column("idle_ms", "idle", "duration", "drop"),
      { heading: "tasks failed", cell: taskRate, right: true },
      // Every attempt that has a reason failed, so a rate would say nothing.
      by === "reason"
        ? column("failed_attempts", "errors", "count")
        : { heading: "attempts failed", cell: attemptRate, right: true },
      column("lost_ms", "time lost", "duration", "drop"),
      ...columnIfAny(rows, "no_answer", "no answer", "count"),
      column("retries", "retries", "count", "drop"),
      column("retry_cost_usd", "reported", "money", "drop"),
      column("estimated_cost_usd", "estimated", "money", "drop"),
      ...columnIfAny(rows, "recovery_cost_usd", "recovery", "money"),
      column("cancelled", "cancelled", "count", "drop"),
      column("unfinished", "unfinished", "count", "drop"),
    ],
    rows,
  );
}

export function summaryView(report: Report): string {
  if (report.by) return groupedSummary(report);
  const [row = {}] = report.rows;
  const { text: advice = noFailureText(report.filters), command } = report.advice ?? {};
  // On a line of its own and unwrapped, so that it can be copied.
  const toRun = command ? `\n  ${oneLine(command)}` : "";
  return [
    labelled([...blockedLines(row), ["Best change", advice]]) + toRun,
    outcomeTable(row),
    labelled([["Time lost", `${duration(row.lost_ms)} inside tasks`], ...creditLines(report), ...moneyLines(row)]),
  ].join("\n\n");
}

function groupedCost({ rows, by }: Report): string {
  return table(
    [
      labelColumn(by),
      column("lost_ms", "time lost", "duration"),
      column("lost_share", "of time", "rate"),
      column("retry_cost_usd", "reported", "money"),
      column("retry_cost_share", "of money", "rate", "drop"),
      column("estimated_cost_usd", "estimated", "money"),
      ...columnIfAny(rows, "recovery_cost_usd", "recovery", "money"),
      column("cache_miss_cost_usd", "cache misses", "money", "drop"),
      column("failed_ms", "in errors", "duration", "drop"),
      column("wait_ms", "in waits", "duration", "drop"),
      column("unpriced_attempts", "unpriced", "count", "drop"),
    ],
    rows,
  );
}

function totalCost(row: Row): string {
  const moneyShare = `retries are ${rate(row.retry_cost_share)} of all reported money`;
  return labelled([
    ["Time lost", `${duration(row.lost_ms)}, ${rate(row.lost_share)} of the time in finished tasks`],
    ["  errors", duration(row.failed_ms)],
    ["  waits", duration(row.wait_ms)],
    ["  compaction", duration(row.compaction_ms)],
    ...lineIf(row.stalled_ms, "  stalled", `${duration(row.stalled_ms)}, in requests that hung until a signal came`),
    ...moneyLines(row),
    ["Share", row.retry_cost_share === null ? "not known" : moneyShare],
  ]);
}

const RESPONSE_MODEL_COLUMNS = [
  column("model", "asked for", "text", "cut"),
  column("response_model", "answered", "text", "cut"),
  column("attempts", "attempts", "count"),
  column("cost_usd", "reported", "money"),
];

export function costView(report: Report): string {
  const { rows, by, dearest = [], response_models: answered = [] } = report;
  const section = (heading: string, text: string): string => `${wrap(heading)}\n${text}`;
  const tasks = { report: "dearest", columns: [], rows: dearest };
  return [
    by ? groupedCost(report) : totalCost(rows[0] ?? {}),
    answered.length > 0 && section("The models that a gateway chose", table(RESPONSE_MODEL_COLUMNS, answered)),
    dearest.length > 0 &&
      section('The tasks that lost the most time; "pi-retrace show <task>" opens one', defaultTable(tasks)),
  ]
    .filter(Boolean)
    .join("\n\n");
}
