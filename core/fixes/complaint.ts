// The first witness: which part of the request an error speaks of. Providers word the same objection in many ways, but
// they all name the part and say that something is wrong with it, so those two are read and no sentence is matched whole.
import { MAX_TEXT_LENGTH } from "../errors/limits.ts";
import type { ProviderError } from "../errors/provider-error.ts";
import type { Classification, ErrorClass } from "../rules/classification.ts";
import type { FixKind } from "./kinds.ts";
import { isGuarded, TUNING, toWords } from "./vocabulary.ts";

export interface Complaint {
  /** `vague` is a bad request that names no part. Only a fault that can be seen in the request is fixed then. */
  kind: FixKind | "vague";
  /** The provider's sentences, and the field that its body names. */
  text: string;
  /** The same as lower-case words, so that `tool_use`, `toolUse` and "tool use" are one. */
  words: string;
}

/** These are about the account or the content. A changed request that got through would have gone round them. */
const NEVER_FIXED: readonly ErrorClass[] = ["refusal", "cap", "balance", "throttle"];
/** Gateways pass a 400 on as a 5xx, and a stream's error has no status. */
const REFUSING_STATUSES = [null, 400, 401, 404, 413, 415, 422, 500, 501, 502, 503];

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"));
const terms = (...patterns: string[]): RegExp => new RegExp(String.raw`\b(?:${patterns.join("|")})\b`);

const GUARD = anyOf(
  terms("polic(?:y|ies)|safety|moderat\\w+|guardrails?|flagged|sensitive|inappropriate|prohibited|unsafe|nsfw").source,
  terms("content filter\\w*|firewall|waf|blocked|administrator|your (?:plan|tier|subscription)").source,
  "敏感|违规|审核",
);
/** The model's own output was at fault, which the next try may get right. */
const ABOUT_THE_REPLY = terms(
  "failed generation|tool use failed|malformed function call|error parsing tool call|tool call validation failed",
  "(?:model|assistant) (?:produced|generated|returned an?|output)|generated (?:by|invalid)",
  "(?:empty|invalid|malformed) (?:response|reply|completion|stream)|(?<!(?:function|tool) )(?:response|reply) (?:is|was|contained|had)",
);
const TOOL_DEFINITION = anyOf(
  String.raw`\btools ?\d|\btools (?:function|custom)\b`,
  terms("function declarations?|tool (?:config|spec|definitions?|schemas?)|schema|function parameters").source,
  terms("(?:tool|function) names? (?:must be unique|is duplicated)|duplicate (?:tool|function) (?:names?|decl\\w+)")
    .source,
);
const IN_HISTORY = /\b(?:messages?|input|contents) \d/;
const WRONG = anyOf(
  terms(
    "invalid|not|no|cannot|\\w+n't|unable|fail\\w*|must|should|requires?|required|missing|without|only|expect\\w*",
    "un(?:expected|known|supported|recogni[sz]ed|paired|matched|terminated)|exceed\\w*|too|at (?:most|least)|max\\w*|limit",
    "corrupt\\w*|malformed|illegal|bad|incorrect|mismatch\\w*|duplicated?|orphan\\w*|empty|expired|deprecated|truncated|error",
  ).source,
  "不|无|非法|错误|超|缺|必须|失败",
);
const UNKNOWN = anyOf(
  terms(
    "un(?:known|supported|recogni[sz]ed|expected)|extra (?:inputs?|fields?|forbidden)|additional properties|deprecated",
    "(?:not|\\w+n't|no longer) (?:\\w+ ){0,2}(?:support\\w*|permitted|allowed|recogni[sz]ed|available|accepted)",
  ).source,
  "不支持|未知",
);
const TOKENS = terms("tokens?|tpm|context (?:length|window|size|limit)");

