import {
  type Attributes,
  type HrTime,
  type TracerProvider as Provider,
  ROOT_CONTEXT,
  type SpanContext,
  SpanStatusCode,
  TraceFlags,
  trace,
} from "@opentelemetry/api";
import { parseTraceParent } from "@opentelemetry/core";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { detectResources, envDetector, type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import {
  AlwaysOnSampler,
  type ReadableSpan,
  TracerProvider,
  type TracerProviderOptions,
} from "@opentelemetry/sdk-trace";
import type { Entry } from "../recording/records.ts";
import { ERROR_TEXT_ATTRIBUTE, LOCAL_ATTRIBUTES } from "./attributes.ts";
import { describeEntry, describeRun, type SpanData } from "./describe.ts";

export type SpanMaker = (data: SpanData) => ReadableSpan;
export type ProviderOptions = Omit<TracerProviderOptions, "meterProvider">;
type Provide = (options: ProviderOptions) => Provider;

/** A span with the resource that it was recorded under, which need not be that of whoever sends it. */
export interface Outgoing {
  span: SpanData;
  resource: Attributes;
}

const hrTime = (ms: number): HrTime => [Math.floor(ms / 1000), (ms % 1000) * 1e6];
const contextOf = (traceId: string, spanId: string): SpanContext => ({
  traceId,
  spanId,
  traceFlags: TraceFlags.SAMPLED,
});

/** `service.name` and whatever OTEL_RESOURCE_ATTRIBUTES adds. No process detector: its command line holds the prompt. */
export function resourceFromEnvironment(): Resource {
  return resourceFromAttributes({ "service.name": "pi" }).merge(detectResources({ detectors: [envDetector] }));
}

/** Makes spans that keep the ids and times of their data. The default provider is private and registers no global. */
export function spanMaker(resource: Resource, provide: Provide = (options) => new TracerProvider(options)): SpanMaker {
  let next: SpanData;
  let made: ReadableSpan;
  const done = async (): Promise<void> => {};
  const tracer = provide({
    resource,
    // A sample or a truncated attribute would make every count wrong.
    sampler: new AlwaysOnSampler(),
    spanLimits: { attributeCountLimit: 256, attributeValueLengthLimit: Number.POSITIVE_INFINITY, linkCountLimit: 1 },
    idGenerator: { generateTraceId: () => next.traceId, generateSpanId: () => next.spanId },
    spanProcessors: [
      {
        onStart() {},
        onEnd(span) {
          made = span;
        },
        forceFlush: done,
        shutdown: done,
      },
    ],
  }).getTracer("pi-retrace");

  return (data) => {
    const { traceId, parentSpanId, linkedSpanId, kind, attributes } = data;
    next = data;
    const parent = parentSpanId ? trace.setSpanContext(ROOT_CONTEXT, contextOf(traceId, parentSpanId)) : ROOT_CONTEXT;
    const links = linkedSpanId ? [{ context: contextOf(traceId, linkedSpanId) }] : [];
    const span = tracer.startSpan(data.name, { kind, attributes, links, startTime: hrTime(data.startMs) }, parent);
    if (data.failed) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(hrTime(data.endMs));
    return made;
  };
}

/** Makes each span under its own resource. A provider has just one, so another is started whenever that changes. */
export function outgoingMaker(provide?: Provide): (outgoing: Outgoing) => ReadableSpan {
  let current: { key: string; makeSpan: SpanMaker } | undefined;
  return ({ span, resource }) => {
    const key = JSON.stringify(resource);
    if (current?.key !== key) current = { key, makeSpan: spanMaker(resourceFromAttributes(resource), provide) };
    return current.makeSpan(span);
  };
}

/** A record as the journal keeps it. `resource` is that of this process; the record's CI run is added to it. */
export function toJournalSpan(entry: Entry, resource: Attributes): Outgoing {
  return { span: describeEntry(entry), resource: { ...describeRun(entry.record), ...resource } };
}

/** A record as it may leave the machine. */
export const toOutgoing = (entry: Entry, resource: Attributes): Outgoing =>
  withoutLocalFields(toJournalSpan(entry, resource));

/** One OTLP JSON export request, as a line. */
export function toJsonLine(spans: ReadableSpan[]): Buffer {
  return Buffer.concat([JsonTraceSerializer.serializeRequest(spans) ?? Buffer.alloc(0), Buffer.from("\n")]);
}

function withoutAttributes({ span, resource }: Outgoing, names: readonly string[]): Outgoing {
  const attributes = Object.fromEntries(Object.entries(span.attributes).filter(([name]) => !names.includes(name)));
  return { span: { ...span, attributes }, resource };
}

export const withoutErrorText = (outgoing: Outgoing): Outgoing => withoutAttributes(outgoing, [ERROR_TEXT_ATTRIBUTE]);
export const withoutLocalFields = (outgoing: Outgoing): Outgoing => withoutAttributes(outgoing, LOCAL_ATTRIBUTES);

/** The trace and span that a CI job or a parent agent has put into TRACEPARENT, if it is valid. */
export function parseTraceparent(header = ""): SpanContext | undefined {
  return parseTraceParent(header.trim().toLowerCase()) ?? undefined;
}
