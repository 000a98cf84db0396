// The kind `tool-arguments`.
import { isObject } from "../common/errors.ts";
import { oneLine } from "../common/text.ts";
import type { Candidate, Evidence } from "./fix.ts";
import { type Block, blocksOf, callsOf, editBlocks, type History, isCall, isReply, marksOf, note } from "./history.ts";
import { numbersIn } from "./vocabulary.ts";

/** What every provider accepts, and what at least some do. */
const [STRICT_NAME, LOOSE_NAME] = [/^[\w-]{1,64}$/, /^[\w.:/-]{1,128}$/];
const STAND_IN_ARGUMENTS = { omitted: "pi-retrace left these arguments out, because the provider refused them" };
/** A smaller number in an error is the limit of a name, or no limit at all. */
const MIN_ARGUMENTS_LIMIT = 1000;

const standInName = (name: unknown): string =>
  /^[\w-]{1,64}/.exec(String(name ?? "").replace(/[.:/]/g, "_"))?.[0] ?? "unnamed_tool";

function editCalls(history: History, edit: (call: Block) => Block): History {
  return history.map((message) =>
    isReply(message) ? editBlocks(message, (block) => (isCall(block) ? edit(block) : block)) : message,
  );
}

export function mendCalls(history: History, strictNames: boolean, maxLength?: number): History {
  const isName = (name: unknown): boolean =>
    typeof name === "string" && (strictNames ? STRICT_NAME : LOOSE_NAME).test(name);
  const areArguments = (input: unknown): boolean =>
    isObject(input) && !Array.isArray(input) && !(maxLength && JSON.stringify(input).length > maxLength);

  const mended = editCalls(history, (call) => {
    const named = isName(call.name) ? call : { ...call, name: standInName(call.name) };
    return areArguments(call.arguments) ? named : { ...named, arguments: STAND_IN_ARGUMENTS };
  });
  // Google pairs a result with its call by the name.
  return mended.map((message) => {
    if (message.role !== "toolResult" || isName(message.toolName)) return message;
    const told = note(`this call's name was "${oneLine(String(message.toolName ?? ""), 80)}", which is not valid`);
    return { ...message, toolName: standInName(message.toolName), content: [...blocksOf(message), told] };
  });
}

export function omitArguments(history: History, ids: string[]): History {
  const chosen = new Set(ids);
  return editCalls(history, (call) => (chosen.has(call.id ?? "") ? { ...call, arguments: STAND_IN_ARGUMENTS } : call));
}

export const visibleCallFaults = (): Candidate[] => [
  { step: "invalid", change: { type: "mend-calls", strictNames: false } },
];

export function* findArgumentFixes({ complaint, history, pointsAt }: Evidence): Iterable<Candidate> {
  const { text, words } = complaint;
  const limits = /too long|length|exceed/.test(words) ? numbersIn(text).filter((n) => n >= MIN_ARGUMENTS_LIMIT) : [];
  const maxLength = limits.length > 0 ? Math.min(...limits) : undefined;
  const strictNames = /\bname\b/.test(words);
  yield { step: `invalid ${strictNames} ${maxLength}`, change: { type: "mend-calls", strictNames, maxLength } };
  if (strictNames) return;

  const named = history.flatMap(callsOf).filter((call) => marksOf(call).some(pointsAt));
  const ids = named.map(({ id = "" }) => id);
  yield { step: `named ${ids}`, change: { type: "omit-arguments", ids } };
}
