import { formatCount } from "../../core/common/figures.ts";
import { formatLocalTime, oneLine, plural } from "../../core/common/text.ts";
import { type Change, type FixOffer, mergeModelFields, type Place } from "../../core/fixes/fix.ts";
import type { FixKind } from "../../core/fixes/kinds.ts";

const REFUSED: Record<FixKind, string> = {
  image: "an image",
  "payload-size": "the request's size",
  thinking: "stored reasoning",
  "tool-pairing": "a mismatch between tool calls and results",
  "tool-arguments": "a stored tool call",
  "empty-content": "empty content",
  text: "a character that is not valid text",
  "max-tokens": "the output limit",
  parameter: "a parameter",
};

const distinct = (texts: string[]): string[] => [...new Set(texts)];
const causesOf = (fixes: FixOffer[]): string => distinct(fixes.map(({ kind }) => REFUSED[kind])).join(" and ");
const parameterName = (path: string[]): string => `"${path.slice(path.lastIndexOf("*") + 1).join(".")}"`;

/** Completes "the session now …" and "/retries fix …". */
function describeChange(change: Change): string {
  switch (change.type) {
    case "mend-images":
      return "leaves out unreadable images and corrects wrong image types";
    case "omit-images":
      return `leaves out ${plural(change.keys.length, "image")}`;
    case "limit-images":
      return change.max === 0 ? "sends no images" : `sends at most the newest ${plural(change.max, "image")}`;
    case "shrink-images": {
      const failed = change.shrunk ? change.keys.length - Object.keys(change.shrunk).length : 0;
      const [shrunk, leftOut] = [plural(change.keys.length - failed, "image"), plural(failed, "image")];
      if (failed === change.keys.length) return `leaves out ${leftOut} that could not be shrunk`;
      return failed > 0 ? `shrinks ${shrunk} and leaves out ${leftOut}` : `shrinks ${shrunk}`;
    }
    case "omit-reasoning":
      return "leaves out the stored reasoning";
    case "calls-as-text":
      return "sends tool calls and their results as text";
    case "pair-calls":
      return `sends results without a call as text${change.ids === "any" ? "" : " and replaces doubled or ill-formed ids"}`;
    case "mend-calls":
      return "sends a stand-in for an invalid name or arguments";
    case "omit-arguments":
      return `leaves out the arguments of ${plural(change.ids.length, "call")}`;
    case "fill-empty":
      return "leaves out empty blocks and fills empty messages";
    case "text-beside-calls":
      return "adds a line of text to replies that only call tools";
    case "well-formed-text":
      return "replaces NULs and lone surrogates";
    case "lower-output-limit":
      return `asks for at most ${formatCount(change.limit)} output tokens`;
    case "omit-parameters":
      return `leaves out ${oneLine(distinct(change.paths.map(parameterName)).join(", "), 200)}`;
    case "rename-parameter":
      return `sends "${change.from}" as "${change.to}"`;
    case "system-role":
      return 'sends the role "developer" as "system"';
  }
}

function describePlace({ messages, role, toolName, atMs }: Place): string {
  const names: Record<string, string> = {
    user: "your message",
    assistant: "the reply",
    toolResult: toolName ? `the result of ${oneLine(toolName, 40)}` : "the tool result",
  };
  const time = new Date(atMs);
  const when = Number.isNaN(time.getTime()) ? "" : ` from ${formatLocalTime(time)}`;
  return `${names[role] ?? "the message"}${when}${messages > 1 ? ` and ${plural(messages - 1, "later message")}` : ""}`;
}

const describeFix = ({ change, place }: FixOffer): string =>
  describeChange(change) + (place ? ` (in ${describePlace(place)})` : "");

function lastingRemedy(fixes: FixOffer[]): string[] {
  const [{ model = "", payloadModel = "" } = {}] = fixes;
  const [provider = "", id = ""] = model.split(/\/(.*)/s);
  // A virtual model has no entry of its own in models.json.
  if (payloadModel && payloadModel !== id) return [];
  const fields = fixes.flatMap(({ modelFields }) => modelFields ?? []);
  const json = JSON.stringify({ providers: { [provider]: { modelOverrides: { [id]: mergeModelFields(fields) } } } });
  const lines =
    fields.length > 0 ? ["To end this for every session, merge into models.json:", `  ${oneLine(json)}`] : [];
  const hasNoField = fixes.some(({ kind, modelFields }) => kind === "parameter" && !modelFields);
  const elsewhere =
    "To end this for every session, check the model's samplingParams and thinkingLevelMap in models.json.";
  return hasNoField ? [...lines, elsewhere] : lines;
}

/** After the good reply that followed one or more fixes. */
export function fixedNotice(fixes: FixOffer[]): string {
  return [
    `Fixed a request that ${oneLine(fixes[0]?.model ?? "")} refused${fixes.some(({ guessed }) => guessed) ? ", probably" : ""} because of ${causesOf(fixes)}.`,
    `For this model, the session now ${distinct(fixes.map(describeFix)).join("; ")}.`,
    "Nothing was deleted: /retries fix undo takes this back.",
    ...lastingRemedy(fixes),
  ].join("\n");
}

/** In place of the usual advice, when a task has ended on an error that could have been fixed. */
export function offerNotice(offer: FixOffer): string {
  const { kind, change, place, guessed } = offer;
  const cause = `${REFUSED[kind]}${place ? `, in ${describePlace(place)}` : ""}`;
  return [
    guessed ? `The cause may be ${cause}.` : `The cause is ${cause}. Every later request will be refused too.`,
    `/retries fix ${describeChange(change)}, and tries again. With fixRequests on, that happens by itself.`,
    ...lastingRemedy([offer]),
  ].join("\n");
}

export function undoneNotice(fixes: FixOffer[]): string {
  return [
    `Undid ${plural(fixes.length, "fix", "fixes")}, for ${causesOf(fixes)}.`,
    "The next request is sent as it was before, and may be refused again.",
  ].join("\n");
}
