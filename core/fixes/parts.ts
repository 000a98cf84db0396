// Which part of the request an error speaks of. Providers word one objection in many ways, but all of them name the
// part, so that is what is read. No sentence is matched whole.
import type { FixKind } from "./kinds.ts";
import { isGuarded, TUNING, terms } from "./vocabulary.ts";

export interface Wording {
  /** The provider's sentences, and the field that its body names. */
  text: string;
  /** The same as lower-case words, so that `tool_use`, `toolUse` and "tool use" are one. */
  words: string;
}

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

// The body and the history.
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

// The settings.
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
  if (has(said, REASONING) && !has(said, /\b(?:param include|cache control)\b/)) return "thinking";
  if (has(said, BAD_CHARACTER)) return "text";
  if (has(said, IMAGE)) return has(said, TOKENS) ? "other" : "image";
  if (has(said, CALL_FIELD)) return "tool-arguments";
  if (has(said, CONTENT, EMPTY) && !has(said, CALL_ID)) return has(said, /\bsystem\b/) ? "other" : "empty-content";
  return has(said, CALL_OR_RESULT, PAIRING) && !has(said, TOOLS_AS_SUCH) ? "tool-pairing" : undefined;
}

function partOfSettings(said: Wording): Part | undefined {
  const names = namesIn(said);
  if (has(said, DEVELOPER_ROLE)) return "parameter";
  if (has(said, /\bstore\b/) || names.some(isGuarded)) return "other";
  if (has(said, OUTPUT_LIMIT)) {
    if (has(said, OTHER_LIMIT)) return "other";
    if (has(said, UNKNOWN) && !has(said, /\d{4}/)) return "parameter";
    return has(said, TOO_HIGH) ? "max-tokens" : "parameter";
  }
  const aboutTokenCount = has(said, TOKENS) && !has(said, UNKNOWN) && !has(said, /budget/);
  if (has(said, TUNING)) return aboutTokenCount ? "other" : "parameter";
  if (has(said, OTHER_PART) || has(said, TOKENS)) return "other";
  const namesField = names.some((name) => /[a-z\]][_.A-Z]\w/.test(name));
  return namesField && has(said, UNKNOWN, PARAMETER) ? "parameter" : undefined;
}

/** Where an error names two parts, the more particular one counts, and so is asked for first. */
export function partNamed(said: Wording, status: number | null): Part | undefined {
  if (has(said, OTHER_CAUSE)) return "other";
  if (has(said, TOOL_DEFINITION) && !has(said, IN_HISTORY)) {
    return has(said, UNKNOWN, OPTIONAL_MARKER) ? "parameter" : "other";
  }
  if ((status === 413 || has(said, BODY_SIZE)) && !has(said, TOKENS) && !has(said, /\bheader/)) {
    return has(said, ONE_IMAGE_OR_THEIR_NUMBER) ? "image" : "payload-size";
  }
  return partOfHistory(said) ?? partOfSettings(said) ?? (has(said, UNREADABLE_BODY) ? "text" : undefined);
}
