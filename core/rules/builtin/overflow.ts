import { CAUSES } from "./causes.ts";
import { code, type Draft, LONG_PERIOD, LONG_RATE, SHORT_WINDOW, says, status, unless } from "./vocabulary.ts";

const overflow = { ...CAUSES.overflow, rank: "wording" } as const;
/** Rate limits and prices are counted in tokens too, and compacting does not help with an image or a tool's schema. */
const ABOUT_THE_CONTEXT = unless(
  ...SHORT_WINDOW,
  ...LONG_RATE,
  String.raw`extra usage|credits|\bimages? (?:size|exceeds|is)|tools?[.[]`,
);

const IS_OVER = String.raw`\b(?:exceed|(?:more|greater|larger|bigger|longer) than|is (?:above|over))`;

/** pi compacts on the wordings that it knows. These add others, and label the known ones for reports. */
export const OVERFLOW_RULES: Draft[] = [
  {
    ...overflow,
    id: "context-overflow",
    name: "The context is longer than the model takes",
    match: [
      says(
        "maximum (?:context|prompt) length|ran out of room in the model's context",
        "context ?(?:length|window|size|limit) ?(?:limit |is |was |has been )?(?:exceed|reached|full|too)",
        String.raw`(?:exceed\w*|(?:longer|larger|greater) than|reached) [\w' ]{0,30}context (?:length|window|size|limit)`,
        "but the configured context size",
        String.raw`exceeds? (?:the )?(?:max\w* )?context\b(?! (?:deadline|cach))|(?:filled|no room [\w ]{0,12}in) the context|out of context\b|context shift is disabled`,
        String.raw`tokens, but (?:the|this)[\w' ]{0,30} context (?:length|window|size|limit)|(?:reduce|compact) (?:the|your) (?:\w+ )?(?:context|conversation)`,
      ),
      ABOUT_THE_CONTEXT,
    ],
    reference: "https://github.com/earendil-works/pi/issues/4563",
  },
  {
    ...overflow,
    id: "input-too-long",
    name: "The prompt has too many tokens",
    match: [
      says(
        "(?:prompt|input|conversation|context)(?: token)?(?: length)? (?:is |was )?too (?:long|large)",
        "(?:input|prompt) (?:token count|length|tokens)[^.]{0,40}(?:exceeds?|is over) (?:the )?(?:max|model|configured|limit|context)",
        "`inputs` (?:tokens \\+|must have less than)|range of input length|reduce the length of the (?:messages|input|prompt)",
      ),
      ABOUT_THE_CONTEXT,
    ],
    reference: "https://support.together.ai/articles/1067567273-error-codes-explanations-and-solutions",
  },
  {
    ...overflow,
    id: "input-over-model-limit",
    name: "The input is over a limit of the model",
    match: [
      says(
        String.raw`(?:input|prompt|total tokens)[^.]{0,40}(?:exceeds?|longer than) (?:the )?(?:max(?:imum)? (?:model|input|number of input|length|seq\w*)|model's max)`,
        "too many (?:input tokens|total text bytes)|context overflow|exceeded model token limit|max prompt tokens exceeded",
        "(?:prompt|input|message)s? (?:has |contains )?[^.]{0,30}tokens[^.]{0,40}(?:more than|greater than|exceed)[^.]{0,30}(?:limit|max)",
      ),
      ABOUT_THE_CONTEXT,
    ],
    reference: "https://github.com/openclaw/openclaw/issues/58839",
  },
  {
    ...overflow,
    id: "no-room-for-reply",
    name: "The prompt fills the context that the server was started with",
    match: [
      says(
        String.raw`input token count is \d+ but|loaded with context length of only|exceed max message tokens`,
        "(?:prompt|total|input) tokens[^.]{0,20}(?:less than|exceeded)[^.]{0,20}max seq len",
        "(?:prompt|input) (?:and|plus|\\+) `?max (?:new |output )?tokens[^.]{0,20}(?:exceed|must be)|input token limit is|max input (?:characters|tokens|length) is",
        "n keep[^.]{0,20}>= n ctx|exceeds? (?:the )?max (?:model|seq) len",
        // vLLM subtracts the prompt from the context, and then complains of the result.
        String.raw`max tokens must be at least 1, got -\d`,
      ),
    ],
    reference: "https://github.com/vllm-project/vllm/pull/36789",
  },
  {
    ...overflow,
    id: "tokens-over-limit",
    name: "A refused request whose tokens are over some limit of the model",
    match: [
      says(
        String.raw`(?:token count|number of tokens|tokens in|total tokens|(?:prompt|sequence|input|context) (?:length|size))[^.\n]{0,50}${IS_OVER}`,
        String.raw`(?:prompt|input|messages?|request|conversation|history)\b[^.\n]{0,30}${IS_OVER}[^.;\n]{0,40}(?:tokens?\b|kv cache)`,
        "(?:not|n't) fit (?:in|into|within) [^.]{0,20}context|(?:message|history)s? (?:is |are )?too long|too many tokens: ",
        String.raw`(?:shorten|reduce the size of) (?:the|your) (?:prompt|input|messages|conversation)|(?:prompt|input) tokens (?:too long|\d+ > )`,
        String.raw`(?:conversation|history)[\w ]{0,12} (?:too (?:large|long)|exceeds)|exceeded the max\w* token limit for this model`,
        "(?:输入|请求|消息|文本|内容).{0,12}超[过出].{0,8}(?:最大长度|长度限制)|(?:文本|消息)过长",
      ),
      status(400, 413, 422, 500, "none"),
      ABOUT_THE_CONTEXT,
      // A plan can limit tokens too, and a limit on the reply is not met by a shorter prompt.
      unless(
        ...LONG_PERIOD,
        String.raw`quota|\brate\b|balance|budget|\bfree\b|\bplan\b|\bkey\b|\busage\b`,
        "max(?:imum)? (?:output |completion |new )?tokens(?! allowed| value\\.)|output tokens?",
      ),
    ],
    reference: "https://github.com/anomalyco/opencode/issues/27519",
  },
  {
    ...overflow,
    id: "request-too-large",
    name: "The request has more bytes than the server takes",
    match: [
      says(
        "(?:request|payload|body)(?: entity| body| size)? (?:is )?too large|content length exceeds threshold|max bytes to request body|request exceeds the max\\w* size",
        String.raw`(?:payload|body|total message)(?: size)? (?:\S+ )?exceeds|payload is \d+ bytes, over`,
      ),
      ABOUT_THE_CONTEXT,
    ],
    reference: "https://github.com/code-yeongyu/senpi/pull/1134",
  },
  {
    ...overflow,
    id: "too-many-tokens",
    name: "A 400 that says there are too many tokens",
    match: [says("too many tokens|(?<!max |output )token limit exceeded"), status(400), ABOUT_THE_CONTEXT],
    reference: "https://www.npmjs.com/package/@earendil-works/pi-ai",
  },
  {
    ...overflow,
    id: "too-large-status",
    name: "Status 413: the request is too large",
    rank: "clue",
    match: [status(413)],
    reference: "https://platform.claude.com/docs/api/rate-limits",
  },
  {
    ...overflow,
    id: "context-overflow-zh",
    name: "The context is longer than the model takes (Chinese)",
    match: [
      says(
        "(?:prompt|上下文|(?:输入|对话)(?:内容|文本)?|提示词) ?(?:长度)?(?:超长|过长|太长|超限|超出限制)",
        "(?:上下文|输入|prompt) ?(?:长度|tokens?).{0,12}超[过出]|(?:超[过出].{0,12}|压缩)上下文",
        "(?<!max )tokens? ?(?:数量?|总数)?超[过出]了?模型",
      ),
      ABOUT_THE_CONTEXT,
    ],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...overflow,
    id: "zhipu-prompt-too-long",
    name: "Zhipu code 1261",
    rank: "code",
    match: [code("1261")],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
];
