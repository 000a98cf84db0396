import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../../core/common/text.ts";
import { readError } from "../../core/errors/provider-error.ts";
import { readComplaint } from "../../core/fixes/complaint.ts";
import type { FixOffer } from "../../core/fixes/fix.ts";
import { classify } from "../../core/rules/classify.ts";
import type { Rule } from "../../core/rules/schema.ts";
import type { ErrorReading } from "../recording/error-reader.ts";
import { undoneNotice } from "./notices.ts";
import type { RequestFixer } from "./request-fixer.ts";

export interface FixCommandContext {
  fixer: RequestFixer;
  rules: readonly Rule[];
  /** Sends the failed call again with fixing on for that one call, and with `offer` as its first fix. */
  resend(offer: FixOffer | undefined): Promise<string | undefined>;
}

/** Read from the session, so that it is also found in one that broke before pi-retrace was installed. */
function lastFailure({ sessionManager }: ExtensionContext, rules: readonly Rule[]): ErrorReading | undefined {
  const messages = sessionManager.getBranch().flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const reply = messages.findLast((message) => message.role === "assistant" && message.stopReason !== "aborted");
  if (reply?.role !== "assistant" || reply.stopReason !== "error") return undefined;
  const { errorMessage: text = "", timestamp: atMs, provider, model, diagnostics } = reply;
  const error = readError({ text, atMs, provider, model, diagnostics });
  return { error, classification: classify(error, rules) };
}

async function fix({ fixer, rules, resend }: FixCommandContext, ctx: ExtensionContext): Promise<string | undefined> {
  const failure = lastFailure(ctx, rules);
  if (!failure) return "There is nothing to fix: the last request did not fail.";
  if (!readComplaint(failure.error, failure.classification)) {
    return "The last error is not one that a change to the request may fix. /retries resume sends the call again as it is.";
  }
  // What one model refused says nothing about another.
  if (failure.error.provider !== ctx.model?.provider || failure.error.model !== ctx.model.id) return resend(undefined);
  const offer = fixer.offer(failure, ctx);
  // Some faults show only in the body, and that of an earlier process is gone. Sending the call again brings it back.
  if (offer || !fixer.knowsPayload) return resend(offer);
  return "Nothing in the request matches the last error, so nothing was changed or sent.";
}

/** `/retries fix` and `/retries fix undo`. Returns what to show. */
export async function runFixCommand(
  args: string[],
  context: FixCommandContext,
  ctx: ExtensionContext,
): Promise<string | undefined> {
  const word = args.join(" ").toLowerCase();
  if (word !== "" && word !== "undo") {
    return `/retries fix does not know "${oneLine(word, 40)}". Use /retries fix, or /retries fix undo.`;
  }
  if (!ctx.isIdle()) return "pi is still working. Wait for it, or press Esc, and try again.";
  if (word === "") return fix(context, ctx);
  const undone = context.fixer.undoKept();
  return undone.length > 0 ? undoneNotice(undone) : "There is no fix to undo in this session.";
}
