import { type Attributes, DiagLogLevel, diag, trace } from "@opentelemetry/api";
import { OTLPTraceExporter as GrpcExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { ZipkinExporter } from "@opentelemetry/exporter-zipkin";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { NodeSDK } from "@opentelemetry/sdk-node";
import type { ReadableSpan, SpanExporter } from "@opentelemetry/sdk-trace";
import { codeOf, isObject, messageOf, tryParseJson } from "../common/errors.ts";
import { ERROR_TEXT_ATTRIBUTE } from "../spans/attributes.ts";
import type { SpanData } from "../spans/describe.ts";
import { type SpanMaker, spanMaker, withoutAttribute } from "../spans/tracer.ts";
import type { Destination, Protocol } from "./destination.ts";

export const BATCH_SPANS = 512;
const PAYLOAD_TOO_LARGE = 413;
const GRPC_RESOURCE_EXHAUSTED = 8;

/** Each reads its endpoint, headers, compression, timeout and TLS files from the standard variables. */
const EXPORTERS: Record<Protocol, new () => SpanExporter> = {
  "http/protobuf": ProtobufExporter,
  "http/json": JsonExporter,
  grpc: GrpcExporter,
  zipkin: ZipkinExporter,
};

export interface Outgoing {
  span: SpanData;
  /** As it was when the span was recorded, which need not be the sender's own. */
  resource: Attributes;
}

/** sdk-node registers globals, so this runs only in the export worker and in the CLI, never on pi's thread. */
function startSdk(resource: Attributes): SpanMaker {
  return spanMaker(resourceFromAttributes(resource), (options) => {
    trace.disable();
    const tracesOnly = { metricReaders: [], logRecordProcessors: [], textMapPropagator: null };
    new NodeSDK({ ...options, ...tracesOnly, autoDetectResources: false }).start();
    return trace.getTracerProvider();
  });
}

/** Sends batches and reports the exporter's own result: the SDK's `forceFlush()` resolves even when spans were lost. */
export class Sender {
  readonly #exporters: SpanExporter[];
  #sdk?: { resource: string; makeSpan: SpanMaker };
  #rejected = 0;

  constructor(destination: Destination) {
    this.#exporters = destination.targets.map(({ protocol }) => new EXPORTERS[protocol]());
  }

  /** Resolves once every target has taken the batch, with the number of spans that they refused for good. */
  async send(batch: readonly Outgoing[], withErrorText: boolean): Promise<number> {
    const spans = batch.map(({ span, resource }) =>
      this.#makerFor(resource)(withErrorText ? span : withoutAttribute(span, ERROR_TEXT_ATTRIBUTE)),
    );
    this.#listenForPartialSuccess();
    await Promise.all(this.#exporters.map((exporter) => exportHalving(exporter, spans)));
    return this.#rejected;
  }

  async close(): Promise<void> {
    await Promise.all(this.#exporters.map((exporter) => exporter.shutdown()));
  }

  #makerFor(attributes: Attributes): SpanMaker {
    const resource = JSON.stringify(attributes);
    if (this.#sdk?.resource !== resource) this.#sdk = { resource, makeSpan: startSdk(attributes) };
    return this.#sdk.makeSpan;
  }

  /** The exporters tell of a partial success only in their log. */
  #listenForPartialSuccess(): void {
    this.#rejected = 0;
    const ignore = (): void => {};
    const warn = (message: string, detail: unknown): void => {
      const partial = message.includes("Partial Success") && tryParseJson(String(detail));
      if (isObject(partial)) this.#rejected += Number(partial.rejectedSpans) || 0;
    };
    const logger = { error: ignore, warn, info: ignore, debug: ignore, verbose: ignore };
    diag.setLogger(logger, { logLevel: DiagLogLevel.WARN, suppressOverrideMessage: true });
  }
}

/** A batch that is too large for the endpoint would otherwise be refused for ever. */
async function exportHalving(exporter: SpanExporter, spans: ReadableSpan[]): Promise<void> {
  const { code, error } = await new Promise<{ code: number; error?: Error }>((resolve) =>
    exporter.export(spans, resolve),
  );
  if (code === 0) return;
  const status = codeOf(error);
  if ((status !== PAYLOAD_TOO_LARGE && status !== GRPC_RESOURCE_EXHAUSTED) || spans.length === 1) {
    const prefix = typeof status === "number" && status >= 300 ? `HTTP ${status} ` : "";
    throw new Error(prefix + messageOf(error ?? "the exporter gave no reason"));
  }
  const half = spans.length >> 1;
  await exportHalving(exporter, spans.slice(0, half));
  await exportHalving(exporter, spans.slice(half));
}
