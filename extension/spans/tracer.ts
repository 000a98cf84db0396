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
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { detectResources, envDetector, type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import {
  AlwaysOnSampler,
  type ReadableSpan,
  TracerProvider,
  type TracerProviderOptions,
} from "@opentelemetry/sdk-trace";
import type { SpanData } from "./describe.ts";

export type SpanMaker = (data: SpanData) => ReadableSpan;
export type ProviderOptions = Omit<TracerProviderOptions, "meterProvider">;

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
export function spanMaker(
  resource: Resource,
  provide: (options: ProviderOptions) => Provider = (options) => new TracerProvider(options),
): SpanMaker {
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

/** One OTLP JSON export request, as a line. */
export function toJsonLine(spans: ReadableSpan[]): Buffer {
  return Buffer.concat([JsonTraceSerializer.serializeRequest(spans) ?? Buffer.alloc(0), Buffer.from("\n")]);
}

export function withoutAttribute(data: SpanData, name: string): SpanData {
  const attributes: Attributes = { ...data.attributes };
  delete attributes[name];
  return { ...data, attributes };
}

/** The trace and span that a CI job or a parent agent has put into TRACEPARENT, if it is valid. */
export function parseTraceparent(header = ""): { traceId: string; spanId: string } | undefined {
  const [, traceId, spanId] =
    /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-[\da-f]{2}(?:-|$)/.exec(
      header.trim().toLowerCase(),
    ) ?? [];
  return traceId && spanId ? { traceId, spanId } : undefined;
}
