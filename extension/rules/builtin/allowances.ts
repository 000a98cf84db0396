import { code, SHORT_WINDOW, type ShippedRule, says, status, unless } from "./vocabulary.ts";

const spent = {
  verdict: "stop",
  reason: "quota",
  waitHint: "Wait for the limit to reset, raise the plan, or switch model with /model.",
} as const;

const LIMIT_WORDS = says("limit|quota|allocation|allowance|\\bcap\\b|too many|exceed|exhaust");
/** The provider could not look the limit up, or mentions a period for another reason. */
const NO_LIMIT_WAS_HIT = "(?:failed|unable) to (?:check|verify|fetch|query)|while (?:checking|verifying)|maintenance";

export function longHintRule(minMs: number): ShippedRule {
  return {
    ...spent,
    id: "long-retry-hint",
    name: "The provider asks for a wait of an hour or more",
    match: [{ kind: "retryHint", minMs }],
    reference: "https://github.com/alex-wolf-ps/dbchatprov2/issues/2",
  };
}

/** Limits that reset in hours or never. They often call themselves rate limits and carry a short hint. */
export const ALLOWANCE_RULES: ShippedRule[] = [
  {
    ...spent,
    id: "zero-quota",
    name: "The plan's quota for this model is zero",
    match: [says("quota|rate.?limit"), says("\\blimit:? 0(?!\\.?\\d)", 'quota_?(?:limit_)?value\\W{1,10}0\\\\*"')],
    waitHint: "The plan does not include this model. Enable billing, or switch model with /model.",
    reference: "https://github.com/continuedev/continue/issues/12205",
  },
  {
    ...spent,
    id: "google-daily-quota",
    name: "A Google quota whose id says PerDay",
    // It may be listed beside per-minute quotas; the day is what counts.
    match: [says("quota_?id\\W{1,10}\\w{0,80}PerDay")],
    reference: "https://github.com/dimetron/pi-go/pull/177",
  },
  {
    ...spent,
    id: "long-window-limit",
    name: "An hourly, daily, weekly or monthly limit",
    match: [
      says(
        // "Upgrade to a monthly plan" names no limit.
        "(?<!to a )(?:hour|dai|week|month)ly",
        "\\d[ -]?(?:h|hour|day)s? (?:\\w+ )?(?:limit|quota|window)",
        "today's|tomorrow|(?:this|for the) (?:day|week|month)|billing (?:cycle|period)",
      ),
      LIMIT_WORDS,
      unless(SHORT_WINDOW),
      unless(NO_LIMIT_WAS_HIT),
    ],
    reference: "https://console.groq.com/docs/errors",
  },
  {
    ...spent,
    id: "long-window-rate",
    name: "A rate counted over an hour or more",
    match: [
      says(
        "per[ _-]?(?:hour|day|week|month|3600 ?s|86400 ?s)",
        "\\b[rt]p[dh]\\b",
        "[a-z] ?/ ?(?:hour|day|week|month)\\b",
        "(?:hour|day|week|month) allocated",
      ),
      LIMIT_WORDS,
      unless(SHORT_WINDOW),
      unless(NO_LIMIT_WAS_HIT),
    ],
    reference: "https://console.groq.com/docs/errors",
  },
  {
    ...spent,
    id: "long-window-limit-zh",
    name: "An hourly, daily, weekly or monthly limit (Chinese)",
    match: [
      says("(?:[今每当单本][日天周月]|小时|套餐).{0,16}(?:上限|限额|额度|配额|限制|用[尽完]|到期|过期)", "公平使用"),
      unless(SHORT_WINDOW),
    ],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...spent,
    id: "zhipu-plan-limit",
    name: "Zhipu codes for daily, weekly and plan limits",
    match: [code(1304, 1308, 1310, 1311, 1313)],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...spent,
    id: "usage-limit",
    name: "A subscription's usage window is used up",
    match: [
      says(
        "(?:reached|hit|exceeded) [\\w' -]{0,40}(?:usage|session|plan|inference) (?:limit|cap)",
        "(?:usage|session|plan|free)[ _]?limit[ _]?(?:has been |is |was )?(?:reached|exceeded|exhausted|error)",
      ),
      unless(SHORT_WINDOW),
    ],
    reference: "https://github.com/diegosouzapw/OmniRoute/issues/3709",
  },
  {
    ...spent,
    id: "subscription-limit",
    name: "A subscription's own cap, worded as a rate limit",
    match: [
      says("(?:reached|hit|exceeded) your (?:subscription|membership)(?:'s)? (?:rate )?limit"),
      unless(SHORT_WINDOW),
    ],
    reference: "https://github.com/can1357/oh-my-pi/pull/7772",
  },
  {
    ...spent,
    id: "plan-ended",
    name: "The plan or trial has ended, or was never bought",
    match: [
      says(
        "(?:subscription|trial|plan|membership)[ _](?:has |is )?(?:expired|ended|lapsed|inactive)",
        "no active (?:subscription|plan)",
        "not[ _]?purchased",
        "(?:订阅|会员|试用).{0,4}[过到]期",
      ),
    ],
    waitHint: "Renew the plan, or switch provider with /model.",
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...spent,
    id: "not-in-plan",
    name: "The plan does not include this model",
    match: [
      says(
        "(?:plan|subscription|tier) (?:does )?not (?:yet )?(?:include|cover|allow|support)",
        "not (?:available|included) (?:on|in|for) (?:the|your) [\\w ]{0,20}(?:plan|tier|subscription)",
      ),
      unless(SHORT_WINDOW, "temporar"),
    ],
    waitHint: "Raise the plan, or switch model with /model.",
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...spent,
    id: "anthropic-subscription",
    name: "An Anthropic subscription's window, or its extra usage",
    // The API's per-minute limits speak of the organization and name their window.
    match: [
      says("extra usage", "usage credits are required", "exceed your account.s rate limit"),
      unless(SHORT_WINDOW),
    ],
    reference: "https://github.com/anthropics/claude-code/issues/45257",
  },
  {
    ...spent,
    id: "gateway-budget",
    name: "A gateway's budget for this key or model is spent",
    match: [
      says(
        "(?:exceeded|crossed|over) ?(?:the |your |its )?budget",
        "budget[ _]?(?:limit |has been |is )?(?:exceeded|exhausted|reached)",
      ),
      unless(SHORT_WINDOW, "(?:retry|time|thinking|reasoning|latency)[ _]budget"),
    ],
    waitHint: "Ask the gateway's administrator for more budget.",
    reference: "https://github.com/BerriAI/litellm/issues/14144",
  },
  {
    id: "request-over-token-limit",
    name: "One request is larger than the per-minute token limit",
    verdict: "stop",
    reason: "rate-limit",
    match: [says("request too large"), says("per min|tpm"), status(413, 429, "none")],
    waitHint: "Waiting will not help. Run /compact, or use a model or tier with a higher token limit.",
    reference: "https://github.com/TheR1D/shell_gpt/issues/653",
  },
];

