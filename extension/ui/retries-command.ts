import { join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { oneLine, plural } from "../common/text.ts";
import type { Session } from "../live/session.ts";
import { explanationRows } from "../rules/explanation.ts";

const REPORT_TIMEOUT_MS = 120_000;
const SUBCOMMANDS = [
  { value: "why", label: "why", description: "Explain the last error" },
  { value: "report", label: "report", description: "Summary of all sessions" },
];

export const RETRIES_COMMAND = {
  description: "Retries and time lost in this session; also: why, report",
  // A word typed in full gets none: Enter would accept the completion instead of running the command.
  getArgumentCompletions: (prefix: string) =>
    SUBCOMMANDS.filter(({ value }) => value.startsWith(prefix) && value !== prefix),
};

function describeSession({ tally, sink }: Session): string {
  return (
    tally.describe() +
    (sink.unrecorded > 0 ? `\n${plural(sink.unrecorded, "span")} could not be written to the journal.` : "")
  );
}

function explainLastError({ lastError, host }: Session): string {
  if (!lastError) return "No model request has failed in this session.";
  const { finding, ruling, attempt } = lastError;
  return [
    `Error     ${oneLine(attempt.error_text ?? "", 400)}`,
    ...explanationRows({ piVersion: host.version, evaluation: finding, ruling, ...finding.evidence }).map(
      ([label, text]) => label.padEnd(10) + text,
    ),
    "To change this, ask for a retry rule: /skill:retry-rules-ext-config",
  ].join("\n");
}

/** In a process of its own: pi's thread opens no database. */
async function runReport(args: string[], { host }: Session, pi: ExtensionAPI): Promise<string> {
  // In pi's single-file build, `execPath` is pi itself.
  const node = process.versions.bun ? "node" : process.execPath;
  const { stdout, stderr, killed } = await pi.exec(node, [join(host.distFolder, "cli.js"), "report", ...args], {
    timeout: REPORT_TIMEOUT_MS,
  });
  return killed
    ? "The report took too long. Run /retries report again: it goes on from where it was."
    : `${stdout}${stderr}`.trimEnd();
}

/** Returns what to show. It is shown as a notice, which never enters the model's context. */
export async function runRetriesCommand(line: string, session: Session, pi: ExtensionAPI): Promise<string> {
  const [word = "", ...args] = line.trim().split(/\s+/);
  switch (word.toLowerCase()) {
    case "":
      return describeSession(session);
    case "why":
      return explainLastError(session);
    case "report":
      return runReport(args, session, pi);
    default:
      return `/retries does not know "${oneLine(word, 40)}". Use /retries, /retries why or /retries report.`;
  }
}
