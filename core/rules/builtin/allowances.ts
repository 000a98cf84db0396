import { CAUSES } from "./causes.ts";
import {
  code,
  type Draft,
  fact,
  LONG_PERIOD,
  LONG_RATE,
  orSwitch,
  SHORT_WINDOW,
  SOUNDS_TRANSIENT,
  says,
  status,
  text,
  unless,
} from "./vocabulary.ts";

const spent = { ...CAUSES.cap, rank: "wording" } as const;
const CHECK_THE_PLAN = orSwitch("provider", "Check the account's plan and billing");

const LIMIT_WORDS = says(
  String.raw`limit|quota|allocation|allowance|budget|\bcap\b|too many|exceed|exhaust|used (?:up|all)|reached|out of|used your`,
);
/** The provider could not look the limit up, or says that the limit is not the trouble. */
const NO_LIMIT_WAS_HIT =
  "(?:failed|unable) to (?:check|verify|fetch|query)|while (?:checking|verifying)|maintenance|not your usage limit";
/** Rules that read the whole text need this, since a 400 may quote a prompt that has any words in it. */
const OVER_A_LIMIT = status(403, 429, "5xx", "none");
const NOT_A_THROTTLE = unless(...SHORT_WINDOW, NO_LIMIT_WAS_HIT);

