// What a session file says of one error. Nothing here applies the retry policy: the file shows what was done.
import { hasMarker, RECOVERY_MARKER, RETRY_MARKER, STOP_MARKER } from "../../../core/errors/markers.ts";
import { type ErrorInput, readError } from "../../../core/errors/provider-error.ts";
import type { Decision } from "../../../core/policy/decide.ts";
import { diagnose } from "../../../core/recording/diagnosis.ts";
import { outputLength, providerText, type Reply } from "../../../core/recording/messages.ts";
import type { ErrorNote } from "../../../core/recording/notes.ts";
import type { Diagnosis } from "../../../core/recording/records.ts";
import type { PrivateData } from "../../../core/recording/stored-text.ts";
import type { Observation } from "../../../core/recording/task-events.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import { classify } from "../../../core/rules/classify.ts";

/** The user's rules of today say nothing of what happened then. */
const RULES = shippedRules();

export function diagnoseText(seen: ErrorInput, privateData: PrivateData): Partial<Diagnosis> {
  const error = readError(seen);
  return diagnose(error, classify(error, RULES), privateData);
}

/** A note stands in for the response, which a file does not hold. */
export function diagnoseReply(
  reply: Reply,
  atMs: number,
  note: ErrorNote,
  privateData: PrivateData,
): Partial<Diagnosis> {
  const { provider, model, diagnostics, rawStopReason } = reply;
  const { http_status: status, retry_after_ms: hintMs } = note;
  const headers: Record<string, string> = hintMs == null ? {} : { "retry-after-ms": String(hintMs) };
  const response = status ? { status, headers } : undefined;
  const hadOutput = outputLength(reply) > 0;
  const text = providerText(reply);
  return diagnoseText({ text, atMs, provider, model, diagnostics, rawStopReason, hadOutput, response }, privateData);
}

/** The signs in the file of what followed an error. */
export interface Sequel {
  /** The error's text as pi got it, with any marker. */
  finalText: string;
  note: ErrorNote;
  /** It was taken out of the context, which is done just before it is sent again. */
  omitted: boolean;
  /** Another reply followed, to the same call. */
  repeated: boolean;
  compacted: boolean;
  extensionSpoke: boolean;
  /** pi had retried this very error a moment before, so only its budget can have stopped it. */
  retriedBefore: boolean;
}

function decisionToStop({ finalText, retriedBefore }: Sequel): Decision | null {
  if (hasMarker(finalText, STOP_MARKER)) return "stopped_by_rule";
  return retriedBefore || hasMarker(finalText, RECOVERY_MARKER) ? "exhausted" : null;
}

export function handlingOf(sequel: Sequel): Partial<Observation> {
  const { finalText, note, omitted, repeated, compacted, extensionSpoke } = sequel;
  if (compacted) return { ...note, decision: "compact", next_step: "compact" };
  if (note.dueRetry) return note;
  const byExtension = note.next_step === "stop" || (extensionSpoke && !omitted);
  if (byExtension && repeated) return { ...note, decision: "retry", next_step: "stop" };
  if (byExtension || !(repeated || omitted)) return { decision: decisionToStop(sequel), next_step: "stop", ...note };
  const dueRetry = hasMarker(finalText, RETRY_MARKER) ? "marker" : "native";
  return { ...note, decision: "retry", next_step: "retry", dueRetry };
}
