import { isObject } from "../common/errors.ts";
import { readDiagnostics } from "./diagnostics.ts";
import { errorBodies, valueAt } from "./error-body.ts";
import { errorContent, finishCode, isErrorStatus } from "./error-content.ts";
import { MAX_TEXT_LENGTH } from "./limits.ts";
import { withoutMarkers } from "./markers.ts";
import type { Reset } from "./reset.ts";
import { exactReset, type Headers, limitReset, retryAfter } from "./reset-in-headers.ts";
import { resetInText } from "./reset-in-text.ts";

export interface Response {
  status: number;
  headers: Record<string, string>;
}

/** How far a request got: no reply began, the reply broke off, or it could not be parsed. */
export type ErrorStage = "request" | "stream" | "decode";

/** One error, read once. It holds only what the provider or the network said; `classify` says what that means. */
export interface ProviderError {
  /** The error as pi shows it, without markers. It is not masked. */
  text: string;
  /** The sentences in that text which are meant for people. */
  message: string;
  atMs: number;
  provider: string | null;
  model: string | null;
  /** An error status; the 200 of a stream that then broke is none. */
  status: number | null;
  /** Another status that the body mentions, such as the one that a gateway got from the provider. */
  quotedStatus: number | null;
  /** The headers of the error, or those that its body quotes. Of a 200, only the content type is about the error. */
  headers: Headers;
  /** The code that is stored, and that the error is grouped by. */
  errorCode: string | null;
  /** Every code and type that came with the error. */
  codes: string[];
  networkCode: string | null;
  stage: ErrorStage | null;
  reset: Reset | null;
  /** The wait until the reset, counted from `atMs`. Null if there is no reset, or its zone is unknown. */
  hintMs: number | null;
}

export interface ErrorInput {
  text: string;
  atMs: number;
  provider?: string | null;
  model?: string | null;
  /** Also when it is a 200. Null if none arrived; undefined if nobody was there to see, as in a session file. */
  response?: Response | null;
  /** The last event of the attempt's stream for which `isErrorFrame` holds. */
  streamError?: unknown;
  diagnostics?: readonly unknown[];
  /** The provider's own word for why the reply ended. Of a refusal, the text may be only the explanation. */
  rawStopReason?: string;
  hadOutput?: boolean;
}

