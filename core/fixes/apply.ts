import { withWellFormedText } from "./characters.ts";
import { fillEmpty, textBesideCalls } from "./empty-content.ts";
import type { Change, FixOffer, HistoryChange, PayloadChange } from "./fix.ts";
import type { History } from "./history.ts";
import { limitImages, mendImages, omitImages, shrinkImages } from "./images.ts";
import { lowerOutputLimit } from "./output-limit.ts";
import { omitParameters, renameParameter, withSystemRole } from "./parameters.ts";
import type { Payload } from "./payload.ts";
import { omitReasoning } from "./reasoning.ts";
import { mendCalls, omitArguments } from "./tool-arguments.ts";
import { callsAsText, pairCalls } from "./tool-pairing.ts";

type Edits<Changes extends Change, Target> = {
  [Each in Changes as Each["type"]]: (target: Target, change: Each) => Target;
};

const HISTORY_EDITS: Edits<HistoryChange, History> = {
  "mend-images": mendImages,
  "omit-images": (history, { keys }) => omitImages(history, keys),
  "limit-images": (history, { max }) => limitImages(history, max),
  "shrink-images": (history, { keys, shrunk }) => shrinkImages(history, keys, shrunk),
  "omit-reasoning": (history, { period }) => omitReasoning(history, period),
  "calls-as-text": (history, { period }) => callsAsText(history, period),
  "pair-calls": (history, { ids }) => pairCalls(history, ids),
  "mend-calls": (history, { strictNames, maxLength }) => mendCalls(history, strictNames, maxLength),
  "omit-arguments": (history, { ids }) => omitArguments(history, ids),
  "fill-empty": fillEmpty,
  "text-beside-calls": textBesideCalls,
};

const PAYLOAD_EDITS: Edits<PayloadChange, Payload> = {
  "well-formed-text": withWellFormedText,
  "lower-output-limit": (payload, { limit }) => lowerOutputLimit(payload, limit),
  "omit-parameters": (payload, { paths }) => omitParameters(payload, paths),
  "rename-parameter": (payload, { from, to }) => renameParameter(payload, from, to),
  "system-role": withSystemRole,
};

export const editsHistory = ({ type }: Change): boolean => Object.hasOwn(HISTORY_EDITS, type);
export const editsPayload = ({ type }: Change): boolean => Object.hasOwn(PAYLOAD_EDITS, type);

/** Changes that the table does not have are passed over. Order matters: each was found in the result of those before. */
function applyAll<Target>(edits: object, target: Target, changes: Change[]): Target {
  const table = edits as Record<string, (target: Target, change: Change) => Target>;
  return changes.reduce((edited, change) => table[change.type]?.(edited, change) ?? edited, target);
}

/** The messages to send. Those given are not modified. */
export function fixHistory(history: History, fixes: readonly Pick<FixOffer, "change">[]): History {
  const changes = fixes.map(({ change }) => change);
  return applyAll(HISTORY_EDITS, history, changes);
}

export function modelNamedIn(payload: Payload | undefined): string | undefined {
  const name = payload?.model ?? payload?.modelId;
  return typeof name === "string" ? name : undefined;
}

/** The body to send. The one given is not modified. */
export function fixPayload(payload: Payload, fixes: readonly FixOffer[]): Payload {
  const changes = fixes
    .filter(({ payloadModel }) => payloadModel === modelNamedIn(payload))
    .map(({ change }) => change);
  return applyAll(PAYLOAD_EDITS, payload, changes);
}
