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
        "context[ _](?:length|window|size|limit)[ _](?:is |was |has been )?exceeded",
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
        "input (?:token count|length|tokens)[^.]{0,30}exceeds? (?:the )?(?:max|model)",
        "`inputs` (?:tokens \\+|must have less than)",
      ),
      unless(SHORT_WINDOW, "per day"),
    ],
    reference: "https://support.together.ai/articles/1067567273-error-codes-explanations-and-solutions",
  },
  {
    ...overflow,
    id: "context-overflow-zh",
    name: "The context is longer than the model takes (Chinese)",
    match: [
      says(
        "(?:prompt|上下文|输入(?:内容|文本)?|提示词) ?(?:长度)?(?:超长|过长|太长|超限)",
        "(?:上下文|输入|prompt) ?长度.{0,12}超[过出]",
        "超[过出].{0,12}上下文",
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
