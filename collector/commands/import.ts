import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { plural } from "../../core/common/text.ts";
import { pathsIn } from "../../core/config/paths.ts";
import type { Intake, Tally } from "../ingest/intake.ts";
import {
  describeFile,
  findFiles,
  OPENCLAW_DATABASE_NAME,
  SESSION_FILE_NAME,
  type SessionFile,
} from "../ingest/sessions/find-sessions.ts";
import { syncLocal } from "../ingest/sync.ts";
import { namedStore, openStore } from "../store/open.ts";
import { asResult, notice, type OutputOptions, printAs, progressBar } from "../terminal/output.ts";
import { wrap } from "../terminal/table.ts";
import { type GlobalOptions, withOutputOptions } from "./options.ts";
import { withIntake } from "./with-intake.ts";

type Options = GlobalOptions & OutputOptions & { includePruned?: boolean };

const OTHER_NAMES = /\.(?:json|ndjson)$/i;
/** The journal's own markers, which hold no records. */
const MARKER_NAMES = /\.jsonl\.(?:done|sent|delivered)$/;
/** OpenClaw keeps these beside each session, so a line about each would bury the files that do matter. */
const TRAJECTORY_NAMES = /\.trajectory(?:\.jsonl|-path\.json)(?:\.[^\\/]*)?$/;
const SKIPPED_FILES_NAMED = 3;

const mayHoldRecords = ({ path }: SessionFile): boolean =>
  !TRAJECTORY_NAMES.test(path) &&
  [SESSION_FILE_NAME, OPENCLAW_DATABASE_NAME, OTHER_NAMES].some((name) => name.test(path));

type FoundFile = SessionFile & { named?: boolean };

function filesAt(path: string): FoundFile[] {
  if (!existsSync(path)) throw new Error(`There is no ${path}; nothing was imported.`);
  return statSync(path).isDirectory()
    ? findFiles(path, /./, notice).filter((file) => file.bytes > 0 && !MARKER_NAMES.test(file.path))
    : [{ ...describeFile(resolve(path)), named: true }];
}

async function importFiles(files: FoundFile[], intake: Intake): Promise<void> {
  const { readFiles } = await import("../ingest/read-files.ts");
  const { wanted = [], other = [] } = Object.groupBy(files, (file) =>
    file.named || mayHoldRecords(file) ? "wanted" : "other",
  );
  const unread = new Set(await readFiles(wanted, "any", intake, progressBar("Importing")));
  if (wanted.some(({ path, named }) => named && unread.has(path))) process.exitCode = 1;
  if (other.length > 0) {
    const names = other.slice(0, SKIPPED_FILES_NAMED).map(({ path }) => path);
    notice(
      `Skipped ${plural(other.length, "file")} not named like a session: ${names.join(", ")}${other.length > names.length ? ", …" : ""}. Give a file's own path to have it read.`,
    );
  }
  intake.tally.skipped_files += other.length;
}

function describe(tally: Tally): string {
  const counts: [number, string][] = [
    [tally.skipped_files, `${plural(tally.skipped_files, "file")} skipped.`],
    [tally.skipped_lines, `${plural(tally.skipped_lines, "bad line")} skipped.`],
    [tally.foreign_spans, `${plural(tally.foreign_spans, "span")} not ours, dropped.`],
    [tally.rejected_spans, `${plural(tally.rejected_spans, "invalid span")} rejected.`],
    [tally.pruned, `${plural(tally.pruned, "record")} left out as pruned; --include-pruned lets them back in.`],
  ];
  const read = `Read ${plural(tally.attempts, "attempt")} and ${plural(tally.tasks, "finished task")} from ${plural(tally.files, "file")}. What the store had already is counted once.`;
  return wrap([read, ...counts.flatMap(([count, text]) => (count > 0 ? [text] : []))].join(" "));
}

async function run(given: string[], options: Options): Promise<void> {
  const files = given.flatMap(filesAt);
  const paths = pathsIn();
  const named = namedStore(options.db);
  const store = await openStore(named, paths);
  try {
    if (options.includePruned) await store.forgetPruning();
    // What the user names, or asks to have back, is read from its start.
    const incremental = given.length === 0 && !options.includePruned;
    const tally = await withIntake(store, { incremental }, (intake) =>
      given.length > 0
        ? importFiles(files, intake)
        : syncLocal(paths, intake, { ownsJournal: !named, sessions: true, progress: progressBar("Importing") }),
    );
    await printAs(options, {
      json: tally,
      csv: asResult(Object.keys(tally) as (keyof Tally)[], [tally]),
      text: () => describe(tally),
    });
    if (named && given.length === 0 && existsSync(paths.database) && store.name !== paths.database) {
      notice(`Live records that were drained earlier are in ${paths.database}; import that file to bring them too.`);
    }
  } finally {
    await store.close();
  }
}

export function importCommand(program: Command): void {
  const command = program
    .command("import")
    .description("import pi sessions, OTLP JSON or a retrace.db; with no path, this machine's journal and sessions")
    .argument("[path...]", "files or folders")
    .option("--include-pruned", "forget the cut-off of earlier pruning")
    .action((given: string[]) => run(given, command.optsWithGlobals()));
  withOutputOptions(command);
}
