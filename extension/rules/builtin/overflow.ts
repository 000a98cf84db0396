import { code, SHORT_WINDOW, type ShippedRule, says, unless } from "./vocabulary.ts";

const overflow = {
  verdict: "overflow",
  reason: "context-overflow",
  waitHint: "Run /compact, start a new session, or choose a model with a larger context.",
} as const;

/** pi compacts on the wordings that it knows. These add others, and label the known ones for reports. */
export const OVERFLOW_RULES: ShippedRule[] = [
  {
    ...overflow,
    id: "context-overflow",
    name: "The context is longer than the model takes",
    match: [
      says(
        "maximum context length",
        "context[ _]?(?:length|window|size|limit)[ _]?(?:is |was |has been )?exceeded",
        "(?:exceed\\w*|longer than|larger than) [\\w' ]{0,30}context[ _](?:length|window|size|limit)",
      ),
      unless(SHORT_WINDOW, "extra usage"),
    ],
    reference: "https://github.com/earendil-works/pi/issues/4563",
  },
  {
    ...overflow,
    id: "input-too-long",
    name: "The prompt has too many tokens",
    match: [
      says(
        "(?:prompt|input|conversation) (?:is )?too long",
        "input (?:token count|length|tokens)[^.]{0,30}exceeds? (?:the )?(?:max|model|configured)",
        "`inputs` (?:tokens \\+|must have less than)",
      ),
      unless(SHORT_WINDOW, "per day"),
    ],
    reference: "https://support.together.ai/articles/1067567273-error-codes-explanations-and-solutions",
  },
  {
    ...overflow,
    id: "input-over-model-limit",
    name: "The input is over a limit of the model",
    match: [
      says(
        "(?:input|prompt|total tokens)[^.]{0,40}(?:exceeds?|longer than) the (?:max(?:imum)? (?:model|input|number of input)|model's max)",
        "too many (?:input tokens|total text bytes)",
        "context[ _]overflow",
      ),
      unless(SHORT_WINDOW, "per day"),
    ],
    reference: "https://github.com/openclaw/openclaw/issues/58839",
  },
  {
    ...overflow,
    id: "no-room-for-reply",
    name: "The prompt fills the context that the server was started with",
    match: [
      says(
        "input token count is \\d+ but",
        "loaded with context length of only",
        "must be less than max_seq_len",
        "exceed max message tokens",
        // vLLM subtracts the prompt from the context, and then complains of the result.
        "max_tokens must be at least 1, got -\\d",
      ),
    ],
    reference: "https://github.com/vllm-project/vllm/pull/36789",
  },
  {
    ...overflow,
    id: "context-overflow-zh",
    name: "The context is longer than the model takes (Chinese)",
    match: [
      says(
        "(?:prompt|上下文|(?:输入|对话)(?:内容|文本)?|提示词) ?(?:长度)?(?:超长|过长|太长|超限|超出限制)",
        "(?:上下文|输入|prompt) ?长度.{0,12}超[过出]",
        "(?:超[过出].{0,12}|压缩)上下文",
        "(?<!max_)tokens? ?(?:数量?|总数)?超[过出]了?模型",
      ),
      unless(SHORT_WINDOW),
    ],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...overflow,
    id: "zhipu-prompt-too-long",
    name: "Zhipu code 1261",
    match: [code(1261)],
    reference: "https://docs.z.ai/api-reference/api-code",
  },
];
