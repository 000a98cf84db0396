// The kinds `image` and `payload-size`.
import { sum } from "../common/lists.ts";
import { type Candidate, type Evidence, type ImageLimits, isLastTry, type ShrunkImage } from "./fix.ts";
import { type Block, blocksOf, editBlocks, type History, isReply, note } from "./history.ts";
import { readImageHeader } from "./image-header.ts";
import { type Field, fieldsIn, stringsIn } from "./payload.ts";
import { byteLimitIn, numbersIn, terms } from "./vocabulary.ts";

export interface StoredImage {
  /** Stays the same from one request to the next, and differs between copies of one picture. */
  key: string;
  data: string;
  mimeType: string;
  messageIndex: number;
}

/** For an error that names no limit: within those of the large providers. */
const MODEST: ImageLimits = { maxPixels: 1568, maxBytes: 1_000_000 };
const UNLIMITED: ImageLimits = { maxPixels: 100_000, maxBytes: 1e9 };
/** The share of a limit that is left free, so that the next image does not break it, and the prompt cache, again. */
const HEADROOM = 0.2;

const isImage = (block: Block): boolean => block.type === "image";

export function imagesIn(history: History): StoredImage[] {
  const copies = new Map<string, number>();
  return history.flatMap((message, messageIndex) =>
    blocksOf(message)
      .filter(isImage)
      .map(({ data, mimeType = "" }) => {
        const base64 = typeof data === "string" ? data : "";
        const name = `${message.timestamp}:${base64.length}`;
        const copy = (copies.get(name) ?? 0) + 1;
        copies.set(name, copy);
        return { key: `${name}:${copy}`, data: base64, mimeType, messageIndex };
      }),
  );
}

function editImages(history: History, edit: (image: StoredImage, index: number) => Block[] | undefined): History {
  const edits = imagesIn(history).map(edit).values();
  return history.map((message) => editBlocks(message, (block) => (isImage(block) && edits.next().value) || block));
}

const leftOut = (): Block[] => [note("an image was left out here, because the provider refused the request with it")];

export function mendImages(history: History): History {
  return editImages(history, ({ data, mimeType }) => {
    const header = readImageHeader(data);
    if (!header) return [note("an image was left out here, because it is not a readable PNG, JPEG, GIF or WebP")];
    return header.mimeType === mimeType ? undefined : [{ type: "image", data, mimeType: header.mimeType }];
  });
}

export function omitImages(history: History, keys: string[]): History {
  const omitted = new Set(keys);
  return editImages(history, ({ key }) => (omitted.has(key) ? leftOut() : undefined));
}

/** The oldest go, several at a time. */
export function limitImages(history: History, max: number): History {
  const batch = Math.max(1, Math.floor(max * HEADROOM));
  const omitted = Math.ceil((imagesIn(history).length - max) / batch) * batch;
  return editImages(history, (_image, index) => (index < omitted ? leftOut() : undefined));
}

/** An image that could not be shrunk is left out. */
export function shrinkImages(history: History, keys: string[], shrunk: Record<string, ShrunkImage> = {}): History {
  const chosen = new Set(keys);
  return editImages(history, ({ key }) => {
    if (!chosen.has(key)) return undefined;
    if (!shrunk[key]) return leftOut();
    const { data, mimeType, width, height } = shrunk[key];
    return [{ type: "image", data, mimeType }, note(`this image was shrunk to ${width}x${height} pixels`)];
  });
}

/** pi leaves images out by itself if models.json or its settings say so. */
function imagesSent({ history, payload }: Evidence): StoredImage[] {
  const holdsImage = ([key, value]: Field): boolean =>
    /^(?:image|image_?url|inline_?data)$/i.test(key) || (key === "type" && value === "image");
  return !payload || fieldsIn(payload).some(holdsImage) ? imagesIn(history) : [];
}

const keysOf = (images: StoredImage[]): string[] => images.map(({ key }) => key);
const bytesOf = (images: StoredImage[]): number => sum(images, ({ data }) => data.length);
const omit = (step: string, images: StoredImage[]): Candidate => ({
  step,
  change: { type: "omit-images", keys: keysOf(images) },
});

