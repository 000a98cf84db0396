import { randomUUID } from "node:crypto";
import { ExportResultCode, getNumberFromEnv } from "@opentelemetry/core";
import { OTLPMetricExporter as GrpcExporter } from "@opentelemetry/exporter-metrics-otlp-grpc";
import { OTLPMetricExporter as JsonExporter } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufExporter } from "@opentelemetry/exporter-metrics-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader, type PushMetricExporter } from "@opentelemetry/sdk-metrics";
import type { Entry } from "../recording/records.ts";
import { resourceFromEnvironment } from "../spans/tracer.ts";
import type { OtlpTarget } from "./destination.ts";
import { Instruments } from "./instruments.ts";
import { tryExport } from "./try-export.ts";

const DEFAULT_INTERVAL_MS = 60_000;
/** Each reads its endpoint, headers, temporality and the rest from the standard variables. */
const EXPORTERS = { "http/protobuf": ProtobufExporter, "http/json": JsonExporter, grpc: GrpcExporter };

/** Sends one session's metrics at the standard interval, and at its end. Unlike spans, they are kept in no journal. */
export class MetricsSender {
  readonly #provider: MeterProvider;
  readonly #instruments: Instruments;
  #lastExport: Promise<string | undefined> = Promise.resolve(undefined);

  constructor({ protocol }: OtlpTarget) {
    const otlp = new EXPORTERS[protocol]();
    const exporter: PushMetricExporter = {
      export: (metrics, done) => {
        this.#lastExport = tryExport(otlp, metrics).then((failure) => {
          done({ code: failure ? ExportResultCode.FAILED : ExportResultCode.SUCCESS });
          return failure?.reason;
        });
      },
      selectAggregationTemporality: (type) => otlp.selectAggregationTemporality(type),
      forceFlush: () => otlp.forceFlush(),
      shutdown: () => otlp.shutdown(),
    };
    const interval = getNumberFromEnv("OTEL_METRIC_EXPORT_INTERVAL") ?? 0;
    const exportIntervalMillis = interval > 0 ? interval : DEFAULT_INTERVAL_MS;
    // OTLP allows one writer for a stream. A backend drops or overwrites the points of a second, even if they are deltas.
    const instance = resourceFromAttributes({ "service.instance.id": randomUUID() });
    this.#provider = new MeterProvider({
      resource: instance.merge(resourceFromEnvironment()),
      readers: [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis })],
    });
    this.#instruments = new Instruments(this.#provider.getMeter("pi-retrace"));
  }

  measure(entry: Entry): void {
    this.#instruments.measure(entry);
  }

  /** Sends what is left. Returns the reason if that failed. */
  async close(): Promise<string | undefined> {
    await this.#provider.shutdown();
    return this.#lastExport;
  }
}
