import type { Command } from "commander";
import { formatLocalTime, plural } from "../../extension/common/text.ts";
import { parseTime } from "../reports/time.ts";
import { type OutputOptions, printAs } from "../terminal/output.ts";
import { withOutputOptions } from "./options.ts";
import { type StoreOptions, withStore } from "./with-store.ts";

async function run(options: StoreOptions & OutputOptions & { before: string }): Promise<void> {
  const before = parseTime("--before", options.before, "start");
  const result = { before, tasks: await withStore(options, (store) => store.prune(before)) };
  const text = (): string =>
    `Removed ${plural(result.tasks, "task")} that started before ${formatLocalTime(new Date(before))}. Later imports and resends will leave them out.`;
  await printAs(options, { json: result, csv: { columns: Object.keys(result), rows: [result] }, text });
}

export function pruneCommand(program: Command): void {
  const command = program
    .command("prune")
    .description("remove old tasks for good")
    .requiredOption("--before <time>", "90d, 2026-01-01 or a full time")
    .action(() => run(command.optsWithGlobals()));
  withOutputOptions(command);
}
