// What only a live pi can tell of an attempt. A session file has none of it.
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { randomHex } from "../../core/common/hash.ts";
import type { ErrorInput } from "../../core/errors/provider-error.ts";
import { binding, type Reading } from "../../core/limits/tracker.ts";
import { windowsInFrame, windowsInHeaders } from "../../core/limits/windows.ts";
import { maxRetries } from "../../core/policy/pi-retry-settings.ts";
import { estimateCost } from "../../core/recording/cost.ts";
import { randomId } from "../../core/recording/identity.ts";
import { outputLength } from "../../core/recording/messages.ts";
import { type Attempt, timeOrNull } from "../../core/recording/records.ts";
import type { Observation } from "../../core/recording/task-events.ts";
import { modelOf, type Origin } from "./models.ts";
import type { ProviderRequest } from "./request.ts";
import type { SessionParts, Surroundings } from "./surroundings.ts";

export function requestColumns(
  request: ProviderRequest,
  origin: Origin,
  ctx: ExtensionContext,
  around: Surroundings,
): Omit<Observation, "outcome"> {
  return {
    ...request.timing(),
    attempt_id: randomId(request.startedAtMs),
    span_id: randomHex(16),
    provider: origin.provider,
    model: origin.model,
    max_retries: maxRetries(around.retrySettings()),
    endpoint_host: URL.parse(modelOf(origin, ctx)?.baseUrl ?? "")?.hostname ?? null,
    pi_version: around.host.version,
    mode: around.config().settings.mode,
  };
}

export function answerTo({ response, errorFrame }: ProviderRequest): Pick<ErrorInput, "response" | "streamError"> {
  return { response, streamError: errorFrame };
}

/** For a stream that broke. */
export function estimatedCostOf(
  message: AssistantMessage,
  ctx: ExtensionContext,
  session: SessionParts,
): number | null {
  const prices = modelOf(message, ctx)?.cost;
  const outputChars = outputLength(message);
  if (!prices || outputChars === 0) return null;
  const { cachedTokens } = session.conversation;
  return estimateCost({ contextTokens: ctx.getContextUsage()?.tokens ?? 0, cachedTokens, outputChars }, prices);
}

/** Tells the session of the limit windows that the response names, and returns the one that binds. */
export function readLimits(
  { response, limitsFrame }: ProviderRequest,
  origin: Origin,
  isGood: boolean,
  { limits, around }: SessionParts,
): Reading | undefined {
  const nowMs = around.clock.now();
  const windows = [...windowsInHeaders(response?.headers ?? {}, nowMs), ...windowsInFrame(limitsFrame, nowMs)];
  return isGood ? limits.noteGoodReply(origin, windows, nowMs) : binding(limits.note(origin, windows, nowMs));
}

export function limitColumns(limit: Reading | undefined): Partial<Attempt> {
  if (!limit) return {};
  return { limit_window_ms: limit.lengthMs, limit_used: limit.used, limit_resets_at: timeOrNull(limit.resetsAtMs) };
}
