// The second witness: whether the request holds what the error speaks of, and the smallest change that removes it.
import { editsHistory, fixHistory, modelNamedIn } from "./apply.ts";
import { findTextFixes } from "./characters.ts";
import type { Complaint } from "./complaint.ts";
import { findEmptyContentFixes } from "./empty-content.ts";
import type { Candidate, Evidence, Finder, FixOffer, Place, Request } from "./fix.ts";
import type { History } from "./history.ts";
import { findImageFixes, findPayloadSizeFixes, visibleImageFaults } from "./images.ts";
import type { FixKind } from "./kinds.ts";
import { findOutputLimitFixes } from "./output-limit.ts";
import { findParameterFixes } from "./parameters.ts";
import { partPointedAt, stringsIn } from "./payload.ts";
import { findReasoningFixes } from "./reasoning.ts";
import { findArgumentFixes, visibleCallFaults } from "./tool-arguments.ts";
import { findPairingFixes, visiblePairingFaults } from "./tool-pairing.ts";

const FINDERS: Record<FixKind, Finder> = {
  image: findImageFixes,
  "payload-size": findPayloadSizeFixes,
  thinking: findReasoningFixes,
  "tool-pairing": findPairingFixes,
  "tool-arguments": findArgumentFixes,
  "empty-content": findEmptyContentFixes,
  text: findTextFixes,
  "max-tokens": findOutputLimitFixes,
  parameter: findParameterFixes,
};

/** Faults that can be seen without the error's help, the likeliest to be refused first. */
const VISIBLE_FAULTS: [FixKind, Finder][] = [
  ["tool-pairing", visiblePairingFaults],
  ["tool-arguments", visibleCallFaults],
  ["image", visibleImageFaults],
  ["text", findTextFixes],
];

/** Content is not a string where it is null, and where it is a list because of an image. */
const WANTS_A_STRING = /\bcontent .{0,30}(?:must|should) be a (?:valid )?string/;

function findersFor({ kind, words }: Complaint): [FixKind, Finder][] {
  if (kind === "vague" && !WANTS_A_STRING.test(words)) return VISIBLE_FAULTS;
  const kinds: FixKind[] = kind === "vague" ? ["empty-content", "image"] : [kind];
  return kinds.map((each) => [each, FINDERS[each]]);
}

/** An error's path counts in the payload, whose messages are not pi's. The strings found there lead back to pi's. */
function pointer({ text }: Complaint, { payload }: Request): Evidence["pointsAt"] {
  const inPart = stringsIn(partPointedAt(text, payload)).map((found) => found.replace(/^data:[^,]{0,80},/, ""));
  const inText = text.match(/\w[\w.:-]{4,}\w/g) ?? [];
  const marks = new Set([...inPart, ...inText]);
  return (mark) => marks.has(mark);
}

function messagesChanged({ change }: Candidate, history: History): History {
  const after = new Set(fixHistory(history, [{ change }]));
  return history.filter((message) => !after.has(message));
}

function placeOf(messages: History): Place | undefined {
  const [first] = messages;
  return first && { messages: messages.length, role: first.role, toolName: first.toolName, atMs: first.timestamp };
}

/**
 * The smallest fix that changes the request and is not among those on trial. `request` is as it was refused, with
 * every earlier fix applied, so a wider fix adds to a narrower one.
 */
export function findFix(
  complaint: Complaint,
  request: Request,
  model: string,
  onTrial: readonly FixOffer[],
): FixOffer | undefined {
  const pointsAt = pointer(complaint, request);
  for (const [kind, finder] of findersFor(complaint)) {
    const tried = onTrial.filter((fix) => fix.kind === kind).map(({ step }) => step);
    for (const candidate of finder({ ...request, complaint, pointsAt, tries: tried.length })) {
      const { step, change, modelFields } = candidate;
      if (tried.includes(step)) continue;
      const place = placeOf(candidate.messages ?? messagesChanged(candidate, request.history));
      if (editsHistory(change) && !place) continue;
      const guessed = complaint.kind === "vague" || undefined;
      return { kind, model, payloadModel: modelNamedIn(request.payload), step, change, place, guessed, modelFields };
    }
  }
  return undefined;
}
