import { type ShippedRule, SOUNDS_TRANSIENT, says, status, unless } from "./vocabulary.ts";

const badRequest = {
  verdict: "stop",
  reason: "bad-request",
  waitHint: "The same request would fail again. Check the model's entry in models.json, or switch model with /model.",
} as const;

const auth = {
  verdict: "stop",
  reason: "auth",
  waitHint: "Run /login or check the API key, and that it may use this model.",
} as const;

/** The request itself is the problem. Gateways and local servers often send these as 500. */
export const NAMED_REFUSAL_RULES: ShippedRule[] = [
  {
    id: "content-filter",
    name: "A content filter refused the prompt or the reply",
    verdict: "stop",
    reason: "content-filter",
    match: [
      says(
        "content[ _](?:filter|policy|management|exists)",
        "sensitive[ _](?:words|content)",
        "new_sensitive",
        "data_?inspection",
        "inappropriate content",
        "prohibited_content",
        "敏感(?:词|内容|信息)",
        "内容.{0,4}(?:违规|不合规)",
      ),
      unless(SOUNDS_TRANSIENT),
    ],
    waitHint: "Reword the prompt, or go back with /tree to before the text that set the filter off.",
    reference: "https://github.com/MiniMax-AI/MiniMax-M3/issues/11",
  },
  {
    ...auth,
    id: "bad-credentials",
    name: "The key or token is wrong or has expired",
    match: [
      says(
        "(?:invalid|incorrect|missing)[ _-](?:x-)?api[ _-]?key",
        "api key (?:not valid|(?:is |has )?(?:invalid|expired|(?:been )?(?:disabled|revoked)))",
        "authentication_?error",
        "invalid_grant",
      ),
      unless(SOUNDS_TRANSIENT),
    ],
    reference: "https://developers.openai.com/docs/guides/error-codes",
  },
  {
    ...auth,
    id: "bad-credentials-zh",
    name: "The key or token is wrong or has expired (Chinese)",
    match: [says("无效的?(?:令牌|密钥)", "令牌.{0,4}(?:无效|过期|不可用)", "未提供令牌"), unless(SOUNDS_TRANSIENT)],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...badRequest,
    id: "unsupported-input",
    name: "The model or server cannot take this kind of input",
    match: [
      says(
        "(?:input|images?|tools?|vision|parameter|model|role)s?\\W{0,3} (?:is |are )?not supported",
        "does not support",
        "unsupported[ _](?:param|value|model|content)",
        "requires --jinja",
        "convert_request_failed",
        "不支持",
      ),
      unless("temporar|again later|overload|稍后"),
    ],
    reference: "https://github.com/ggml-org/llama.cpp/issues/15377",
  },
  {
    ...badRequest,
    id: "chat-template",
    name: "The server cannot render this conversation, or load this model",
    match: [
      says(
        "jinja exception",
        "roles must alternate",
        "system message must be",
        "unknown (?:renderer|model architecture)",
      ),
    ],
    waitHint: "Update the server, or check the model's chat template and its compat settings in models.json.",
    reference: "https://github.com/lyracode-app/Lyra-Code/issues/30",
  },
  {
    ...badRequest,
    id: "unknown-model",
    name: "The provider or relay has no such model",
    match: [
      says(
        "model_not_found",
        "model \\S{1,80} (?:not found|does not exist)",
        "model.{0,80}(?:decommissioned|retired|no longer (?:available|supported))",
        "no available channel",
        "模型不存在",
        "无可用的?渠道",
      ),
      unless("temporar|again later|overload|稍后|饱和"),
    ],
    waitHint: "Check the model's id, and that this key or group may use it.",
    reference: "https://github.com/songquanpeng/one-api/issues/2223",
  },
  {
    id: "model-too-large",
    name: "The model does not fit into the server's memory",
    verdict: "stop",
    reason: "server",
    match: [
      says(
        "requires more (?:system |gpu )?memory",
        "model (?:request )?(?:is )?too large for (?:the )?(?:system|memory)",
      ),
    ],
    waitHint: "Use a smaller model or quantisation, or free memory on the server.",
    reference: "https://github.com/continuedev/continue/issues/11767",
  },
  {
    id: "untrusted-certificate",
    name: "The endpoint's TLS certificate is not trusted",
    verdict: "stop",
    reason: "transport",
    match: [
      says(
        "self[ _-]signed[ _]cert",
        "unable[ _]to[ _](?:verify|get)[ _][\\w ]{0,20}(?:cert|signature)",
        "cert(?:ificate)?[ _]has[ _]expired",
        "ERR_TLS_CERT_ALTNAME",
        "signed by unknown authority",
      ),
    ],
    waitHint: "Check the base URL and any proxy. For a private CA, set NODE_EXTRA_CA_CERTS.",
    reference: "https://github.com/vastsa/PI-Desktop/issues/714",
  },
];

/** Broad, so they come after every rule that recognises a passing fault. */
export const STATUS_REFUSAL_RULES: ShippedRule[] = [
  {
    ...auth,
    id: "access-denied",
    name: "Status 401 or 403",
    match: [status(401, 403), unless(SOUNDS_TRANSIENT)],
    reference: "https://openrouter.ai/docs/api_reference/errors",
  },
  {
    ...auth,
    id: "account-denied",
    name: "Status 401 or 403, about the account or region",
    match: [
      status(401, 403),
      says("(?:for|in) (?:this |your )?(?:account|region|country)"),
      unless("temporar|later|rate.?limit"),
    ],
    reference:
      "https://github.com/cloudflare/cloudflare-docs/blob/0309c8bed23afe438f28fd5026b5a7999e653081/src/content/docs/workers-ai/platform/errors.mdx",
  },
  {
    ...badRequest,
    id: "invalid-request",
    name: "A 4xx that says what is wrong with the request",
    // A bare 400 from a gateway may hide any upstream fault, so the status alone is not enough.
    match: [
      status(400, 404, 405, 415, 422),
      says(
        "invalid|validation|required|missing|unknown|unrecognized|expected|malformed|exceeds|参数|无效|非法",
        "not (?:found|allowed|permitted|enabled|exist)|(?:must|should) (?:be|have|not)",
      ),
      // OpenRouter: a resend may reach another upstream, which accepts the signature.
      unless("thought signature"),
      unless(SOUNDS_TRANSIENT),
    ],
    reference: "https://github.com/decolua/9router/issues/4077",
  },
  {
    ...badRequest,
    id: "wrapped-bad-request",
    name: "A gateway passes on a refusal of the request as 500",
    match: [
      status(500),
      says("bad_?request_?error", "invalid[ _]param", "\\[invalid_request_error\\]"),
      unless(SOUNDS_TRANSIENT),
    ],
    reference: "https://github.com/decolua/9router/issues/4077",
  },
];
