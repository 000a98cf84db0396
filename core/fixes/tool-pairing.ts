// The kind `tool-pairing`. pi gives a result to a call that has none, so only the reverse and the ids are left to us.
import { digest } from "../common/hash.ts";
import { clip } from "../common/text.ts";
import { type Candidate, type Evidence, type IdRule, isLastTry } from "./fix.ts";
import {
  type Block,
  blocksOf,
  callsOf,
  editBlocks,
  type History,
  isCall,
  isReply,
  isReplyIn,
  type Message,
  marksOf,
  note,
  type Period,
  periodOf,
  withoutItemId,
} from "./history.ts";

const ID_FORMS: Record<IdRule, RegExp> = {
  any: /^/,
  unique: /./,
  plain: /^[\w-]{1,40}$/,
  "nine-characters": /^[a-zA-Z0-9]{9}$/,
};
const MAX_TOLD_ARGUMENTS = 2000;

function resultAsText(result: Message): Message {
  const what = `${result.isError ? "error" : "result"} of the tool ${JSON.stringify(result.toolName ?? "")}`;
  const content = typeof result.content === "string" ? [{ type: "text", text: result.content }] : blocksOf(result);
  const heading = note(`what follows is the ${what}, given as text. It is not from the user`);
  return { role: "user", timestamp: result.timestamp, content: [heading, ...content] };
}

function callAsText({ name, arguments: input }: Block): Block {
  const json = JSON.stringify(input ?? {});
  const shown = json.length > MAX_TOLD_ARGUMENTS ? `${clip(json, MAX_TOLD_ARGUMENTS)}… (the rest is left out)` : json;
  return note(`a call of the tool ${JSON.stringify(name ?? "")} stood here, with ${shown}. Make new calls as usual`);
}

/** Gives each call the id that it is sent with. A new id is the same in every request, so the prompt cache holds. */
function idGiver(rule: IdRule): (call: Block, reply: Message) => string {
  const uses = new Map<string, number>();
  return ({ id = "" }, { api }) => {
    const sent = api?.includes("responses") ? withoutItemId(id) : id;
    const earlierUses = uses.get(sent) ?? 0;
    uses.set(sent, earlierUses + 1);
    return rule === "any" || (earlierUses === 0 && ID_FORMS[rule].test(sent)) ? id : digest(`${earlierUses} ${id}`, 9);
  };
}

/** A result belongs to a call of the reply just before it, and each call takes one. Any other result is told as text. */
export function pairCalls(history: History, rule: IdRule): History {
  const idFor = idGiver(rule);
  const paired: Message[] = [];
  /** The ids that results still have to carry, by the id that they were stored with. */
  const awaited = new Map<string, string[]>();
  /** These wait for the end of their group of results, which a user's message would cut in two. */
  let orphans: Message[] = [];

  for (const message of history) {
    if (message.role === "toolResult") {
      const id = awaited.get(message.toolCallId ?? "")?.shift();
      if (id === undefined) orphans.push(resultAsText(message));
      else paired.push(id === message.toolCallId ? message : { ...message, toolCallId: id });
      continue;
    }
    if (message.role !== "system") {
      for (const orphan of orphans) paired.push(orphan);
      orphans = [];
      awaited.clear();
    }
    const register = (block: Block): Block => {
      if (!isCall(block)) return block;
      const [stored, id] = [block.id ?? "", idFor(block, message)];
      awaited.set(stored, [...(awaited.get(stored) ?? []), id]);
      return id === block.id ? block : { ...block, id };
    };
    paired.push(isReply(message) ? editBlocks(message, register) : message);
  }
  return paired.concat(orphans);
}

export function callsAsText(history: History, period: Period): History {
  let inPeriod = false;
  return history.map((message) => {
    if (message.role === "assistant") inPeriod = isReplyIn(message, period);
    if (!inPeriod) return message;
    if (message.role === "toolResult") return resultAsText(message);
    return editBlocks(message, (block) => (isCall(block) ? callAsText(block) : block));
  });
}

const pair = (ids: IdRule): Candidate => ({ step: `ids ${ids}`, change: { type: "pair-calls", ids } });

/** Many providers accept ids that are doubled or odd, so those are no fault unless the error says so. */
export const visiblePairingFaults = (): Candidate[] => [pair("any")];

const ABOUT_ID_FORM = /\bid\b.*\b(?:pattern|length|too long|characters|a z|format)\b|invalid (?:tool )?(?:call|use) id/;

export function* findPairingFixes(evidence: Evidence): Iterable<Candidate> {
  const { complaint, history, isOwn, pointsAt, tries } = evidence;
  const replies = history.filter((message) => isReply(message) && callsOf(message).length > 0);
  function* asText(step: string, chosen: History): Iterable<Candidate> {
    const period = periodOf(chosen);
    if (period) yield { step, change: { type: "calls-as-text", period } };
  }

  if (!isLastTry(evidence)) {
    if (!ABOUT_ID_FORM.test(complaint.words)) yield pair("unique");
    else if (/\b9\b/.test(complaint.words)) yield pair("nine-characters");
    else yield* [pair("plain"), pair("nine-characters")];
    const named = replies.filter((reply) => callsOf(reply).flatMap(marksOf).some(pointsAt));
    yield* asText("named", named);
    const foreign = replies.filter((reply) => !isOwn(reply));
    yield* asText("other models", foreign);
  }
  // Calls that look right are touched only when a fault among them has been found, and mending it was not enough.
  if (tries > 0) yield* asText("all", replies);
}
