import { ORIGINAL_ERROR_DIAGNOSTIC, withoutMarkers } from "../errors/markers.ts";
import { usageOf } from "./cost.ts";
import type { Attempt, Usage } from "./records.ts";

/** The part of pi's assistant message that we read: the same in a live event and in a session file. */
export interface Reply {
  timestamp: number;
  provider: string;
  model: string;
  /** The model that answered, where a gateway or a server chose another than `model`. */
  responseModel?: string;
  content: readonly unknown[];
  stopReason: string;
  rawStopReason?: string;
  errorMessage?: string;
  diagnostics?: readonly unknown[];
  usage?: {
    input?: number;
    output?: number;
    cacheRead?: number;
    cacheWrite?: number;
    /** How much of `cacheWrite` is kept for an hour. */
    cacheWrite1h?: number;
    cost?: Partial<Record<"input" | "cacheRead" | "cacheWrite" | "total", number>>;
  };
}

/** A custom entry in a session file: the next assistant message is one that pi made up for a request that never left. */
export const NO_ATTEMPT_ENTRY = "retrace-no-attempt";

type Block = { type?: unknown; text?: unknown; thinking?: unknown; arguments?: unknown } | null;
type Diagnostic = { type?: unknown; error?: { message?: unknown } } | null;

/** OpenClaw, under each name that it has had, writes notes of its own as if a model of its own had replied. */
const HOST_PROVIDERS = ["openclaw", "clawdbot", "moltbot"];
const HOST_MODELS = ["delivery-mirror", "gateway-injected"];

export const isHostModel = ({ provider, model }: Pick<Attempt, "provider" | "model">): boolean =>
  HOST_PROVIDERS.includes(provider ?? "") || HOST_MODELS.includes(model ?? "");

/** A message for which no request was made. A gateway that a user has named after such a host reports tokens or errors. */
export const isHostNote = (reply: Reply): boolean =>
  (isHostModel(reply) || reply.stopReason === "injected") &&
  reply.stopReason !== "error" &&
  usageOf(reply).input_tokens === null;

const isToolCall = (block: Block): boolean => block?.type === "toolCall";

/** The provider's own words, without markers, even if an override has moved them into the diagnostics. */
export function providerText({ errorMessage, diagnostics }: Pick<Reply, "errorMessage" | "diagnostics">): string {
  const moved = (diagnostics as Diagnostic[] | undefined)?.find((entry) => entry?.type === ORIGINAL_ERROR_DIAGNOSTIC);
  return withoutMarkers(String(moved?.error?.message ?? errorMessage ?? ""));
}

/** How many characters the model had produced. */
export function outputLength({ content }: Reply): number {
  return (content as Block[]).reduce((length, block) => {
    const output = block?.text ?? block?.thinking ?? JSON.stringify(block?.arguments) ?? "";
    return length + String(output).length;
  }, 0);
}

/** pi reports no error for these replies, though they answer nothing. */
export function noAnswerIn({ stopReason, content }: Reply): "empty" | "truncated" | null {
  if (stopReason === "length") return "truncated";
  const callsTool = (content as Block[]).some(isToolCall);
  if (stopReason === "toolUse") return callsTool ? null : "empty";
  const hasText = (block: Block): boolean => typeof block?.text === "string" && /\S/.test(block.text);
  return stopReason === "stop" && !callsTool && !(content as Block[]).some(hasText) ? "empty" : null;
}

/** The columns that follow from the reply alone. pi runs none of the tool calls in a reply that the limit cut off. */
export function replyColumns(reply: Reply): Usage & Partial<Attempt> {
  const { stopReason, model, responseModel, content } = reply;
  const cutOffCalls = stopReason === "length" ? (content as Block[]).filter(isToolCall).length : 0;
  const columns: Usage & Partial<Attempt> = usageOf(reply);
  columns.finish_reason = stopReason;
  columns.no_answer = noAnswerIn(reply);
  columns.response_model = responseModel === model ? null : responseModel;
  columns.cut_off_calls = cutOffCalls || null;
  return columns;
}

/** The text parts of a prompt or a tool result. */
export function textsOf(content: unknown): string[] {
  const blocks: Block[] = Array.isArray(content) ? content : [{ text: content }];
  return blocks.flatMap((block) => (typeof block?.text === "string" ? [block.text] : []));
}
