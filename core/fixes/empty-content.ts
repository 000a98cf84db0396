// The kind `empty-content`.
import type { Candidate, Evidence } from "./fix.ts";
import { type Block, blocksOf, editBlocks, type History, isCall, isReply, type Message, note } from "./history.ts";
import { type Field, fieldsIn } from "./payload.ts";

const isBlank = (text: unknown): boolean => typeof text !== "string" || !/\S/.test(text);
const isBlankText = (block: Block): boolean => block.type === "text" && isBlank(block.text);

function filled(message: Message): Message {
  const { role, content } = message;
  if (role === "system" || content === undefined || (role === "assistant" && !isReply(message))) return message;
  const filler = note(role === "toolResult" ? "the tool gave no output" : "this message was empty");
  if (typeof content === "string") return isBlank(content) ? { ...message, content: [filler] } : message;
  // pi leaves out a message without any blocks, unless a call is waiting for it.
  if (blocksOf(message).length === 0 && role !== "toolResult") return message;
  const edited = editBlocks(message, (block) => (isBlankText(block) ? [] : block));
  const saysSomething = blocksOf(edited).some(({ type }) => type !== "thinking");
  return saysSomething ? edited : { ...edited, content: [...blocksOf(edited), filler] };
}

export const fillEmpty = (history: History): History => history.map(filled);

/** Some servers want text in every reply, even in one that only calls tools. */
export function textBesideCalls(history: History): History {
  return history.map((message) => {
    const blocks = blocksOf(message);
    const firstCall = isReply(message) ? blocks.findIndex(isCall) : -1;
    if (firstCall < 0 || blocks.some((block) => block.type === "text" && !isBlankText(block))) return message;
    return { ...message, content: blocks.toSpliced(firstCall, 0, { type: "text", text: "(tool call)" }) };
  });
}

function isEmptyField([key, value]: Field): boolean {
  if (!["text", "content", "parts", "output", "error"].includes(key)) return false;
  // A reply of nothing but reasoning is empty to a server that discards reasoning.
  if (Array.isArray(value))
    return value.every((part) => part?.thought || part?.reasoningContent || /thinking/.test(part?.type));
  return value === null || (typeof value === "string" && isBlank(value));
}

/** Each adapter drops some empty blocks by itself, so only the payload shows whether one was sent. */
export function* findEmptyContentFixes({ payload }: Evidence): Iterable<Candidate> {
  const holders = fieldsIn(payload)
    .filter(isEmptyField)
    .map(([, , holder]) => holder);
  if (!payload || holders.some((holder) => !holder.tool_calls)) yield { step: "empty", change: { type: "fill-empty" } };
  if (holders.some((holder) => holder.tool_calls)) {
    yield { step: "beside calls", change: { type: "text-beside-calls" } };
  }
}
