import { isObject, tryParseJson } from "../../../core/common/errors.ts";
import { RESUME_MESSAGE } from "../../../core/policy/session-entries.ts";
import { otherCostOf } from "../../../core/recording/cost.ts";
import { isHostNote, NO_ATTEMPT_ENTRY, type Reply } from "../../../core/recording/messages.ts";
import {
  ATTEMPT_NOTE_ENTRY,
  type AttemptNote,
  DELAY_NOTE_ENTRY,
  ERROR_NOTE_ENTRY,
  type ErrorNote,
  readAttemptNote,
  readDelayNote,
  readErrorNote,
  readTaskNote,
  TASK_NOTE_ENTRY,
  type TaskNote,
} from "../../../core/recording/notes.ts";
import type { Delay } from "../../../core/recording/task-events.ts";
import { isTrue, type Remark, shown, textOf, timeOf, usageIn, withoutCachedInput, wordOf } from "./values.ts";

export interface Header {
  sessionId: string | null;
  cwd: string | null;
  /** Entries before this time were copied from the parent session. Null if this is no fork. */
  forkedAtMs: number | null;
}

type Body =
  | { type: "header"; header: Header }
  | { type: "user"; sentAtMs: number }
  | { type: "reply"; reply: Reply }
  | { type: "host note"; reply: Reply }
  | { type: "tool result"; toolCallId: string; name: string; failed: boolean; content: unknown; details: unknown }
  | { type: "omission"; targetId: unknown }
  | { type: "error note"; note: ErrorNote }
  | { type: "attempt note"; note: AttemptNote | undefined }
  | { type: "delay note"; delay: Delay | undefined }
  | { type: "task note"; note: TaskNote }
  | {
      type:
        | "compaction"
        | "branch summary"
        | "cache refresh"
        | "extension message"
        | "resume"
        | "no attempt follows"
        | "other";
    };

/** A line of a session file, in any of its three versions. Version 1 has no ids. */
export type SessionEntry = Body & {
  id: unknown;
  parentId: unknown;
  atMs: number;
  /** What pi counts for it, unless it is a reply. */
  costUsd: number | null;
  /** The message as the file has it, or the whole entry if it is no message. */
  source: object;
};

export type EntryOf<Type> = Extract<SessionEntry, { type: Type }>;

type Json = Record<string, unknown>;

const MESSAGE_TYPES = ["message"];
const ROLES = ["assistant", "toolResult", "user"];
const STOP_REASONS = ["stop", "toolUse", "length", "error", "aborted"];

function replyBody(message: Json, sentAtMs: number, remark: Remark): Body | string {
  const { content, stopReason, diagnostics } = message;
  if (typeof stopReason !== "string") return "an assistant message with no stopReason";
  const usage = usageIn(message.usage, remark);
  const isGoogle = typeof message.api === "string" && message.api.startsWith("google");
  const reply: Reply = {
    timestamp: sentAtMs,
    provider: textOf(message.provider) ?? "",
    model: textOf(message.model) ?? "",
    responseModel: textOf(message.responseModel) ?? undefined,
    content: Array.isArray(content) ? content : [],
    stopReason: wordOf(stopReason, STOP_REASONS),
    rawStopReason: textOf(message.rawStopReason) ?? undefined,
    errorMessage: textOf(message.errorMessage) ?? "",
    diagnostics: Array.isArray(diagnostics) ? diagnostics : undefined,
    usage: isGoogle && isObject(message.usage) ? withoutCachedInput(usage, message.usage.totalTokens) : usage,
  };
  return isHostNote(reply) ? { type: "host note", reply } : { type: "reply", reply };
}

