import { formatCount } from "../../extension/common/figures.ts";
import { formatLocalTime, oneLine, plural } from "../../extension/common/text.ts";
import type { Report, ReportName } from "../reports/catalog.ts";
import { LABEL_FILTERS } from "../reports/filters.ts";
import type { Row } from "../store/store.ts";
import { paint } from "./output.ts";
import { type Column, column, FORMATS, labelled, table, wrap } from "./table.ts";

const { count, duration, money, rate, text, time } = FORMATS;
const DECISIONS = [
  "retry",
  "compact",
  "exhausted",
  "retry_disabled",
  "stopped_by_rule",
  "blocked_by_pi",
  "not_retryable",
];

const sum = (row: Row, ...keys: string[]): number => keys.reduce((total, key) => total + Number(row[key] ?? 0), 0);
const counted = (row: Row, keys: string[]): string =>
  keys.flatMap((key) => (row[key] ? [`${count(row[key])} ${key}`] : [])).join(", ");
const share = (row: Row, rateKey: string, part: string, ...others: string[]): string =>
  `${rate(row[rateKey])} (${count(row[part])} of ${count(sum(row, part, ...others))})`;
const taskRate = (row: Row): string => share(row, "task_failure_rate", "failed", "ok", "recovered");
const attemptRate = (row: Row): string => share(row, "attempt_failure_rate", "failed_attempts", "ok_attempts");
const labelColumn = (by: string | null): Column => column("label", by ?? "", "text", "cut");

function moneyLines(row: Row): [string, string][] {
  const unpriced =
    Number(row.unpriced_attempts) > 0
      ? `; incomplete, as ${plural(Number(row.unpriced_attempts), "attempt")} had an unpriced model`
      : "";
  const reported = row.retry_cost_usd === null ? "nothing reported" : `${money(row.retry_cost_usd)} reported`;
  const estimated =
    row.estimated_cost_usd === null
      ? ""
      : `; apart from that, about ${money(row.estimated_cost_usd)} estimated for broken streams`;
  return [
    ["Retry cost", reported + estimated],
    ["All attempts", (row.cost_usd === null ? "no cost reported" : `${money(row.cost_usd)} reported`) + unpriced],
  ];
}

function summaryView({ rows, by, advice }: Report): string {
  const [row = {}] = rows;
  if (by) {
    return table(
      [
        labelColumn(by),
        { heading: "tasks failed", cell: taskRate, right: true },
        { heading: "attempts failed", cell: attemptRate, right: true },
        column("lost_ms", "time lost", "duration"),
        column("marker_retries", "marker", "count", "drop"),
        column("native_retries", "native", "count", "drop"),
        column("retry_cost_usd", "reported", "money", "drop"),
        column("estimated_cost_usd", "estimated", "money", "drop"),
        column("cancelled", "cancelled", "count", "drop"),
        column("unfinished", "unfinished", "count", "drop"),
      ],
      rows,
    );
  }
  const sideBySide = [
    { label: "Failure rate", tasks: taskRate(row), attempts: attemptRate(row) },
    { label: "Ok", tasks: count(row.ok), attempts: count(row.ok_attempts) },
    { label: "Recovered", tasks: count(row.recovered), attempts: "" },
    { label: "Failed", tasks: count(row.failed), attempts: count(row.failed_attempts) },
    { label: "Cancelled", tasks: count(row.cancelled), attempts: count(row.cancelled_attempts) },
    { label: "Unfinished", tasks: count(row.unfinished), attempts: "" },
  ];
  const others = sum(row, "retries") - sum(row, "marker_retries", "native_retries");
  const rightAligned = (key: string, heading: string): Column => ({ ...column(key, heading, "text"), right: true });
  return [
    table([labelColumn(null), rightAligned("tasks", "Tasks"), rightAligned("attempts", "Attempts")], sideBySide),
    labelled([
      ["Time lost", duration(row.lost_ms)],
      [
        "Retries",
        `${count(row.marker_retries)} marker, ${count(row.native_retries)} native${others > 0 ? `, ${formatCount(others)} other` : ""}`,
      ],
      ["Rescued", `${plural(Number(row.rescued_by_marker), "task")} by a marker, ${count(row.rescued_by_pi)} by pi`],
      ...moneyLines(row),
      ["Best change", advice?.text ?? "None needed: no call ended on an error that a change would have cleared."],
    ]),
  ].join("\n\n");
}

const DEAREST = [
  column("task_id", "task", "text"),
  column("started_at", "started", "time", "drop"),
  column("outcome", "outcome", "text"),
  column("lost_ms", "time lost", "duration"),
  column("failed_attempts", "errors", "count", "drop"),
  column("retry_cost_usd", "reported", "money", "drop"),
  column("estimated_cost_usd", "estimated", "money", "drop"),
  column("model", "model", "text", "drop"),
  column("project", "project", "text", "drop"),
];

function costView({ rows, by, dearest = [] }: Report): string {
  const [row = {}] = rows;
  const totals = by
    ? table(
        [
          labelColumn(by),
          column("lost_ms", "time lost", "duration"),
          column("lost_share", "of time", "rate"),
          column("retry_cost_usd", "reported", "money"),
          column("retry_cost_share", "of money", "rate", "drop"),
          column("estimated_cost_usd", "estimated", "money"),
          column("failed_ms", "in errors", "duration", "drop"),
          column("wait_ms", "in waits", "duration", "drop"),
          column("unpriced_attempts", "unpriced", "count", "drop"),
        ],
        rows,
      )
    : labelled([
        ["Time lost", `${duration(row.lost_ms)}, ${rate(row.lost_share)} of the time in finished tasks`],
        ["  errors", duration(row.failed_ms)],
        ["  waits", duration(row.wait_ms)],
        ["  compaction", duration(row.compaction_ms)],
        ...moneyLines(row),
        [
          "Share",
          row.retry_cost_share === null
            ? "not known"
            : `retries are ${rate(row.retry_cost_share)} of all reported money`,
        ],
      ]);
  return dearest.length > 0
    ? `${totals}\n\nThe dearest tasks; "pi-retrace show <task>" opens one\n${table(DEAREST, dearest)}`
    : totals;
}

