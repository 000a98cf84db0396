import type { Attributes, AttributeValue } from "@opentelemetry/api";
import { isObject } from "../common/errors.ts";
import type { SpanData } from "./describe.ts";

/** The request as a whole cannot be read. */
export class MalformedRequest extends Error {}

const STATUS_CODE_ERROR = 2;

type Message = Record<string, unknown>;

/** A repeated message field. In protobuf's JSON, absent and null both mean empty. */
function repeated(message: Message, field: string): Message[] {
  const list = message[field] ?? [];
  if (Array.isArray(list) && list.every((item) => isObject(item) && !Array.isArray(item))) return list;
  throw new MalformedRequest(`${field} must be a list of objects`);
}

function scalarOf(value: unknown): string | number | boolean | undefined {
  if (!isObject(value)) return undefined;
  const { stringValue, boolValue } = value;
  if (typeof stringValue === "string") return stringValue;
  if (typeof boolValue === "boolean") return boolValue;
  const number = value.intValue ?? value.doubleValue;
  return typeof number === "number" || typeof number === "string" ? Number(number) : undefined;
}

function attributesOf(message: unknown): Attributes {
  const attributes: Attributes = {};
  for (const { key, value } of isObject(message) ? repeated(message, "attributes") : []) {
    if (typeof key !== "string" || key === "__proto__") continue;
    const list = isObject(value) && isObject(value.arrayValue) ? repeated(value.arrayValue, "values") : undefined;
    attributes[key] = list ? (list.map(scalarOf) as AttributeValue) : scalarOf(value);
  }
  return attributes;
}

/** OTLP's ids are hex in either case, not the base64 of other protobuf JSON. */
const idOf = (value: unknown): string => (typeof value === "string" ? value.toLowerCase() : "");

/** Nanoseconds exceed a double's precision, so the digits are cut, not divided. */
function millisecondsOf(nanoseconds: unknown): number {
  if (typeof nanoseconds === "number") return Math.round(nanoseconds / 1e6);
  return typeof nanoseconds === "string" && /^\d{7,20}$/.test(nanoseconds)
    ? Number(nanoseconds.slice(0, -6))
    : Number.NaN;
}

function spanOf(span: Message): SpanData {
  return {
    traceId: idOf(span.traceId),
    spanId: idOf(span.spanId),
    parentSpanId: idOf(span.parentSpanId) || null,
    linkedSpanId: idOf(repeated(span, "links")[0]?.spanId) || null,
    name: typeof span.name === "string" ? span.name : "",
    // OTLP numbers its kinds from "unspecified"; the API starts at "internal".
    kind: typeof span.kind === "number" ? Math.max(0, span.kind - 1) : 0,
    startMs: millisecondsOf(span.startTimeUnixNano),
    endMs: millisecondsOf(span.endTimeUnixNano),
    failed: isObject(span.status) && span.status.code === STATUS_CODE_ERROR,
    attributes: attributesOf(span),
  };
}

/** Visits each span of a parsed OTLP JSON export request. Unknown fields are ignored, as the specification asks. */
export function readJsonRequest(request: unknown, visit: (span: SpanData, resource: Attributes) => void): void {
  if (!isObject(request) || Array.isArray(request))
    throw new MalformedRequest("expected a JSON object with resourceSpans");
  for (const resourceSpans of repeated(request, "resourceSpans")) {
    const resource = attributesOf(resourceSpans.resource);
    for (const scopeSpans of repeated(resourceSpans, "scopeSpans")) {
      for (const span of repeated(scopeSpans, "spans")) visit(spanOf(span), resource);
    }
  }
}
