import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { RESUME_MESSAGE } from "../../core/policy/session-entries.ts";
import { noAnswerIn } from "../../core/recording/messages.ts";

type Message = ReturnType<ExtensionContext["sessionManager"]["buildSessionProjection"]>["messages"][number];

const isResumeMessage = (message: Message): boolean =>
  message.role === "custom" && message.customType === RESUME_MESSAGE;

function isNoReply(message: Message): boolean {
  if (message.role !== "assistant") return isResumeMessage(message);
  return message.stopReason === "error" || message.stopReason === "aborted" || noAnswerIn(message) === "empty";
}

const isSaid = (message: Message): boolean => message.role !== "system" && !isNoReply(message);

/** The conversation as it was when the failed call was made. */
function beforeFailure(messages: Message[]): Message[] {
  const end = messages.findLastIndex(isSaid);
  return messages.filter((message, index) => index <= end || message.role === "system");
}

function failuresAtEnd<Entry extends { messages: Message[] }>(entries: Entry[]): Entry[] {
  const lastSaid = entries.findLastIndex(({ messages }) => messages.some(isSaid));
  return entries.slice(lastSaid + 1).filter(({ messages }) => messages.some(isNoReply));
}

/** Whether the conversation ends on a prompt or a tool result that the model has not answered. */
export function hasUnansweredCall({ sessionManager }: ExtensionContext): boolean {
  const { messages } = sessionManager.buildSessionProjection();
  const last = messages.findLast(
    (message) => ["user", "toolResult", "assistant"].includes(message.role) && !isNoReply(message),
  );
  return last !== undefined && last.role !== "assistant";
}

/**
 * Starts a task that sends the unanswered call again. pi starts one only for a message, so an empty one is sent, and is
 * kept out of this request and all later ones.
 */
export function resume(pi: ExtensionAPI): void {
  const stops = [
    // With the plain `context` event, pi would fold later system messages into the first.
    pi.on("context_with_system", ({ messages }) => ({ messages: beforeFailure(messages) })),
    pi.on("turn_end", ({ entries, context, message, messageEntryId }) => {
      for (const stop of stops) stop();
      const earlier = context.contextEntries.filter(({ sourceEntry }) => sourceEntry.id !== messageEntryId);
      const ours = earlier.filter(({ messages }) => messages.some(isResumeMessage));
      // pi cannot send a call again while the context ends on a reply, so those that failed before go too.
      const dropped = isNoReply(message) ? new Set([...ours, ...failuresAtEnd(earlier)]) : ours;
      const edits = [...dropped].map(
        ({ sourceEntry }) => ({ type: "context_edit", targetId: sourceEntry.id, replacement: null }) as const,
      );
      return { entries: [...entries, ...edits] };
    }),
  ];
  pi.sendMessage({ customType: RESUME_MESSAGE, content: [], display: false }, { triggerTurn: true });
}
