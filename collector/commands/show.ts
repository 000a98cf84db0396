import type { Command } from "commander";
import { oneLine } from "../../core/common/text.ts";
import { pathsIn } from "../../core/config/paths.ts";
import type { Attempt } from "../../core/recording/records.ts";
import { taskDetail } from "../reports/task-detail.ts";
import { maskedForPrinting } from "../terminal/error-texts.ts";
import { asResult, type OutputOptions, printAs } from "../terminal/output.ts";
import { taskView } from "../terminal/task-view.ts";
import { findSession } from "./find-session.ts";
import { withOutputOptions } from "./options.ts";
import { type StoreOptions, withStore } from "./with-store.ts";

async function run(id: string, options: OutputOptions & StoreOptions): Promise<void> {
  const paths = pathsIn();
  const detail = maskedForPrinting(await withStore(options, (store) => taskDetail(store, id)), paths);
  if (!detail) {
    throw new Error(
      id === "last"
        ? "No tasks are recorded yet."
        : `There is no task "${oneLine(id, 40)}"; "pi-retrace report tasks" lists them.`,
    );
  }
  const { place, whyNot } = findSession(detail.task, paths);
  if (whyNot && detail.ending.resume_command)
    detail.ending = { ...detail.ending, resume_command: null, resume_note: whyNot };
  const csv = asResult(Object.keys(detail.attempts[0] ?? {}) as (keyof Attempt)[], detail.attempts);
  await printAs(options, { json: detail, csv, text: () => taskView(detail, place) });
}

export function showCommand(program: Command): void {
  const command = program
    .command("show")
    .description("show what ended one task, and its attempts, waits and decisions")
    .argument("<task>", 'a task id, the start of one, or "last"')
    .action((id: string) => run(id, command.optsWithGlobals()));
  withOutputOptions(command);
}
