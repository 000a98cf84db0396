import { formatCount } from "../../core/common/figures.ts";
import { formatLocalTime, oneLine, plural } from "../../core/common/text.ts";
import type { Change, FixOffer, Place } from "../../core/fixes/fix.ts";
import type { FixKind } from "../../core/fixes/kinds.ts";

const REFUSED: Record<FixKind, string> = {
  image: "an image",
  "payload-size": "the request's size",
  thinking: "the stored reasoning",
  "tool-pairing": "the pairing of tool calls and results",
  "tool-arguments": "a stored tool call",
  "empty-content": "an empty message",
  text: "a character that is not valid text",
  "max-tokens": "the output limit",
  parameter: "a parameter",
};

const distinct = (texts: string[]): string[] => [...new Set(texts)];
const parameterName = (path: string[]): string => (path.includes("*") ? path.slice(-1) : path).join(".");

/** Completes "pi-retrace now …" and "/retries fix …". */
function describeChange(change: Change): string {
  switch (change.type) {
    case "mend-images":
      return "leaves out unreadable images and corrects wrong image types";
    case "omit-images":
      return `leaves out ${plural(change.keys.length, "image")}`;
    case "limit-images":
      return change.max === 0
        ? "sends this model no images"
        : `sends at most the newest ${plural(change.max, "image")}`;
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
      return `sends ${change.from} as ${change.to}`;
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

/** Later fixes win, as they do in the request. */
function modelsJsonLines(fixes: FixOffer[]): string[] {
  const all = fixes.flatMap(({ modelFields }) => modelFields ?? []);
  const [{ model = "", payloadModel = "" } = {}] = fixes;
  const [provider = "", id = ""] = model.split(/\/(.*)/s);
  // A virtual model has no entry of its own in models.json.
  if (all.length === 0 || (payloadModel && payloadModel !== id)) return [];
  const compat = Object.assign({}, ...all.map((fields) => "compat" in fields && fields.compat));
  const fields = Object.assign({}, ...all, Object.keys(compat).length > 0 && { compat });
  const lines = JSON.stringify({ providers: { [provider]: { modelOverrides: { [id]: fields } } } });
  return ["To settle it for every session, merge this into models.json:", `  ${oneLine(lines)}`];
}

/** After the good reply that followed one or more fixes. */
export function fixedNotice(fixes: FixOffer[]): string {
  const refused = distinct(fixes.map(({ kind }) => REFUSED[kind])).join(" and ");
  return [
    `${oneLine(fixes[0]?.model ?? "")} refused ${refused}, and answered once that was fixed.`,
    `For this model, the session now ${fixes.map(describeFix).join("; ")}.`,
    "Nothing was deleted: /retries fix undo takes this back.",
    ...modelsJsonLines(fixes),
  ].join("\n");
}

/** In place of the usual advice, when a task has ended on an error that could have been fixed. */
export function offerNotice(offer: FixOffer): string {
  const { kind, change, place } = offer;
  return [
    `The provider refuses ${REFUSED[kind]}${place ? `, in ${describePlace(place)}` : ""}, so every later request will fail too.`,
    `/retries fix ${describeChange(change)}, and tries again. With fixRequests on, that happens by itself.`,
    ...modelsJsonLines([offer]),
  ].join("\n");
}

export function undoneNotice(fixes: FixOffer[]): string {
  return [
    `Undid ${plural(fixes.length, "fix", "fixes")}. The session no longer ${fixes.map(describeFix).join("; ")}.`,
    "The provider may refuse the next request again.",
  ].join("\n");
}
