import { DAY_MS, HOUR_MS } from "../common/time.ts";
import type { ErrorContent } from "../errors/error-content.ts";
import type { ShippedRule } from "./builtin/vocabulary.ts";
import { plainWords, spelledOut } from "./plain-words.ts";

/** Each period as a unit that can be counted, and as the other words for one such period. */
const PERIODS = (
  [
    ["hours?|hrs?|h|个?小时", String.raw`hourly|\b[rt]ph\b|per[ -]?3600 ?s`, HOUR_MS],
    ["days?|d|[日天]", String.raw`daily|today|tomorrow|\b[rt]pd\b|per[ -]?86400 ?s|[今当单明][日天]`, DAY_MS],
    ["weeks?|周", "weekly", 7 * DAY_MS],
    ["months?|个?月", "monthly|billing (?:cycle|period)|月度", 30 * DAY_MS],
  ] as const
).map(([unit, named, ms]) => ({
  ms,
  pattern: new RegExp(
    [
      // "5-hour limit", "7 day usage window", "5 小时的使用上限"
      String.raw`(?<![\w.])(\d{1,3}|five|seven)[ -]?(?:${unit})(?: (?:[a-z]+ ){0,2}(?:limit|quota|window|cap|allowance|budget)|.{0,6}(?:上限|限额|额度))`,
      // "per day", "for 5 hours", "500 calls / month", "本周"
      String.raw`(?:\b(?:per|every|this|current|for|within|past|last)[ -]?(?:the )?|/ ?|[每本当])(\d{1,3})? ?(?:${unit})(?![a-z])`,
      String.raw`\b(?:${unit}) (?:allocated )?quota`,
      named,
    ].join("|"),
    "g",
  ),
}));

const COUNTS: Record<string, number> = { five: 5, seven: 7 };

/**
 * The period over which a cap is counted, if the error names one. Of several it is the shortest, since taking a cap
 * for longer than it is would give up a task that could have been finished.
 */
export function capWindowMs(
  rule: ShippedRule | undefined,
  { message, codes }: Pick<ErrorContent, "message" | "codes">,
): number | null {
  if (rule?.errorClass !== "cap") return null;
  if (rule.neverResets) return Number.POSITIVE_INFINITY;
  const words = [plainWords(message), ...codes.map(spelledOut)].join("\n");
  const windows = PERIODS.flatMap(({ pattern, ms }) =>
    Array.from(words.matchAll(pattern), ([, before, after]) => {
      const count = before ?? after ?? "1";
      return (COUNTS[count] ?? Number(count)) * ms;
    }),
  ).filter((ms) => ms > 0);
  return windows.length > 0 ? Math.min(...windows) : null;
}