const NO_VISION = terms(
  "(?:not|\\w+n't|no|only) (?:\\w+ ){0,4}(?:support\\w*|accept\\w*|allowed|enabled|available|multi ?modal|vision|vlm)",
  "unknown variant|unsupported (?:content|input|modality)|text only|content .{0,40}(?:string|text)|item type|at most 0|不支持",
);
const ABOUT_ONE_IMAGE = terms("formats?|mime|media type|size|dimensions?|animated|png|jpe?g|webp|gif|格式");
const TOO_MANY = terms(
  "too many|number of (?:\\w+ )?images|[1-9]\\d* image ?s|(?:most|only|than) [1-9]\\d* image|images? (?:count|per)|数量",
);
const TOO_LARGE = terms("exceed\\w*|too (?:large|big)|larger|max\\w*|dimensions?|resolution|超|过大");

function limitsNamed({ text, words }: Evidence["complaint"]): ImageLimits {
  const maxBytes = byteLimitIn(text);
  if (maxBytes) return { ...UNLIMITED, maxBytes };
  const sides = /pixel|px|dimension|resolution|width/.test(words) ? numbersIn(text) : [];
  const maxPixels = Math.min(...sides.filter((side) => side >= 64));
  return maxPixels < UNLIMITED.maxPixels ? { ...UNLIMITED, maxPixels } : MODEST;
}

function shrink(step: string, images: StoredImage[], limits: ImageLimits): Candidate {
  const tooLarge = images.filter(({ data }) => {
    const { width = 0, height = 0 } = readImageHeader(data) ?? {};
    return data.length > limits.maxBytes || Math.max(width, height) > limits.maxPixels;
  });
  return { step, change: { type: "shrink-images", keys: keysOf(tooLarge), limits } };
}

export const visibleImageFaults = (evidence: Evidence): Candidate[] =>
  imagesSent(evidence).length > 0 ? [{ step: "unreadable", change: { type: "mend-images" } }] : [];

export function* findImageFixes(evidence: Evidence): Iterable<Candidate> {
  const { complaint, history, isOwn, pointsAt, tries } = evidence;
  const { words } = complaint;
  const images = imagesSent(evidence);
  if (images.length === 0) return;
  // An image that this model has already answered is an unlikely culprit, and shows that the model has vision.
  const lastAnswered = history.findLastIndex((message) => isReply(message) && isOwn(message));
  const unanswered = images.filter(({ messageIndex }) => messageIndex > lastAnswered);

  if (NO_VISION.test(words) && !ABOUT_ONE_IMAGE.test(words) && !TOO_MANY.test(words)) {
    yield* visibleImageFaults(evidence);
    if (unanswered.length < images.length) yield omit("all", images);
    else yield { step: "all", change: { type: "limit-images", max: 0 }, modelFields: { input: ["text"] } };
    return;
  }
  if (isLastTry(evidence)) return yield omit("all", images);
  if (TOO_MANY.test(words) && !ABOUT_ONE_IMAGE.test(words)) {
    const max = Math.max(...numbersIn(complaint.text).filter((number) => number < images.length));
    if (max > 0) yield { step: `at most ${max}`, change: { type: "limit-images", max } };
    return yield omit(`older half ${tries}`, images.slice(0, Math.ceil(images.length / 2)));
  }
  if (TOO_LARGE.test(words)) yield shrink("too large", images, limitsNamed(complaint));
  // A gateway may count messages in its own way, so a fault that can be seen goes before a path that leads to none.
  const named = images.filter(({ data }) => pointsAt(data));
  const namedAndUnreadable = named.filter(({ data }) => !readImageHeader(data));
  yield omit("named and unreadable", namedAndUnreadable);
  yield* visibleImageFaults(evidence);
  yield omit("named", named);
  yield omit("unanswered", unanswered);
  yield omit("all", images);
}

export function* findPayloadSizeFixes(evidence: Evidence): Iterable<Candidate> {
  const { complaint, history, payload, tries } = evidence;
  const images = imagesSent(evidence);
  const imageBytes = bytesOf(images);
  const bodyBytes = sum(stringsIn(payload ?? history), (text) => text.length);
  // Text is for pi to compact. Once images have been left out, the rest of them may be the smaller part.
  if (tries === 0 && imageBytes <= bodyBytes / 2) return;
  if (isLastTry(evidence)) return yield omit("all", images);

  const limit = byteLimitIn(complaint.text) ?? Number.POSITIVE_INFINITY;
  let excess = limit < bodyBytes ? bodyBytes - limit * (1 - HEADROOM) : imageBytes / 2;
  const oldest: StoredImage[] = [];
  for (const image of images) {
    if (excess <= 0) break;
    oldest.push(image);
    excess -= image.data.length;
  }
  yield omit(`oldest ${tries}`, oldest);
}
