import { isObject } from "../common/errors.ts";
import { errorBodies, valueAt } from "../rules/error-body.ts";
import { type ErrorFacts, MAX_TEXT_LENGTH } from "../rules/match.ts";
import { retryHintMs } from "../rules/retry-hint.ts";
import type { Stage } from "./records.ts";

export interface Response {
  status: number;
  headers: Record<string, string>;
}

/** What the boundaries showed of one error. Nothing here is inferred from what the words mean. */
export interface Evidence {
  /** An error status; the 200 of a stream that then broke is none. */
  status: number | null;
  errorCode: string | null;
  networkCode: string | null;
  stage: Stage | null;
  retryHintMs: number | null;
}

export interface Sighting {
  text: string;
  atMs: number;
  /** Null if none arrived; undefined if nobody was there to see, as in a session file. */
  response?: Response | null;
  diagnostics?: readonly unknown[];
  hadOutput?: boolean;
}

/** `429: …` (completions), `429 …` (Anthropic), `OpenAI API error (429): …` (responses, Azure, Mistral). */
const STATUS_PREFIX = /^(?:[\w .-]{1,60} API error \(([45]\d\d)\)|([45]\d\d)(?=[:\s]|$))/;
/** Google's SDK wraps every HTTP error in this envelope. */
const GOOGLE_STATUS = /^\{"error":\{"message":".*","code":([45]\d\d),"status":"[\w ]*"\}\}$/s;
const NETWORK_CODE =
  /\b(?:E(?:NOTFOUND|AI_AGAIN|CONN(?:RESET|REFUSED|ABORTED)|TIMEDOUT|PIPE|NET(?:UNREACH|DOWN|RESET)|HOST(?:UNREACH|DOWN))|UND_ERR_(?:SOCKET|CLOSED|(?:CONNECT|HEADERS|BODY)_TIMEOUT)|ERR_(?:HTTP2_(?:STREAM|SESSION|GOAWAY)_\w{1,20}|STREAM_PREMATURE_CLOSE|SOCKET_CONNECTION_TIMEOUT))\b/;
/** The adapters' own texts, and V8's, for a reply that would not parse. */
const PARSE_FAILURE =
  /^(?:Error reading response: malformed|Could not parse \w+ SSE event|Incomplete JSON segment|Invalid \w+ (?:SSE|WebSocket) JSON|Unexpected end of JSON input|[^{]{0,120}(?: in JSON at position|is not valid JSON))/;
const CODE_TOKEN = /^[\w.-]{1,64}$/;
const MAX_CAUSE_DEPTH = 4;
const MAX_DIAGNOSTICS = 16;

const isErrorStatus = (value: unknown): value is number =>
  Number.isInteger(value) && Number(value) >= 400 && Number(value) <= 599;

/** The objects whose allow-listed fields may be read: each diagnostic's details, its error, and that error's causes. */
function diagnosticParts(diagnostics: readonly unknown[]): Record<string, unknown>[] {
  const parts: Record<string, unknown>[] = [];
  for (const diagnostic of diagnostics.slice(-MAX_DIAGNOSTICS).reverse()) {
    // A fallback is a fault that pi got round; it is not why this attempt failed.
    if (!isObject(diagnostic) || String(diagnostic.type).endsWith("_fallback")) continue;
    if (isObject(diagnostic.details)) parts.push(diagnostic.details);
    let error = diagnostic.error;
    for (let depth = 0; depth <= MAX_CAUSE_DEPTH && isObject(error); depth++) {
      parts.push(error);
      error = error.cause;
    }
  }
  return parts;
}

function statusInText(text: string): number {
  const match = STATUS_PREFIX.exec(text) ?? GOOGLE_STATUS.exec(text);
  return Number(match?.[1] ?? match?.[2]);
}

function codesInBody(text: string): unknown[] {
  const [body] = errorBodies(text);
  return ["error.code", "error.status", "error.type"].map((path) => valueAt(body, path));
}

function stageOf(
  { text, response, hadOutput }: Sighting,
  status: number | null,
  networkCode: string | null,
): Stage | null {
  if (status !== null) return "request";
  if (PARSE_FAILURE.test(text)) return "decode";
  if (hadOutput || response) return "stream";
  return response === null || networkCode ? "request" : null;
}

export function evidenceOf(sighting: Sighting): Evidence {
  const { response, atMs } = sighting;
  const text = sighting.text.slice(0, MAX_TEXT_LENGTH);
  const parts = diagnosticParts(sighting.diagnostics ?? []);
  const statuses = [response?.status, statusInText(text), ...parts.flatMap((part) => [part.status, part.statusCode])];
  const status = statuses.find(isErrorStatus) ?? null;
  const diagnosticCodes = parts.flatMap((part) => [part.errorCode, part.code]);
  // With a status the link worked: an errno in that body is the gateway's, about some other link.
  const networkCode = status ? null : (NETWORK_CODE.exec([...diagnosticCodes, text].join(" "))?.[0] ?? null);
  const errorCode = [...codesInBody(text), ...diagnosticCodes, networkCode]
    .filter((code) => typeof code === "string" || typeof code === "number")
    .map(String)
    .find((code) => CODE_TOKEN.test(code) && code !== String(status));
  return {
    status,
    errorCode: errorCode ?? null,
    networkCode,
    stage: stageOf({ ...sighting, text }, status, networkCode),
    retryHintMs: retryHintMs(text, isErrorStatus(response?.status) ? response.headers : {}, atMs),
  };
}

/** The facts that a bare text yields, for callers who have nothing else. */
export function factsOfText(text: string): ErrorFacts {
  const { status, retryHintMs } = evidenceOf({ text, atMs: Date.now() });
  return { text, status, retryHintMs };
}