/** Limits that reset in hours or never. They often call themselves rate limits. */
export const ALLOWANCE_RULES: Draft[] = [
  {
    ...spent,
    id: "zero-quota",
    name: "The plan's quota for this model is zero",
    rank: "fact",
    neverResets: true,
    ignoresHint: true,
    match: [
      text(String.raw`\blimit:? 0(?!\.?\d| remaining)|quota_?(?:limit_)?value\W{1,10}0\\*"|limit of 0(?![.,]?\d)`),
      says("quota|rate.?limit"),
      OVER_A_LIMIT,
    ],
    advice: orSwitch("model", "The plan does not include this model. Enable billing"),
    reference: "https://github.com/continuedev/continue/issues/12205",
  },
  {
    ...spent,
    id: "google-daily-quota",
    name: "A Google quota that is counted by the day or the month",
    // It may be listed beside per-minute quotas, and comes with their wait. The day is what counts.
    rank: "fact",
    ignoresHint: true,
    match: [
      text(
        String.raw`quota_?(?:id|limit)\W{1,10}\w{0,80}PerDay|for (?:quota )?metric[^*"]{0,160}per[ _]day|Google AI Ultra allowance`,
      ),
      OVER_A_LIMIT,
    ],
    reference: "https://github.com/dimetron/pi-go/pull/177",
  },
  {
    ...spent,
    id: "request-over-token-limit",
    name: "One request is larger than the per-minute token limit",
    rank: "fact",
    reason: "rate-limit",
    neverResets: true,
    ignoresHint: true,
    match: [fact("request-over-limit"), says(...SHORT_WINDOW)],
    advice: [
      "Waiting will not help. Run /compact, or use a model or tier with a higher token limit.",
      "Waiting will not help. Send less, or use a model or tier with a higher token limit.",
    ],
    reference: "https://github.com/TheR1D/shell_gpt/issues/653",
  },
  {
    ...spent,
    id: "long-window-limit",
    name: "An hourly, daily, weekly or monthly limit",
    // pi takes "daily token limit exceeded" for an overflow, and would compact for nothing.
    override: true,
    match: [says(...LONG_PERIOD), LIMIT_WORDS, NOT_A_THROTTLE],
    reference: "https://console.groq.com/docs/errors",
  },
  {
    ...spent,
    id: "long-window-rate",
    name: "A rate counted over an hour or more",
    match: [says(...LONG_RATE), LIMIT_WORDS, NOT_A_THROTTLE],
    reference: "https://console.groq.com/docs/errors",
  },
  {
    ...spent,
    id: "long-window-limit-zh",
    name: "An hourly, daily, weekly or monthly limit (Chinese)",
    match: [
      says(
        "(?:[今每当单本][日天周月]|小时|套餐|[日周月]度?(?=[限额配])).{0,16}(?:上限|限额|额度|配额|限制|最多|用[尽完])",
        "超[过出]了?每[日天周月]|公平使用|明[天日]再",
      ),
      NOT_A_THROTTLE,
    ],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...spent,
    id: "zhipu-plan-limit",
    name: "Zhipu codes for daily, weekly and plan limits",
    rank: "code",
    match: [code("1304", "1308", "1310", "1311", "1313", "1316", "1317", "1318")],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...spent,
    id: "usage-limit",
    name: "A subscription's usage window is used up",
    match: [
      says(
        String.raw`(?:reached|hit|exceeded|exhausted) [\w' -]{0,40}(?:usage|session|plan|inference|message|free|trial) (?:limit|cap|quota|allowance)`,
        "(?:usage|session|plan|free|free tier|trial|key) (?:limit|cap) ?(?:has been |is |was )?(?:reached|exceeded|exhausted|hit|error)",
        String.raw`(?:hit|reached) your (?:(?!rate|request |token )\w+ )?limit\b(?! of \d)|free (?:\w+ )?usage (?:exceeded|exhausted)|out of (?:\w+ )?(?:usage|requests|messages)`,
        "(?:usage|quota|credits|allowance) (?:will )?(?:reset|renew|refresh)(?:e?s)? (?:at|on) ",
        "premium request (?:allowance|quota|limit)|allowance (?:has been |is )?(?:reached|exceeded|exhausted)",
      ),
      // With no word of a plan or a reset, this is how some providers say "slow down".
      unless(
        ...SHORT_WINDOW,
        NO_LIMIT_WAS_HIT,
        String.raw`usage limits?[\w ]{0,20}[.,] please (?:try again|retry)(?! (?:in|at|after|on)\b)`,
      ),
    ],
    reference: "https://github.com/diegosouzapw/OmniRoute/issues/3709",
  },
  {
    ...spent,
    id: "allowance-used",
    name: "What the plan or the key includes has all been used",
    match: [
      says(
        String.raw`(?:used (?:up|all|100%)|exhausted|consumed|r[au]n out of) [\w' ]{0,20}\b(?:free|included|trial|prepaid|purchased|lifetime|plan's)\b`,
        String.raw`(?:reached|hit|exceeded) (?:its|your|the) (?:total|lifetime) (?:\w+ )?(?:limit|quota)|insufficient tokens in`,
        "(?:upgrade(?: your plan)?|(?:buy|purchase) more credits) to (?:continue|keep)|end of your (?:free )?trial|allowance is (?:depleted|spent)",
        String.raw`(?:reached|exceeded) the (?:max\w*|limit) [\w ]{0,30}(?:for|of|on) (?:your|the) (?:current |free )?(?:plan|subscription|trial)`,
        "(?:免费|试用|体验).{0,10}(?:已达.{0,2}上限|用[尽完]|耗尽)|(?:tokens?|资源包|点数) ?已?(?:用[尽完]|耗尽)",
      ),
      unless(...SHORT_WINDOW, ...SOUNDS_TRANSIENT, String.raw`\brate\b|too many requests|context|retr(?:y|ies)`),
    ],
    advice: CHECK_THE_PLAN,
    reference: "https://github.com/NousResearch/hermes-agent/pull/93455",
  },
  {
    ...spent,
    id: "subscription-limit",
    name: "A subscription's own cap, worded as a rate limit",
    match: [says("(?:reached|hit|exceeded) your (?:subscription|membership)(?:'s)? (?:rate )?limit"), NOT_A_THROTTLE],
    reference: "https://github.com/can1357/oh-my-pi/pull/7772",
  },
  {
    ...spent,
    id: "not-in-plan",
    name: "The plan does not include this model",
    neverResets: true,
    match: [
      says(
        "(?:plan|subscription|tier) (?:does ?)?n[o']t (?:yet )?(?:include|cover|allow|support)|usage not included",
        String.raw`not (?:available|included) (?:on|in|for|with) (?:the|your) [\w ]{0,24}(?:plan|tier|subscription)`,
        "requires a subscription|free plans? can only|only available (?:to|for|on) (?:paid|pro|paying)",
        String.raw`(?:for|to) free (?:accounts|users) is limited|with your [\w ]{1,20} plan, upgrade`,
      ),
      unless(...SHORT_WINDOW, String.raw`temporar|\brate\b|burst|traffic|throughput|this many`),
    ],
    advice: orSwitch("model", "Raise the plan"),
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...spent,
    id: "anthropic-subscription",
    name: "An Anthropic subscription's window, or its extra usage",
    // The API's per-minute limits speak of the organization and name their window.
    match: [says("extra usage", "usage credits are required", "exceed your account.s rate limit"), NOT_A_THROTTLE],
    reference: "https://github.com/anthropics/claude-code/issues/45257",
  },
  {
    ...spent,
    id: "gateway-budget",
    name: "A gateway's budget for this key or model is spent",
    match: [
      says(
        "(?:exceeded|crossed|over|out of) ?(?:the |your |its )?budget",
        "budget (?:limit |has been |is )?(?:exceeded|exhausted|reached)",
      ),
      unless(...SHORT_WINDOW, "(?:retry|time|thinking|reasoning|latency|context) budget"),
    ],
    advice: "Ask the gateway's administrator for more budget.",
    reference: "https://github.com/BerriAI/litellm/issues/14144",
  },
  {
    ...spent,
    id: "quota-spent",
    name: "The quota is used up",
    match: [
      says(
        String.raw`insufficient (?:\w+ )?quota|exceeded (?:your |your current |current )(?:token )?quota|quota (?:\w+ |has been )?(?:exceeded|reached)|free [\w ]{0,20}quota`,
        "quota is not enough|prompt tokens limit exceeded|(?:额度|配额|积分|次数).{0,2}(?:不足|用[尽完]|耗尽)",
      ),
      unless(...SHORT_WINDOW, "again later|稍后|^(?:429:? )?allocated quota"),
      { kind: "notPattern", pattern: "#token-limit|PerMinute" },
    ],
    advice: CHECK_THE_PLAN,
    reference: "https://developers.openai.com/docs/guides/error-codes",
  },
  {
    ...spent,
    id: "quota-gone",
    name: "No quota is left, and none is about to come back",
    match: [
      says(
        String.raw`(?:no|out of) (?:remaining |available )?quota\b|(?:quota|free tier) (?:\w+ ){0,5}(?:exhausted|used up|depleted|consumed)`,
        String.raw`(?:exhausted|used up|reached) (?:\w+ ){0,3}quota|总额度|(?:用量|额度)已[达超]|额度为 ?0(?![.\d])|已达.{0,6}使用上限`,
      ),
      unless(...SHORT_WINDOW, "again later|shortly|稍后"),
    ],
    advice: CHECK_THE_PLAN,
    reference: "https://github.com/QwenLM/qwen-code/issues/7841",
  },
  {
    ...spent,
    id: "mentions-billing",
    name: "The text speaks of billing, credits or a quota",
    rank: "clue",
    match: [says("billing|balance|credit|payment|quota|subscription"), status(400, 402, 403, 429, "none")],
    advice: CHECK_THE_PLAN,
    reference: "https://openrouter.ai/docs/api_reference/errors",
  },
];