function errorGroupView(row: Row): string {
  const name = [row.reason ?? row.failure_kind, row.http_status, row.error_code]
    .filter((part) => part !== null)
    .join(" ");
  const unknown = sum(row, "errors") - sum(row, ...DECISIONS);
  const decided = [counted(row, DECISIONS), unknown > 0 ? `${formatCount(unknown)} not known` : ""]
    .filter(Boolean)
    .join(", ");
  return `${paint("bold", wrap(`${count(row.errors)} × ${name} (${text(row.fingerprint)})`))}\n${labelled(
    [
      ["Example", row.example === null ? "No text came with it." : oneLine(String(row.example), 300)],
      ["Seen", `${time(row.first_seen)} to ${time(row.last_seen)}`],
      ["Outcome", `${rate(row.recovered_share)} recovered, ${duration(row.lost_ms)} lost`],
      ["Decided", `${decided}; ${row.rule_id === null ? "no rule matched" : `rule ${text(row.rule_id)}`}`],
      ["Next", text(row.next_check)],
    ],
    "  ",
  )}`;
}

const tableOf =
  (...columns: Column[]) =>
  ({ rows }: Report): string =>
    table(columns, rows);

/** Every column as it is, for `sql` and for reports that need nothing more. */
export function plainTable({ columns, rows }: Pick<Report, "columns" | "rows">): string {
  return table(
    columns.map((name) => ({
      heading: oneLine(name),
      cell: (row) => (row[name] === null ? "NULL" : text(row[name])),
      right: typeof rows[0]?.[name] === "number",
    })),
    rows,
  );
}

const VIEWS: Record<ReportName, (report: Report) => string> = {
  summary: summaryView,
  cost: costView,
  errors: ({ rows }) => rows.map(errorGroupView).join("\n\n"),
  dearest: tableOf(...DEAREST),
  endings: plainTable,
  timeline: plainTable,
  triggers: tableOf(
    column("trigger", "trigger", "text"),
    column("attempts", "attempts", "count"),
    column("succeeded", "succeeded", "count"),
    column("success_rate", "rate", "rate"),
    column("lost_ms", "time lost", "duration"),
    column("wasted_cost_usd", "reported", "money", "drop"),
    column("estimated_cost_usd", "estimated", "money", "drop"),
  ),
  rules: tableOf(
    column("rule_id", "rule", "text", "cut"),
    column("verdict", "verdict", "text", "drop"),
    column("hits", "hits", "count"),
    column("retries_caused", "retries caused", "count"),
    column("recoveries", "recoveries", "count"),
    column("stops", "stops", "count"),
    column("blocked_by_pi", "blocked by pi", "count", "drop"),
    column("last_hit", "last hit", "time", "drop"),
  ),
  budget: ({ rows, caveat = "" }) =>
    [
      table(
        [
          column("attempt_no", "attempt", "count"),
          column("attempts", "made", "count"),
          column("succeeded", "succeeded", "count"),
          column("success_rate", "chance", "rate"),
        ],
        rows,
      ),
      table(
        [
          column("max_retries", "with maxRetries", "count"),
          column("retries_saved", "retries saved", "count", "drop"),
          column("saved_ms", "time saved", "duration"),
          column("saved_cost_usd", "money saved", "money", "drop"),
          column("tasks_lost", "more tasks failed", "count"),
        ],
        rows.filter((row, index) => index === 0 || Number(row.retries_saved) > 0),
      ),
      wrap(caveat),
    ].join("\n\n"),
  failures: ({ rows }) =>
    [
      table(
        [
          column("stage", "stage", "text"),
          column("failure_kind", "kind", "text"),
          column("tool_or_file", "name", "text", "cut"),
          column("failures", "failures", "count"),
          column("tasks", "tasks", "count"),
          column("last_seen", "last seen", "time", "drop"),
        ],
        rows,
      ),
      labelled([...new Map(rows.map((row) => [text(row.failure_kind), text(row.next_check)]))]),
    ].join("\n\n"),
  tasks: tableOf(
    ...DEAREST.slice(0, 3),
    column("attempts", "attempts", "count"),
    column("lost_ms", "time lost", "duration"),
    column("model", "model", "text", "drop"),
    column("project", "project", "text", "drop"),
  ),
};

function heading({ report, filters }: Report): string {
  const edge = (word: string, at: string | undefined): string[] =>
    at ? [`${word} ${formatLocalTime(new Date(at))}`] : [];
  const range = [...edge("from", filters.since), ...edge("before", filters.until)].join(", ") || "all time";
  const labels = LABEL_FILTERS.flatMap((label) => (filters[label] === undefined ? [] : [`${label} ${filters[label]}`]));
  return paint("bold", wrap(`pi-retrace ${report}: ${[range, ...labels].join(", ")}`));
}

export function reportView(report: Report): string {
  return `${heading(report)}\n\n${VIEWS[report.report](report)}`;
}
