import { CAUSES } from "./causes.ts";
import { code, type Draft, says, status, text, unless } from "./vocabulary.ts";

const overloaded = { ...CAUSES.overloaded, rank: "wording" } as const;
const server = { ...CAUSES.server, rank: "clue" } as const;

const CLOUDFLARE_ERRORS =
  "https://github.com/cloudflare/cloudflare-docs/blob/0cc0c37f2562870765528dc81993cae97e2f8f0d/src/content/docs/fundamentals/reference/error-responses.mdx";
const ZHIPU_CODES = "https://docs.z.ai/api-reference/api-code";
/** With a status these words add nothing, and the rule for that status speaks for the error. */
const NO_STATUS = status("none", 424);

/** Faults of the provider. */
export const OUTAGE_RULES: Draft[] = [
  {
    ...overloaded,
    id: "no-capacity",
    name: "The provider is out of capacity",
    match: [
      says(
        "overload(?:ed|ing)|(?:server|system|service) overload|(?:is|temporarily) unable to (?:process your|handle the) request",
        "(?:at|no|over|out of|insufficient|system|full|maximum) capacity|insufficient system resource",
        "capacity (?:temporarily )?(?:exceeded|exhausted|reached|constraint|limit)|(?:too|is|are|currently|server|system|service|model|engine) bus[yi]",
        "(?:high|heavy|peak) (?:demand|load|traffic|volume)|capacity is full|too many users|under heavy|saturated|congest|(?:spikes?|surge) in (?:demand|traffic)",
        "(?:not|n't) (?:have )?(?:enough|sufficient) (?:capacity|resources)|processing too many requests",
      ),
      unless("model loading was stopped"),
    ],
    reference: "https://console.groq.com/docs/flex-processing",
  },
  {
    ...overloaded,
    id: "no-free-worker",
    name: "The provider has no worker free for the request",
    match: [
      says(
        "queue (?:is )?full|pending requests exceeded|admission ceiling|too many connections|resource exhausted(?:\\. please|: )",
        "no (?:available|free|idle|eligible) (?:backend|worker|instance|replica|slot|device|node|gpu)|no (?:instances?|workers?|slots?) available|workers are busy",
      ),
    ],
    reference: "https://ai.google.dev./docs/troubleshooting",
  },
  {
    ...overloaded,
    id: "no-capacity-zh",
    name: "The provider is out of capacity (Chinese)",
    match: [
      says(
        "(?:访问|请求)量[过较]大|人数[过较太]多|(?:繁|服务器?|系统|模型)正?忙|过载|负载.{0,5}(?:饱和|[过较]高|上限)|拥[挤堵]|排队|(?:算力|资源)(?:紧张|不足)",
      ),
    ],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...overloaded,
    id: "zhipu-overloaded",
    name: "Zhipu codes for a busy model",
    rank: "code",
    match: [code("1305", "1312")],
    reference: ZHIPU_CODES,
  },
  {
    ...overloaded,
    id: "model-warming-up",
    name: "The model is still loading",
    match: [
      says(
        "(?:model|engine)(?: .{1,80} is| is)? (?:not ready|(?:currently |still )?loading(?! was| failed))",
        "^(?:503:? )?loading model|warming up|scaling up|cold start",
      ),
      status(429, 503, "none"),
    ],
    reference: "https://docs.aws.amazon.com/bedrock/latest/userguide/troubleshooting-api-error-codes.html",
  },
  {
    ...overloaded,
    id: "overloaded-status",
    name: "Status 498 (Groq) or 529 (Anthropic, MiniMax)",
    rank: "clue",
    match: [status(498, 529), unless("token")],
    reference: "https://console.groq.com/docs/errors",
  },
  {
    ...server,
    id: "server-restarting",
    name: "The model's server crashed, faltered, or is being restarted",
    rank: "wording",
    match: [
      says(
        "(?:model|runner|engine|worker)(?: process)? (?:has |was |is )?(?:crashed|terminated(?!: .*(?:memory|allocate|loading))|unloaded|reloaded|dead|unexpectedly stopped)",
        "(?:is|are) (?:restarting|shutting down)|(?:down for|under|undergoing) maintenance|no healthy (?:upstream|backend)",
        "degraded function|detected in generation|circuit (?:breaker )?(?:is )?(?:open|tripped)",
      ),
      status("none", "5xx", 400),
    ],
    reference: "https://github.com/tobocop2/lilbee/pull/491",
  },
  {
    ...server,
    id: "internal-fault",
    name: "A 500 or 503 that names a fault inside the server",
    // Such a fault can use any words, so this disputes a stop that would rest on them.
    rank: "wording",
    match: [
      says(
        "(?<!api )connection (?:reset|refused|error|closed)|cuda error(?!: out of memory)|(?:attribute|key|index) error|database",
        String.raw`service error|healthy|at the moment|right now|returned 50\d|denied: /`,
      ),
      status(500, 503),
    ],
    reference: "https://github.com/tobocop2/lilbee/pull/491",
  },
  {
    ...server,
    id: "gateway-account-refused",
    name: "A gateway's own account was refused upstream, and it calls that a fault of the server",
    // The user's account is sound, and the next request may go out on another of the gateway's.
    rank: "wording",
    match: [code("server_error"), says("upstream"), status(401, 402, 403)],
    reference: "https://github.com/theopenco/llmgateway/pull/1734",
  },
  {
    ...server,
    id: "zhipu-passing-fault",
    name: "Zhipu codes for a failed account look-up and a network error",
    rank: "wording",
    // Other providers use these short numbers too.
    match: [code("1120", "1234"), says(String.raw`[\u4e00-\u9fff]|network|again`)],
    reference: ZHIPU_CODES,
  },
  {
    ...CAUSES.timeout,
    id: "timeout-status",
    name: "Status 408, 499 or 504, or a proxy's own status for a timeout",
    rank: "clue",
    match: [status(408, 499, 504, 522, 524, 598, 599)],
    reference: CLOUDFLARE_ERRORS,
  },
  {
    ...server,
    id: "server-error-status",
    name: "Status 500, 502 or 503, or Cloudflare cannot reach the provider",
    match: [status(500, 502, 503, 507, 520, 521, 523, 525)],
    reference: CLOUDFLARE_ERRORS,
  },
  {
    ...server,
    id: "cloudflare-tunnel",
    name: "Status 530 with Cloudflare's code for a tunnel that is down",
    match: [status(530), text(String.raw`\b1033\b|tunnel`)],
    reference: CLOUDFLARE_ERRORS,
  },
  {
    ...server,
    id: "generation-failed",
    name: "The provider failed while it was working on the request",
    match: [
      says(
        "server had an error|^operation failed|failed to (?:create|start|open|generate) (?:the |a )?(?:stream|completion|response)",
        "(?:backend|upstream|inference|generation) (?:request |service |provider )?(?:error|fail)|provider returned (?:an )?error",
        String.raw`(?:all|every) (?:\w+ )?(?:providers?|upstreams?|backends?|channels?) (?:have |has )?failed|(?:compute|prediction|streaming) error`,
        "^(?:codex )?response failed|error injected into|(?:模型|上游)(?:服务)?(?:异常|错误|请求失败)",
      ),
      NO_STATUS,
      unless("invalid|quota|billing|unauthori|forbidden|blocked"),
    ],
    reference: "https://developers.openai.com/docs/guides/error-codes",
  },
  {
    ...server,
    id: "server-fault",
    name: "The text names a fault of the server",
    match: [
      says(
        "bad gateway|something went wrong|(?:server|internal|service) (?:error|failure|exception)|service (?:is )?unavailable",
        "(?:an|the) (?:unexpected |internal |unknown )?error (?:has )?occurred (?:while|during|in)|encountered an? (?:\\w+ )?(?:error|issue|problem)",
        String.raw`(?:unknown|unexpected|transient) error|\b(?:upstream|provider|backend|gateway|engine)\b[^.]{0,30}(?:fail|unavailable|\bdown\b)`,
        String.raw`\b(?:server|service|backend|engine|inference)\b[\w ]{0,20} (?:crashed|unhealthy|degraded)|gone wrong|an error occurred\W*$`,
        "(?:an? (?:error|issue|problem)|trouble) (?:while )?(?:processing|generating|serving)|returned no (?:choices|content|output)|not return any|推理(?:异常|失败)|服务不可用",
        "(?:temporar(?:y|ily)|currently) (?:unavail|fail|error|offline|down|unable)|(?:服务器?|系统|内部)(?:内部)?(?:错误|异常)|暂时?不可用",
      ),
      NO_STATUS,
      // pi writes the last of these when it has no cause to give, and older versions wrote it for a refusal.
      unless("invalid|not found|unsupported", "^an unknown error occurred$"),
    ],
    reference: "https://github.com/earendil-works/pi/issues/8138",
  },
  {
    ...server,
    id: "told-to-retry",
    name: "The provider says to try again",
    match: [
      says(
        String.raw`(?:try again|retry) (?:later|shortly|soon|in a (?:moment|few|bit|minute)|(?:in|after) \d)|(?:can|please) retry|try your request again`,
        String.raw`(?:please |[.!] )(?:try again|retry)(?: (?:the|this) request)?\W*$|稍[后候]再?重?试|请重(?:试|新发送)`,
      ),
      NO_STATUS,
      unless(
        "quota|billing|usage|credits|too many messages",
        "log ?in|sign in|api key|invalid|too (?:large|long|big)|safety|policy",
      ),
    ],
    reference: "https://github.com/earendil-works/pi/issues/5617",
  },
  {
    ...server,
    id: "marked-retryable",
    name: "The body says that the error can be retried",
    namesNoCause: true,
    match: [{ kind: "jsonPath", path: "error.retryable", operator: "equals", value: "true" }],
    reference: CLOUDFLARE_ERRORS,
  },
  {
    ...server,
    id: "refused-for-now",
    name: "A 4xx that calls its own cause temporary",
    match: [
      says(
        "temporar(?:y|ily) (?:unavailable|error|failure|issue)|service (?:is )?unavailable|timed out|(?:again|retry) (?:later|shortly)",
        "internal (?:server )?error(?!\\.algo)|bad gateway|connection reset|timeout while|(?:backend|service) (?:timeout|error)|backend unavailable",
        "failed to get response from provider|upstream connect error|upstream.{0,40}model is unavailable",
        "unable to verify your membership|in progress.{0,20}retry|暂时?不可用|稍[后候]再?重?试",
      ),
      status(400, 401, 402, 403, 404, 409, 422),
      unless("invalid|suspend|denied|expired|(?:log|sign) ?in\\b|参数|无效"),
    ],
    reference: "https://www.kimi.com/code/docs/en/kimi-code/error-reference.html",
  },
];
