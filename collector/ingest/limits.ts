const MIB = 1024 * 1024;

/** docs/collector.md states each of these. */
export const LIMITS = {
  /** One request, before and after decompression. */
  bodyBytes: 16 * MIB,
  /** All requests that are being read or waiting for the store. */
  bufferedBytes: 48 * MIB,
  /** Lists and maps inside one attribute value. */
  valueDepth: 16,
  /** Brackets in a JSON request: its own ten levels, and up to four for each level of a value. */
  jsonDepth: 72,
  /** Values in a JSON request. Each costs memory however short it is; 16 MiB of real spans has a million. */
  jsonValues: 1_200_000,
  headersMs: 10_000,
  requestMs: 30_000,
  connections: 1024,
};
