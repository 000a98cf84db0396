// The first witness: which part of the request an error speaks of. Providers word one objection in many ways, but all
// of them name the part, so that is what is read. No sentence is matched whole.
import { MAX_TEXT_LENGTH } from "../errors/limits.ts";
import type { ProviderError } from "../errors/provider-error.ts";
import type { Classification, ErrorClass } from "../rules/classification.ts";
import type { FixKind } from "./kinds.ts";
import { isGuarded, TUNING, terms, toWords } from "./vocabulary.ts";

interface Wording {
  /** The provider's sentences, and the field that its body names. */
  text: string;
  /** The same as lower-case words, so that `tool_use`, `toolUse` and "tool use" are one. */
  words: string;
}

export interface Complaint extends Wording {
  /** `vague` is a bad request that names no part. Only a fault that can be seen in the request is fixed then. */
  kind: FixKind | "vague";
}

/** These are about the account or the content. A changed request that got through would have gone round them. */
const NEVER_FIXED: readonly ErrorClass[] = ["refusal", "cap", "balance", "throttle"];
const GUARD = terms(
  "polic(?:y|ies)|safety|moderat\\w+|guardrails?|flagged|sensitive|inappropriate|prohibited|unsafe|nsfw|content filter\\w*",
  "firewall|waf|blocked|administrator|your (?:plan|tier)|subscription|敏感|违规|审核",
);
/** The model's own output was at fault, which the next try may get right. */
const ABOUT_THE_REPLY = terms(
  "failed generation|tool use failed|malformed function call|error parsing tool call|tool call validation failed",
  "(?:model|assistant) (?:produced|generated|output)|generated (?:by|invalid)|returned (?:an? )?(?:empty|no|invalid)",
  "(?:empty|invalid|malformed) (?:response|reply|completion|stream)|(?<!(?:function|tool|original) )response (?:is|was|contained|had)",
);

const BLAMES_THE_REQUEST = [400, 401, 404, 413, 415, 422];
/** Gateways pass a 400 on as a 5xx, and a stream's error has no status. Then the words must find fault with something. */
const MAY_HIDE_A_400 = [null, 500, 501, 502, 503, 507];
const FINDS_FAULT = terms(
  "invalid|not|no|cannot|\\w+n't|must|should|requires?|required|missing|without|only|expect\\w*|ensure|parse|decode",
  "un(?:expected|known|supported|recogni[sz]ed|terminated)|exceed\\w*|too|at (?:most|least)|corrupt\\w*|malformed|illegal",
  "bad request|mismatch\\w*|duplicated?|empty|deprecated|不|无效|非法|超|缺|必须",
);

