/** Words on pi's retry list. Other extensions write the same marker, so it must stay exactly this. */
export const RETRY_MARKER = " [taiji-retry: rate limit 429 too many requests]";
// The next three keep pi from retrying, and the user reads them. "out of budget" is on pi's never-retry list, "rate
// limit" keeps pi from seeing an overflow, and "cancelled" keeps it from suggesting a bug report. A stored marker is
// known by the word before its colon.
export const STOP_MARKER =
  " [retrace-stop: a retry would not help now, so pi's rate limit retries are cancelled as if out of budget]";
export const RECOVERY_MARKER =
  " [retrace-recovery: pi-retrace carries on, so pi's rate limit retries are cancelled as if out of budget]";
export const SPENT_MARKER =
  " [retrace-recovery: this call has had all its tries, so rate limit retries are cancelled as out of budget]";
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
