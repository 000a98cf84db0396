// A report as text for a terminal.
import { formatLocalTime } from "../../core/common/text.ts";
import type { Report } from "../reports/catalog.ts";
import { type Filters, VALUE_FILTERS } from "../store/filters.ts";
import { adviceView } from "./advice-view.ts";
import { comparisonView } from "./comparison-view.ts";
import { defaultTable } from "./default-tables.ts";
import { errorGroupView } from "./error-view.ts";
import { limitsView } from "./limits-view.ts";
import { modelsView } from "./models-view.ts";
import { paint } from "./output.ts";
import { costView, summaryView } from "./summary-views.ts";
import { column, FORMATS, labelled, table, wrap } from "./table.ts";

const { text } = FORMATS;

const VIEWS: Record<string, (report: Report) => string> = {
  summary: summaryView,
  cost: costView,
  advice: adviceView,
  models: modelsView,
  limits: limitsView,
  errors: ({ rows }) => rows.map(errorGroupView).join("\n\n"),
  budget: (report) =>
    [
      defaultTable(report),
      table(
        [
          column("max_retries", "with maxRetries", "count"),
          column("retries_saved", "retries saved", "count", "drop"),
          column("saved_ms", "time saved", "duration"),
          column("saved_cost_usd", "money saved", "money", "drop"),
          column("tasks_lost", "more tasks failed", "count"),
        ],
        report.rows.filter((row, index) => index === 0 || Number(row.retries_saved) > 0),
      ),
    ].join("\n\n"),
  failures: (report) =>
    [
      defaultTable(report),
      labelled([...new Map(report.rows.map((row) => [text(row.failure_kind), text(row.next_check)]))]),
    ].join("\n\n"),
};

function rangeText({ since, until }: Filters): string {
  const edge = (word: string, at: string | undefined): string[] =>
    at ? [`${word} ${formatLocalTime(new Date(at))}`] : [];
  return [...edge("from", since), ...edge("before", until)].join(", ") || "all time";
}

function heading({ report, filters }: Report): string {
  const values = VALUE_FILTERS.flatMap((name) =>
    filters[name] === undefined ? [] : [`${name.replaceAll("_", " ")} ${filters[name]}`],
  );
  return paint("bold", wrap(`pi-retrace ${report}: ${[rangeText(filters), ...values].join(", ")}`));
}

export function reportView(report: Report): string {
  const { comparison, caveat } = report;
  const view = VIEWS[report.report] ?? defaultTable;
  const compared = comparison
    ? [paint("bold", wrap(`Against the range ${rangeText(comparison.filters)}`)), comparisonView(report, comparison)]
    : [];
  return [heading(report), view(report), ...compared, caveat && wrap(caveat)].filter(Boolean).join("\n\n");
}
