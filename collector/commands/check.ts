import { type Command, InvalidArgumentError, Option } from "commander";
import { ciRun } from "../../core/config/ci.ts";
import { parseDuration } from "../../core/config/durations.ts";
import { loadConfig } from "../../core/config/load.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { hasThreshold, type Thresholds } from "../analysis/verdict.ts";
import { check } from "../reports/check.ts";
import { type FilterOptions, parseFilters } from "../reports/time.ts";
import { checkMarkdown, checkView } from "../terminal/check-view.ts";
import { maskedForPrinting, withErrorTexts } from "../terminal/error-texts.ts";
import { print, toJson } from "../terminal/output.ts";
import { UsageError } from "../usage-error.ts";
import { withFilterOptions } from "./options.ts";
import { type StoreOptions, withStore } from "./with-store.ts";

type Options = FilterOptions & StoreOptions & Thresholds & { allRuns?: boolean; json?: boolean; markdown?: boolean };

function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms !== undefined) return ms;
  throw new InvalidArgumentError("Expected a duration such as 90s or 5m, or a whole number of milliseconds.");
}

function amount(text: string): number {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a number such as 2.50.");
}

function rate(text: string): number {
  const [, digits, percent] = /^(\d*\.?\d+) ?(%?)$/.exec(text.trim()) ?? [];
  const value = Number(digits) / (percent ? 100 : 1);
  if (value <= 1) return value;
  throw new InvalidArgumentError("Expected a share from 0 to 1, such as 0.05, or a percentage, such as 5%.");
}

async function run(options: Options): Promise<void> {
  if (options.thresholdsOnly && !hasThreshold(options))
    throw new UsageError("--thresholds-only needs a threshold, such as --max-task-failure-rate 5%");
  const [paths, filters, ci] = [pathsIn(), parseFilters(options), ciRun(process.env)];
  const judged = await withStore(options, (store) => check(store, filters, options.allRuns ? "all" : ci, options));
  process.exitCode = judged.exit_code;

  // A job's summary and its log both leave the machine.
  const withhold = Boolean(options.markdown || ci.ci_run_id) && !loadConfig(paths).settings.exportErrorText;
  const result = withhold ? withErrorTexts(judged, () => null) : maskedForPrinting(judged, paths);
  const textsWithheld = withhold && judged.problems.some(({ error_text }) => error_text);
  if (options.json) print(toJson(result));
  else print((options.markdown ? checkMarkdown : checkView)(result, textsWithheld));
}

export function checkCommand(program: Command): void {
  const command = program
    .command("check")
    .description("judge this CI run's tasks, or the last task: exit 0 if well, 75 to run again, 1 for a person")
    .option("--all-runs", "in CI, judge the tasks of every run, and not only this one's")
    .option("--max-task-failure-rate <rate>", "exit 1 above this share of failed tasks, such as 0.05 or 5%", rate)
    .option("--max-lost-ms <duration>", "exit 1 above this much time lost, such as 5m", duration)
    .option("--max-blocked-ms <duration>", "exit 1 above this much time blocked, between tasks too", duration)
    .option("--max-retry-cost-usd <usd>", "exit 1 if retries, or recovery, cost more than this", amount)
    .option("--max-recovery-cost-usd <usd>", "a limit of its own for what recovery spent, fallbacks included", amount)
    .option("--thresholds-only", "pass failed tasks, as long as no threshold is passed")
    .addOption(new Option("--json", "print JSON").conflicts("markdown"))
    .option("--markdown", "print Markdown, for a job summary")
    .action(() => run(command.optsWithGlobals()));
  withFilterOptions(command);
}
