import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { EMPTY_REPLY_TEXT } from "../../core/errors/markers.ts";
import { readError } from "../../core/errors/provider-error.ts";
import { noAnswerIn } from "../../core/recording/messages.ts";
import { classify } from "../../core/rules/classify.ts";
import type { ErrorReading } from "../recording/error-reader.ts";
import type { RecoveryContext } from "./context.ts";

/** An empty reply read as an error, which is how recovery treats it. Undefined for any other reply. */
export function emptyReplyError(
  message: AssistantMessage,
  ctx: ExtensionContext,
  around: RecoveryContext,
): ErrorReading | undefined {
  if (noAnswerIn(message) !== "empty") return undefined;
  // Some providers answer an overflow with nothing. pi sees that from the usage, and compacts.
  if (message.usage.input + message.usage.cacheRead > (ctx.model?.contextWindow || Number.POSITIVE_INFINITY)) {
    return undefined;
  }
  const { provider, model } = message;
  const error = readError({ text: EMPTY_REPLY_TEXT, atMs: around.clock.now(), provider, model });
  return { error, classification: classify(error, around.reloadConfig().rules) };
}
