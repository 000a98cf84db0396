// What a reply paid because an error cost it the provider's prompt cache: through the wait that followed, through a change
// of model, or on the way back from that model. docs/reports.md gives the method.
import { HOUR_MS, MINUTE_MS } from "../common/time.ts";
import type { Reply } from "./messages.ts";

/** What most providers charge for a cached token, as a share of an ordinary one. Used until a model has read one. */
const USUAL_READ_SHARE = 0.1;
/** How long most providers keep a prompt that is not used, unless they are asked to keep it for an hour. */
const USUAL_LIFETIME_MS = 5 * MINUTE_MS;

/** The last good reply. */
interface LastPrompt {
  model: string;
  tokens: number;
  cached: boolean;
  sentAtMs: number;
  lifetimeMs: number;
}

/** What one session knows of its cache. It is plain data, so that an import can keep it between runs. */
export interface PromptCache {
  last?: LastPrompt;
  /** When the first error since that reply was sent. */
  errorAtMs?: number;
  /** The model that an error drove the session away from, while its cache was warm. */
  leftModel?: string;
  readUsdPerToken: Record<string, number>;
}

export const COLD_CACHE: PromptCache = { readUsdPerToken: {} };

type SeenReply = Pick<Reply, "provider" | "model" | "timestamp" | "stopReason" | "usage">;

const modelOf = ({ provider, model }: SeenReply): string => `${provider}/${model}`;

const promptTokens = ({ input = 0, cacheRead = 0, cacheWrite = 0 }: Reply["usage"] = {}): number =>
  input + cacheRead + cacheWrite;

const isGood = ({ stopReason, usage }: SeenReply): boolean =>
  stopReason !== "error" && stopReason !== "aborted" && promptTokens(usage) > 0;

/** Whether this good reply would have found a warm cache, had there been no error. */
function lostCacheToError({ last, errorAtMs, leftModel }: PromptCache, reply: SeenReply): boolean {
  // A cache that idleness had already lost is not the error's fault.
  if (!last || (errorAtMs ?? reply.timestamp) - last.sentAtMs > last.lifetimeMs) return false;
  return modelOf(reply) === leftModel || (last.cached && errorAtMs !== undefined);
}

export function cacheAfter(cache: PromptCache, reply: SeenReply): PromptCache {
  if (reply.stopReason === "error") return { ...cache, errorAtMs: cache.errorAtMs ?? reply.timestamp };
  if (!isGood(reply)) return cache;
  const { cacheRead = 0, cacheWrite = 0, cacheWrite1h, cost } = reply.usage ?? {};
  const [model, { last }] = [modelOf(reply), cache];
  // A reply that only reads does not show for how long the cache was written.
  const lifetimeMs = cacheWrite1h ? HOUR_MS : cacheWrite > 0 ? USUAL_LIFETIME_MS : last?.lifetimeMs;
  const left = cache.leftModel ?? (lostCacheToError(cache, reply) ? last?.model : undefined);
  const readUsd = (cost?.cacheRead ?? 0) / cacheRead;
  const isNewPrice = cacheRead > 0 && readUsd !== cache.readUsdPerToken[model];
  return {
    last: {
      model,
      tokens: promptTokens(reply.usage),
      cached: cacheRead + cacheWrite > 0,
      sentAtMs: reply.timestamp,
      lifetimeMs: lifetimeMs ?? USUAL_LIFETIME_MS,
    },
    leftModel: left === model ? undefined : left,
    readUsdPerToken: isNewPrice ? { ...cache.readUsdPerToken, [model]: readUsd } : cache.readUsdPerToken,
  };
}

/** pi has sent the last prompt again, to keep it in the cache. */
export const cacheRefreshed = (cache: PromptCache, atMs: number): PromptCache =>
  cache.last ? { ...cache, last: { ...cache.last, sentAtMs: atMs } } : cache;

/** A compaction rewrites the prompt, whatever the errors. */
export const cacheCompacted = ({ readUsdPerToken }: PromptCache): PromptCache => ({ readUsdPerToken });

/** Null unless an error cost this reply a warm cache, and the reply has a price. Both prices are its own model's. */
export function cacheMissCost(cache: PromptCache, reply: SeenReply): number | null {
  if (!isGood(reply) || !reply.usage?.cost?.total || !lostCacheToError(cache, reply)) return null;
  const { input = 0, cacheRead = 0, cacheWrite = 0, cost } = reply.usage;
  const missedTokens = Math.min(cache.last?.tokens ?? 0, promptTokens(reply.usage)) - cacheRead;
  const paidUsd = ((cost.input ?? 0) + (cost.cacheWrite ?? 0)) / (input + cacheWrite) || 0;
  const usualReadUsd = USUAL_READ_SHARE * ((cost.input ?? 0) / input || paidUsd);
  const readUsd = cacheAfter(cache, reply).readUsdPerToken[modelOf(reply)] ?? usualReadUsd;
  return Math.max(0, missedTokens) * Math.max(0, paidUsd - readUsd);
}
