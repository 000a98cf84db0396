import { isObject, tryParseJson } from "../common/errors.ts";
import { firstBalancedObject } from "./error-body.ts";

/** What an error says, taken out of the envelopes that pi, gateways and the provider have put around it. */
export interface ErrorContent {
  /** The sentences meant for people, without JSON keys, ids, or any quotation of the request. */
  message: string;
  /** Every error code and type, outermost first. A finish reason is written `finish_reason:SAFETY`. */
  codes: string[];
  /** Error statuses that the body mentions, as a gateway does with the one that it got from the provider. */
  statuses: number[];
  /** The other values in its JSON, by their keys. */
  fields: [key: string, value: string][];
}

const MESSAGE_KEY = /^(?:\w*message|\w*msg|details?|errors?|error_description|title|raw|reason|cause|description)$/i;
const CODE_KEY =
  /^(?:(?:error|err|provider|status|http)?_?(?:code|type|status|reason)|error|name|quota_?(?:id|limit))$/i;
/** Validation errors quote the request, and Groq quotes the failed reply. Words in there are not the provider's. */
const QUOTING_KEY = /^(?:input|messages|prompt|content|body|loc|headers|failed_generation|flagged_input)$/;
/** The same keys in JSON that would not parse. In "Invalid value for 'content': …" the word is no key. */
const QUOTATION =
  /(?<=[{,](?:\s|\\+n){0,40}\\*)["'](?:input|messages|prompt|content|failed_generation)\\*["']: ?|input_value=|; data=/;
const CODE_TOKEN = /^[\w.:-]{1,80}$/;
const MAX_DEPTH = 12;
const MAX_CODES = 32;

const CODES_IN_PROSE = [
  // "[1305][…]", but not the index in "messages[1305]".
  /(?:^|: |^\d{3} )\[(\d{4,6})\]/g,
  /(?<![\w\]])\[([a-z]+(?:_[a-z]+)+)\]/gi,
  // "server_error: …", "Error Code slow_down: …", "AccessDeniedException: …"
  /(?:^|: |error code:? |[.>] ?)((?:[a-z]+_)+[a-z]+|[a-z]{1,40}Exception)(?=:|$)/gi,
  // JSON that was cut short, and Python's spelling of it.
  /["'](?:code|type|status|reason|quotaId)\\*["']: ?\\*["']?([\w.:-]{1,80})/g,
];
const FINISH_REASON =
  /(?:^Provider stopped with|^Provider finish_reason|^Response incomplete|^incomplete|Incomplete response returned, reason|^Unhandled stop reason|prompt blocked): (\w+)/;
const STATUS_IN_PROSE =
  /(?:^|\b(?:status(?:[ _]?code)?|error(?: code)?|http(?:\/[\d.]+)?|code|returned|response|failed)\W{1,3}|[<[])([45]\d\d)(?=$|[\s:,.)\]>}"'])(?![.,]\d| ?(?:tokens|ms|requests))/gi;

/** pi writes these in place of the names of Bedrock's exceptions. */
const BEDROCK_EXCEPTIONS = new Map([
  ["Model stream error", "ModelStreamErrorException"],
  ["Validation error", "ValidationException"],
  ["Throttling error", "ThrottlingException"],
]);

const WEB_PAGE = /^[^{]{0,200}?<(?:!doctype html|html|head)\b/i;

export const isErrorStatus = (value: unknown): value is number =>
  Number.isInteger(value) && Number(value) >= 400 && Number(value) <= 599;

/** A finish reason counts among an error's codes, under a prefix that keeps "error" or "refusal" apart from a type. */
export const finishCode = (reason: string): string => `finish_reason:${reason}`;
export const isFinishReason = (code: string): boolean => code.startsWith(finishCode(""));

class ContentReader {
  readonly sentences = new Set<string>();
  readonly codes = new Set<string>();
  readonly statuses = new Set<number>();
  readonly fields: ErrorContent["fields"] = [];

  /** A text may hold JSON, whose strings may hold JSON again. */
  readText(text: string, depth: number): void {
    const json = depth < MAX_DEPTH ? firstBalancedObject(text) : undefined;
    const body = tryParseJson(json ?? "");
    if (WEB_PAGE.test(text)) this.#readWebPage(text);
    else if (json && body) {
      const start = text.indexOf(json);
      this.#readProse(text.slice(0, start));
      this.readValue("", body, depth + 1);
      this.readText(text.slice(start + json.length), depth + 1);
    } else this.#readProse(text);
  }

  readValue(key: string, value: unknown, depth: number): void {
    if (QUOTING_KEY.test(key) || depth > MAX_DEPTH) return;
    if (isObject(value)) {
      const isList = Array.isArray(value);
      for (const [name, inner] of Object.entries(value)) {
        // Protobuf writes a duration as `{ "seconds": 30 }`, under the key that says what it is.
        this.readValue(isList || name === "seconds" ? key : name, inner, depth + 1);
      }
    } else if (typeof value === "string" || typeof value === "number") {
      const text = String(value);
      if (CODE_KEY.test(key) && CODE_TOKEN.test(text)) this.#addCode(text);
      else if (MESSAGE_KEY.test(key)) this.readText(text, depth);
      else this.fields.push([key, text]);
    }
  }

  /** A page can hold any words. Only its headings are about what went wrong. */
  #readWebPage(html: string): void {
    this.#readProse(html.slice(0, html.indexOf("<")));
    for (const [, heading = ""] of html.matchAll(/<(?:title|h1|h2)\b[^<>]{0,200}>([^<]{1,200})/gi)) {
      this.#readProse(heading);
    }
  }

  #readProse(whole: string): void {
    const prose = (whole.split(QUOTATION, 1)[0] ?? "").replace(/^[\s"\]]+|[\s"[]{1,8}$/g, "");
    if (!prose) return;
    this.sentences.add(prose);
    const [, finishReason] = FINISH_REASON.exec(prose) ?? [];
    if (finishReason) this.#addCode(finishCode(finishReason));
    this.#addCode(BEDROCK_EXCEPTIONS.get(prose.split(":", 1)[0] ?? ""));
    for (const pattern of CODES_IN_PROSE) for (const [, code] of prose.matchAll(pattern)) this.#addCode(code);
    for (const [, status] of prose.matchAll(STATUS_IN_PROSE)) this.#addCode(status);
  }

  #addCode(code: string | undefined): void {
    if (isErrorStatus(Number(code))) this.statuses.add(Number(code));
    else if (code && code !== "error" && this.codes.size < MAX_CODES) this.codes.add(code);
  }
}

/** `frame` is the stream's error event, which often keeps a code that pi has left out of the text. */
export function errorContent(text: string, frame?: unknown): ErrorContent {
  const reader = new ContentReader();
  reader.readText(text, 0);
  reader.readValue("", frame, 0);
  const { sentences, codes, statuses, fields } = reader;
  return { message: [...sentences].join("\n"), codes: [...codes], statuses: [...statuses], fields };
}