function messageBody(message: Json, sentAtMs: number, remark: Remark): Body | string {
  const { role, content } = message;
  if (typeof role !== "string") return "a message with no role";
  switch (wordOf(role, ROLES)) {
    case "user":
      return { type: "user", sentAtMs };
    case "assistant":
      return replyBody(message, sentAtMs, remark);
    case "toolResult": {
      const [toolCallId, name] = [String(message.toolCallId), String(message.toolName)];
      return {
        type: "tool result",
        toolCallId,
        name,
        failed: isTrue(message.isError),
        content,
        details: message.details,
      };
    }
    case "custom":
    case "hookMessage":
      return { type: "extension message" };
    default:
      return { type: "other" };
  }
}

function customBody({ customType, data }: Json): Body {
  switch (customType) {
    case ERROR_NOTE_ENTRY:
      return { type: "error note", note: readErrorNote(data) };
    case ATTEMPT_NOTE_ENTRY:
      return { type: "attempt note", note: readAttemptNote(data) };
    case DELAY_NOTE_ENTRY:
      return { type: "delay note", delay: readDelayNote(data) };
    case TASK_NOTE_ENTRY:
      return { type: "task note", note: readTaskNote(data) };
    // When oh-my-pi resumes a session that exited in mid task, it makes up an aborted reply.
    case "session_exit":
    case NO_ATTEMPT_ENTRY:
      return { type: "no attempt follows" };
    default:
      return { type: "other" };
  }
}

function bodyOf(json: Json, atMs: number | undefined): Body {
  switch (json.type) {
    case "session": {
      const forkedAtMs = json.parentSession || json.branchedFrom ? (atMs ?? null) : null;
      return { type: "header", header: { sessionId: textOf(json.id), cwd: textOf(json.cwd), forkedAtMs } };
    }
    case "context_edit":
      return json.replacement === null ? { type: "omission", targetId: json.targetId } : { type: "other" };
    case "compaction":
      return { type: "compaction" };
    case "branch_summary":
      return { type: "branch summary" };
    case "usage":
      return { type: json.kind === "cache_warm" ? "cache refresh" : "other" };
    case "custom":
      return customBody(json);
    case "custom_message":
      return { type: json.customType === RESUME_MESSAGE ? "resume" : "extension message" };
    default:
      return { type: "other" };
  }
}

/** This runs for every line, and plain assignments are faster than a spread or `Object.assign`. */
function entryOf(body: Body, json: Json, atMs: number, costUsd: number | null): SessionEntry {
  const entry = body as SessionEntry;
  entry.id = json.id;
  entry.parentId = json.parentId;
  entry.atMs = atMs;
  entry.costUsd = costUsd;
  entry.source = isObject(json.message) ? json.message : json;
  return entry;
}

export const isSessionEntry = (json: unknown): json is Json & { type: string } =>
  isObject(json) && typeof json.type === "string";

/** The entry, or in words what the line is instead. */
export function parseEntry(line: string, remark: Remark): SessionEntry | string {
  const json = tryParseJson(line);
  if (json === undefined) return "a line that is torn or not JSON";
  if (!isSessionEntry(json)) return "a line that is no session entry";
  const { message } = json;
  const type = wordOf(json.type, MESSAGE_TYPES);
  const writtenAtMs = timeOf(json.timestamp, remark);
  if (type !== "message") {
    if (isObject(message) && "role" in message)
      return `a message in an entry of the type ${shown(type)}, not "message"`;
    const costUsd = otherCostOf({ type, usage: usageIn(json.usage, remark) });
    return entryOf(bodyOf(json, writtenAtMs), json, writtenAtMs ?? 0, costUsd);
  }

  if (!isObject(message)) return "a message entry with no message";
  const sentAtMs = timeOf(message.timestamp, remark) ?? writtenAtMs;
  if (sentAtMs === undefined) return "a message with no valid time";
  const body = messageBody(message, sentAtMs, remark);
  if (typeof body === "string") return body;
  const costUsd =
    body.type === "tool result" && message.usage
      ? otherCostOf({ type, message: { role: "toolResult", usage: usageIn(message.usage, remark) } })
      : null;
  return entryOf(body, json, writtenAtMs ?? sentAtMs, costUsd);
}
