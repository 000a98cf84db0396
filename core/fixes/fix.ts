import type { Complaint } from "./complaint.ts";
import type { History, Message, Period } from "./history.ts";
import type { FixKind } from "./kinds.ts";
import type { Payload } from "./payload.ts";

export interface ImageLimits {
  maxPixels: number;
  /** Of the image as base64, which is how providers count. */
  maxBytes: number;
}

export interface ShrunkImage {
  data: string;
  mimeType: string;
  width: number;
  height: number;
}

/** Which ids of tool calls stay: all, those that occur once, those also in the usual form, or only Mistral's form. */
export type IdRule = "any" | "unique" | "plain" | "nine-characters";

/**
 * An edit of the messages that are about to be sent. One that names images, calls or a period touches only those. The
 * others are rules, and also cover what the session gains later.
 */
export type HistoryChange =
  | { type: "mend-images" }
  | { type: "omit-images"; keys: string[] }
  | { type: "limit-images"; max: number }
  | { type: "shrink-images"; keys: string[]; limits: ImageLimits; shrunk?: Record<string, ShrunkImage> }
  | { type: "omit-reasoning"; period: Period }
  | { type: "calls-as-text"; period: Period }
  | { type: "pair-calls"; ids: IdRule }
  | { type: "mend-calls"; strictNames: boolean; maxLength?: number }
  | { type: "omit-arguments"; ids: string[] }
  | { type: "fill-empty" }
  | { type: "text-beside-calls" };

/** An edit of the body that pi's adapter has built. */
export type PayloadChange =
  | { type: "well-formed-text" }
  | { type: "lower-output-limit"; limit: number }
  | { type: "omit-parameters"; paths: string[][] }
  | { type: "rename-parameter"; from: string; to: string }
  | { type: "system-role" };

export type Change = HistoryChange | PayloadChange;

/** Where in the conversation a fix applies, for a notice. */
export interface Place {
  /** How many messages are changed. The other fields describe the first. */
  messages: number;
  role: string;
  toolName?: string;
  atMs: number;
}

/** Part of a model's entry in pi's models.json. */
export interface ModelFields {
  maxTokens?: number;
  reasoning?: boolean;
  input?: string[];
  compat?: object;
}

export function mergeModelFields(all: ModelFields[]): ModelFields {
  const compats = all.flatMap(({ compat }) => compat ?? []);
  return Object.assign({}, ...all, compats.length > 0 && { compat: Object.assign({}, ...compats) });
}

/** A fix that both the error and the request support. It is plain data, and is stored in the session once it is kept. */
export interface FixOffer {
  kind: FixKind;
  /** The selected model, as `provider/id`. Other models go on getting the whole request. */
  model: string;
  /** The model that the refused payload named. Under a virtual model, that tells its targets apart. */
  payloadModel?: string;
  /** Names this step among those of its kind, so that it is tried once. */
  step: string;
  change: Change;
  place?: Place;
  /** The error named no part, and this fault was seen in the request. */
  guessed?: true;
  /** With these, pi would not need the fix. */
  modelFields?: ModelFields;
}

/** The refused request. */
export interface Request {
  history: History;
  /** Absent if the request was sent by an earlier process. */
  payload?: Payload;
  /** Whether the model that refused wrote this message. */
  isOwn(message: Message): boolean;
}

/** What the search for one kind of fix goes by. */
export interface Evidence extends Request {
  complaint: Complaint;
  /** Whether the error names this id, signature or image, or gives a path that leads to it. */
  pointsAt(mark: string): boolean;
  /** How many fixes of this kind the call has had. */
  tries: number;
}

export interface Candidate extends Pick<FixOffer, "step" | "change" | "modelFields"> {
  /** The messages concerned, for a change of the payload. */
  messages?: History;
}

/** Gives the fixes of one kind that the request supports, the smallest first. */
export type Finder = (evidence: Evidence) => Iterable<Candidate>;

/** A call gets three resends, so a kind's third try skips to its widest fix. */
export const isLastTry = ({ tries }: Evidence): boolean => tries >= 2;
