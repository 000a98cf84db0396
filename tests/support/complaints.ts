import { readError } from "../../core/errors/provider-error.ts";
import { shippedRules } from "../../core/rules/builtin/index.ts";
import { classify } from "../../core/rules/classify.ts";

/** An error as the completions adapter shows it, and its classification. `body` is the message, or the whole body. */
export function refusal(body, status = 400) {
  const text = `${status}: ${JSON.stringify(typeof body === "string" ? { message: body } : body)}`;
  const error = readError({ text, atMs: 0 });
  return [error, classify(error, shippedRules())];
}
