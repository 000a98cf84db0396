import type { ProviderError } from "../errors/provider-error.ts";
import type { Classification } from "../rules/classification.ts";
import { binding, type LimitTracker, type Reading } from "./tracker.ts";
import { windowsInHeaders } from "./windows.ts";

interface ErrorWithLimit {
  error: ProviderError;
  classification: Classification;
  /** The window that refused the request, or else the one that binds according to the error's headers. */
  limit?: Reading;
}

/** Tells the tracker of an error. A cap that names no reset gets that of the window which was nearly used up. */
export function withLimit(error: ProviderError, classification: Classification, limits: LimitTracker): ErrorWithLimit {
  const { atMs, headers } = error;
  const carried = limits.note(error, windowsInHeaders(headers, atMs), atMs);
  const filled = classification.errorClass === "cap" ? limits.noteCap(error, classification, atMs) : undefined;
  const resetsAtMs = filled?.resetsAtMs;
  if (!resetsAtMs || classification.resetsAtMs !== null)
    return { error, classification, limit: filled ?? binding(carried) };
  const hintMs = resetsAtMs - atMs;
  const because = [...classification.because, "The reset is that of a limit which the last reply had nearly used up"];
  return {
    error: { ...error, hintMs },
    classification: { ...classification, hintMs, resetsAtMs, resetZoneKnown: true, because },
    limit: filled,
  };
}
