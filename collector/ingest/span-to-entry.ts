import { isoTime } from "../../core/common/time.ts";
import { withoutLogin } from "../../core/errors/masking/urls.ts";
import { FIELD_TYPES, LAST_TIME_MS } from "../../core/recording/field-types.ts";
import { blankRecord, type Entry, FIELDS, KINDS } from "../../core/recording/records.ts";
import { CI_RESOURCE_ATTRIBUTES, KIND_ATTRIBUTES, SCHEMA_VERSION_ATTRIBUTE } from "../../core/spans/attributes.ts";
import type { SpanData } from "../../core/spans/describe.ts";
import { type Slots, slotOf } from "./our-attributes.ts";

/** Only what the store keeps. It derives a span's name, kind, end and status from its attributes. */
export interface ReceivedSpan
  extends Pick<SpanData, "traceId" | "spanId" | "parentSpanId" | "linkedSpanId" | "startMs"> {
  attributes: Slots;
  resource: Slots;
}

export type SpanReading = { entry: Entry } | { foreign: true } | { rejected: string };

const VERSION_SLOT = slotOf(SCHEMA_VERSION_ATTRIBUTE);
const RUN_SLOTS = Object.entries(CI_RESOURCE_ATTRIBUTES).map(([column, name]) => ({ column, slot: slotOf(name) }));
const SHAPES = KINDS.map((kind) => ({
  kind,
  kindSlot: slotOf(KIND_ATTRIBUTES[kind]),
  fields: FIELDS[kind].map(([column, { attribute, type, required = false, lenient = false }]) => ({
    column,
    attribute,
    required,
    lenient,
    slot: slotOf(attribute),
    type: FIELD_TYPES[type],
  })),
}));

const isId = (id: string | null, length: number): boolean => id?.length === length && /^0*[1-9a-f][\da-f]*$/.test(id);

/** A sender can name its CI run on the resource alone, as one of an earlier release must. A span's own labels win. */
function addRun(record: Record<string, unknown>, resource: Slots): void {
  for (const { column, slot } of RUN_SLOTS) {
    const value = resource[slot];
    if (value !== undefined) record[column] ??= FIELD_TYPES.text.fit(typeof value === "number" ? String(value) : value);
  }
}

/** A span of a later schema version is read as far as we know its attributes. */
export function entryOf(span: ReceivedSpan): SpanReading {
  const { attributes } = span;
  if (attributes[VERSION_SLOT] === undefined) return { foreign: true };
  const shape = SHAPES.find(({ kindSlot }) => attributes[kindSlot] !== undefined);
  if (!shape) return { rejected: `it has none of ${Object.values(KIND_ATTRIBUTES).join(", ")}` };
  if (!isId(span.traceId, 32) || !isId(span.spanId, 16)) return { rejected: "its trace id or span id is not valid" };
  if (!(span.startMs > 0 && span.startMs < LAST_TIME_MS))
    return { rejected: "its start time is missing or after the year 2099" };

  const { kind, fields } = shape;
  const record = blankRecord(kind) as unknown as Record<string, unknown>;
  for (const field of fields) {
    const value = attributes[field.slot];
    if (value === undefined || value === "") {
      if (field.required) return { rejected: `${field.attribute} is missing` };
      continue;
    }
    const fitted = field.type.fit(value);
    if (fitted !== value && !field.lenient) return { rejected: `${field.attribute} must be ${field.type.expected}` };
    record[field.column] = fitted;
  }
  // History was not made in the run that happens to send it.
  if (record.source !== "import") addRun(record, span.resource);
  // Earlier releases sent the URL as the CI system gave it.
  if (typeof record.ci_run_url === "string") record.ci_run_url = withoutLogin(record.ci_run_url);
  record.trace_id = span.traceId;
  record.span_id = span.spanId;
  record.parent_span_id = isId(span.parentSpanId, 16) ? span.parentSpanId : null;
  record.started_at = isoTime(span.startMs);
  if (kind !== "tasks") record.task_started_at ??= record.started_at;
  if (kind === "attempts" && isId(span.linkedSpanId, 16)) record.repeats_span_id = span.linkedSpanId;
  return { entry: { kind, record } as unknown as Entry };
}
