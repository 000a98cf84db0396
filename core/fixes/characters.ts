// The kind `text`. It is fixed in the payload, which also holds the system prompt, the tools and a summary's request.
import { tryParseJson } from "../common/errors.ts";
import type { Candidate, Evidence } from "./fix.ts";
import { editStrings } from "./payload.ts";

const ESCAPED = /\\u(?:0000|d[89a-f])/i;

/** U+FFFD takes each bad character's place, which tells the model that something stood there. */
function wellFormed(text: string, key: string): string {
  // OpenAI's APIs carry a call's arguments as JSON inside a string, where such a character is an escape.
  const input = key === "arguments" && ESCAPED.test(text) ? tryParseJson(text) : undefined;
  const mended = withWellFormedText(input);
  return mended === input ? text.toWellFormed().replaceAll("\0", "\uFFFD") : JSON.stringify(mended);
}

export const withWellFormedText = <T>(tree: T): T => editStrings(tree, wellFormed);

export function* findTextFixes({ history, payload }: Evidence): Iterable<Candidate> {
  if (withWellFormedText(payload) === payload) return;
  const messages = history.filter(({ content }) => withWellFormedText(content) !== content);
  yield { step: "characters", change: { type: "well-formed-text" }, messages };
}
