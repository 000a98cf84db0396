// What a field may hold. The recorder fits each value to its type, and the collector accepts exactly the values that
// fitting leaves unchanged, so whatever a provider sends, our own spans are never refused.
import { clip } from "../common/text.ts";
import { MAX_TEXT_LENGTH } from "../errors/limits.ts";

const MAX_LABEL_LENGTH = 256;
/** The year 2100. Every earlier time has one spelling of fixed length, and fits ClickHouse's DateTime. */
export const LAST_TIME_MS = 4_102_444_800_000;
/** Low enough that no sum of such numbers overflows SQLite's integers. */
const MAX_NUMBER = 1e12;
const TIME = /^(?:19[7-9]|20\d)\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;

const textUpTo = (maxLength: number) => ({
  fit: (value: unknown): string | null => (typeof value === "string" && value ? clip(value, maxLength) : null),
  expected: `text of at most ${maxLength} characters`,
});

const fitNumber = (value: unknown): number | null =>
  typeof value === "number" && value >= 0 ? Math.min(value, MAX_NUMBER) : null;

/** `fit` gives the nearest value that can be stored, or null if there is none. */
export const FIELD_TYPES = {
  text: textUpTo(MAX_LABEL_LENGTH),
  longText: textUpTo(MAX_TEXT_LENGTH),
  time: {
    fit: (value: unknown): string | null => (typeof value === "string" && TIME.test(value) ? value : null),
    expected: "a time like 2026-12-01T08:00:00.000Z",
  },
  integer: {
    fit: (value: unknown): number | null => (typeof value === "number" ? fitNumber(Math.round(value)) : null),
    expected: "a whole number from 0 to 10^12",
  },
  number: { fit: fitNumber, expected: "a number from 0 to 10^12" },
};

export type FieldType = keyof typeof FIELD_TYPES;

interface Options {
  /** The format of the store that first had this field; 1 if left out. */
  since?: number;
  /** A span without it is invalid. */
  required?: true;
  /** What a span without it means. Otherwise the value is NULL. */
  default?: string | number;
  /** Stored, but no column of the public views. */
  private?: true;
  /** It means something only on the machine that ran pi, and never leaves that machine. */
  local?: true;
  /** Earlier releases wrote it without fitting it, so a value out of range is fitted on arrival and not refused. */
  lenient?: true;
}

export interface Field extends Options {
  type: FieldType;
  attribute: string;
  /** Its line in docs/data.md. */
  about: string;
}

function fieldOf<Type extends FieldType>(type: Type) {
  return <const Given extends Options = object>(attribute: string, about = "", options?: Given) =>
    ({ type, attribute, about, ...options }) as Field & { type: Type } & Given;
}

export const text = fieldOf("text");
export const longText = fieldOf("longText");
export const time = fieldOf("time");
export const integer = fieldOf("integer");
export const number = fieldOf("number");

type ValueOf<F extends Field> =
  | (F["type"] extends "integer" | "number" ? number : string)
  | (F extends { required: true } | { default: string | number } ? never : null);

/** The record that a table of fields describes. */
export type RecordOf<Table extends Record<string, Field>> = { [Column in keyof Table]: ValueOf<Table[Column]> };
