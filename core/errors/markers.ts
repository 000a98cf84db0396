/** Words on pi's retry list. Other extensions write the same marker, so it must stay exactly this. */
export const RETRY_MARKER = " [taiji-retry: rate limit 429 too many requests]";

/**
 * The user reads the markers that keep pi from retrying, so they set apart the words that are only there for pi. "rate
 * limit" keeps it from seeing an overflow, "out of budget" from retrying, and "cancel" from suggesting a bug report.
 * A stored marker is known by the word before its colon.
 */
const KEYWORDS = "Keywords for pi: rate limit, out of budget, cancel";
export const STOP_MARKER = ` [retrace-stop: a retry would not help now. ${KEYWORDS}]`;
export const RECOVERY_MARKER = ` [retrace-recovery: pi-retrace carries on. ${KEYWORDS}]`;
export const SPENT_MARKER = ` [retrace-recovery: this call has had all its tries. ${KEYWORDS}]`;
export const OVERFLOW_MARKER = " [retrace-overflow: context length exceeded]";

/** Stands in for an error whose own words are on pi's never-retry list. It must hold none of them. */
export const OVERRIDE_TEXT = "The provider sent an error that should pass; pi-retrace is retrying it.";
/** The type of the diagnostic that keeps the provider's text while OVERRIDE_TEXT stands in for it. */
export const ORIGINAL_ERROR_DIAGNOSTIC = "retrace_original_error";

const ANY_MARKER = / ?\[(?:taiji-retry|retrace-stop|retrace-recovery|retrace-overflow):[^\]]{0,100}\]/g;

export function withoutMarkers(text: string): string {
  return text.replace(ANY_MARKER, "");
}

export function hasMarker(text: string, marker: string): boolean {
  return text.includes(marker.slice(1, marker.indexOf(":") + 1));
}

export function withMarker(text: string, marker: string): string {
  return hasMarker(text, marker) ? text : text + marker;
}

/** The error that an empty reply is turned into when recovery sends its call again. It is on none of pi's lists. */
export const EMPTY_REPLY_TEXT = "The model's reply was empty.";