/** Words that throttles borrow too, so these come after the throttle rules. */
export const SPENT_QUOTA_RULES: ShippedRule[] = [
  {
    ...spent,
    id: "quota-spent",
    name: "The quota is used up",
    match: [
      says(
        "insufficient[ _](?:user[ _])?quota",
        "exceeded your current quota",
        "quota_(?:exhausted|exceeded)",
        "free [\\w ]{0,20}quota",
        "quota is not enough",
        "(?:额度|配额|积分)(?:不足|已?用[尽完]|已?耗尽)",
      ),
      unless(SHORT_WINDOW, "again later", "稍后"),
    ],
    waitHint: "Check the account's plan and billing, or switch provider with /model.",
    reference: "https://developers.openai.com/docs/guides/error-codes",
  },
  {
    ...spent,
    id: "quota-gone",
    name: "No quota is left, and none is about to come back",
    match: [
      says(
        "(?:no|out of) (?:remaining )?quota\\b",
        "quota (?:has been |is )?(?:exhausted|used up|depleted)",
        "总额度|用量已达上限",
      ),
      unless(SHORT_WINDOW),
      unless("again later|shortly|稍后", "(?:in|after) [\\d.]{1,16} ?m?s"),
    ],
    waitHint: "Check the account's plan and billing, or switch provider with /model.",
    reference: "https://github.com/QwenLM/qwen-code/issues/7841",
  },
  {
    ...spent,
    id: "payment-required",
    name: "Status 402",
    match: [status(402), unless("temporar")],
    waitHint: "Check the account's plan and billing, or switch provider with /model.",
    reference: "https://openrouter.ai/docs/api_reference/errors",
  },
];