const STATUS_IN_TEXT = [
  // `429: …` (completions), `429 …` (Anthropic), `OpenAI API error (429): …` (responses, Azure, Mistral).
  /^([45]\d\d)(?=[:\s]|$)/,
  /^[\w .-]{1,60} API error \(([45]\d\d)\)/,
  // Google's SDK passes on an `application/json` body as it is, and wraps any other.
  /^\{"error":\{"code":([45]\d\d),"message":".*","status":"[A-Z_]+"/s,
  /^\{"error":\{"message":".*","code":([45]\d\d),"status":"[\w ]*"\}\}$/s,
  // Older versions of pi print the whole websocket frame.
  /^Codex error: \{.*"status(?:_code)?":([45]\d\d)[,}]/s,
];
const HEADER_IN_TEXT = /["']((?:x-|anthropic-)[\w-]{1,60})\\*["']: ?\\*["']?([^\\"',}]{1,64})/gi;
const NETWORK_CODE =
  /\b(?:E(?:NOTFOUND|AI_AGAIN|CONN(?:RESET|REFUSED|ABORTED)|(?:SOCKET)?TIMEDOUT|PIPE|ADDRNOTAVAIL|NET(?:UNREACH|DOWN|RESET)|HOST(?:UNREACH|DOWN))|UND_ERR_(?:SOCKET|CLOSED|(?:CONNECT|HEADERS|BODY)_TIMEOUT)|ERR_(?:HTTP2_(?:STREAM|SESSION|GOAWAY)_\w{1,20}|STREAM_PREMATURE_CLOSE|SOCKET_CONNECTION_TIMEOUT))\b/;
/** The adapters' own texts, and V8's, for a reply that would not parse. */
const PARSE_FAILURE =
  /^(?:Error reading response: malformed|Could not parse \w+ SSE event|Incomplete JSON segment|Invalid \w+ (?:SSE|WebSocket) JSON|Unexpected end of JSON input|[^{]{0,120}(?: in JSON at position|is not valid JSON))/;
/** pi's Codex adapter writes this over the body of every 429. A real usage limit comes with a plan and a reset. */
const REWRITTEN_BY_PI = /^You have hit your ChatGPT usage limit( \(.{1,40} plan\))?\.$/;
const CODE_TOKEN = /^[\w.-]{1,64}$/;
/** A body is parsed whole up to this length. Of a longer one, both ends are read. */
const MAX_BODY_LENGTH = 8 * MAX_TEXT_LENGTH;
/** A provider says what is wrong at the start of a long message, or at its end. */
const MAX_MESSAGE_LENGTH = 2048;

function bothEnds(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength / 2)}\n${text.slice(-maxLength / 2)}` : text;
}

/** Whether the data of a `provider_stream_event` reports an error, and so is worth keeping for `readError`. */
export function isErrorFrame(data: unknown): boolean {
  return isObject(data) && (data.type === "error" || data.type === "response.failed" || isObject(data.error));
}

interface Frame {
  status?: number;
  headers?: unknown;
  error?: unknown;
}

/** Over a websocket there is no HTTP response, and the frame carries the status and headers in its place. */
function readFrame({ streamError, response, text }: ErrorInput): Frame {
  // An HTTP error that came after the frame, on another transport, is what ended the attempt.
  if (!isObject(streamError) || isErrorStatus(response?.status)) return {};
  const { type, code, message, status, status_code, headers } = streamError;
  const error = streamError.error ?? valueAt(streamError, "response.error") ?? { type, code, message };
  // pi gets round some frames by itself. It then fails, if at all, with other words.
  const said = valueAt(error, "message");
  if (typeof said === "string" && ![said, JSON.stringify(said)].some((words) => text.includes(words))) return {};
  return { status: [status, status_code].find(isErrorStatus), headers, error };
}

function headersOf(response: Response | null | undefined, ofFrame: unknown, text: string): Headers {
  const quoted = Array.from(text.matchAll(HEADER_IN_TEXT), ([, name = "", value]) => [name, value] as const);
  const sent = Object.entries(response?.headers ?? {}).filter(
    ([name]) => isErrorStatus(response?.status) || name.toLowerCase() === "content-type",
  );
  const all = [...quoted, ...Object.entries(isObject(ofFrame) ? ofFrame : {}), ...sent];
  return Object.fromEntries(all.map(([name, value]) => [name.toLowerCase(), String(value).trim()]));
}

function stageOf(
  { text, response, hadOutput }: ErrorInput,
  { status, networkCode, headers }: Pick<ProviderError, "status" | "networkCode" | "headers">,
): ErrorStage | null {
  if (status !== null) return "request";
  // The adapters find no events in a web page, and report that as a stream which ended early.
  const gotWebPage = /html/i.test(headers["content-type"] ?? "") && !hadOutput && !networkCode;
  if (gotWebPage || PARSE_FAILURE.test(text)) return "decode";
  if (hadOutput || response) return "stream";
  return response === null || networkCode ? "request" : null;
}

/** A frame's code counts only with a status. Otherwise the error would be grouped apart from its imported twin. */
function errorCodeOf(text: string, frame: Frame, status: number | null, otherCodes: unknown[]): string | null {
  const bodies = [errorBodies(text)[0], frame.status && frame];
  const inBodies = bodies.flatMap((body) => ["code", "status", "type"].map((key) => valueAt(body, `error.${key}`)));
  const codes = [...inBodies, ...otherCodes].filter((code) => typeof code === "string" || typeof code === "number");
  return codes.map(String).find((code) => CODE_TOKEN.test(code) && code !== String(status)) ?? null;
}

export function readError(input: ErrorInput): ProviderError {
  const { response, atMs, provider = null, model = null } = input;
  const text = withoutMarkers(input.text);
  const head = text.slice(0, MAX_TEXT_LENGTH);
  const body = bothEnds(text, MAX_BODY_LENGTH);
  const frame = readFrame(input);
  const diagnostics = readDiagnostics(input.diagnostics ?? []);
  const headers = headersOf(response, frame.headers, head);

  const inText = STATUS_IN_TEXT.map((pattern) => Number(pattern.exec(body)?.[1]));
  const status = [response?.status, frame.status, ...inText, ...diagnostics.statuses].find(isErrorStatus) ?? null;
  // With a status the link worked: an errno in that body is the gateway's, about some other link.
  const networkCode = status ? null : (NETWORK_CODE.exec([...diagnostics.codes, head].join(" "))?.[0] ?? null);
  const awsCodes = headers["x-amzn-errortype"]?.split(":", 1) ?? [];
  // pi joins a gateway's reason and the provider's with a dot.
  const finishReasons = input.rawStopReason?.split(".").map(finishCode) ?? [];

  const asked = retryAfter(headers, atMs);
  const [rewritten, plan] = (status && REWRITTEN_BY_PI.exec(head)) || [];
  const content = errorContent(rewritten && (asked || !plan) ? "" : body, frame.error);
  const message = bothEnds(content.message, MAX_MESSAGE_LENGTH);
  const quotedStatus = content.statuses.find((quoted) => quoted !== status) ?? null;
  // Rate-limit headers come with every response, and say nothing of when a 500 will clear.
  const wasLimited = status === 429 || quotedStatus === 429;
  const limits = wasLimited ? headers : {};
  const said = asked ? undefined : resetInText({ ...content, message }, provider, atMs);
  const reset = asked ?? (said ? (exactReset(said, limits, atMs) ?? said) : limitReset(limits, atMs));

  return {
    text,
    message,
    atMs,
    provider,
    model,
    status,
    quotedStatus,
    headers,
    errorCode: errorCodeOf(head, frame, status, [...diagnostics.codes, networkCode]),
    codes: [...new Set([...content.codes, ...diagnostics.codes, ...awsCodes, ...finishReasons])],
    networkCode,
    stage: stageOf({ ...input, text: head }, { status, networkCode, headers }),
    reset: reset ? { ...reset, atMs: Math.max(atMs, reset.atMs) } : null,
    hintMs: reset?.zoneKnown ? Math.max(0, reset.atMs - atMs) : null,
  };
}
