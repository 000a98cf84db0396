import { CAUSES } from "./causes.ts";
import {
  A_SHORT_HINT,
  CLEARS_SOON,
  code,
  type Draft,
  LONG_PERIOD,
  LONG_RATE,
  SHORT_WINDOW,
  says,
  status,
  text,
  unless,
} from "./vocabulary.ts";

const throttle = { ...CAUSES.throttle, rank: "wording" } as const;
const GROQ_ERRORS = "https://console.groq.com/docs/errors";
const GOOGLE_PER_MINUTE = "https://github.com/dimetron/pi-go/pull/177";
const NOT_ABOUT_MONEY = unless("billing|balance|credit|payment");
const POOL_COOLDOWN = "https://github.com/diegosouzapw/OmniRoute/pull/9387";
const A_LONG_HINT = { kind: "retryHint", minMs: 5 * 60_000 + 1 } as const;
const SOME_LIMIT = says("limit|quota|exhaust|cool(?:ing)?[ -]?down");

/** Limits that clear within a minute. Those with `override` tend to mention billing, on which pi gives up. */
export const THROTTLE_RULES: Draft[] = [
  {
    ...throttle,
    id: "short-window-limit",
    name: "A per-minute or concurrency limit",
    override: true,
    match: [
      says(...SHORT_WINDOW),
      says("limit|quota|exceed|too many|reached|maximum|过高|过多|上限|最多|限[制额流]|超"),
      status(400, 402, 403, 429, "5xx", "none"),
      // Vertex: a per-base-model quota is often zero for good, and does not say so.
      unless("per base model"),
    ],
    reference: GROQ_ERRORS,
  },
  {
    ...throttle,
    id: "google-minute-quota",
    name: "A Google quota whose id says PerMinute",
    rank: "code",
    override: true,
    match: [text(String.raw`quota_?(?:id|limit)\W{1,10}\w{0,80}PerMinute`), status(429, "none")],
    reference: GOOGLE_PER_MINUTE,
  },
  {
    ...throttle,
    id: "quota-with-short-hint",
    name: "A quota that says to come back within two minutes",
    override: true,
    match: [says("quota"), A_SHORT_HINT, status(429, "none"), unless(...LONG_PERIOD, ...LONG_RATE)],
    reference: GOOGLE_PER_MINUTE,
  },
  {
    ...throttle,
    id: "alibaba-token-limit",
    name: "Alibaba's per-minute token limit, worded as a spent quota",
    rank: "code",
    override: true,
    // No hint is sent, and pi's three default retries span only 14 s of the minute.
    minWaitMs: 20_000,
    match: [
      text(String.raw`#token-limit|Throttling\.AllocationQuota|allocated quota exceeded`),
      status(429, "none"),
      unless(String.raw`\bfree\b|usage allocated`, ...LONG_PERIOD, ...LONG_RATE),
    ],
    reference: "https://help.aliyun.com/en/model-studio/rate-limit",
  },
  {
    ...throttle,
    id: "openrouter-in-flight-budget",
    name: "Credits are held by requests that are still running",
    rank: "code",
    override: true,
    match: [text("in[ _-]flight"), status(402)],
    reference: "https://openrouter.ai/docs/api_reference/errors",
  },
  {
    ...throttle,
    id: "zhipu-throttle",
    name: "Zhipu codes for concurrency and request rate",
    rank: "code",
    match: [code("1302", "1303")],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...throttle,
    id: "throttled",
    name: "The text says to slow down",
    match: [
      says(
        String.raw`throttled|slow down|too (?:fast|quickly|frequent)|request rate|\bburst|temporarily (?:rate.?limit|limiting)`,
        "too many tokens,? please wait",
        "[过太]于?频繁|[频速]率.{0,6}(?:过[高快]|超|限制|上限)|请求(?:过[多快]|太[多快])|限[流速]",
      ),
      status(400, 403, 429, "5xx", "none"),
      unless("insufficient|不足|公平使用", ...LONG_PERIOD, ...LONG_RATE),
    ],
    reference: "https://docs.aws.amazon.com/bedrock/latest/userguide/troubleshooting-api-error-codes.html",
  },
  {
    ...throttle,
    id: "clears-in-moments",
    name: "A 429 that says to wait only a moment",
    match: [says(...CLEARS_SOON), status(429), unless(...LONG_PERIOD, ...LONG_RATE)],
    reference: "https://www.kimi.com/code/docs/en/kimi-code/error-reference.html",
  },
  {
    ...throttle,
    id: "too-many-requests",
    name: "Status 429 with no sign of a spent allowance",
    rank: "clue",
    match: [status(429), NOT_ABOUT_MONEY],
    reference: "https://platform.claude.com/docs/api/rate-limits",
  },
  {
    ...throttle,
    id: "slow-reset",
    name: "Status 429 with a wait of more than five minutes",
    rank: "clue",
    reason: "quota",
    match: [A_LONG_HINT, status(429)],
    advice: CAUSES.cap.advice,
    reference: "https://github.com/github/copilot-cli/issues/2696",
  },
  {
    ...throttle,
    id: "limit-with-long-wait",
    name: "A limit with a wait of more than five minutes, under another status than 429",
    rank: "clue",
    reason: "quota",
    match: [A_LONG_HINT, SOME_LIMIT, status(403, "5xx", "none")],
    advice: CAUSES.cap.advice,
    reference: POOL_COOLDOWN,
  },
  {
    ...throttle,
    id: "limit-with-short-wait",
    name: "A limit with a wait of two minutes at most, under another status than 429",
    rank: "clue",
    match: [A_SHORT_HINT, SOME_LIMIT, status(403, "5xx", "none"), NOT_ABOUT_MONEY],
    reference: POOL_COOLDOWN,
  },
  {
    ...throttle,
    id: "says-rate-limit",
    name: "The text speaks of a rate limit, under another status than 429",
    rank: "clue",
    match: [says("rate.?limit|too many requests|throttl"), status(400, 401, 402, 403, "5xx", "none"), NOT_ABOUT_MONEY],
    reference: "https://github.com/openclaw/openclaw/pull/30687",
  },
  {
    ...throttle,
    id: "rate-limit-with-billing-link",
    name: "A plain rate limit that links to a billing page",
    rank: "clue",
    override: true,
    match: [says("rate.?limit|too many requests"), text("billing"), status(429), NOT_ABOUT_MONEY, unless("quota")],
    reference: GROQ_ERRORS,
  },
];
