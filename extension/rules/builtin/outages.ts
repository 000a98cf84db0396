import { code, NOT_REFUSED, type ShippedRule, says, status, unless } from "./vocabulary.ts";

const overloaded = {
  verdict: "retryable",
  reason: "overloaded",
  waitHint: "The provider is busy. Try again in a few minutes, or switch model with /model.",
} as const;

const server = {
  verdict: "retryable",
  reason: "server",
  waitHint: "Check the provider's status page, or switch provider with /model.",
} as const;

const CLOUDFLARE_ERRORS =
  "https://github.com/cloudflare/cloudflare-docs/blob/0cc0c37f2562870765528dc81993cae97e2f8f0d/src/content/docs/fundamentals/reference/error-responses.mdx";

/** Comes early: a web page can hold any words, and none of them is about this request. */
export const ERROR_PAGE_RULE: ShippedRule = {
  ...server,
  id: "proxy-error-page",
  name: "A proxy answered with a web page and a passing 5xx",
  match: [status(500, 502, 503, 504, 520, 521, 522, 523, 524), says("^[^{]{0,80}<(?:!doctype )?html")],
  reference: CLOUDFLARE_ERRORS,
};

/** Faults of the provider, known by their wording. */
export const NAMED_OUTAGE_RULES: ShippedRule[] = [
  {
    ...overloaded,
    id: "no-capacity",
    name: "The provider is out of capacity",
    match: [
      says(
        "overload",
        "(?:at|no|over|out of|insufficient) capacity",
        "capacity[ _](?:exceeded|exhausted|reached)",
        "(?:too|is|are|server|system) busy",
        "high (?:demand|load|traffic)",
        "heavy load",
        "insufficient_system_resource",
      ),
      unless("quota will reset"),
    ],
    reference: "https://console.groq.com/docs/flex-processing",
  },
  {
    ...overloaded,
    id: "no-free-worker",
    name: "The provider has no worker free for the request",
    match: [
      says(
        "queue (?:is )?full",
        "no (?:healthy|available) (?:upstream|backend|worker|instance|replica|slot)",
        "no (?:instances?|workers?|slots?) available",
        "resource[ _](?:has been )?exhausted",
      ),
      NOT_REFUSED,
      unless("quota|billing"),
    ],
    reference: "https://ai.google.dev./docs/troubleshooting",
  },
  {
    ...overloaded,
    id: "no-capacity-zh",
    name: "The provider is out of capacity (Chinese)",
    match: [
      says("访问量过大", "繁忙", "过载", "负载.{0,5}(?:饱和|[过较]高|上限)", "拥[挤堵]", "排队", "(?:算力|资源)紧张"),
    ],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...overloaded,
    id: "zhipu-overloaded",
    name: "Zhipu codes for a busy model",
    match: [code(1305, 1312)],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...overloaded,
    id: "model-warming-up",
    name: "The model is still loading",
    match: [
      says(
        "(?:model|engine) ?(?:is )?(?:not ?ready|(?:currently |still )?loading)",
        "loading model\\W*(?:type|$)",
        "warming up",
      ),
      status(429, 503, "none"),
    ],
    reference: "https://docs.aws.amazon.com/bedrock/latest/userguide/troubleshooting-api-error-codes.html",
  },
  {
    ...server,
    id: "server-restarting",
    name: "The model's server crashed, or is being restarted",
    match: [
      says(
        "(?:model|runner|engine|worker) (?:has |was )?(?:crashed|unloaded|unexpectedly stopped)",
        "(?:is|are) (?:restarting|shutting down)",
        "(?:down for|under|undergoing) maintenance",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/tobocop2/lilbee/pull/491",
  },
  {
    ...server,
    id: "zhipu-passing-fault",
    name: "Zhipu codes for a failed account look-up and a network error",
    match: [code(1120, 1234), says("[\\u4e00-\\u9fff]|network|again")],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
];

/** The last resort: the status, or the provider's own advice. */
export const STATUS_OUTAGE_RULES: ShippedRule[] = [
  {
    id: "too-many-requests",
    name: "Status 429 with no sign of a spent allowance",
    verdict: "retryable",
    reason: "rate-limit",
    match: [status(429), unless("billing|balance|credit|quota exceeded|payment")],
    waitHint: "Run fewer agents at once, or raise retry.maxRetries in pi's settings.",
    reference: "https://platform.claude.com/docs/api/rate-limits",
  },
  {
    id: "rate-limit-with-billing-link",
    name: "A plain rate limit that links to a billing page",
    verdict: "retryable",
    reason: "rate-limit",
    override: true,
    match: [
      status(429),
      says("rate[ _]limit[ _](?:reached|exceeded)", "too many requests"),
      says("/billing"),
      unless("balance|credit|quota"),
    ],
    waitHint: "Run fewer agents at once, or raise retry.maxRetries in pi's settings.",
    reference: "https://console.groq.com/docs/errors",
  },
  {
    ...overloaded,
    id: "overloaded-status",
    name: "Status 498 (Groq) or 529 (Anthropic, MiniMax)",
    match: [status(498, 529), unless("token")],
    reference: "https://console.groq.com/docs/errors",
  },
  {
    ...server,
    id: "timeout-status",
    name: "Status 408, 499, 504, 522 or 524",
    reason: "timeout",
    match: [status(408, 499, 504, 522, 524)],
    reference: CLOUDFLARE_ERRORS,
  },
  {
    ...server,
    id: "server-error-status",
    name: "Status 500, 502 or 503, or Cloudflare cannot reach the provider",
    match: [status(500, 502, 503, 520, 521, 523)],
    reference: CLOUDFLARE_ERRORS,
  },
  {
    ...server,
    id: "cloudflare-tunnel",
    name: "Status 530 with Cloudflare's code for a tunnel that is down",
    match: [status(530), says("\\b1033\\b", "tunnel")],
    reference: CLOUDFLARE_ERRORS,
  },
  {
    ...server,
    id: "generation-failed",
    name: "The provider failed while it was working on the request",
    match: [
      says(
        "server had an error",
        "^model stream error",
        "(?:backend|upstream)[ _](?:error|failure)",
        "is unable to process your request",
        "error injected into",
        "(?:模型|上游)(?:服务)?(?:异常|错误|请求失败)",
      ),
      NOT_REFUSED,
      unless("invalid|quota|billing|unauthori|forbidden|blocked|\\b40[0-4]\\b"),
    ],
    reference: "https://developers.openai.com/docs/guides/error-codes",
  },
  {
    ...server,
    id: "server-fault",
    name: "The text names a fault of the server",
    match: [
      says(
        "bad gateway",
        "something went wrong",
        "(?:an|the) (?:unexpected |internal |unknown )?error occurred while",
        "(?:temporar(?:y|ily)|currently) (?:unavail|fail|error)",
        "(?:服务器?|系统|内部)(?:内部)?(?:错误|异常)",
        "暂时?不可用",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/earendil-works/pi/issues/8138",
  },
  {
    ...server,
    id: "told-to-retry",
    name: "The provider says to try again later",
    match: [
      says(
        "(?:try again|retry) (?:later|shortly|soon|in a (?:moment|few|bit|minute))",
        "(?:please |[.!] )(?:try again|retry)(?: (?:the|this) request)?\\W*$",
        "稍[后候]再?重?试",
        "请重(?:试|新发送)",
        '"retryable": ?true',
      ),
      NOT_REFUSED,
      unless("quota|billing|log ?in|sign in|api key", "invalid|too (?:large|long|big)|safety|policy|flagged"),
    ],
    reference: "https://github.com/earendil-works/pi/issues/5617",
  },
];