const TOKENS = terms("tokens?|tpm|context (?:length|window|size|limit)");
const UNKNOWN = terms(
  "un(?:known|supported|recogni[sz]ed|expected)|extra(?:neous)? (?:inputs?|fields?|key)|additional properties|deprecated",
  "(?:not|\\w+n't|no longer) (?:\\w+ ){0,2}(?:support\\w*|permitted|allowed|recogni[sz]ed|available|accepted)|不支持|未知",
);
const IN_HISTORY = terms("(?:messages?|input|contents) \\d+");
/** These can name an image or a parameter in passing, and are about something else. */
const OTHER_CAUSE = terms("tool choice|memory|oom|blocks with cache control");
const TOOL_DEFINITION = terms(
  "tools (?:\\d+|function|custom)|function (?:declarations?|parameters)|tool (?:config|spec|definitions?)|schemas?",
  "(?:tool|function) names? (?:must be unique|is duplicated)|duplicate (?:tool|function) (?:names?|decl\\w+)",
);
const OPTIONAL_MARKER = terms("strict|cache control|eager input streaming");
const BODY_SIZE = terms(
  "(?:request|payload|body|entity|message) (?:\\w+ ){0,3}too (?:large|big)|too many (?:\\w+ ){0,2}bytes|请求体",
  "(?:payload|body|entity|(?:request|message) size|content length) (?:\\w+ ){0,4}(?:exceed\\w*|larger than|over the)",
  "(?:exceed|max)\\w* (?:\\w+ ){0,4}(?:request|payload|body) (?:body|size|bytes|buffer)|length limit exceeded",
  "request exceeds (?:the )?(?:max\\w* )?(?:allowed )?(?:size|\\d+ ?(?:[km]i?b|bytes))",
);
const ONE_IMAGE_OR_THEIR_NUMBER = terms("images? (?:\\w+ )?(?:exceeds|is too|too large)|\\d+ images");
const REASONING = terms(
  "(?:thinking|thought|reasoning).{0,60}signatures?|signatures?.{0,60}(?:thinking|thought|reasoning)|(?:redacted|expected) thinking",
  "encrypted (?:content|reasoning)|(?:thinking|reasoning) (?:blocks?|items?|content|details|parts?)|blocks? .{0,50}thinking",
  "(?:content|messages) (?:\\d+ )?(?:thinking|reasoning)|message .{0,40}contain thinking",
  // An item is what OpenAI calls each part of a reply that it has given an id.
  "item (?:\\w+ ){0,2}(?:ids?|created|belongs?)|item .{0,80}of type|input \\d+ (?:id|summary|content array)",
);
const BAD_CHARACTER = terms(
  "surrogates?|nul|null (?:bytes?|char\\w*)|u0000|0x00|utf ?8|unicode|control char\\w*|hex escape|code ?point",
);
const IMAGE = terms(
  "images?(?! gen)|vision|multi ?modal|vlm|png|jpe?g|webp|gif|pixels|inline data|data uri|mmproj|图片|图像|多模态",
  "base64|only (?:supports? |accepts? )?text|text only|item type in content|content type .{0,20}text",
);
const CALL_FIELD = terms(
  "(?:tool|function)(?: (?:calls?|use|response))?(?: \\d+)?(?: function)? (?:name|arguments?|args|input)",
  "(?:input|messages) \\d+ (?:name|arguments|input)|(?:arguments|name) (?:of|for|in) (?:the |a )?(?:tool|function)|arguments .{0,40}json",
  // Python servers parse stored arguments, and pass on the words of the parser or of their chat template.
  "unterminated string starting|(?:expecting (?:value|property name|delimiter)|extra data).{0,40} line 1|pairs from a mapping",
);
const CONTENT = terms(
  "contents?|text|parts?|input \\d+ output|messages? (?:\\d+|at|with)|(?:assistant|user) message|内容",
);
const EMPTY = terms(
  "empty|blank|null|nil|none ?type|(?<!trailing )white ?space|at least (?:one|1) (?:parts?|char\\w*|content|item)|为空",
  "(?:content|text) (?:field )?(?:is )?(?:required|missing)|missing .{0,30}(?:content|text|output)",
  "content or tool calls|one initialized field|must (?:have|contain) (?:a text|content)",
);
const CALL_ID = terms("(?:call|use) ids?");
const CALL_OR_RESULT = terms(
  "(?:tool|function) ?(?:calls?|uses?|results?|outputs?|responses?|messages?)|(?:call|tool) ids?|(?<!after )role tool|tool role|工具调用",
);
const PAIRING = terms(
  "ids?|follow\\w*|preced\\w+|previous|after|before|correspond\\w*|match\\w*|mismatch\\w*|without|found|missing|number",
  "orphan\\w*|duplicate\\w*|unique|order|respond\\w*|response to|multiple|pair\\w*",
);
const TOOLS_AS_SUCH = terms("supports? (?:\\w+ )?(?:tool|function)|parallel tool");
const DEVELOPER_ROLE = terms("developer .*(?:roles?|system|assistant)|role .*developer|param messages 0 role");
const OUTPUT_LIMIT = terms(
  "max(?:imum)? ?(?:output |completion |new )?tokens?|(?:output|completion) tokens?|max gen len|num predict",
);
/** The prompt and the reply do not fit together, or the limit is too low. Neither is the model's output limit. */
const OTHER_LIMIT = terms(
  "context (?:length|limit|size)|exceed\\w* .{0,30}context|inputs? (?:tokens?|length|and|max|\\d+)|prompt|in the messages",
  "below|at least|credits|afford|reached",
);
const TOO_HIGH = terms(
  "\\d{4,}|too (?:large|big|high)|exceed\\w*|range|greater than|above|illegal|invalid|范围|超|非法",
);
const PARAMETER = terms("param(?:eter)?s?|fields?|arguments?|propert(?:y|ies)|keys?|name|inputs|value|参数");
const UNREADABLE_BODY = terms(
  "body .{0,30}(?:valid|parse) json(?!.*empty)|parse (?:the )?json body|invalid characters?",
);
/** Parts and settings that we cannot change. An error that names one is not vague. */
const OTHER_PART = terms(
  "tools|tool (?:use|calling|type)|function calling|roles?|prefill|system|pdf|documents?|audio|video|files?|mime type",
  "headers?|api key|template|stream|endpoints?|region|location|organization|account|model (?:name|id)",
);

