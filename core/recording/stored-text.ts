// An error may repeat the prompt or a tool's output, which must not be stored. But stored errors are classified again,
// by backtests for one, and must then come out as they did live, whatever the prompt was.
import { sharedTexts } from "../errors/masking/shared-text.ts";
import { type ProviderError, readError } from "../errors/provider-error.ts";
import { redact } from "../errors/redact.ts";
import { isShipped, shippedRules } from "../rules/builtin/index.ts";
import type { Classification } from "../rules/classification.ts";
import { classify } from "../rules/classify.ts";

/** What an error may repeat, and we must neither print nor keep. */
export interface PrivateData {
  secrets: readonly string[];
  /** The texts of the conversation, as a `Transcript` gives them. */
  request: readonly string[];
}

/** More than this is not spared for the sake of a replay. */
const MAX_SPARED_LENGTH = 200;
/** Each quotation that is searched for words to spare takes several replays. An error with more is masked whole. */
const MAX_QUOTATIONS_TO_SPARE = 8;

/** The highest number up to `most` that passes, given that 0 does and that every number below a passing one does. */
function highestPassing(most: number, passes: (count: number) => boolean): number {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (passes(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** What can be masked of a text: its longest start and end that leave standing the words that a replay needs. */
function maskableParts(text: string, replaysAlike: (parts: string[]) => boolean): string[] {
  if (replaysAlike([text])) return [text];
  const words = text.split(/(?<=\s)(?=\S)/);
  const first = (count: number): string => words.slice(0, count).join("").trim();
  const last = (count: number): string => words.slice(words.length - count).join("");
  const before = highestPassing(words.length - 1, (count) => replaysAlike([first(count)]));
  const after = highestPassing(words.length - before - 1, (count) => replaysAlike([first(before), last(count)]));
  const parts = [first(before), last(after)];
  return text.length - parts.join("").length <= MAX_SPARED_LENGTH ? parts : [text];
}

/**
 * The error's text with secrets masked, and what it repeats of the request, except for the few words of that, if any,
 * which the error's classification rests on.
 */
export function storedText(
  error: ProviderError,
  { matched }: Classification,
  { secrets, request }: PrivateData,
): string {
  const { atMs, provider, model, status } = error;
  const response = status === null ? undefined : { status, headers: {} };
  const masking = (texts: readonly string[]): string => redact(error.text, [...secrets, ...texts]);
  const rules = [...matched.filter((rule) => !isShipped(rule)), ...shippedRules()];
  const replay = (text: string): string => {
    const replayed = classify(readError({ text, atMs, provider, model, response }), rules);
    const { rule, verdict, reason, errorClass, confidence, hintMs } = replayed;
    return JSON.stringify([rule?.id, verdict, reason, errorClass, confidence, hintMs]);
  };

  const quotations = sharedTexts(error.text, request);
  const whole = masking([]);
  const masked = quotations.length > 0 ? masking(quotations) : whole;
  if (masked === whole || quotations.length > MAX_QUOTATIONS_TO_SPARE) return masked;
  const live = replay(whole);
  if (replay(masked) === live) return masked;
  const toMask: string[] = [];
  for (const text of quotations) {
    toMask.push(...maskableParts(text, (parts) => replay(masking([...toMask, ...parts])) === live));
  }
  return masking(toMask);
}
