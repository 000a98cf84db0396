import { CAUSES } from "./causes.ts";
import { code, type Draft, orSwitch, SHORT_WINDOW, says, status, unless } from "./vocabulary.ts";

/** Only the account's owner can clear these, so once they are proved they beat the user's rules too. */
const unpaid = { ...CAUSES.balance, verdict: "non_retryable", rank: "wording" } as const;
const locked = {
  ...CAUSES.auth,
  verdict: "non_retryable",
  rank: "wording",
  advice: orSwitch("provider", "Ask the provider to restore the account"),
} as const;

const ZHIPU_CODES = "https://docs.z.ai/api-reference/api-code";
/** OpenRouter reserves credit for running requests, and frees it when they end. */
const NOT_A_THROTTLE = unless(...SHORT_WINDOW);

/** The account cannot pay, or has been closed. */
export const ACCOUNT_RULES: Draft[] = [
  {
    ...unpaid,
    id: "balance-empty",
    name: "The account has no money or credits",
    match: [
      says(
        String.raw`(?:insufficient|not enough|negative|zero) (?:\w+ ){0,3}(?<!to )(?:balance|credits?|funds|points)`,
        String.raw`(?:balance|credits?|funds|wallet) (?:\w+ ){0,3}(?:too low|negative|insufficient|not enough|exhausted|depleted|used up|run out|empty|expired)`,
        String.raw`positive (?:credit )?balance|balance (?:is|has fallen) (?:below|zero|[$¥€]?(?:-\d|0(?:\.0+)?(?!\.?\d)))`,
      ),
      NOT_A_THROTTLE,
    ],
    reference: "https://api-docs.deepseek.com/quick_start/error_codes",
  },
  {
    ...unpaid,
    id: "account-unpaid",
    name: "Credits are used up, or a bill is overdue",
    match: [
      says(
        String.raw`(?:out of|requires more|no|n't have (?:any|enough)) (?:\w+ )?(?:credits|funds|balance)`,
        String.raw`(?:used (?:up )?all|depleted|exhausted|exceeded) [\w ]{0,30}credits`,
        "arrear|good standing|past due|unpaid (?:invoice|bill|balance)|pay (?:past|outstanding) invoices",
        "(?:account|bill).{0,20}overdue|overdue.?(?:balance|payment)",
        String.raw`billing (?:\w+ ){0,2}(?:not (?:active|enabled)|disabled|closed|issue)|billing to be enabled|enable billing`,
        "no payment method|(?:payment method|credit card) (?:is required|on file)|please (?:recharge|top up)",
        "add (?:funds|credits|a payment method) to continue|valid payment (?:instrument|method)|^(?:500:? )?payment required",
      ),
      NOT_A_THROTTLE,
    ],
    reference: "https://volcengine.com/docs/82379/1299023",
  },
  {
    ...unpaid,
    id: "balance-empty-zh",
    name: "The account has no money or credits (Chinese)",
    match: [
      says("余额.{0,3}(?:不足|不够|用[尽完]|耗尽)", "欠费|请先?充值|无可用资源包|预扣费.{0,4}失败"),
      NOT_A_THROTTLE,
    ],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...unpaid,
    id: "spend-limit",
    name: "A spending limit is reached",
    match: [
      says(
        String.raw`(?:reached|exceeded|hit) [\w'$. ]{0,40}spend(?:ing)? (?:limit|cap)`,
        "(?:spend(?:ing)?|credit|cost|hard) (?:limit|cap) (?:has been |was |is )?(?:reached|exceeded)",
      ),
      NOT_A_THROTTLE,
    ],
    advice: orSwitch("provider", "Raise the spending limit in the provider's console"),
    reference: "https://developers.openai.com/docs/guides/error-codes",
  },
  {
    ...unpaid,
    id: "zhipu-unpaid",
    name: "Zhipu codes 1113 (in arrears) and 1309 (plan expired)",
    rank: "code",
    match: [code("1113", "1309")],
    reference: ZHIPU_CODES,
  },
  {
    ...CAUSES.balance,
    id: "insufficient-quota",
    name: "OpenAI's code for an account that cannot pay",
    rank: "code",
    // Alibaba sends the same code for its per-minute limit.
    match: [code("insufficient_quota"), { kind: "notPattern", pattern: '#token-limit|"allocated quota exceeded' }],
    reference: "https://help.openai.com/en/articles/5955604-troubleshooting-api-rate-limits-and-429-errors",
  },
  {
    ...CAUSES.balance,
    id: "plan-ended",
    name: "The plan or trial has ended, or was never bought",
    rank: "wording",
    match: [
      says(
        String.raw`(?:subscription|trial|plan|membership|package|promotion|free (?:tier|period)) (?:\w+ ){0,2}(?:expired|ended|lapsed|inactive|discontinued|is over\b(?! ))`,
        "(?:no|not have an?|requires an?) (?:active |valid |paid )+(?:subscription|plan)|not ?purchased|unpurchased",
        "(?:订阅|会员|试用|套餐|资源包).{0,4}[过到]期",
      ),
    ],
    advice: orSwitch("provider", "Renew the plan"),
    reference: ZHIPU_CODES,
  },
  {
    ...CAUSES.balance,
    id: "payment-required",
    name: "Status 402: payment is required",
    rank: "clue",
    match: [status(402)],
    advice: orSwitch("provider", "Check the account's plan and billing"),
    reference: "https://openrouter.ai/docs/api_reference/errors",
  },
  {
    ...locked,
    id: "account-locked",
    name: "The account is suspended or closed",
    match: [
      says(
        String.raw`(?:account|organi[sz]ation|workspace|project|consumer|user)(?: \S{1,60}){0,2} (?:is |was |has been )?(?:suspended|deactivated|disabled|restricted|banned|locked|blocked|terminated|not active)`,
        "(?:deactivated|suspended) (?:account|workspace)|account (?:has been|was|is) (?:flagged|under review)",
        "(?:账[户号]|用户已被).{0,6}(?:锁定|封禁|禁用|冻结|停用|违规)|如需申诉",
      ),
      // A relay that pools accounts takes one out for a moment, and the next request gets another.
      unless(
        String.raw`temporar|upstream account|again later|暂时|临时|稍后|for \d+ (?:sec|min)|too many requests|restricted to \d`,
        "insufficient|balance|billing|spending|invoice|content|prompt",
      ),
    ],
    reference: "https://docs.fireworks.ai/guides/inference-error-codes",
  },
  {
    ...locked,
    id: "access-ended",
    name: "The provider has ended the account's access",
    match: [
      says(
        "access (?:was |is |has been )?(?:terminated|revoked|paused|suspended|disabled)",
        "disabled in this account",
      ),
      unless("temporar|again later|usage limit"),
    ],
    reference: "https://www.kimi.com/code/docs/en/kimi-code/error-reference.html",
  },
  {
    ...locked,
    id: "zhipu-account-locked",
    name: "Zhipu codes for an inactive, missing or locked account",
    rank: "code",
    match: [code("1110", "1111", "1112", "1121")],
    reference: ZHIPU_CODES,
  },
];
