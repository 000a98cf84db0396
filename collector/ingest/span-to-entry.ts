import { type Entry, isoTime, KINDS, type Kind } from "../../extension/recording/records.ts";
import { MAX_LABEL_LENGTH } from "../../extension/recording/task-recorder.ts";
import { MAX_TEXT_LENGTH } from "../../extension/rules/match.ts";
import { FIELDS, type FieldType, KIND_ATTRIBUTES, SCHEMA_VERSION_ATTRIBUTE } from "../../extension/spans/attributes.ts";
import type { SpanData } from "../../extension/spans/describe.ts";
import { COLUMNS } from "../store/counting.ts";

/** The year 2100: every time then has one spelling of fixed length, and fits ClickHouse's DateTime. */
export const LAST_TIME_MS = 4_102_444_800_000;
/** Low enough that no sum of them overflows SQLite's integers. */
const MAX_NUMBER = 1e12;
const TIME = /^(?:19[7-9]|20\d)\d-[01]\d-[0-3]\dT[0-2]\d:[0-5]\d:[0-5]\d\.\d{3}Z$/;

const isNumber = (value: unknown): value is number => typeof value === "number" && value >= 0 && value <= MAX_NUMBER;
const isText = (value: unknown, maxLength: number): boolean =>
  typeof value === "string" && value.length <= maxLength && value.isWellFormed();

const TYPES: Record<FieldType, { accepts(value: unknown): boolean; expected: string }> = {
  text: {
    accepts: (value) => isText(value, MAX_LABEL_LENGTH),
    expected: `text of at most ${MAX_LABEL_LENGTH} characters`,
  },
  "long text": {
    accepts: (value) => isText(value, MAX_TEXT_LENGTH),
    expected: `text of at most ${MAX_TEXT_LENGTH} characters`,
  },
  time: {
    accepts: (value) => typeof value === "string" && TIME.test(value),
    expected: "a time like 2026-12-01T08:00:00.000Z",
  },
  integer: {
    accepts: (value) => isNumber(value) && Number.isInteger(value),
    expected: "a whole number from 0 to 10^12",
  },
  number: { accepts: isNumber, expected: "a number from 0 to 10^12" },
};

/** Copying a blank keeps every record in one shape, which V8 reads several times faster. */
const blankOf = (kind: Kind): Record<string, unknown> =>
  JSON.parse(JSON.stringify(Object.fromEntries(COLUMNS[kind].map((column) => [column, null]))));
const BLANKS = { tasks: blankOf("tasks"), attempts: blankOf("attempts"), failures: blankOf("failures") };

const isId = (id: string | null, length: number): boolean =>
  id?.length === length && /^[\da-f]*$/.test(id) && /[^0]/.test(id);

export type Verdict = { entry: Entry } | { foreign: true } | { rejected: string };

/** A span of a later schema version is read as far as we know its attributes. */
export function entryOf(span: SpanData): Verdict {
  const { attributes } = span;
  if (attributes[SCHEMA_VERSION_ATTRIBUTE] === undefined) return { foreign: true };
  const kind = KINDS.find((candidate) => attributes[KIND_ATTRIBUTES[candidate]] !== undefined);
  if (!kind) return { rejected: `it has none of ${Object.values(KIND_ATTRIBUTES).join(", ")}` };
  if (!isId(span.traceId, 32) || !isId(span.spanId, 16)) return { rejected: "its trace id or span id is not valid" };
  if (!(span.startMs > 0 && span.startMs < LAST_TIME_MS))
    return { rejected: "its start time is missing or after the year 2099" };

  const record = { ...BLANKS[kind] };
  for (const [column, [attribute, type, absent]] of FIELDS[kind]) {
    const value = attributes[attribute];
    if (value === undefined || value === "") {
      if (absent === "required") return { rejected: `${attribute} is missing` };
      if (absent) record[column] = absent.default;
    } else if (TYPES[type].accepts(value)) record[column] = value;
    else return { rejected: `${attribute} must be ${TYPES[type].expected}` };
  }
  record.trace_id = span.traceId;
  record.span_id = span.spanId;
  record.parent_span_id = isId(span.parentSpanId, 16) ? span.parentSpanId : null;
  record.started_at = isoTime(span.startMs);
  if (kind !== "tasks") record.task_started_at ??= record.started_at;
  if (kind === "attempts" && isId(span.linkedSpanId, 16)) record.repeats_span_id = span.linkedSpanId;
  return { entry: { kind, record } as unknown as Entry };
}
