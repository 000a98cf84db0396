// Reading words and numbers, in an error and in the names of a request's parameters.

/** `maxOutputTokens`, `max_output_tokens` and "Max output tokens" all become the same words. */
export function toWords(text: string): string {
  return text
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .replace(/(?<!\w)'|'(?![st]\b)|[^\p{L}\p{N}'<>≤]+/gu, " ")
    .replace(/ +/g, " ")
    .trim();
}

/** Matches any of the patterns as whole words. Chinese has no spaces, so its words match anywhere. */
export const terms = (...patterns: string[]): RegExp =>
  new RegExp(`(?:(?<!\\w)|(?!\\w))(?:${patterns.join("|")})(?:(?!\\w)|(?<!\\w))`);

/**
 * Parameters that only tune a reply or its delivery. No other is ever left out, because we cannot tell what an unknown
 * one protects.
 */
export const TUNING = terms(
  "reasoning|thinking|thoughts|effort|verbosity|output config|budget tokens|chat template (?:kwargs|args)",
  "temperature|top [pka]|min p|penalty|seed|logprobs|logit bias|stop sequences",
  "prompt cach(?:e|ing)|cache control|cache point|stream options|include usage|param include|^include$|tool stream",
  "parallel tool calls|eager input streaming|^strict$|context management|max (?:output |completion )?tokens",
);

const GUARDED = terms(
  "store|data collection|zdr|privacy|metadata|^user(?: id)?$|safety|guardrails?|moderation",
  "providers?|routes?|routing|gateway|fallbacks?|geo|region",
);

/** Whether a parameter bears on privacy, safety or where the request goes. */
export const isGuarded = (name: string): boolean => GUARDED.test(toWords(name));

/** The whole numbers in a text that stand by themselves: no index, version, part of an id or code in brackets. */
export function numbersIn(text: string): number[] {
  const withoutCodes = text.replace(/^\d{3}\b|\(\d{3,4}\)|\w\[\d+\]/gm, " ");
  const numbers =
    withoutCodes.match(/(?<![\w.-])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?![\d-]|\.\w|(?!px|x\d)[a-z_])/gi) ?? [];
  return numbers.map((digits) => Number(digits.replaceAll(",", "")));
}

const BYTES_PER = { k: 1e3, m: 1e6 };

/** The smallest size that a text gives, which is the limit where it also gives the size that was sent. */
export function byteLimitIn(text: string): number | undefined {
  const sizes = Array.from(
    text.matchAll(/(?<![\w.])(\d[\d,]{0,14}(?:\.\d+)?) ?(?:([km])i?b|bytes)\b/gi),
    ([, digits = "", unit]) => {
      return Number(digits.replaceAll(",", "")) * (unit ? BYTES_PER[unit.toLowerCase() as "k" | "m"] : 1);
    },
  );
  return sizes.length > 0 ? Math.min(...sizes) : undefined;
}
