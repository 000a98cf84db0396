// The kind `thinking`.
import type { Candidate, Evidence } from "./fix.ts";
import {
  type Block,
  blocksOf,
  callsOf,
  editBlocks,
  type History,
  isReply,
  isReplyIn,
  type Message,
  marksOf,
  note,
  type Period,
  periodOf,
  withoutItemId,
} from "./history.ts";

const hasItemId = ({ id }: Block): boolean => String(id).includes("|");
const isReasoning = (block: Block): boolean =>
  block.type === "thinking" || Boolean(block.thoughtSignature || block.textSignature);

/** The ids of a reply's items go too, because OpenAI refuses an item whose reasoning is missing. */
function withoutReasoning(block: Block): Block | Block[] {
  if (block.type === "thinking") return [];
  if (!isReasoning(block) && !hasItemId(block)) return block;
  const { thoughtSignature: _thought, textSignature: _text, ...plain } = block;
  return hasItemId(block) ? { ...plain, id: withoutItemId(block.id) } : plain;
}

export function omitReasoning(history: History, period: Period): History {
  let inPeriod = false;
  let told = false;
  return history.map((message) => {
    if (message.role === "assistant") inPeriod = isReplyIn(message, period);
    if (!inPeriod) return message;
    if (message.toolCallId?.includes("|")) return { ...message, toolCallId: withoutItemId(message.toolCallId) };
    const edited = editBlocks(message, withoutReasoning);
    // Said once: a model that reads the same line in each of its replies begins to write it.
    if (edited === message || told) return edited;
    told = true;
    const what = period.fromMs === period.toMs ? "this reply" : "this reply and later ones";
    return { ...edited, content: [note(`the stored reasoning of ${what} was left out`), ...blocksOf(edited)] };
  });
}

/** The provider wants reasoning with each call, and some calls have none. */
const WANTS_REASONING =
  /(?:missing|lacks).{0,30}(?:thought signature|reasoning content)|(?:reasoning content|thought signature|thinking).{0,60}(?:is missing|is required|passed back)|expected thinking|start with a thinking/;

function* overPeriods(type: "omit-reasoning" | "calls-as-text", choices: Record<string, History>): Iterable<Candidate> {
  for (const [name, replies] of Object.entries(choices)) {
    const period = periodOf(replies);
    if (period) yield { step: `${type} ${name}`, change: { type, period } };
  }
}

export function findReasoningFixes({ complaint, history, isOwn, pointsAt, tries }: Evidence): Iterable<Candidate> {
  // pi sends reasoning only to the model that wrote it.
  const sendsReasoning = (reply: Message): boolean => isOwn(reply) && blocksOf(reply).some(isReasoning);
  if (WANTS_REASONING.test(complaint.words)) {
    const lacksIt = (message: Message) => isReply(message) && callsOf(message).length > 0 && !sendsReasoning(message);
    const thisTurn = history.slice(history.findLastIndex(({ role }) => role === "user") + 1);
    return overPeriods("calls-as-text", { turn: thisTurn.filter(lacksIt), all: history.filter(lacksIt) });
  }
  const all = history.filter((reply) => isReply(reply) && (sendsReasoning(reply) || callsOf(reply).some(hasItemId)));
  // When a second block is refused, the cause is one that they all share, such as a change of account.
  const named = tries > 0 ? [] : all.filter((reply) => blocksOf(reply).flatMap(marksOf).some(pointsAt));
  return overPeriods("omit-reasoning", { named, all });
}
