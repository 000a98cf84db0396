// A provider that validates each request and refuses it for its first fault. It shares no code with the fixes.
import { crc32, deflateSync, inflateSync } from "node:zlib";
import { WIRE_FORMATS } from "./wire-formats.ts";

/** Signatures are base64, as Google's adapter demands. Only those that begin like the first verify. */
export const [VALID_SIGNATURE, STALE_SIGNATURE] = ["good", "gone"];

const DEFAULT_RULES = {
  vision: true,
  maxImages: 100,
  maxPixels: 8000,
  maxBytes: 32e6,
  maxArguments: 1_048_576,
  maxOutput: 128_000,
  unknownParameters: [],
  /** As Gemini 3 does. */
  wantsSignedCalls: false,
};

/** A grey PNG as base64. `noise` makes it that many bytes larger, and different from others. */
export function png(width = 8, height = 8, noise = 0) {
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    const [length, checksum] = [Buffer.alloc(4), Buffer.alloc(4)];
    length.writeUInt32BE(data.length);
    checksum.writeUInt32BE(crc32(body));
    return Buffer.concat([length, body, checksum]);
  };
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", header),
    chunk("tEXt", Buffer.from(`Comment\0${"x".repeat(noise)}`)),
    chunk("IDAT", deflateSync(Buffer.alloc((width + 1) * height))),
    chunk("IEND", Buffer.alloc(0)),
  ]).toString("base64");
}

/** The longer side, or undefined if the image does not decode as the type that it claims. */
function decodedSide({ data, mimeType }) {
  const bytes = Buffer.from(data, "base64");
  if (mimeType === "image/jpeg") {
    const frame = bytes.indexOf("\xff\xc0", 0, "latin1");
    return bytes[0] === 0xff ? Math.max(bytes.readUInt16BE(frame + 5), bytes.readUInt16BE(frame + 7)) : undefined;
  }
  try {
    inflateSync(bytes.subarray(bytes.indexOf("IDAT") + 4));
    return bytes.includes("IEND") ? Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) : undefined;
  } catch {
    return undefined;
  }
}

function hasBadCharacter(value) {
  if (typeof value === "string") return !value.isWellFormed() || value.includes("\0");
  return typeof value === "object" && value !== null && Object.entries(value).flat().some(hasBadCharacter);
}

function* faultsOfSettings(body, { limits, parameters, says }, rules) {
  for (const name of rules.unknownParameters) if (name in parameters(body)) yield says.parameter(name);
  const { output, budget } = limits(body);
  if (output > rules.maxOutput) yield says.outputLimit(output, rules.maxOutput);
  if (budget >= output) yield says.budget();
}

function* faultsOfImages(images, { says }, rules) {
  if (images.length > 0 && !rules.vision) yield says.noVision();
  if (images.length > rules.maxImages) yield says.imageCount(images.length, rules.maxImages);
  for (const image of images) {
    const side = decodedSide(image);
    if (!side) yield says.badImage(image);
    if (side > rules.maxPixels) yield says.largeImage(image, rules.maxPixels);
  }
}

function* faultsOfCall(call, { says, idForm }, rules) {
  const { id, name, input } = call;
  if (!/^[\w-]{1,64}$/.test(name)) yield says.badName(call);
  if (typeof input !== "object" || input === null || Array.isArray(input)) yield says.badArguments(call);
  const { length } = JSON.stringify(input);
  if (says.longArguments && length > rules.maxArguments) yield says.longArguments(call, length, rules.maxArguments);
  if (idForm && !idForm.test(id)) yield says.badId(call);
}

function* faultsOfPairing(turns, { says }) {
  const used = new Set();
  let [open, previousRole] = [[], "user"];
  for (const { role, parts } of turns) {
    const results = parts.filter(({ type }) => type === "result");
    for (const result of results) {
      const at = open.findIndex(({ id }) => id === result.id);
      if (at < 0) yield says.orphan(result);
      open = open.toSpliced(at, 1);
    }
    const continuesReply = role === "assistant" && previousRole === "assistant";
    if (open.length > 0 && results.length === 0 && !continuesReply) yield says.unanswered(open[0]);
    for (const call of parts.filter(({ type }) => type === "call")) {
      if (says.doubledId && used.has(call.id)) yield says.doubledId(call);
      used.add(call.id);
      open.push(call);
    }
    previousRole = role;
  }
}

function* faultsOfReasoning(turns, { says }, rules) {
  let reasoned = false;
  for (const { role, parts } of turns) {
    reasoned &&= role === "assistant";
    for (const part of parts) {
      if (part.type === "reasoning" && !part.signature.startsWith(VALID_SIGNATURE)) yield says.signature(part);
      reasoned ||= part.type === "reasoning";
      if (part.itemId && !reasoned) yield says.itemWithoutReasoning(part);
    }
  }
  if (!rules.wantsSignedCalls) return;
  const turnStart = turns.findLastIndex(({ role, parts }) => role === "user" && parts.some(({ text }) => text));
  const firstCalls = turns.slice(turnStart).map(({ parts }) => parts.find(({ type }) => type === "call"));
  if (firstCalls.some((call) => call && !call.signature)) yield says.unsignedCall();
}

function* faultsOf(body, format, rules) {
  const turns = format.turns(body);
  const parts = Object.groupBy(
    turns.flatMap((turn) => turn.parts),
    ({ type }) => type,
  );
  const { image: images = [], call: calls = [], text: texts = [] } = parts;
  if (hasBadCharacter([body, calls])) yield format.says.character();
  yield* faultsOfSettings(body, format, rules);
  for (const part of texts) if (!part.text.trim()) yield format.says.empty(part);
  for (const call of calls) yield* faultsOfCall(call, format, rules);
  yield* faultsOfPairing(turns, format);
  yield* faultsOfReasoning(turns, format, rules);
  yield* faultsOfImages(images, format, rules);
}

/** A `judge` for `startServer`. */
export function strictJudge(api, ownRules = {}) {
  const [format, rules] = [WIRE_FORMATS[api], { ...DEFAULT_RULES, ...ownRules }];
  const refuse = (status, message) => ({ status, body: format.body(status, message) });
  return (text) => {
    if (Buffer.byteLength(text) > rules.maxBytes)
      return refuse(format.bytesStatus ?? 413, format.says.bytes(rules.maxBytes));
    const [fault] = faultsOf(JSON.parse(text), format, rules);
    return fault && refuse(400, fault);
  };
}

/** The parts of one type in a logged request. */
export const partsSent = (api, { body }, type) =>
  WIRE_FORMATS[api]
    .turns(JSON.parse(body))
    .flatMap(({ parts }) => parts)
    .filter((part) => part.type === type);