const REASONING = anyOf(
  "(?:thinking|thought|reasoning).{0,60}signature|signature.{0,60}(?:thinking|thought|reasoning)",
  terms(
    "encrypted (?:content|reasoning)|(?:thinking|reasoning) (?:blocks?|items?|content|details|parts?)|redacted thinking",
    "item (?:with )?ids?|item .{0,80}of type|input \\d+ (?:id|summary)|(?:content|messages) (?:\\d+ )?(?:thinking|reasoning)",
  ).source,
);
const BAD_CHARACTER = terms(
  "surrogates?|nul|null (?:bytes?|char\\w*)|u0000|0x00|utf ?8|unicode|control char\\w*|hex escape|code ?point",
  "body is not valid json(?!.*empty)",
);
const IMAGE = anyOf(
  terms("images?(?! gen)|vision|multi ?modal|vlm|png|jpe?g|webp|gif|pixels|inline data|mmproj").source,
  "图片|图像|多模态",
);
const BODY_SIZE = anyOf(
  String.raw`\b(?:request|payload|body|entity|content length|message size)\b.{0,40}\b(?:too (?:large|big)|exceed|larger than|over the)(?!.*\b(?:usage|load|demand)\b)`,
  String.raw`\b(?:exceed|max)\w*.{0,30}\b(?:request|payload|body) (?:body|size|bytes)|\blength limit exceeded|请求体`,
);
const BYTES = terms("bytes?|\\d* ?[km]i?b|size|payload|body|entity|too (?:large|big)|length limit");
const CALL = anyOf(terms("(?:tool|function) ?(?:calls?|uses?)|call ids?").source, "工具调用");
const RESULT = terms(
  "(?:tool|function) (?:call )?(?:results?|outputs?|responses?|messages?)|role tool|tool role|tool ids?",
);
const CALL_FIELD = anyOf(
  String.raw`\b(?:tool|function)(?: (?:calls?|use|response))?(?: \d+)?(?: function)?(?: 's)? (?:name|arguments?|args|input)\b`,
  String.raw`\binput \d+ (?:name|arguments)\b|\b(?:arguments|name) (?:of|for|in) (?:the |a )?(?:tool|function)`,
  String.raw`\barguments\b.{0,40}\bjson\b|\bjson\b.{0,40}\barguments\b`,
  // Python servers parse stored arguments and pass on the parser's words, or those of their chat template.
  String.raw`^(?:\d+ )?(?:unterminated string|expecting (?:value|property name|delimiter)|extra data)\b|pairs from a mapping`,
);
const PAIRING = terms(
  "ids?|follow\\w*|preced\\w+|previous|after|before|correspond\\w*|match\\w*|mismatch\\w*|without|found|missing|number",
  "orphan\\w*|duplicate\\w*|unique|order|respon\\w+|single|pair\\w*",
);
/** The model has no tools, or a setting for them is refused. */
const NO_TOOLS = /\bsupports? (?:tool|function)|\bparallel tool|\btool choice/;
const OUTPUT_LIMIT = terms(
  "max(?:imum)? ?(?:output |completion |new )?tokens?|(?:output|completion) tokens?|max gen len|num predict",
);
const OVER_LIMIT = anyOf(
  terms("too (?:large|big|high)|exceed\\w*|range|at most|(?:less|greater|larger|more) than|above|between|up to").source,
  String.raw`\b(?:maximum|limit|be in|illegal|invalid)\b|[<>≤]|范围|超|非法`,
);
/** The prompt and the reply do not fit together, or the limit is too low. Neither is the model's output limit. */
const OTHER_LIMIT = terms(
  "context|(?:input|prompt) (?:tokens?|length|and)|model len|seq len|total tokens|below|at least|credits|afford|reached",
);
const CONTENT = anyOf(
  terms("contents?|text|parts?|messages? (?:\\d+|at|with|must)|(?:assistant|user) message").source,
  "内容",
);
const EMPTY = anyOf(
  terms("empty|blank|null|nil|none ?type|white ?space|at least (?:one|1) (?:part|char\\w*|content|item)").source,
  terms("(?:content|text) (?:field )?(?:is )?(?:required|missing)|missing (?:field )?(?:content|text)").source,
  terms("content or tool calls|one initialized field|must have (?:a text|content)").source,
  "为空",
);
const PARAMETER = anyOf(
  terms("param(?:eter)?s?|fields?|arguments?|propert(?:y|ies)|keys?|name|inputs|value").source,
  "参数",
);
const DEVELOPER_ROLE = /\bdeveloper\b.*\b(?:roles?|system|assistant)\b|\brole\b.*\bdeveloper\b/;
/** Parts and settings that we cannot change. An error that names one is not vague. */
const OTHER_PART = terms(
  "tools|tool (?:use|choice|calling)|function calling|roles?|prefill|system|pdf|documents?|audio|video|files?|headers?",
  "api key|memory|template|stream|endpoints?|region|location|organization|account",
);

const has = (words: string, ...patterns: RegExp[]): boolean => patterns.every((pattern) => pattern.test(words));

