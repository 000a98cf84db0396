import { CAUSES, type CauseName } from "./causes.ts";
import { code, type Draft, finishReasons, NOT_REFUSED, SOUNDS_TRANSIENT, status, unless } from "./vocabulary.ts";

interface CodeTable {
  /** Who defined the codes. Other providers and gateways pass them on or copy them, so they count from anyone. */
  owner: string;
  reference: string;
  codes: Partial<Record<CodedCause, string>>;
}

/** Codes that name one cause. Each cause of each owner becomes a rule, such as `openai-balance`. */
const TABLES: Record<string, CodeTable> = {
  openai: {
    owner: "OpenAI",
    reference: "https://developers.openai.com/docs/guides/error-codes",
    codes: {
      balance:
        "credit_balance_exhausted organization_spend_limit_exceeded project_spend_limit_exceeded api_key_spend_limit_exceeded billing_not_active",
      cap: "organization_usage_limit_exceeded",
      auth: "invalid_api_key",
      overflow: "context_length_exceeded",
      throttle: "slow_down",
      overloaded: "server_is_overloaded",
    },
  },
  chatgpt: {
    owner: "ChatGPT",
    reference: "https://github.com/router-for-me/CLIProxyAPI/issues/1666",
    codes: { cap: "usage_limit_reached" },
  },
  "chatgpt-login": {
    owner: "ChatGPT",
    reference: "https://github.com/Loongphy/codex-auth/pull/80",
    codes: { auth: "token_invalidated refresh_token_expired refresh_token_reused" },
  },
  anthropic: {
    owner: "Anthropic",
    reference: "https://platform.claude.com/docs/api/rate-limits",
    codes: { balance: "enforced_spend_limit_reached" },
  },
  google: {
    owner: "Google",
    reference: "https://github.com/liuw1535/antigravity2api-nodejs/issues/44",
    codes: { cap: "QUOTA_EXHAUSTED" },
  },
  bedrock: {
    owner: "Bedrock",
    reference: "https://docs.aws.amazon.com/bedrock/latest/userguide/troubleshooting-api-error-codes.html",
    codes: {
      auth: "AccessDeniedException IncompleteSignature InvalidClientTokenId NotAuthorized FTUFormNotFilled",
      overloaded: "ModelNotReadyException",
      timeout: "ModelTimeoutException",
    },
  },
  openrouter: {
    owner: "OpenRouter",
    reference: "https://openrouter.ai/docs/api_reference/errors",
    codes: { overloaded: "provider_overloaded" },
  },
  groq: {
    owner: "Groq",
    reference: "https://console.groq.com/docs/errors",
    codes: { overloaded: "capacity_exceeded", garbled: "tool_use_failed" },
  },
  together: {
    owner: "Together",
    reference: "https://docs.together.ai/docs/rate-limits",
    codes: { throttle: "dynamic_request_limited dynamic_token_limited" },
  },
  zhipu: {
    owner: "Zhipu",
    reference: "https://docs.z.ai/api-reference/api-code",
    codes: { refusal: "1301", "model-gone": "1211 1221 1222", auth: "1220" },
  },
  kimi: {
    owner: "Kimi",
    reference: "https://platform.kimi.ai/docs/api/errors.md",
    codes: { refusal: "content_filter", auth: "invalid_authentication_error incorrect_api_key_error" },
  },
  minimax: {
    owner: "MiniMax",
    reference: "https://platform.minimax.io/docs/api-reference/errorcode.md",
    codes: { balance: "1008 insufficient_balance_error", cap: "2056", refusal: "1026" },
  },
  alibaba: {
    owner: "Alibaba",
    reference: "https://www.alibabacloud.com/help/en/model-studio/developer-reference/error-code",
    codes: {
      balance: "Arrearage",
      refusal: "DataInspectionFailed data_inspection_failed",
      throttle: "Throttling.RateQuota",
    },
  },
  volcengine: {
    owner: "Volcengine",
    reference: "https://www.volcengine.com/docs/82379/1299023",
    codes: {
      balance: "AccountOverdueError",
      refusal: "SensitiveContentDetected InputTextSensitiveContentDetected InputImageSensitiveContentDetected",
      "model-gone": "InvalidEndpointOrModel ModelNotOpen UnsupportedModel",
    },
  },
  "workers-ai": {
    owner: "Workers AI",
    reference:
      "https://github.com/cloudflare/cloudflare-docs/blob/0309c8bed23afe438f28fd5026b5a7999e653081/src/content/docs/workers-ai/platform/errors.mdx",
    codes: { cap: "3036", auth: "3023", "model-gone": "5007 3042", overloaded: "3040" },
  },
  "new-api": {
    owner: "new-api",
    reference: "https://doc.tokendog.io/en/api-reference/guide/error-codes",
    codes: {
      balance: "insufficient_user_quota pre_consume_token_quota_failed",
      refusal: "sensitive_words_detected prompt_blocked",
      "model-gone": "model_not_found model_price_error",
      "bad-request": "convert_request_failed invalid_api_type",
    },
  },
  finish: {
    owner: "The reply's finish reason",
    reference: "https://www.npmjs.com/package/@earendil-works/pi-ai",
    codes: {
      garbled: finishReasons(
        "MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL malformed_tool_use malformed_model_output schema_enforcement_failed",
      ),
      auth: finishReasons("PUP_LIMITED_DISABLED"),
      "bad-request": finishReasons("MISSING_THOUGHT_SIGNATURE TOO_MANY_TOOL_CALLS"),
      server: finishReasons("error abort"),
    },
  },
};

