// What the providers of a story answer. They are a function of the time and the request, so every run meets the same.
import { HOUR, MINUTE, SECOND } from "./stories.ts";

export const [REPLY_MS, ERROR_MS] = [3 * SECOND, 300];
/** A summary's request leaves out the latest messages, so it can be sent when the whole context no longer can. */
const LEFT_OUT_OF_SUMMARY = 40_000;

const refusal = (status, error, headers = {}) => ({
  status,
  error,
  headers,
  text: `${status}: ${JSON.stringify(error)}`,
});

const CLAIMS = {
  true: (leftMs) => `${Math.ceil(leftMs / SECOND)}s`,
  rounded: (leftMs) => `~${Math.round(leftMs / MINUTE)} min`,
  "too early": (leftMs) => `${Math.ceil(Math.min(leftMs, 3 * MINUTE) / SECOND)}s`,
  "too late": (leftMs) => `${Math.ceil((leftMs + 3 * HOUR) / MINUTE)} min`,
  "days late": () => "72h",
};

function cap({ reset }, leftMs) {
  const claim = reset === "none" ? "" : ` Try again in ${CLAIMS[reset](leftMs)}.`;
  return refusal(429, { type: "usage_limit_reached", message: `You have reached your usage limit.${claim}` });
}

const ANSWERS = {
  outage: () => refusal(503, { message: "Service unavailable" }),
  throttle: ({ hint }, leftMs) =>
    refusal(429, { message: "Too many requests" }, hint ? { "retry-after": String(Math.ceil(leftMs / SECOND)) } : {}),
  cap,
  "weekly cap": () =>
    refusal(429, { type: "usage_limit_reached", message: "You have reached your weekly usage limit." }),
  "dead key": () => refusal(401, { code: "invalid_api_key", message: "Incorrect API key provided" }),
  "empty balance": () => refusal(402, { message: "Insufficient balance" }),
  filter: () => refusal(400, { code: "content_filter", message: "The prompt was filtered by the content policy" }),
  "bad request": () => refusal(400, { type: "invalid_request_error", message: "Unknown parameter: 'foo'" }),
  "bare 400": () => ({ status: 400, headers: {}, text: "400 status code (no body)" }),
  cut: () => ({ cut: true, billed: true, text: "terminated: other side closed (UND_ERR_SOCKET)" }),
  empty: () => ({ empty: true, billed: true }),
  refused: () => refusal(400, { type: "invalid_request_error", message: "Could not process image" }),
  offline: () => ({
    offline: true,
    text: "Connection error.: fetch failed: connect ECONNREFUSED 127.0.0.1:9 (ECONNREFUSED)",
  }),
};

const OVERFLOW = refusal(400, {
  message: "This model's maximum context length is exceeded. Reduce the length of the messages.",
});

export const providerIn = (story, model) => story.providers[model[0]];

/** Whether the error says what is so. At the defaults we are only held to pi's results where it does. */
export const tellsTheTruth = ({ kind, reset }) => kind !== "cap" || reset === "true" || reset === "rounded";

export function faultsOf(story, model) {
  const { faults } = providerIn(story, model);
  return story.offline ? [Object.assign(story.offline, { kind: "offline" }), ...faults] : faults;
}

/** `request` has the context's `tokens`, and whether it is a `summary` or has been `fixed`. No `text` is no error. */
export function answerTo(story, model, nowMs, request) {
  const { contextWindow, overstatesWindow, usdPerMillion } = providerIn(story, model);
  const costUsd = (request.tokens * usdPerMillion) / 1e6;
  for (const fault of faultsOf(story, model)) {
    const leftMs = fault.startMs + fault.lengthMs - nowMs;
    if (nowMs < fault.startMs || leftMs <= 0) continue;
    if (request.summary && (fault.kind === "refused" || fault.kind === "empty")) continue;
    if (fault.kind === "refused" && fault.fixable && request.fixed) continue;
    const answer = ANSWERS[fault.kind](fault, leftMs);
    return { ...answer, fault, durationMs: answer.billed ? REPLY_MS : ERROR_MS, costUsd: answer.billed ? costUsd : 0 };
  }
  const room = request.summary ? contextWindow + LEFT_OUT_OF_SUMMARY : contextWindow * (overstatesWindow ? 0.6 : 1);
  if (request.tokens > room) return { ...OVERFLOW, overflow: true, durationMs: ERROR_MS, costUsd: 0 };
  return { durationMs: request.summary ? 0 : REPLY_MS, costUsd };
}
