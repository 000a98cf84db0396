import { spawnSync } from "node:child_process";
import type { Command } from "commander";
import { codeOf } from "../../core/common/errors.ts";
import { oneLine } from "../../core/common/text.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { findPi } from "../pi/locate.ts";
import { findTask } from "../reports/task-detail.ts";
import { findSession } from "./find-session.ts";
import type { GlobalOptions } from "./options.ts";
import { withStore } from "./with-store.ts";

async function run(id: string, piArguments: string[], { db, pi }: GlobalOptions): Promise<void> {
  const paths = pathsIn();
  const env = { ...process.env };
  // The variable may name a team's store, which has no paths.
  delete process.env.PI_RETRACE_DB;
  const task = await withStore({ db }, (store) => findTask(store, id));
  if (!task) throw new Error(`There is no task "${oneLine(id, 40)}" on this machine. Run this where the task ran.`);
  const { place, whyNot } = findSession(task, paths);
  if (!place) throw new Error(whyNot ?? "Its session is not on this machine. Run this where the task ran.");

  const chosen = pi === undefined ? undefined : findPi(pi);
  const [program, script] = chosen ? [process.execPath, [chosen.cli]] : ["pi", []];
  // Ctrl+C reaches both processes, and is pi's to handle.
  process.on("SIGINT", () => {});
  const { status, error } = spawnSync(program, [...script, "--session", place.file, ...piArguments], {
    cwd: place.folder,
    env,
    stdio: "inherit",
  });
  if (error) throw codeOf(error) === "ENOENT" ? new Error("There is no pi on PATH. Name it with --pi.") : error;
  process.exitCode = status ?? 1;
}

export function resumeCommand(program: Command): void {
  const command = program
    .command("resume")
    .description("open a task's session in pi, in the folder where it ran")
    .argument("<task>", 'a task id, the start of one, or "last"')
    .argument("[arguments...]", 'for pi, such as -p "/retries resume"')
    .allowUnknownOption()
    .action((id: string, piArguments: string[]) => run(id, piArguments, command.optsWithGlobals()));
}
