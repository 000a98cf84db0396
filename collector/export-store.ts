import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../extension/common/errors.ts";
import { OWNER_ONLY } from "../extension/common/files.ts";
import { plural } from "../extension/common/text.ts";
import { destinationFrom } from "../extension/export/destination.ts";
import { BATCH_SPANS, Sender } from "../extension/export/sender.ts";
import { ERROR_TEXT_ATTRIBUTE } from "../extension/spans/attributes.ts";
import { describeEntry, type SpanData } from "../extension/spans/describe.ts";
import { resourceFromEnvironment, spanMaker, toJsonLine, withoutAttribute } from "../extension/spans/tracer.ts";
import type { Filters } from "./reports/filters.ts";
import { readEntries } from "./store/read-records.ts";
import type { Queryable } from "./store/store.ts";
import { notice } from "./terminal/output.ts";
import { UsageError } from "./usage-error.ts";

export interface Outlet {
  name: string;
  take(batches: AsyncIterable<SpanData[]>): Promise<void>;
}

/** A file is made to be carried elsewhere, so it too gets error text only if that may leave the machine. */
export function fileOutlet(path: string, withErrorText: boolean): Outlet {
  const makeSpan = spanMaker(resourceFromEnvironment());
  async function* lines(batches: AsyncIterable<SpanData[]>): AsyncGenerator<Buffer> {
    for await (const batch of batches)
      yield toJsonLine(
        batch.map((span) => makeSpan(withErrorText ? span : withoutAttribute(span, ERROR_TEXT_ATTRIBUTE))),
      );
  }
  return {
    name: path === "-" ? "standard output" : path,
    take: (batches) =>
      pipeline(lines(batches), path === "-" ? process.stdout : createWriteStream(path, { mode: OWNER_ONLY })),
  };
}

export function endpointOutlet(endpoint: string | undefined, withErrorText: boolean): Outlet {
  if (endpoint) {
    // The exporters read the environment.
    for (const name of ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_TRACES_EXPORTER", "OTEL_SDK_DISABLED"])
      delete process.env[name];
    process.env.OTEL_EXPORTER_OTLP_ENDPOINT = endpoint.replace(/\/v1\/traces\/?$/, "");
  }
  const destination = destinationFrom(process.env);
  if (!destination)
    throw new UsageError(
      "Say where to. Try: pi-retrace export --endpoint http://localhost:4318, or --file spans.jsonl",
    );
  const resource = resourceFromEnvironment().attributes;
  return {
    name: destination.name,
    async take(batches) {
      const sender = new Sender(destination);
      let rejected = 0;
      for await (const batch of batches) {
        rejected += await sender
          .send(
            batch.map((span) => ({ span, resource })),
            withErrorText,
          )
          .catch((error) => {
            throw new Error(
              `${destination.name} did not take the spans (${messageOf(error)}). Run this again: our collector counts repeats once.`,
            );
          });
      }
      await sender.close();
      if (rejected > 0) throw new Error(`${destination.name} rejected ${plural(rejected, "span")} and took the rest.`);
    },
  };
}

export async function exportStore(store: Queryable, filters: Filters, outlet: Outlet): Promise<void> {
  let spans = 0;
  async function* batches(): AsyncGenerator<SpanData[]> {
    for await (const entries of readEntries(store, filters)) {
      spans += entries.length;
      for (let from = 0; from < entries.length; from += BATCH_SPANS)
        yield entries.slice(from, from + BATCH_SPANS).map(describeEntry);
    }
  }
  await outlet.take(batches());
  notice(`Exported ${plural(spans, "span")} to ${outlet.name}.`);
}
