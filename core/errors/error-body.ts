// This file runs in the browser too.
import { isObject, tryParseJson } from "../common/errors.ts";

/** The earliest `{…}` that closes. One pass, so a text full of unclosed braces costs no more than any other. */
export function firstBalancedObject(text: string): string | undefined {
  const open: number[] = [];
  let best: [start: number, end: number] | undefined;
  let inString = false;
  for (let at = text.indexOf("{"); at >= 0 && at < text.length; at++) {
    const char = text[at];
    if (inString) {
      if (char === "\\") at++;
      else if (char === '"') inString = false;
    } else if (char === '"') inString = true;
    else if (char === "{") open.push(at);
    else if (char === "}") {
      const start = open.pop() ?? at;
      if (!best || start < best[0]) best = [start, at + 1];
      if (open.length === 0) break;
    }
  }
  return best && text.slice(...best);
}

/**
 * The JSON in an error text, in each form that may be the provider's own body, likeliest first.
 * Google's adapter nests the body in a string, and the OpenAI-style ones drop its outer `error` object.
 */
export function errorBodies(text: string): unknown[] {
  const shown = tryParseJson(firstBalancedObject(text) ?? "");
  if (!isObject(shown)) return [];
  if (!isObject(shown.error)) return [{ error: shown }, shown];
  const nested = typeof shown.error.message === "string" ? tryParseJson(shown.error.message) : undefined;
  return isObject(nested) ? [nested, shown] : [shown];
}

/** Follows a dotted path through own properties only. */
export function valueAt(body: unknown, path: string): unknown {
  return path
    .split(".")
    .reduce((value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined), body);
}

const MESSAGE_FIELD = /"(?:message|msg|detail|error_description|error|raw)"\s*:\s*"((?:[^"\\]|\\.)*)/gs;
const PAGE_TITLE = /<(?:title|h1)\b[^<>]{0,200}>\s*([^<]{1,200})/i;
const MAX_NESTING = 6;

/** The content of a JSON string. One that was cut short may end in half an escape, or hold the mark of the cut. */
function unescapedString(content: string): string {
  const whole = content.replace(/(?<!\\)\\u[\da-f]{0,3}$/i, "").replace(/\p{Cc}/gu, " ");
  return String(tryParseJson(`"${whole}"`) ?? content);
}

/** A body, or one that it quotes in a string. They are found by pattern, since a stored body may have been cut short. */
function messagesIn(text: string, depth: number): { message: string; depth: number }[] {
  const inner = depth < MAX_NESTING ? Array.from(text.matchAll(MESSAGE_FIELD), ([, content = ""]) => content) : [];
  if (inner.length > 0) return inner.flatMap((content) => messagesIn(unescapedString(content), depth + 1));
  return [{ message: (PAGE_TITLE.exec(text)?.[1] ?? text).replace(/\s+/g, " ").trim(), depth }];
}

/** The sentence in an error that is meant for people, on one line: the innermost message, or else the whole text. */
export function providerMessage(text: string): string {
  const messages = messagesIn(text, 0).filter(({ message }) => message);
  // At one depth, a gateway's "Provider returned error" or a bare "Bad Request" is the shorter.
  const [best] = messages.sort((a, b) => b.depth - a.depth || b.message.length - a.message.length);
  return best?.message ?? text;
}
