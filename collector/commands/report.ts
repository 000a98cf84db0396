import { type Command, Option } from "commander";
import { descriptionOf, REPORT_NAMES, type Report, reportNamed, runReport } from "../reports/catalog.ts";
import { GROUPINGS, printQuery, type Query } from "../reports/query.ts";
import { type FilterOptions, parseFilters } from "../reports/time.ts";
import { CLICKHOUSE, SQLITE } from "../store/dialects.ts";
import { isClickHouseUrl, namedStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { asResult, notice, type OutputOptions, print, printAs } from "../terminal/output.ts";
import { reportView } from "../terminal/report-views.ts";
import { labelled, wrap } from "../terminal/table.ts";
import { wholeNumber, withFilterOptions, withOutputOptions, withSyncOption } from "./options.ts";
import { type StoreOptions, withStore } from "./with-store.ts";

type Options = FilterOptions &
  OutputOptions &
  StoreOptions &
  Pick<Query, "by" | "limit"> & { list?: boolean; sql?: boolean };

const FIRST_STEPS: [string, string][] = [
  ["pi-retrace doctor", "checks that the extension is installed; then use pi as usual"],
  ["pi-retrace import <folder>", "reads session files that are kept elsewhere"],
  ["pi-retrace demo", "shows a report on scripted runs"],
];

async function emptyView(store: Store, { report, filters }: Report): Promise<string> {
  const hasTasks = (await store.query("SELECT task_id FROM tasks LIMIT 1")).rows.length > 0;
  if (!hasTasks) return `No tasks are recorded yet. Next:\n${labelled(FIRST_STEPS, "  ")}`;
  const narrowed = Object.keys(filters).length > 0;
  return wrap(
    `The ${report} report has no rows${narrowed ? " for this range and these filters. Try without them." : "."}`,
  );
}

function listReports(options: Options): Promise<void> {
  const reports = REPORT_NAMES.map((name) => ({ name, description: descriptionOf(name) }));
  const text = (): string => labelled(reports.map(({ name, description }) => [name, description]));
  return printAs(options, { json: reports, csv: asResult(["name", "description"], reports), text });
}

async function run(name: string, options: Options): Promise<void> {
  if (options.list) return listReports(options);
  const query = { filters: parseFilters(options), by: options.by, limit: options.limit };
  const reportName = reportNamed(name, query);
  if (options.sql)
    return print(
      printQuery(reportName, query, isClickHouseUrl(namedStore(options.db)) ? CLICKHOUSE : SQLITE).trimEnd(),
    );

  await withStore(options, async (store) => {
    const report = await runReport(store, reportName, query);
    const empty = report.rows.length === 0 && (await emptyView(store, report));
    await printAs(options, { json: report, csv: report, text: () => empty || reportView(report) });
    const limited = reportName === "errors" || reportName === "tasks";
    if (limited && report.rows.length === (options.limit ?? 50))
      notice(`These are the first ${report.rows.length} rows; --limit shows more.`);
  });
}

export function reportCommand(program: Command): void {
  const command = program
    .command("report", { isDefault: true })
    .description("print the summary, or a named report")
    .argument("[name]", REPORT_NAMES.join(", "), "summary")
    .addOption(new Option("--by <label>", "group summary or cost").choices(GROUPINGS))
    .option("--limit <rows>", "most rows of errors, tasks or dearest", wholeNumber(1, 1_000_000))
    .option("--list", "list the reports")
    .option("--sql", "print the report's SQL instead of running it")
    .action((name: string) => run(name, command.optsWithGlobals()));
  withSyncOption(withOutputOptions(withFilterOptions(command)));
}
