// pi's messages, as far as fixes read them. pi does not validate session files, so any field may be missing.

export interface Block {
  type: string;
  text?: string;
  textSignature?: string;
  thinkingSignature?: string;
  thoughtSignature?: string;
  data?: string;
  mimeType?: string;
  id?: string;
  name?: string;
  arguments?: unknown;
}

export interface Message {
  role: string;
  timestamp: number;
  content?: string | Block[];
  stopReason?: string;
  api?: string;
  provider?: string;
  model?: string;
  toolCallId?: string;
  toolName?: string;
  isError?: boolean;
}

/** An edit returns a new list. Messages that it does not change keep their identity, which is how changes are counted. */
export type History = readonly Message[];

/** The replies written from one time to another. Messages have no ids, and their places shift at each compaction. */
export interface Period {
  fromMs: number;
  toMs: number;
}

export const blocksOf = ({ content }: Message): Block[] => (Array.isArray(content) ? content : []);
export const isCall = (block: Block): boolean => block.type === "toolCall";
export const callsOf = (message: Message): Block[] => blocksOf(message).filter(isCall);

/** pi never sends a reply that failed or was aborted. */
export const isReply = ({ role, stopReason }: Message): boolean =>
  role === "assistant" && stopReason !== "error" && stopReason !== "aborted";

export const isReplyIn = (message: Message, { fromMs, toMs }: Period): boolean =>
  isReply(message) && message.timestamp >= fromMs && message.timestamp <= toMs;

export function periodOf(replies: History): Period | undefined {
  const times = replies.map(({ timestamp }) => timestamp).filter(Number.isFinite);
  if (times.length === 0) return undefined;
  return { fromMs: times.reduce((a, b) => Math.min(a, b)), toMs: times.reduce((a, b) => Math.max(a, b)) };
}

/** Tells the model what was changed, in the place where it was. */
export const note = (text: string): Block => ({ type: "text", text: `[pi-retrace: ${text}]` });

/** Replaces each block by what `edit` returns for it. */
export function editBlocks(message: Message, edit: (block: Block) => Block | Block[]): Message {
  const before = blocksOf(message);
  const content = before.flatMap((block) => edit(block));
  const same = content.length === before.length && content.every((block, index) => block === before[index]);
  return same ? message : { ...message, content };
}

/** On OpenAI's Responses API, pi stores a call's id and the id of its item as `call|item`. */
export const withoutItemId = (id = ""): string => String(id).split("|", 1)[0] ?? "";

/** The ids and signatures by which an error or a payload may refer to a block. */
export function marksOf({ id, thinkingSignature, thoughtSignature, textSignature }: Block): string[] {
  const signatures = [thinkingSignature, thoughtSignature, textSignature];
  const itemIds = signatures.map((signature) => /"id":"([^"]+)"/.exec(signature ?? "")?.[1]);
  return [...String(id ?? "").split("|"), ...signatures, ...itemIds].filter((mark): mark is string => Boolean(mark));
}