const has = ({ words }: Wording, ...patterns: RegExp[]): boolean => patterns.every((pattern) => pattern.test(words));

/** The names that an error singles out: in quotes, or beside a word such as "parameter". */
function namesIn({ text }: Wording): string[] {
  const named =
    /["'`]([\w.[\]]{2,80})\\?["'`]|(?:param(?:eter)?|field|argument|supplied|property)s?\W{1,4}([\w.[\]]{2,80})|\b([\w.]{2,80}): (?:extra|unknown|unsupported)/gi;
  return Array.from(text.matchAll(named), (match) => match[1] ?? match[2] ?? match[3] ?? "");
}

/** `other` is a part that no fix changes. */
type Part = FixKind | "other";

function partOfHistory(said: Wording): Part | undefined {
  if (has(said, REASONING) && !/\b(?:param include|cache control)\b/.test(said.words)) return "thinking";
  if (has(said, BAD_CHARACTER)) return "text";
  if (has(said, IMAGE)) return has(said, TOKENS) ? "other" : "image";
  if (has(said, CALL_FIELD)) return "tool-arguments";
  if (has(said, CONTENT, EMPTY) && !has(said, CALL_ID))
    return /\bsystem\b/.test(said.words) ? "other" : "empty-content";
  return has(said, CALL_OR_RESULT, PAIRING) && !has(said, TOOLS_AS_SUCH) ? "tool-pairing" : undefined;
}

function setting(said: Wording): Part | undefined {
  const names = namesIn(said);
  if (has(said, DEVELOPER_ROLE)) return "parameter";
  if (/\bstore\b/.test(said.words) || names.some(isGuarded)) return "other";
  if (has(said, OUTPUT_LIMIT)) {
    if (has(said, OTHER_LIMIT)) return "other";
    if (has(said, UNKNOWN) && !/\d{4}/.test(said.words)) return "parameter";
    return has(said, TOO_HIGH) ? "max-tokens" : "parameter";
  }
  if (has(said, TUNING))
    return has(said, TOKENS) && !has(said, UNKNOWN) && !/budget/.test(said.words) ? "other" : "parameter";
  if (has(said, OTHER_PART) || has(said, TOKENS)) return "other";
  const namesField = names.some((name) => /[a-z\]][_.A-Z]\w/.test(name));
  return namesField && has(said, UNKNOWN, PARAMETER) ? "parameter" : undefined;
}

