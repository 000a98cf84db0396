import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { RESUME_MESSAGE } from "../../core/policy/session-entries.ts";
import type { SessionObserver } from "./session-observer.ts";

/** Turns a handler into one that pi can call: it is given the session's observer, and its faults never reach pi. */
export type Guard = <Event>(
  handler: (session: SessionObserver, event: Event, ctx: ExtensionContext) => void,
) => (event: Event, ctx: ExtensionContext) => Promise<undefined>;

/** Subscribes to the events that are only recorded. Those that we also act on reach the observer through the live session. */
// biome-ignore format: one event to a line
export function observe(pi: ExtensionAPI, guard: Guard): void {
  pi.on("input", guard((session, _event, ctx) => session.notePrompt(ctx)));
  pi.on("turn_start", guard(({ task }, _event, ctx) => task?.beginTurn(ctx)));
  pi.on("turn_start", guard((session, _event, ctx) => session.readNewEntries(ctx)));
  pi.on("before_provider_headers", guard((session) => session.noteRequest()));
  pi.on("before_provider_request", guard(({ summary }) => summary?.dropRequest()));
  pi.on("before_provider_request", guard(({ task }) => task?.turn?.noteRequest()));
  pi.on("after_provider_response", guard(({ task }, { status, headers }) => task?.turn?.noteResponse({ status, headers })));
  pi.on("provider_stream_event", guard(({ task }, { data }) => task?.turn?.noteStreamEvent(data)));
  pi.on("message_start", guard(({ task }, { message }) => message.role === "assistant" && task?.turn?.noteReplyBegun()));
  pi.on("message_update", guard(({ task }) => task?.turn?.noteOutput()));
  pi.on("message_end", guard(({ conversation }, { message }) => conversation.noteMessage(message)));
  pi.on("message_end", guard(({ task }, { message }) => message.role === "user" && task?.recorder.noteInput()));
  pi.on("message_end", guard(({ task }, { message }) => message.role === "custom" && message.customType === RESUME_MESSAGE && task?.recorder.noteResume()));
  pi.on("tool_execution_start", guard(({ task }, { toolCallId, toolName }) => task?.tools.begin(toolCallId, toolName)));
  pi.on("tool_execution_end", guard(({ task }, event) => task?.tools.end(event)));
  pi.on("session_before_compact", guard((session, event, ctx) => session.beginCompaction(event, ctx)));
  pi.on("session_compact", guard((session, { compactionEntry }, ctx) => session.endCompaction(compactionEntry, ctx)));
  pi.on("session_compact_failed", guard((session, { aborted, errorMessage = "" }, ctx) => session.failCompaction(aborted ? undefined : errorMessage, ctx)));
  pi.on("session_before_tree", guard((session, event, ctx) => session.beginNavigation(event, ctx)));
  pi.on("session_tree", guard((session, { oldLeafId }, ctx) => session.endNavigation(oldLeafId, ctx)));
}
