import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { oneLine, plural } from "../../core/common/text.ts";
import type { FixOffer } from "../../core/fixes/fix.ts";
import { explanation } from "../../core/policy/explanation.ts";
import { runFixCommand } from "../fixes/command.ts";
import { hasUnansweredCall } from "../recovery/resume.ts";
import { listLimits } from "../ui/limit-words.ts";
import { runAutoCommand } from "./auto-command.ts";
import { runCli } from "./run-cli.ts";
import type { Session } from "./session.ts";

const SUBCOMMANDS = [
  { value: "why", label: "why", description: "Explain the last error" },
  { value: "report", label: "report", description: "Summary of all sessions" },
  { value: "resume", label: "resume", description: "Send the failed call again" },
  { value: "fix", label: "fix", description: "Send it again without what the provider refuses" },
  { value: "fix undo", label: "fix undo", description: "Take this session's fixes back" },
  { value: "auto", label: "auto", description: "Turn recovery on: outlast outages, wait for resets, fall back" },
  { value: "auto off", label: "auto off", description: "Turn recovery off" },
];

export const RETRIES_COMMAND = {
  description: "Retries, time lost and usage limits in this session; also: why, report, resume, fix, auto",
  // A word typed in full gets none: Enter would accept the completion instead of running the command.
  getArgumentCompletions: (prefix: string) =>
    SUBCOMMANDS.some(({ value }) => value === prefix)
      ? []
      : SUBCOMMANDS.filter(({ value }) => value.startsWith(prefix)),
};

function describeSession({ tally, journal, record, clock }: Session): string {
  return [
    tally.describe(),
    ...(journal.unrecorded > 0 ? [`${plural(journal.unrecorded, "span")} could not be written to the journal.`] : []),
    ...listLimits(record.limits.current(clock.now()), clock.now()),
  ].join("\n");
}

function explainLastError({ lastError, host, record }: Session): string {
  if (!lastError) return "No model request has failed in this session.";
  const { error, classification, decided, attempt } = lastError;
  return [
    `Error     ${oneLine(attempt.error_text ?? "", 400)}`,
    ...explanation(error, classification, decided, host.version).map(
      ([label, text]) => label.padEnd(10) + record.conversation.redact(text),
    ),
    "To change this, ask for a retry rule: /skill:retry-rules-ext-config",
  ].join("\n");
}

/** pi compacts only once for a call that overflows, so a call that is sent again needs a compaction asked for. */
function compact(ctx: ExtensionCommandContext): Promise<unknown> {
  return new Promise((resolve) => ctx.compact({ onComplete: resolve, onError: resolve }));
}

async function resumeCall(session: Session, ctx: ExtensionCommandContext): Promise<string | undefined> {
  const { waiter } = session.recovery;
  if (waiter.waiting) return void waiter.end("wake");
  if (!ctx.isIdle()) return "pi is still working, so there is nothing to resume yet.";
  if (!hasUnansweredCall(ctx)) return "There is no failed call to send again: the model has answered the last one.";
  if (session.endedInOverflow) await compact(ctx);
  session.resume("now");
  // Print mode exits as soon as the command returns.
  if (!ctx.hasUI) await ctx.waitForIdle();
  return undefined;
}

function fixCall(args: string[], session: Session, ctx: ExtensionCommandContext): Promise<string | undefined> {
  const { fixer, recovery } = session;
  async function resend(offer: FixOffer | undefined): Promise<string | undefined> {
    if (!hasUnansweredCall(ctx)) return resumeCall(session, ctx);
    if (offer) await fixer.apply(offer, ctx);
    recovery.fixesThisCall = true;
    return resumeCall(session, ctx);
  }
  return runFixCommand(args, { fixer, rules: session.reloadConfig().rules, resend }, ctx);
}

/** Returns what to show. It is shown as a notice, which never enters the model's context. */
export async function runRetriesCommand(
  line: string,
  session: Session,
  ctx: ExtensionCommandContext,
): Promise<string | undefined> {
  const [word = "", ...args] = line.trim().split(/\s+/);
  switch (word.toLowerCase()) {
    case "":
      return describeSession(session);
    case "why":
      return explainLastError(session);
    case "report":
      return (await runCli(["report", ...args], session)).text;
    case "auto":
      return runAutoCommand(args, session, ctx);
    case "resume":
      return resumeCall(session, ctx);
    case "fix":
      return fixCall(args, session, ctx);
    default:
      return `/retries does not know "${oneLine(word, 40)}". Use /retries alone, or with one of: ${SUBCOMMANDS.map(({ value }) => value).join(", ")}.`;
  }
}