const MEANINGS = {
  overflow: "the context is too long",
  balance: "the account cannot pay",
  cap: "an allowance is used up",
  refusal: "the content was refused",
  "model-gone": "there is no such model",
  auth: "access is refused",
  forbidden: "the request is forbidden",
  "bad-request": "the request is wrong",
  overloaded: "no capacity",
  throttle: "a rate limit",
  timeout: "a timeout",
  garbled: "the model's output was broken",
  server: "a fault of the server",
} satisfies Partial<Record<CauseName, string>>;

type CodedCause = keyof typeof MEANINGS;

const DOCUMENTED_CODES = Object.entries(TABLES).flatMap(([prefix, { owner, reference, codes }]) =>
  (Object.entries(codes) as [CodedCause, string][]).map(
    ([cause, list]): Draft => ({
      ...CAUSES[cause],
      id: `${prefix}-${cause}`,
      name: `${owner}: ${MEANINGS[cause]}`,
      rank: "code",
      match: [code(...list.split(" "))],
      reference,
    }),
  ),
);

function broadCodes(cause: CodedCause, list: string, ...conditions: Draft["match"]): Draft {
  return {
    ...CAUSES[cause],
    id: `broad-code-${cause}`,
    name: `A general error type: ${MEANINGS[cause]}`,
    rank: "clue",
    match: [code(...list.split(" ")), ...conditions],
    reference: "https://www.developersdigest.tech/errors/api/openai-api",
  };
}

/** These types only repeat the status. Providers file spent allowances as `rate_limit_error`, and outages as anything. */
const BROAD_CODES = [
  broadCodes(
    "throttle",
    "rate_limit_error rate_limit_exceeded rate_limited rate_limit_reached_error RateLimitExceeded RESOURCE_EXHAUSTED ThrottlingException Throttling",
  ),
  broadCodes(
    "server",
    "server_error api_error internal_error internal_server_error service_unavailable_error INTERNAL UNAVAILABLE ModelStreamErrorException ModelErrorException",
    NOT_REFUSED,
  ),
  broadCodes(
    "auth",
    "authentication_error AuthenticationError UNAUTHENTICATED",
    status(400, 401, 403, 500, "none"),
    unless(...SOUNDS_TRANSIENT),
  ),
  broadCodes(
    "forbidden",
    "permission_error PermissionDeniedError AccessDenied PERMISSION_DENIED",
    status(400, 403, 500, "none"),
    unless(...SOUNDS_TRANSIENT),
  ),
  broadCodes(
    "bad-request",
    "invalid_request_error invalid_request not_found_error BadRequest BadRequestError InvalidParameter invalid_parameter_error INVALID_ARGUMENT NOT_FOUND ValidationException ResourceNotFoundException 1210 1212 1213 1214 1215",
    status(400, 404, 405, 409, 410, 415, 422, 500, "none"),
    unless(...SOUNDS_TRANSIENT),
  ),
];

export const CODE_RULES = [...DOCUMENTED_CODES, ...BROAD_CODES];
