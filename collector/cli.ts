import { Command, CommanderError } from "commander";
import { codeOf, messageOf } from "../core/common/errors.ts";
import { autoCommand } from "./commands/auto.ts";
import { checkCommand } from "./commands/check.ts";
import { demoCommand } from "./commands/demo.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { drainCommand } from "./commands/drain.ts";
import { explainCommand } from "./commands/explain.ts";
import { exportCommand } from "./commands/export.ts";
import { flushCommand } from "./commands/flush.ts";
import { importCommand } from "./commands/import.ts";
import { maskCommand } from "./commands/mask.ts";
import { pruneCommand } from "./commands/prune.ts";
import { repairCommand } from "./commands/repair.ts";
import { reportCommand } from "./commands/report.ts";
import { resumeCommand } from "./commands/resume.ts";
import { rulesCommand } from "./commands/rules/index.ts";
import { serveCommand } from "./commands/serve.ts";
import { setCommand } from "./commands/set.ts";
import { showCommand } from "./commands/show.ts";
import { sqlCommand } from "./commands/sql.ts";
import { packageVersion } from "./package.ts";
import { notice } from "./terminal/output.ts";
import { UsageError } from "./usage-error.ts";

const COMMANDS = [
  reportCommand,
  showCommand,
  resumeCommand,
  checkCommand,
  sqlCommand,
  explainCommand,
  rulesCommand,
  autoCommand,
  setCommand,
  importCommand,
  exportCommand,
  serveCommand,
  flushCommand,
  drainCommand,
  pruneCommand,
  maskCommand,
  repairCommand,
  doctorCommand,
  demoCommand,
];

export function buildProgram(): Command {
  const program = new Command("pi-retrace")
    .description("Failure rates and retry costs of the pi coding agent. With no command, prints the summary.")
    .version(packageVersion())
    .option("--db <path or URL>", "the store: a SQLite file or clickhouse://… (also PI_RETRACE_DB)")
    .option("--pi <path>", "the pi to ask or run, instead of the one on PATH")
    .option("--no-sync", "do not import pi's session files first")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Run "pi-retrace --help" for the commands.')
    .exitOverride();
  for (const add of COMMANDS) add(program);
  return program;
}

export async function main(argv: string[]): Promise<void> {
  // The reader has gone, as with `| head`.
  process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? 0 : 1));
  try {
    await buildProgram().parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
      return;
    }
    notice(`pi-retrace: ${messageOf(error)}`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
