// The first witness: whether an error objects to something that a changed request may put right, and to what.
import { MAX_TEXT_LENGTH } from "../errors/limits.ts";
import type { ProviderError } from "../errors/provider-error.ts";
import type { Classification, ErrorClass } from "../rules/classification.ts";
import type { FixKind } from "./kinds.ts";
import { partNamed, type Wording } from "./parts.ts";
import { terms, toWords } from "./vocabulary.ts";

export interface Complaint extends Wording {
  /** `vague` is a bad request that names no part. Only a fault that can be seen in the request is fixed then. */
  kind: FixKind | "vague";
}

/** These are about the account or the content. A changed request that got through would have gone round them. */
const NEVER_FIXED: readonly ErrorClass[] = ["refusal", "cap", "balance", "throttle"];
const GUARD = terms(
  "polic(?:y|ies)|safety|moderat\\w+|guardrails?|flagged|sensitive|inappropriate|prohibited|unsafe|nsfw|content filter\\w*",
  "firewall|waf|blocked|administrator|your (?:plan|tier)|subscription|敏感|违规|审核",
);
/** The model's own output was at fault, which the next try may get right. */
const ABOUT_THE_REPLY = terms(
  "failed generation|tool use failed|malformed function call|error parsing tool call|tool call validation failed",
  "(?:model|assistant) (?:produced|generated|output)|generated (?:by|invalid)|returned (?:an? )?(?:empty|no|invalid)",
  "(?:empty|invalid|malformed) (?:response|reply|completion|stream)|(?<!(?:function|tool|original) )response (?:is|was|contained|had)",
);

const BLAMES_THE_REQUEST = [400, 401, 404, 413, 415, 422];
/** Gateways pass a 400 on as a 5xx, and a stream's error has no status. Then the words must find fault with something. */
const MAY_HIDE_A_400 = [null, 500, 501, 502, 503, 507];
const FINDS_FAULT = terms(
  "invalid|not|no|cannot|\\w+n't|must|should|requires?|required|missing|without|only|expect\\w*|ensure|parse|decode",
  "un(?:expected|known|supported|recogni[sz]ed|terminated)|exceed\\w*|too|at (?:most|least)|corrupt\\w*|malformed|illegal",
  "bad request|mismatch\\w*|duplicated?|empty|deprecated|不|无效|非法|超|缺|必须",
);

/** OpenAI's bodies name the field in `param` and FastAPI's in `loc`, and then the sentence may not. */
function fieldsNamedInBody(text: string): string[] {
  const fields = /["'](?:param\\*["']: ?\\*["']([\w.[\]]{1,80})|loc\\*["']: ?[[(]([^\])]{1,160}))/g;
  return Array.from(text.slice(0, MAX_TEXT_LENGTH).matchAll(fields), ([, param, loc = ""]) => {
    const steps = loc.match(/\w+/g) ?? [];
    return `param ${param ?? steps.filter((step) => step !== "body").join(".")}`;
  });
}

/** Links, ids and models' names can hold any word, and so can a list of what would have been accepted. */
const LINK_ID_OR_LIST =
  /https?:\/\/\S+|request[ _]id\W.*|expected one of.*|\b(?:supported|valid|allowed) (?:values|parameters|fields)\b.*/gi;
const HYPHENATED = /(model\W{1,3})?\b\w[\w./:]{0,60}-[\w./:-]{1,80}/gi;

function wordingOf(error: ProviderError): Wording {
  const sentences = error.message.replace(/^[45]\d\d\b:?\s*/, "");
  const text = [sentences, ...fieldsNamedInBody(error.text)].join("\n");
  const plain = text
    .replace(LINK_ID_OR_LIST, " ")
    .replace(HYPHENATED, (name, afterModel) => (afterModel || /[a-z].*\d|\d.*[a-z]/i.test(name) ? "model" : name));
  // Some name only the levels that they accept.
  const levels = /\blow\W+medium\W+(?:\w+\W+)?high\b/.test(text) ? " effort" : "";
  return { text, words: toWords(plain) + levels };
}

export function readComplaint(error: ProviderError, { errorClass }: Classification): Complaint | undefined {
  const { status, quotedStatus, networkCode, stage, codes } = error;
  if (NEVER_FIXED.includes(errorClass) || networkCode || stage === "decode") return undefined;
  const said = wordingOf(error);
  const blamed =
    BLAMES_THE_REQUEST.includes(status ?? 0) || (MAY_HIDE_A_400.includes(status) && FINDS_FAULT.test(said.words));
  const withCodes = `${said.words} ${toWords(codes.join(" "))}`;
  if (!blamed || GUARD.test(withCodes) || ABOUT_THE_REPLY.test(withCodes)) return undefined;

  const part = partNamed(said, status);
  if (part === "other") return undefined;
  // Ids of stored reasoning belong to one account, so another account's are refused as if the key were wrong.
  if ((errorClass === "auth" || status === 401) && part !== "thinking") return undefined;
  if (errorClass === "overflow" && !["payload-size", "image", "max-tokens"].includes(part ?? "")) return undefined;
  if (part) return { kind: part, ...said };
  const isBadRequest = [status, quotedStatus].some((code) => code === 400 || code === 422);
  return isBadRequest && ["bad_request", "unknown"].includes(errorClass) ? { kind: "vague", ...said } : undefined;
}

/** The kind of fix that an error's text points to. Whether one is made also depends on the request. */
export function fixKindOf(error: ProviderError, classification: Classification): FixKind | null {
  const kind = readComplaint(error, classification)?.kind;
  return kind === undefined || kind === "vague" ? null : kind;
}
