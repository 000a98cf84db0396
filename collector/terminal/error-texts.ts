import { isObject } from "../../core/common/errors.ts";
import type { Paths } from "../../core/config/paths.ts";
import { savedSecrets } from "../../core/errors/masking/credentials.ts";
import { redact } from "../../core/errors/redact.ts";

/** The keys under which a result carries a provider's words. */
const ERROR_KEYS = new Set(["error_text", "error_code", "example"]);

/** A copy of a result, however deep, in which each of a provider's texts is changed. */
export function withErrorTexts<T>(result: T, change: (text: string) => string | null): T {
  if (Array.isArray(result)) return result.map((item) => withErrorTexts(item, change)) as T;
  if (!isObject(result)) return result;
  const entries = Object.entries(result).map(([key, value]) => [
    key,
    ERROR_KEYS.has(key) && typeof value === "string" ? change(value) : withErrorTexts(value, change),
  ]);
  return Object.fromEntries(entries);
}

/** Rows that an earlier release or another machine stored were masked without the keys that are known here and now. */
export function maskedForPrinting<T>(result: T, paths: Paths): T {
  let secrets: string[] | undefined;
  return withErrorTexts(result, (text) => {
    secrets ??= savedSecrets(paths.agent);
    return redact(text, secrets);
  });
}