/** Where an error names two parts, the more particular one counts, and so is asked for first. */
function partNamed(said: Wording, status: number | null): Part | undefined {
  if (has(said, OTHER_CAUSE)) return "other";
  if (has(said, TOOL_DEFINITION) && !has(said, IN_HISTORY)) {
    return has(said, UNKNOWN, OPTIONAL_MARKER) ? "parameter" : "other";
  }
  if ((status === 413 || has(said, BODY_SIZE)) && !has(said, TOKENS) && !/\bheader/.test(said.words)) {
    return has(said, ONE_IMAGE_OR_THEIR_NUMBER) ? "image" : "payload-size";
  }
  return partOfHistory(said) ?? setting(said) ?? (has(said, UNREADABLE_BODY) ? "text" : undefined);
}

/** OpenAI's bodies name the field in `param` and FastAPI's in `loc`, and then the sentence may not. */
function fieldsNamedInBody(text: string): string[] {
  const fields = /["'](?:param\\*["']: ?\\*["']([\w.[\]]{1,80})|loc\\*["']: ?[[(]([^\])]{1,160}))/g;
  return Array.from(text.slice(0, MAX_TEXT_LENGTH).matchAll(fields), ([, param, loc = ""]) => {
    const steps = loc.match(/\w+/g) ?? [];
    return `param ${param ?? steps.filter((step) => step !== "body").join(".")}`;
  });
}

/** Links, ids and models' names can hold any word, and so can a list of what would have been accepted. */
const LINK_ID_OR_LIST =
  /https?:\/\/\S+|request[ _]id\W.*|expected one of.*|\b(?:supported|valid|allowed) (?:values|parameters|fields)\b.*/gi;
const HYPHENATED = /(model\W{1,3})?\b\w[\w./:]{0,60}-[\w./:-]{1,80}/gi;

function wordingOf(error: ProviderError): Wording {
  const sentences = error.message.replace(/^[45]\d\d\b:?\s*/, "");
  const text = [sentences, ...fieldsNamedInBody(error.text)].join("\n");
  const plain = text
    .replace(LINK_ID_OR_LIST, " ")
    .replace(HYPHENATED, (name, afterModel) => (afterModel || /[a-z].*\d|\d.*[a-z]/i.test(name) ? "model" : name));
  // Some name only the levels that they accept.
  const levels = /\blow\W+medium\W+(?:\w+\W+)?high\b/.test(text) ? " effort" : "";
  return { text, words: toWords(plain) + levels };
}

/** What an error objects to, if that is something which a changed request may put right. */
export function readComplaint(error: ProviderError, { errorClass }: Classification): Complaint | undefined {
  const { status, quotedStatus, networkCode, stage, codes } = error;
  if (NEVER_FIXED.includes(errorClass) || networkCode || stage === "decode") return undefined;
  const said = wordingOf(error);
  const blamed =
    BLAMES_THE_REQUEST.includes(status ?? 0) || (MAY_HIDE_A_400.includes(status) && has(said, FINDS_FAULT));
  const withCodes = `${said.words} ${toWords(codes.join(" "))}`;
  if (!blamed || GUARD.test(withCodes) || ABOUT_THE_REPLY.test(withCodes)) return undefined;

  const part = partNamed(said, status);
  if (part === "other") return undefined;
  // Ids of stored reasoning belong to one account, so another account's are refused as if the key were wrong.
  if ((errorClass === "auth" || status === 401) && part !== "thinking") return undefined;
  if (errorClass === "overflow" && !["payload-size", "image", "max-tokens"].includes(part ?? "")) return undefined;
  if (part) return { kind: part, ...said };
  const isBadRequest = [status, quotedStatus].some((code) => code === 400 || code === 422);
  return isBadRequest && ["bad_request", "unknown"].includes(errorClass) ? { kind: "vague", ...said } : undefined;
}

/** The kind of fix that an error's text points to. Whether one is made also depends on the request. */
export function fixKindOf(error: ProviderError, classification: Classification): FixKind | null {
  const kind = readComplaint(error, classification)?.kind;
  return kind === undefined || kind === "vague" ? null : kind;
}
