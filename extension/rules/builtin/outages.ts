import { code, NOT_REFUSED, type ShippedRule, says, status, unless } from "./vocabulary.ts";

const overloaded = {
  verdict: "retryable",
  reason: "overloaded",
  waitHint: "The provider is busy. Try again in a few minutes, or switch model with /model.",
} as const;

const transport = {
  verdict: "retryable",
  reason: "transport",
  waitHint: "Check the network, DNS and any proxy between you and the provider.",
} as const;

const garbled = {
  verdict: "retryable",
  reason: "decode",
  waitHint: "If it keeps happening, check the gateway in between, or switch model with /model.",
} as const;

const server = {
  verdict: "retryable",
  reason: "server",
  waitHint: "Check the provider's status page, or switch provider with /model.",
} as const;

const CLOUDFLARE_ERRORS =
  "https://github.com/cloudflare/cloudflare-docs/blob/0cc0c37f2562870765528dc81993cae97e2f8f0d/src/content/docs/fundamentals/reference/error-responses.mdx";

/** Faults of the provider or the link, known by their wording. */
export const NAMED_OUTAGE_RULES: ShippedRule[] = [
  {
    ...overloaded,
    id: "no-capacity",
    name: "The provider is out of capacity",
    match: [
      says(
        "overload",
        "(?:at|no|over|out of|insufficient) capacity",
        "capacity[ _](?:exceeded|exhausted)",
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
    id: "no-capacity-zh",
    name: "The provider is out of capacity (Chinese)",
    match: [says("访问量过大", "繁忙", "过载", "负载.{0,3}(?:饱和|[过较]高)", "拥[挤堵]", "(?:算力|资源)紧张")],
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
      says("model ?(?:is )?(?:not ?ready|(?:currently |still )?loading)", "loading model\\W*(?:type|$)", "warming up"),
      status(429, 503, "none"),
    ],
    reference: "https://docs.aws.amazon.com/bedrock/latest/userguide/troubleshooting-api-error-codes.html",
  },
  {
    ...server,
    id: "zhipu-passing-fault",
    name: "Zhipu codes for a failed account look-up and a network error",
    match: [code(1120, 1234), says("[\\u4e00-\\u9fff]|network|again")],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
  {
    ...garbled,
    id: "garbled-stream",
    name: "The reply could not be parsed",
    match: [
      says(
        "malformed (?:server-sent|sse|json|chunk)",
        "could not parse .{0,20}(?:sse|json)",
        "incomplete json",
        "unexpected end of (?:json|data|stream)",
        "in json at position",
        "error decoding response",
        "json parse error",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/openclaw/openclaw/issues/52679",
  },
  {
    ...garbled,
    id: "garbled-tool-call",
    name: "The model produced a broken tool call; another sample may be whole",
    match: [
      says(
        "malformed_function_call",
        "tool_use_failed",
        "failed to call a function",
        "(?:error parsing|failed to parse) tool call",
      ),
    ],
    reference: "https://github.com/mcowger/plexus/pull/748",
  },
  {
    ...transport,
    id: "stream-cut",
    name: "The stream ended before the reply did",
    match: [
      says(
        "\\bEOF\\b",
        "premature",
        "incomplete ?(?:chunked|read|message|stream|response)",
        "stream[ _](?:\\w+[ _]){0,2}(?:error|closed|ended|reset|failed|interrupted|disconnected)",
        "^terminated",
        "empty (?:response|stream)",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/can1357/oh-my-pi/issues/11745",
  },
  {
    ...transport,
    id: "connection-broken",
    name: "The connection broke",
    match: [
      says(
        "(?:connection|socket) (?:was )?(?:error|reset|closed|lost|aborted|dropped|hang up)",
        "(?:peer|server|side) (?:closed|disconnected)",
        "broken pipe",
        "bad[ _]record[ _]mac",
        "goaway",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/aj47/dotagents-mono/issues/163",
  },
  {
    ...transport,
    id: "network-unreachable",
    name: "The provider or its upstream could not be reached",
    match: [
      says(
        "\\bE(?:CONN\\w+|NETUNREACH|HOSTUNREACH|NETDOWN|PIPE|AI_AGAIN)\\b",
        "UND_ERR_SOCKET",
        "ERR_HTTP2_",
        "fail(?:ed)? to \\w+ (?:to )?upstream",
        "error sending request",
        "网络(?:错误|异常|波动)",
        "连接.{0,3}(?:中断|断开|重置|失败)",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/vastsa/PI-Desktop/issues/714",
  },
  {
    ...server,
    id: "timeout",
    name: "The request timed out on the way or at the provider",
    reason: "timeout",
    match: [says("timed? ?out", "deadline[ _]exceeded", "超时"), NOT_REFUSED],
    reference: "https://ai.google.dev./docs/troubleshooting",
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
    id: "server-fault",
    name: "The text names a fault of the server",
    match: [
      says(
        "bad gateway",
        "something went wrong",
        "(?:an|the) (?:unexpected |internal |unknown )?error occurred while",
        "^model stream error",
        "temporar(?:y|ily) (?:unavail|fail|error)",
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
        "please (?:try again|retry)\\W*$",
        "稍[后候]再?重?试",
        "请重试",
        '"retryable": ?true',
      ),
      NOT_REFUSED,
      unless("quota|billing|log ?in|sign in|api key"),
    ],
    reference: "https://github.com/earendil-works/pi/issues/5617",
  },
];
