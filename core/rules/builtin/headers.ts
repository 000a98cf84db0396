import { HOUR_MS } from "../../common/time.ts";
import { CAUSES } from "./causes.ts";
import { A_SHORT_HINT, code, type Draft, fact, header, orSwitch, status, unless } from "./vocabulary.ts";

const SHOULD_RETRY = "https://github.com/Yeachan-Heo/gajae-code/pull/2444";

/** What the response says besides its body. */
export const HEADER_RULES: Draft[] = [
  {
    ...CAUSES.server,
    id: "should-retry",
    name: "The provider's header says to retry",
    rank: "fact",
    namesNoCause: true,
    override: true,
    match: [header("x-should-retry", "^true$")],
    reference: SHOULD_RETRY,
  },
  {
    ...CAUSES["bad-request"],
    id: "should-not-retry",
    name: "The provider's header says not to retry",
    rank: "fact",
    namesNoCause: true,
    reason: "declined",
    match: [header("x-should-retry", "^false$")],
    advice: orSwitch("model", "The provider says that the same request would fail again. Change it"),
    reference: SHOULD_RETRY,
  },
  {
    ...CAUSES.cap,
    id: "limit-that-stays",
    name: "Status 429, with a header that says not to retry",
    rank: "clue",
    match: [header("x-should-retry", "^false$"), status(429)],
    reference: SHOULD_RETRY,
  },
  {
    ...CAUSES.cap,
    id: "long-retry-hint",
    name: "The provider asks for a wait of an hour or more",
    rank: "fact",
    match: [{ kind: "retryHint", minMs: HOUR_MS }, status("4xx", "none")],
    reference: "https://github.com/alex-wolf-ps/dbchatprov2/issues/2",
  },
  {
    ...CAUSES.cap,
    id: "subscription-window-rejected",
    name: "Anthropic's header says that a subscription's window is used up",
    rank: "fact",
    match: [header("anthropic-ratelimit-unified-status", "^rejected$"), status(429)],
    reference: "https://github.com/manaflow-ai/subrouter/pull/24",
  },
  {
    ...CAUSES.throttle,
    id: "throttle-with-short-hint",
    name: "A rate limit's code, with a wait of two minutes at most",
    rank: "fact",
    namesNoCause: true,
    override: true,
    match: [A_SHORT_HINT, code("rate_limit_exceeded", "rate_limit_error", "rate_limited")],
    reference: "https://platform.claude.com/docs/api/rate-limits",
  },
  {
    id: "web-page-reply",
    name: "Status 200 with a web page, so this is not the model's API",
    rank: "fact",
    errorClass: "misconfigured",
    reason: "misconfigured",
    verdict: "stop",
    // Some gateways label a real stream as HTML, and then the error in it is what counts.
    match: [header("content-type", "html"), fact("unreadable-reply"), unless("overload|limit|quota|busy|again")],
    advice:
      "The endpoint sent a web page (text/html). Check the base URL in models.json, which often ends in /v1, and that no captive portal or proxy wants a sign-in.",
    reference: "https://www.rfc-editor.org/rfc/rfc6585.html",
  },
];
