import { CAUSES } from "./causes.ts";
import { code, type Draft, finishReasons, SOUNDS_TRANSIENT, says, status, unless } from "./vocabulary.ts";

const badRequest = { ...CAUSES["bad-request"], rank: "wording" } as const;
const LASTING = unless(...SOUNDS_TRANSIENT);
const blocked = {
  ...CAUSES.refusal,
  advice: "Take out what the policy objects to, or ask whoever runs the gateway.",
} as const;
const REFUSING_REASONS =
  "content_filter content_filtered guardrail_intervened refusal sensitive SAFETY BLOCKLIST PROHIBITED_CONTENT SPII RECITATION IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION MODEL_ARMOR ESCALATION LANGUAGE";
const PI_AI = "https://www.npmjs.com/package/@earendil-works/pi-ai";
const GATEWAY_GUARDRAILS = "https://openrouter.ai/docs/api_reference/errors";
const GATEWAY_400 = "https://github.com/decolua/9router/issues/4077";

/** The request itself is the problem. Gateways and local servers often send these as 500. */
export const REFUSAL_RULES: Draft[] = [
  {
    ...CAUSES.refusal,
    id: "finish-refusal",
    name: "The reply's finish reason: the content was refused",
    // The text is then the model's explanation, which can have any words in it.
    rank: "fact",
    match: [code(...finishReasons(REFUSING_REASONS).split(" "))],
    reference: PI_AI,
  },
  {
    ...blocked,
    id: "legal-block",
    name: "Status 451: the request is blocked for legal reasons",
    rank: "fact",
    match: [status(451)],
    reference: "https://www.rfc-editor.org/rfc/rfc7725.html",
  },
  {
    ...blocked,
    id: "blocked-by-policy",
    name: "A policy or a scanner blocked what the request holds",
    rank: "wording",
    match: [
      says(
        String.raw`\b(?:dlp|pii|phi)\b|data (?:loss|leak\w*) (?:prevention|protection)|personal(?:ly identifiable)? (?:data|information)`,
        "(?:detected|found) in (?:the |your )?(?:prompt|conversation)|(?:secrets?|credentials?|keys?|tokens?) (?:was |were )?detected",
        String.raw`(?:blocked|denied|rejected|refused|prohibited) (?:by|under|due to|because of) [\w' -]{0,40}(?:polic(?:y|ies)|firewall|\bwaf\b|filter|scanner|terms)`,
      ),
      unless("rate.?limit|quota|timed? ?out|unavailable|data policy|content (?:filter|polic)"),
    ],
    reference: GATEWAY_GUARDRAILS,
  },
  {
    ...blocked,
    id: "forbidden-content",
    name: "A 403 that speaks of a policy, or of what the request holds",
    rank: "clue",
    match: [
      says(
        "polic(?:y|ies)|violat|detected|contains?\\b|prompt|content|filter|guardrail|moderat|sensitive|敏感|违规|拦截",
      ),
      status(403),
    ],
    reference: GATEWAY_GUARDRAILS,
  },
  {
    ...CAUSES.refusal,
    id: "content-filter",
    name: "A content filter refused the prompt or the reply",
    rank: "wording",
    match: [
      says(
        "content (?:filter|policy|management|exists|moderation|safety|blocked)|data inspection|considered high risk",
        "(?:sensitive|inappropriate|prohibited|unsafe|harmful|violative) (?:words|content|information)|new sensitive",
        String.raw`(?:was|been|is|content|prompt|input) flagged\b|\bflagged (?:as|for|by)|usage (?:polic|guidelines)|safety (?:system|filter|polic|check|reasons|settings)|guardrail (?:block|interven)`,
        "content [^.]{0,50}(?:is|was) blocked|censorship|violat\\w+ (?:our|the) (?:\\w+ )?(?:polic|terms)",
        "the model refused|(?:cannot|can't) (?:assist|help) with (?:that|this)|prompt (?:was )?blocked|(?:cyber|bio) policy|responsible ai policy|moderation (?:block|system)",
        String.raw`(?:blocked|denied|rejected) by [\w ]{0,20}(?:guardrail|moderation|safety)|violated guardrail|(?:jailbreak|prompt injection)[\w ]{0,12}detected`,
        "(?:output|response|candidate) (?:was )?(?:blocked|filtered)|policy violation|sensitive topic|illegal content|内容安全|敏感字",
        "敏感(?:词|内容|信息)|内容.{0,6}(?:违规|不合规|审[核查]|不安全)|违禁|不安全的?内容|(?:安全|风控|合规)(?:策略|审[核查]|拦截)",
      ),
      unless(
        ...SOUNDS_TRANSIENT,
        "account (?:has been|was|is) flagged|timed? ?out|(?:service|filter) (?:is )?(?:unavailable|down)",
      ),
    ],
    reference: "https://github.com/MiniMax-AI/MiniMax-M3/issues/11",
  },
  {
    ...badRequest,
    id: "unsupported-input",
    name: "The model or server cannot take this kind of input",
    match: [
      says(
        String.raw`(?:input|image|tool|vision|parameter|role|calling|thinking|streaming)s?\W{0,3} (?:is |are )?not supported`,
        "(?<!(?:plan|tier|subscription) )does ?n[o']t support|unsupported (?:param|value|content|image|media)",
        "requires --|not a multimodal|is incompatible with|cannot unmarshal \\w+ into go struct field (?:\\w*request|\\.?message)|no endpoints found that support|不支持",
      ),
      unless(...SOUNDS_TRANSIENT, String.raw`must be verified|\brate\b|地区`),
    ],
    reference: "https://github.com/ggml-org/llama.cpp/issues/15377",
  },
  {
    ...badRequest,
    id: "chat-template",
    name: "The server cannot render this conversation, or load this model",
    match: [
      says(
        "jinja (?:exception|template)|roles must alternate|system message must be|(?:apply|render\\w*) (?:the )?(?:chat|prompt) template",
        String.raw`unknown (?:renderer|model architecture)|no user query found|or more assistant messages|\bat row \d+, column \d+`,
      ),
    ],
    advice: "Update the server, or check the model's chat template and its compat settings in models.json.",
    reference: "https://github.com/lyracode-app/Lyra-Code/issues/30",
  },
  {
    ...badRequest,
    id: "broken-history",
    name: "The conversation is in a form that the server rejects",
    match: [
      says(
        "no tool (?:output|call) found for|without `?tool result|must be (?:followed by|a response to)|failed to parse (?:messages|tools)",
        "missing a thought signature|invalid `?signature`? in|reasoning content[^.]{0,40}(?:missing|passed back)|encrypted content.{0,60}not",
      ),
      LASTING,
    ],
    advice: ["Go back with /tree to before the reply that broke it, or start a new session.", "Start a new session."],
    reference: "https://www.kimi.com/code/docs/en/kimi-code/error-reference.html",
  },
  {
    ...CAUSES["model-gone"],
    id: "unknown-model",
    name: "The provider or relay has no such model",
    rank: "wording",
    match: [
      says(
        String.raw`(?:model|deployment)\b[^,;\n]{0,80}(?:not (?:be )?found|not exist|decommissioned|retired|sunset|deprecated|end of life|no longer (?:available|supported))`,
        String.raw`model(?: \S{1,80}| .{1,80} is| is)? not (?:supported|available (?:for|on|via) (?!your|this|the current))`,
        String.raw`(?:unknown|invalid|incorrect|unsupported|not a valid|no such|not found the) model\b(?! (?:output|response|arch))`,
        "no available channel|no endpoints found|unknown provider for model|no models? loaded|non-serverless model",
        "no longer (?:available|supported)\\W+please (?:switch|use|update|upgrade|migrate)",
        "模型.{0,40}(?:不存在|已下线|未配置)|模型名[字称]?错误|无可用的?渠道|可用渠道不存在",
      ),
      LASTING,
    ],
    reference: "https://github.com/songquanpeng/one-api/issues/2223",
  },
  {
    ...CAUSES["model-gone"],
    id: "model-too-large",
    name: "The server cannot load the model, most often for lack of memory",
    rank: "wording",
    reason: "server",
    match: [
      says(
        "requires more (?:system |gpu )?memory|model (?:request )?(?:is )?too large for (?:the )?(?:system|memory)",
        "runner process has terminated: .{0,80}(?:out of memory|unable to allocate)|(?:unable|failed) to load (?:the )?(?:model|runner)|error loading model",
        "model failed to load|model loading was stopped|memory layout cannot be allocated",
      ),
    ],
    advice: "Use a smaller model or quantisation, or free memory on the server.",
    reference: "https://github.com/continuedev/continue/issues/11767",
  },
  {
    ...badRequest,
    id: "invalid-field",
    name: "A field of the request is unknown, missing or wrong",
    match: [
      says(
        "(?:unknown|unrecognized|missing required) (?:field|parameter|request argument)|an invalid argument",
        String.raw`invalid (?:api )?param(?:eter)?s?\b(?! error| exception)|invalid schema|exceeding the maximum of \d+ allowed`,
      ),
      // A gateway that cannot read the provider's reply has the same complaints.
      unless(...SOUNDS_TRANSIENT, "response|reply|cuda"),
    ],
    reference: GATEWAY_400,
  },
  {
    ...CAUSES.misconfigured,
    id: "setup-incomplete",
    name: "pi lacks a setting that it needs to send the request",
    // These are the adapters' own words, and no request has left.
    rank: "code",
    match: [
      says(
        "^vertex ai requires a|^(?:invalid )?azure open ?ai base url|^invalid timeout ms|^custom fetch is not supported",
        "^web socket transport is not available|^unsupported google thinking level mapping",
      ),
      status("none"),
    ],
    reference: PI_AI,
  },
  {
    ...badRequest,
    id: "invalid-request",
    name: "A 4xx that says what is wrong with the request",
    rank: "clue",
    // A bare 400 from a gateway may hide any upstream fault, so the status alone is not enough.
    match: [
      says(
        "invalid|validation|require[ds]|missing|unknown|unrecognized|unsupported|expected|malformed|improperly|exceed|duplicate",
        "not (?:a |be )?(?:found|allowed|permitted|enabled|exist|valid|supported|match|empty)|(?:must|should|cannot|can't|may not) ",
        "bad request|not (?:one of|the same)|m(?:ax|in)imum|incorrect|is blank|is empty|only (?:allowed|supported|one)",
        "too (?:large|long|big|many(?! requests))|at (?:most|least)|out of range|(?:supported|valid|allowed) range|deserializ|(?:to|not) (?:parse|process|decode)|参数|无效|非法|格式|不能|必须|缺少",
      ),
      status(400, 404, 405, 410, 415, 422, 500, 501, "none"),
      // OpenRouter: a resend may reach another upstream, which accepts the signature.
      unless(...SOUNDS_TRANSIENT, "corrupted thought signature", "(?:unknown|unexpected) (?:\\w+ )?error"),
    ],
    reference: GATEWAY_400,
  },
  {
    ...badRequest,
    id: "names-request-part",
    name: "A 400 that names a part of the request",
    rank: "clue",
    match: [
      says(
        String.raw`\b(?:messages|tools?|functions?|roles?|schema|param(?:eter)?s?|fields?|propert(?:y|ies)|images?|thinking|reasoning|temperature|max tokens)\b|/chat/completions`,
      ),
      status(400),
      unless(...SOUNDS_TRANSIENT, "corrupted thought signature|internal|backend|unavailable|timed? ?out|connection"),
    ],
    reference: GATEWAY_400,
  },
  {
    ...badRequest,
    id: "not-found-status",
    name: "Status 404, 405, 410, 415, 422 or 501: this address does not serve such a request",
    rank: "clue",
    match: [status(404, 405, 410, 415, 422, 501)],
    advice: "Check the base URL, the API type and the model's id in models.json.",
    reference: "https://docs.together.ai/docs/error-codes",
  },
];
