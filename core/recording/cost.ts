import type { Reply } from "./messages.ts";
import type { Usage } from "./records.ts";

export const CHARS_PER_TOKEN = 4;

export const NO_USAGE: Usage = {
  input_tokens: null,
  output_tokens: null,
  cache_read_tokens: null,
  cache_write_tokens: null,
  cost_usd: null,
};

/** Dollars for a million tokens, as in pi's model entries. */
export interface Prices {
  input: number;
  output: number;
  cacheRead: number;
}

const count = (tokens: unknown): number => (typeof tokens === "number" && tokens > 0 ? Math.round(tokens) : 0);

/** pi writes 0 for "not reported" and for "the model has no prices". Both are unknown, not free. */
export function reportedCost(usage: Reply["usage"]): number | null {
  const total = usage?.cost?.total;
  return typeof total === "number" && total > 0 ? total : null;
}

/** The parts of one of pi's session entries in which a cost can stand. */
interface CostlyEntry {
  type: string;
  usage?: Reply["usage"];
  message?: { role: string; usage?: Reply["usage"] };
}

/** `model_usage` is oh-my-pi's. */
const COSTLY_ENTRIES = ["usage", "compaction", "branch_summary", "model_usage"];

/** What pi adds to a session's total for an entry that is no reply: a summary, a cache refresh or a tool's result. */
export function otherCostOf({ type, usage, message }: CostlyEntry): number | null {
  if (COSTLY_ENTRIES.includes(type)) return reportedCost(usage);
  return message?.role === "toolResult" ? reportedCost(message.usage) : null;
}

export function usageOf({ usage }: Reply): Usage {
  if (!usage || count(usage.input) + count(usage.output) + count(usage.cacheRead) + count(usage.cacheWrite) === 0) {
    return { ...NO_USAGE, cost_usd: reportedCost(usage) };
  }
  return {
    input_tokens: count(usage.input),
    output_tokens: count(usage.output),
    cache_read_tokens: count(usage.cacheRead),
    cache_write_tokens: count(usage.cacheWrite),
    cost_usd: reportedCost(usage),
  };
}

export interface BrokenStream {
  contextTokens: number;
  /** What the last good reply read from the cache or wrote to it. */
  cachedTokens: number;
  outputChars: number;
}

/** The likely charge for a reply that was cut off. docs/reports.md gives the method. */
export function estimateCost(
  { contextTokens, cachedTokens, outputChars }: BrokenStream,
  prices: Prices,
): number | null {
  const cached = Math.min(cachedTokens, contextTokens);
  const outputTokens = Math.ceil(outputChars / CHARS_PER_TOKEN);
  const cost =
    ((contextTokens - cached) * prices.input + cached * prices.cacheRead + outputTokens * prices.output) / 1e6;
  return outputChars > 0 && cost > 0 ? cost : null;
}
