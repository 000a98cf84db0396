// Making a string of every attribute name, and growing an object by each, took most of the time to decode a span.
import type { Attributes } from "@opentelemetry/api";
import { FIELDS, SCHEMA_VERSION_ATTRIBUTE } from "../../extension/spans/attributes.ts";

const NAMES = new Set([
  SCHEMA_VERSION_ATTRIBUTE,
  ...Object.values(FIELDS).flatMap((fields) => fields.map(([, [attribute]]) => attribute)),
]);

/** Enough to tell nearly all of our names apart. */
const sketchOf = (bytes: Uint8Array, start: number, end: number): number =>
  ((end - start) << 16) | ((bytes[start + 8] ?? 0) << 8) | (bytes[end - 1] ?? 0);

const BY_SKETCH = Map.groupBy(NAMES, (name) => sketchOf(Buffer.from(name), 0, name.length));

/** The name that these bytes spell, if it is one of ours. All of ours are ASCII. */
export function ourAttributeIn(bytes: Uint8Array, start: number, end: number): string | undefined {
  for (const name of BY_SKETCH.get(sketchOf(bytes, start, end)) ?? []) {
    let at = 0;
    while (at < name.length && name.charCodeAt(at) === bytes[start + at]) at++;
    if (start + at === end && at === name.length) return name;
  }
  return undefined;
}

const BLANK: Attributes = Object.fromEntries([...NAMES].map((name) => [name, undefined]));

export const blankAttributes = (): Attributes => ({ ...BLANK });
