import { isObject, tryParseJson } from "../../../extension/common/errors.ts";
import { NO_ATTEMPT_ENTRY, type Reply } from "../../../extension/recording/messages.ts";
import { LAST_TIME_MS } from "../span-to-entry.ts";

export interface Header {
  sessionId: string | null;
  cwd: string | null;
  /** Entries before this time were copied from the parent session. Null if this is no fork. */
  forkedAtMs: number | null;
}

type Body =
  | { type: "header"; header: Header }
  | { type: "user"; sentAtMs: number; content: unknown }
  | { type: "reply"; reply: Reply }
  | { type: "tool result"; toolCallId: string; name: string; failed: boolean; content: unknown }
  | { type: "omission"; targetId: unknown }
  | { type: "compaction"; usage: Reply["usage"] }
  | { type: "extension message" }
  | { type: "no attempt follows" }
  | { type: "other" };

/** A line of a session file, in any of its three versions. Version 1 has no ids. */
export type SessionEntry = Body & { id: unknown; parentId: unknown; atMs: number };

const text = (value: unknown): string | null => (typeof value === "string" ? value : null);

function timeOf(value: unknown): number | undefined {
  const ms = typeof value === "string" ? Date.parse(value) : value;
  return typeof ms === "number" && ms > 0 && ms < LAST_TIME_MS ? Math.floor(ms) : undefined;
}

function messageBody(message: Record<string, unknown>, atMs: number): Body | string {
  const { role, content, stopReason } = message;
  const sentAtMs = timeOf(message.timestamp) ?? atMs;
  switch (role) {
    case "user":
      return { type: "user", sentAtMs, content };
    case "toolResult":
      return {
        type: "tool result",
        toolCallId: String(message.toolCallId),
        name: String(message.toolName),
        failed: message.isError === true,
        content,
      };
    case "custom":
    case "hookMessage":
      return { type: "extension message" };
    case "assistant": {
      if (typeof stopReason !== "string") return "an assistant message with no stopReason";
      const reply: Reply = {
        timestamp: sentAtMs,
        provider: text(message.provider) ?? "",
        model: text(message.model) ?? "",
        content: Array.isArray(content) ? content : [],
        stopReason,
        errorMessage: text(message.errorMessage) ?? "",
        diagnostics: Array.isArray(message.diagnostics) ? message.diagnostics : undefined,
        usage: isObject(message.usage) ? message.usage : undefined,
      };
      return { type: "reply", reply };
    }
    default:
      return { type: "other" };
  }
}

function bodyOf(json: Record<string, unknown>, atMs: number | undefined): Body | string {
  switch (json.type) {
    case "session": {
      const forkedAtMs = json.parentSession || json.branchedFrom ? (atMs ?? null) : null;
      return { type: "header", header: { sessionId: text(json.id), cwd: text(json.cwd), forkedAtMs } };
    }
    case "message":
      if (!isObject(json.message)) return "a message entry with no message";
      return atMs === undefined ? "a message with no valid time" : messageBody(json.message, atMs);
    case "context_edit":
      return json.replacement === null ? { type: "omission", targetId: json.targetId } : { type: "other" };
    case "compaction":
      return { type: "compaction", usage: isObject(json.usage) ? json.usage : undefined };
    case "custom":
      return { type: json.customType === NO_ATTEMPT_ENTRY ? "no attempt follows" : "other" };
    case "custom_message":
      return { type: "extension message" };
    default:
      return { type: "other" };
  }
}

/** The entry, or in words what the line is instead. */
export function parseEntry(line: string): SessionEntry | string {
  const json = tryParseJson(line);
  if (json === undefined) return "a line that is torn or not JSON";
  if (!isObject(json) || typeof json.type !== "string") return "a line that is no session entry";
  const atMs = timeOf(json.timestamp) ?? (isObject(json.message) ? timeOf(json.message.timestamp) : undefined);
  const body = bodyOf(json, atMs);
  return typeof body === "string"
    ? body
    : Object.assign(body, { id: json.id, parentId: json.parentId, atMs: atMs ?? 0 });
}
