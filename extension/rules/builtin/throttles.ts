import { A_SHORT_HINT, code, SHORT_WINDOW, type ShippedRule, says, status, unless } from "./vocabulary.ts";

const throttle = {
  verdict: "retryable",
  reason: "rate-limit",
  waitHint: "Run fewer agents at once, or raise retry.maxRetries in pi's settings.",
} as const;

/** Limits that clear within a minute. Those with `override` tend to mention billing, on which pi gives up. */
export const THROTTLE_RULES: ShippedRule[] = [
  {
    ...throttle,
    id: "short-window-limit",
    name: "A per-minute or concurrency limit",
    override: true,
    match: [
      says(SHORT_WINDOW),
      says("limit|quota|exceed|too many|reached|过高|过多|上限|限[制额流]|超"),
      status(403, 429, "none"),
      // Vertex: a per-base-model quota is often zero for good, and does not say so.
      unless("per_base_model"),
    ],
    reference: "https://console.groq.com/docs/errors",
  },
  {
    ...throttle,
    id: "quota-with-short-hint",
    name: "A named quota or rate limit that says to come back within two minutes",
    override: true,
    match: [
      A_SHORT_HINT,
      says("quota exceeded for (?:quota )?metric", "rate limit (?:reached|exceeded)"),
      status(429, "none"),
      unless("insufficient_quota"),
    ],
    reference: "https://github.com/dimetron/pi-go/pull/177",
  },
  {
    ...throttle,
    id: "alibaba-token-limit",
    name: "Alibaba's per-minute token limit, worded as a spent quota",
    override: true,
    // No hint is sent, and pi's three default retries span only 14 s of the minute.
    minWaitMs: 20_000,
    match: [says("#token-limit", "Throttling\\.AllocationQuota", "allocated quota exceeded"), unless("\\bfree\\b")],
    reference: "https://help.aliyun.com/en/model-studio/rate-limit",
  },
  {
    ...throttle,
    id: "openrouter-in-flight-budget",
    name: "Credits are held by requests that are still running",
    override: true,
    match: [status(402), says("in[ _-]flight")],
    reference: "https://openrouter.ai/docs/api_reference/errors",
  },
  {
    ...throttle,
    id: "zhipu-throttle",
    name: "Zhipu codes for concurrency and request rate",
    match: [code(1302, 1303)],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...throttle,
    id: "throttled",
    name: "The text says to slow down",
    match: [
      says(
        "throttl",
        "slow[ _]down",
        "too (?:fast|quickly|frequent)",
        "too many (?:tokens,? please wait|connections)",
        "[过太]于?频繁",
        "[频速]率.{0,6}(?:过[高快]|超|限制|上限)",
        "请求(?:过[多快]|太[多快])",
        "限流",
      ),
      status(400, 403, 429, "5xx", "none"),
      unless("insufficient|不足"),
    ],
    reference: "https://docs.aws.amazon.com/bedrock/latest/userguide/troubleshooting-api-error-codes.html",
  },
];