/** The names that an error singles out: in quotes, or beside a word such as "parameter". */
function namesIn(text: string): string[] {
  const named =
    /["'`]([\w.[\]]{2,80})\\?["'`]|(?:param(?:eter)?|field|argument|supplied|property)s?\W{1,4}([\w.]{2,80})|([\w.]{2,80}): (?:extra|unknown|unsupported)/gi;
  return Array.from(text.matchAll(named), (match) => match[1] ?? match[2] ?? match[3] ?? "");
}

function namesParameter({ text, words }: Omit<Complaint, "kind">): boolean {
  if (DEVELOPER_ROLE.test(words)) return true;
  if (TUNING.test(words)) return !TOKENS.test(words) || UNKNOWN.test(words) || /budget/.test(words);
  const namesField = namesIn(text).some((name) => /[a-z][_.A-Z]\w/.test(name));
  return (
    namesField && has(words, UNKNOWN, PARAMETER) && !OTHER_PART.test(words) && !/\bmodel (?:name|id)\b/.test(words)
  );
}

/** The order matters where an error names two parts: the more particular one comes first. */
function partNamed(said: Omit<Complaint, "kind">, status: number | null): FixKind | "other" | undefined {
  const { text, words } = said;
  const guarded = /\bstore\b/.test(words) || namesIn(text).some(isGuarded);
  if (TOOL_DEFINITION.test(words) && !IN_HISTORY.test(words)) {
    return has(words, UNKNOWN, /\b(?:strict|cache control|eager input streaming)\b/) ? "parameter" : "other";
  }
  if (!TOKENS.test(words) && (status === 413 || has(words, BODY_SIZE, BYTES))) {
    return /\bimages? (?:\w+ )?(?:exceeds|is too|too large)|\d+ images/.test(words) ? "image" : "payload-size";
  }
  if (!WRONG.test(words)) return undefined;
  if (REASONING.test(words) && !/\b(?:param include|cache control)\b/.test(words)) return "thinking";
  if (BAD_CHARACTER.test(words)) return "text";
  if (IMAGE.test(words)) return "image";
  if (CALL_FIELD.test(words)) return "tool-arguments";
  if (has(words, CONTENT, EMPTY) && !/\b(?:call|use) id\b/.test(words)) return "empty-content";
  if ((CALL.test(words) || RESULT.test(words)) && PAIRING.test(words) && !NO_TOOLS.test(words)) {
    return "tool-pairing";
  }
  if (guarded) return "other";
  if (OUTPUT_LIMIT.test(words)) {
    if (OTHER_LIMIT.test(words)) return "other";
    if (UNKNOWN.test(words) && !/\d{4}/.test(words)) return "parameter";
    if (OVER_LIMIT.test(words)) return "max-tokens";
  }
  if (namesParameter(said)) return "parameter";
  return OTHER_PART.test(words) || TOKENS.test(words) ? "other" : undefined;
}

/** OpenAI's bodies name the field in `param` and FastAPI's in `loc`, and then the sentence may not. */
function fieldsNamedInBody(text: string): string[] {
  const fields = /["'](?:param\\*["']: ?\\*["']([\w.[\]]{1,80})|loc\\*["']: ?[[(]([^\])]{1,160}))/g;
  return Array.from(text.slice(0, MAX_TEXT_LENGTH).matchAll(fields), ([, param, loc = ""]) => {
    return `param ${
      param ??
      loc
        .match(/\w+/g)
        ?.filter((step) => step !== "body")
        .join(".")
    }`;
  });
}

/** Links, ids and models' names hold any words, and so does a list of what would have been accepted. */
const NOT_ABOUT_THE_REQUEST =
  /https?:\/\/\S+|\(?request[ _]id\W.*|expected one of.*|\b(?:supported|valid|allowed) (?:values|parameters|fields)\b.*|\b[\w.]+(?:[-/:][\w.]+)*-[\w.]*\d[\w./:-]*|\b[\w.]*\d[\w.]*(?:-[\w.]+)+/gi;

/** What an error objects to, if that is something which a changed request may put right. */
export function readComplaint(error: ProviderError, { errorClass }: Classification): Complaint | undefined {
  const { status, quotedStatus, networkCode, stage } = error;
  if (NEVER_FIXED.includes(errorClass) || !REFUSING_STATUSES.includes(status)) return undefined;
  if (networkCode || stage === "decode") return undefined;
  const text = [error.message, ...fieldsNamedInBody(error.text)].join("\n");
  const words = toWords(text.replace(NOT_ABOUT_THE_REQUEST, " "));
  const withCodes = `${words} ${toWords(error.codes.join(" "))}`;
  if (GUARD.test(withCodes) || ABOUT_THE_REPLY.test(withCodes)) return undefined;

  const part = partNamed({ text, words }, status);
  if (part === "other") return undefined;
  // Ids of stored reasoning belong to one account, so another account's are refused as if the key were wrong.
  if (errorClass === "auth" && part !== "thinking") return undefined;
  if (errorClass === "overflow" && !["payload-size", "image", "max-tokens"].includes(part ?? "")) return undefined;
  if (part) return { kind: part, text, words };
  const isBadRequest = [status, quotedStatus].some((code) => code === 400 || code === 422);
  return isBadRequest && ["bad_request", "unknown"].includes(errorClass) ? { kind: "vague", text, words } : undefined;
}

/** The kind of fix that an error's text points to. Whether one is made also depends on the request. */
export function fixKindOf(error: ProviderError, classification: Classification): FixKind | null {
  const kind = readComplaint(error, classification)?.kind;
  return kind === undefined || kind === "vague" ? null : kind;
}
