/** What a provider can refuse in a request that pi-retrace is able to change. */
export const FIX_KINDS = [
  "image",
  "payload-size",
  "thinking",
  "tool-pairing",
  "tool-arguments",
  "empty-content",
  "text",
  "max-tokens",
  "parameter",
] as const;
export type FixKind = (typeof FIX_KINDS)[number];
