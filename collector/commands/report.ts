import { type Command, Option } from "commander";
import { formatCount } from "../../core/common/figures.ts";
import { shellWord } from "../../core/common/shell.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { otherHostFolders } from "../ingest/sessions/other-hosts.ts";
import {
  definitionOf,
  descriptionOf,
  queryFor,
  REPORT_NAMES,
  type Report,
  reportNamed,
  runReport,
} from "../reports/catalog.ts";
import { GROUPINGS, ORDER_NAMES, PERIODS, printQuery, type Query } from "../reports/query.ts";
import { ordersOf } from "../reports/slots.ts";
import { sqlFileNames } from "../reports/sql-files.ts";
import { type FilterOptions, parseFilters } from "../reports/time.ts";
import { OWN_ZONE } from "../reports/zones.ts";
import { CLICKHOUSE, SQLITE } from "../store/dialects.ts";
import { isClickHouseUrl, namedStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { maskedForPrinting } from "../terminal/error-texts.ts";
import { asResult, notice, type OutputOptions, print, printAs } from "../terminal/output.ts";
import { reportView } from "../terminal/report-views.ts";
import { labelled, wrap } from "../terminal/table.ts";
import { UsageError } from "../usage-error.ts";
import { choice, wholeNumber, withFilterOptions, withOutputOptions, withSyncOption } from "./options.ts";
import { isOwnStore, type StoreOptions, withStore } from "./with-store.ts";

type Options = FilterOptions &
  OutputOptions &
  StoreOptions &
  Pick<Query, "by" | "period" | "order" | "limit" | "compare" | "overlap"> & { list?: boolean; sql?: boolean };

const FIRST_STEPS: [string, string][] = [
  ["pi-retrace doctor", "checks that the extension is installed; then use pi as usual"],
  ["pi-retrace import <folder>", "reads session files that are kept elsewhere"],
  ["pi-retrace demo", "shows a report on scripted runs"],
];

async function emptyView(store: Store, { report, filters, caveat }: Report): Promise<string | undefined> {
  const hasTasks = (await store.query("SELECT task_id FROM tasks LIMIT 1")).rows.length > 0;
  if (!hasTasks) return `No tasks are recorded yet. Next:\n${labelled(FIRST_STEPS, "  ")}`;
  // That there was no incident, or that no setting would have helped, is an answer in the report's own words.
  if (caveat && ["advice", "incidents", "limits"].includes(report)) return undefined;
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

function checkOrder(name: string, order: string | undefined): void {
  const orders = Object.keys(ordersOf(name));
  if (order === undefined || orders.includes(order)) return;
  const expected = orders.length > 0 ? `expected one of ${orders.join(", ")}` : "leave it out";
  throw new UsageError(`--order is "${order}", which the ${name} report does not take; ${expected}`);
}

function printSql(name: string, query: Query, db: string | undefined): void {
  if (!sqlFileNames().includes(name))
    throw new UsageError(
      `The ${name} report is worked out from several queries, so --sql has none to print; use --json`,
    );
  print(printQuery(name, queryFor(name, query), isClickHouseUrl(namedStore(db)) ? CLICKHOUSE : SQLITE).trimEnd());
}

function noteMoreRows({ report, rows, total }: Report, limit = definitionOf(report).limit): void {
  const mayHaveMore = total === undefined ? definitionOf(report).limit && rows.length === limit : total > rows.length;
  if (mayHaveMore)
    notice(`These are the first ${rows.length} rows${total ? ` of ${formatCount(total)}` : ""}; --limit shows more.`);
}

function noteOtherHosts(): void {
  for (const { name, folder } of otherHostFolders())
    notice(
      `${name}'s sessions are read only when you ask. To add what is new, run: pi-retrace import ${shellWord(folder)}`,
    );
}

async function run(name: string, options: Options): Promise<void> {
  if (options.list) return listReports(options);
  const { by, period, order, limit, compare, overlap } = options;
  const query = { filters: parseFilters(options), by, period, tz: OWN_ZONE, order, limit, compare, overlap };
  const reportName = reportNamed(name, query);
  checkOrder(reportName, order);
  if (options.sql) return printSql(reportName, query, options.db);

  await withStore(options, async (store) => {
    const report = maskedForPrinting(await runReport(store, reportName, query), pathsIn());
    const empty = report.rows.length === 0 && (await emptyView(store, report));
    await printAs(options, { json: report, csv: report, text: () => empty || reportView(report) });
    noteMoreRows(report, limit);
    if (reportName === "summary" && isOwnStore(store, options) && !options.json && !options.csv) noteOtherHosts();
  });
}

export function reportCommand(program: Command): void {
  const command = program
    .command("report", { isDefault: true })
    .description("print the summary, or a named report")
    .argument("[name]", REPORT_NAMES.join(", "), "summary")
    .addOption(choice("--by <label>", "group summary or cost", GROUPINGS))
    .addOption(choice("--period <period>", "the step of timeline or trend", Object.keys(PERIODS)))
    .addOption(choice("--order <order>", "sort errors, tasks or episodes", ORDER_NAMES))
    .addOption(new Option("--compare", "set the range, or the last 7 days, against the one before it").conflicts("csv"))
    .option("--overlap", "also count tasks that began before the range and went on in it")
    .option("--limit <rows>", "most rows of a list, such as errors or tasks", wholeNumber(1, 1_000_000))
    .option("--list", "list the reports")
    .option("--sql", "print the report's SQL instead of running it")
    .action((name: string) => run(name, command.optsWithGlobals()));
  withSyncOption(withOutputOptions(withFilterOptions(command)));
}
