const LINK =
  /\bhttps?:\/\/[^\s"'<>，。)]*[^\s"'<>，。).,]|(?<![\w.-])(?:[\w-]{1,63}\.){1,4}(?:com|ai|dev|io|cn)\/[a-z\d/#?=&-]*(?![\w/-])/g;
/** "Invalid input near 'return customer.balance * rate'" quotes the user's code, and says nothing of a balance. */
const QUOTED_REQUEST =
  /\b((?:near|input|value|string|arguments?|line|prompt):? )(["'`])(?:(?!\2).){24,2000}(?:\2|$)/gim;
/** "Upgrade for higher daily limits" and "see your daily usage" say nothing of the limit that was hit. */
const ASIDE = new RegExp(
  [
    String.raw`\b(?:upgrade|subscribe|add|buy|purchase|move|switch|sign up|top up|contact|visit|get)\b[^.!?;\n]{0,80}?\b(?:higher|larger|unlimited|increas\w+|unlock|raise|lift|to get|for more)\b[^.!?;\n]*`,
    String.raw`\b(?:for|to get|to unlock|if you need) (?:an? )?(?:higher|larger|unlimited)\b[^.!?;,\n]*`,
    String.raw`\b(?:see|check|view|monitor|review|track) (?:your|the|our) (?:hour|dai|week|month)ly\b[^.!?;,\n]*`,
    String.raw`\b(?:hour|dai|week|month)ly (?:\w+ )?(?:limits|quotas) (?:also |still |may )*apply`,
    String.raw`升级[^。，,\n]{0,12}(?:更高|更多|提[高升])[^。，,\n]*`,
  ].join("|"),
  "g",
);

/** Spells identifiers as words, so that one pattern finds "context_length_exceeded" and "ContextLengthExceeded". */
export function spelledOut(text: string): string {
  return text
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|_|\\n/g, " ")
    .replace(/[‘’]/g, "'")
    .replace(/[^\S\n]+/g, " ")
    .toLowerCase();
}

/** A provider's message as a `wording` condition reads it: in lower case, without links, quotations or offers of a larger plan. */
export function plainWords(message: string): string {
  return spelledOut(message.replace(QUOTED_REQUEST, "$1$2$2").replace(LINK, " ")).replace(ASIDE, " ");
}
