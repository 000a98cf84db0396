import { clip } from "../common/text.ts";
import { MAX_TEXT_LENGTH } from "../rules/match.ts";

const MASK = "[masked]";
/** Shorter texts turn up in errors by chance, and masking them would only garble the error. */
const MIN_PRIVATE_LENGTH = 8;
/** Masking comes before the final cut, with room to spare, so that the cut cannot hide a secret from its pattern. */
const WORKING_LENGTH = 2 * MAX_TEXT_LENGTH;
const SEPARATOR = String.raw`[\\"']{0,4}\s{0,2}[:=]\s{0,2}[\\"']{0,4}`;

/** Each keeps its first group and masks the rest of its match. Lookbehinds stop a rescan of every suffix. */
const SECRETS: RegExp[] = [
  // pi's text for a failing `!command` key.
  /(from shell command: ).*/gs,
  // Parse failures quote the reply: pi's Anthropic adapter, then V8.
  /(; data=).*/gs,
  /(Unexpected token ).{0,80}(?= is not valid JSON)/gs,
  // Validation errors quote the request, and Groq quotes the failed reply. Either may be cut short.
  /((?:"|')(?:input|messages|prompt|content|failed_generation)\\*["']: ?|input_value=).*/gs,
  /(\n\s+at )\S.*:\d+:\d+.*/gs,
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----).*/gs,
  /(:\/\/)[^\s/@]{1,256}(?=@)/g,
  /(\b(?:Bearer|Basic) )(?![a-z]{1,15}\b(?![\w.~+/=-]{2}))[\w.~+/=-]{6,}/g,
  new RegExp(
    String.raw`((?:api[ _-]?key(?: provided| is)?|secret|passw(?:or)?d|(?:access|auth|refresh|id|session|api)[_-]?token|authorization|cookie)${SEPARATOR})(?!Bearer |Basic )[^\s\\"',;&}]{4,}`,
    "gi",
  ),
  new RegExp(
    String.raw`((?:key|token|sig|signature|credential)(?:${SEPARATOR}| ['"]?))(?=[\w.~+/%*=-]{0,200}\d)[\w.~+/%*=-]{12,}`,
    "gi",
  ),
  // Keys by their makers' prefixes, then JWTs.
  /()(?<![A-Za-z0-9])(?:(?:sk|pk|rk|ak|xai|csk|pplx|nvapi|glpat|xox[abp])-|(?:gsk|hf|gh[pousr]|github_pat|fw|r8|sk|npm)_|AIza|AKIA|ASIA|ya29\.)[\w*.-]{7,}[\w*]/g,
  /()(?<![\w-])eyJ[\w-]{6,}(?:\.[\w-]+){1,2}/g,
  // Any long run of letters and digits: many providers' keys have no prefix.
  /()(?<![A-Za-z0-9])(?=[A-Za-z]{0,200}\d)[A-Za-z0-9]{32,}(?:\.[A-Za-z0-9]{16})?/g,
  /()(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z\d-]{1,63}(?:\.[A-Za-z\d-]{1,63}){0,5}\.[A-Za-z]{2,24}/g,
];

/** Masks secrets by their shape, and `privateTexts` (known keys, the prompt) wherever the error repeats one. */
export function redact(text: string, privateTexts: readonly string[] = []): string {
  let masked = text;
  for (const secret of privateTexts) {
    if (secret.length < MIN_PRIVATE_LENGTH) continue;
    masked = masked.replaceAll(secret, MASK).replaceAll(JSON.stringify(secret).slice(1, -1), MASK);
  }
  masked = SECRETS.reduce((result, pattern) => result.replace(pattern, `$1${MASK}`), masked.slice(0, WORKING_LENGTH));
  return clip(masked, MAX_TEXT_LENGTH);
}

export function secretsInEnvironment(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value]) =>
    value && /(?:KEY|TOKEN|SECRET|PASSWORD)$/i.test(name) ? [value] : [],
  );
}
