import { code, SHORT_WINDOW, type ShippedRule, says, unless } from "./vocabulary.ts";

const unpaid = {
  verdict: "non_retryable",
  reason: "quota",
  waitHint: "Top up the account or check its plan, or switch provider with /model.",
} as const;

const locked = {
  verdict: "non_retryable",
  reason: "auth",
  waitHint: "Ask the provider to restore the account, or switch provider with /model.",
} as const;

/** Only the account's owner can clear these, whatever status they come with. They beat every other rule. */
export const ACCOUNT_RULES: ShippedRule[] = [
  {
    ...unpaid,
    id: "balance-empty",
    name: "The account has no money or credits",
    match: [
      says(
        "insufficient[ _]?(?:\\w+ ){0,3}(?<!to )(?:balance|credits?|funds)",
        "(?:balance|credits?)[ _](?:is |are |has been |have been )?(?:too low|negative|insufficient|not.enough|exhausted|depleted)",
      ),
      // OpenRouter reserves credit for running requests, and frees it when they end.
      unless(SHORT_WINDOW),
    ],
    reference: "https://api-docs.deepseek.com/quick_start/error_codes",
  },
  {
    ...unpaid,
    id: "account-unpaid",
    name: "Credits are used up, or a bill is overdue",
    match: [
      says(
        "(?:out of|not enough|requires more|no(?: remaining)?) credits",
        "used (?:up )?all [\\w ]{0,20}credits",
        "arrear",
        "(?:account|bill).{0,20}overdue",
        "overdue.?(?:balance|payment)",
        "billing_not_active",
        "unpaid invoice",
      ),
      unless(SHORT_WINDOW),
    ],
    reference: "https://volcengine.com/docs/82379/1299023",
  },
  {
    ...unpaid,
    id: "balance-empty-zh",
    name: "The account has no money or credits (Chinese)",
    match: [says("余额(?:不足|已?用[尽完]|已?耗尽)", "欠费", "请先?充值", "无可用资源包"), unless(SHORT_WINDOW)],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...unpaid,
    id: "spend-limit",
    name: "A spending limit is reached",
    match: [
      says(
        "(?:reached|exceeded|hit) [\\w' ]{0,30}spend(?:ing)? (?:limit|cap)",
        "(?:spend(?:ing)?|credit)[ _](?:limit|cap)[ _](?:has been |was )?(?:reached|exceeded)",
        "hard[ _]limit[ _](?:has been )?reached",
      ),
      unless(SHORT_WINDOW),
    ],
    waitHint: "Raise the spending limit in the provider's console, or switch provider with /model.",
    reference: "https://developers.openai.com/docs/guides/error-codes",
  },
  {
    ...unpaid,
    id: "zhipu-unpaid",
    name: "Zhipu codes 1113 (in arrears) and 1309 (plan expired)",
    match: [code(1113, 1309)],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...locked,
    id: "account-locked",
    name: "The account is suspended or closed",
    match: [
      says(
        "(?:account|organization|workspace)(?: \\S{1,60})?[ _](?:is |was |has been )?(?:suspended|deactivated|disabled|banned|locked|terminated|not active)",
        "(?:账[户号]|用户已被).{0,6}(?:锁定|封禁|禁用|冻结|停用|违规)",
      ),
      // A relay that pools accounts takes one out for a moment, and the next request gets another.
      unless("temporar", "upstream account", "again later", "暂时", "临时", "稍后"),
    ],
    reference: "https://docs.fireworks.ai/guides/inference-error-codes",
  },
  {
    ...locked,
    id: "access-ended",
    name: "The provider has ended the account's access",
    match: [says("access[ _](?:was |has been )?(?:terminated|revoked)"), unless("temporar", "again later")],
    reference: "https://www.kimi.com/code/docs/en/kimi-code/error-reference.html",
  },
  {
    ...locked,
    id: "zhipu-account-locked",
    name: "Zhipu codes for an inactive, missing or locked account",
    match: [code(1110, 1111, 1112, 1121)],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
];
