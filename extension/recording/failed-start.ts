// With a mistyped model, pi loads its extensions and exits without any event. In CI that must not pass for no run at all.
import { parseArgs, stripVTControlCharacters } from "node:util";
import type { Clock } from "../../core/common/clock.ts";
import { configReader } from "../../core/config/load.ts";
import type { Paths } from "../../core/config/paths.ts";
import { savedSecrets } from "../../core/errors/masking/credentials.ts";
import { redact } from "../../core/errors/redact.ts";
import { JournalWriter } from "../export/journal-writer.ts";
import { MISCONFIGURED, recordSetupFailure, type SetupFailure } from "./setup-failure.ts";
import { isPiCommand } from "./signals.ts";
import { liveLabels, taskStart } from "./task-start.ts";

/** How pi complains of a command line that it cannot read. No task was asked for, then. */
const USAGE_ERROR =
  /^Error: (?:Unknown options?:|Extension flag |File not found:|Could not read file |--[\w-]+ requires )/m;

/** pi may load the extension several times, or two copies of it, and a process starts only once. */
const WATCH = Symbol.for("pi-retrace.start");
const shared = globalThis as { [WATCH]?: () => void };

/** Undefined if pi's output shows a mistake in its arguments. */
function failedStart(exitCode: number, args: string[], printed: string): SetupFailure | undefined {
  if (USAGE_ERROR.test(printed)) return undefined;
  const options = { provider: { type: "string" }, model: { type: "string" } } as const;
  const { values } = parseArgs({ args, options, strict: false });
  const [provider, model] = [values.provider, values.model].map((value) => (typeof value === "string" ? value : null));
  const cause = /^Error: (.+)|^(No models? .+)/m.exec(printed)?.slice(1).join("") ?? "Check its output.";
  return { ...MISCONFIGURED, provider, model, error_text: `pi exited with status ${exitCode} as it started. ${cause}` };
}

/** Calls `listener` with what is printed as an error, which is printed as before. Returns the function that stops it. */
function overhearErrors(listener: (text: string) => void): () => void {
  const { error: print } = console;
  const overhear = (...parts: unknown[]): void => {
    if (typeof parts[0] === "string") listener(stripVTControlCharacters(parts[0]));
    print.apply(console, parts);
  };
  console.error = overhear;
  return () => {
    listener = () => {};
    if (console.error === overhear) console.error = print;
  };
}

function watch(paths: Paths, clock: Clock): () => void {
  const printed: string[] = [];
  const stopOverhearing = overhearErrors((text) => printed.push(text));
  const record = (exitCode: number): void => {
    const failure = exitCode === 0 ? undefined : failedStart(exitCode, process.argv.slice(2), printed.join("\n"));
    if (!failure) return;
    const labels = liveLabels(null, process.cwd(), configReader(paths)().settings);
    // pi is printing its own error, which a warning about the journal would only hide.
    const journal = new JournalWriter(paths.journal, () => {});
    const error_text = redact(failure.error_text, savedSecrets(paths.agent));
    recordSetupFailure(taskStart(clock.now(), labels), { ...failure, error_text }, (entry) => journal.write(entry));
  };
  process.once("exit", record);
  return () => {
    stopOverhearing();
    process.off("exit", record);
  };
}

/** Returns the function to call when a session begins. An SDK host's exit status says nothing of pi. */
export function watchForFailedStart(paths: Paths, clock: Clock): () => void {
  shared[WATCH] ??= isPiCommand() ? watch(paths, clock) : () => {};
  return shared[WATCH];
}
