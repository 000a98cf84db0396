import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { resourceFromAttributes } from "@opentelemetry/resources";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Decoded, decodeJson } from "../../../collector/ingest/otlp.ts";
import { readProtobufRequest } from "../../../collector/ingest/otlp-protobuf.ts";
import { FIELDS, KINDS, makeRecord } from "../../../core/recording/records.ts";
import { describeEntry } from "../../../core/spans/describe.ts";
import { MalformedRequest } from "../../../core/spans/otlp-json.ts";
import { spanMaker } from "../../../core/spans/tracer.ts";
import { history, toEntries, toRecords } from "../../support/history.ts";
import { ERRORS, session } from "../../support/scripted-session.ts";

function decodeProtobuf(body) {
  const decoded = new Decoded();
  readProtobufRequest(Buffer.from(body), decoded.visit);
  return decoded;
}

const ENCODINGS = {
  protobuf: (spans) => decodeProtobuf(ProtobufTraceSerializer.serializeRequest(spans)),
  JSON: (spans) => decodeJson(Buffer.from(JsonTraceSerializer.serializeRequest(spans)).toString()),
};

const spansOf = (data, resource = {}) => data.map(spanMaker(resourceFromAttributes(resource)));
const ENTRIES = session("2026-11-02T12:00Z").fail(ERRORS.overflow).compact({ error: ERRORS.eof }).end().entries;
const [ATTEMPT] = ENTRIES;

const anyValue = fc.oneof(
  fc.double(),
  fc.constantFrom(-1, 0.5, 2 ** 31, 1e12 + 1, 1_798_000_000_000, 2 ** 63, "", "\ud83d", "\ufeffx", "\0"),
  fc.constantFrom(`${"x".repeat(255)}😀`, "模".repeat(9000), "2026-11-02T12:00:00.000Z", "+275760-09-13T00:00:00.000Z"),
  fc.string({ unit: "binary" }),
  fc.anything({ maxDepth: 1 }),
);

/** A record as the recorder would make it, with any values at all offered for any of its fields. */
const anyEntry = fc.constantFrom(...KINDS).chain((kind) => {
  // The reader takes any login out of this one.
  const fields = FIELDS[kind].filter(([column]) => column !== "ci_run_url");
  const offered = fc.record(Object.fromEntries(fields.map(([column]) => [column, anyValue])), {
    requiredKeys: [],
  });
  const { record } = ENTRIES.find((entry) => entry.kind === kind);
  return offered.map((values) => ({ kind, record: makeRecord(kind, record, values) }));
});

describe.each(Object.entries(ENCODINGS))("in %s", (_name, send) => {
  const sendAttempt = (attributes, resource) => {
    const span = describeEntry(ATTEMPT);
    return send(spansOf([{ ...span, attributes: { ...span.attributes, ...attributes } }], resource));
  };

  test("every record of a history comes back whole from its span", () => {
    const records = history({ tasks: 60, errorRate: 0.4 });
    expect(send(spansOf(toEntries(records).map(describeEntry))).records).toEqual(records);
  });

  test("whatever values a provider sends, the reader takes what the writer writes", async () => {
    await fc.assert(
      fc.asyncProperty(anyEntry, async (entry) => {
        const { records, firstRejection } = send(spansOf([describeEntry(entry)]));
        expect(firstRejection).toBe("");
        // Through JSON, so that -0 and 0 compare as equal.
        expect(JSON.stringify(records)).toBe(JSON.stringify(toRecords([entry])));
      }),
      { numRuns: 300, seed: 10 },
    );
  });

  test.each([
    [1_798_000_000_000, 1e12],
    [1500.4, 1500],
    [-5, null],
  ])("an earlier release's wait of %s ms costs no attempt", (sent, stored) => {
    expect(sendAttempt({ "retrace.error.retry_after_ms": sent }).records.attempts).toMatchObject([
      { retry_after_ms: stored },
    ]);
  });

  test("a value that no release of ours writes is refused by name", () => {
    expect(sendAttempt({ "retrace.duration_ms": "long" })).toMatchObject({
      rejected: 1,
      firstRejection: "a span was rejected: retrace.duration_ms must be a whole number from 0 to 10^12",
    });
  });

  const RUN = {
    "cicd.pipeline.run.id": 4711,
    "cicd.pipeline.run.url.full": "https://ci.example.com/runs/4711",
    "vcs.ref.head.revision": "9fceb02",
    "vcs.ref.head.name": "main",
  };

  test("the resource names a span's CI run and commit, unless the span does", () => {
    expect(sendAttempt({ "retrace.vcs.branch": "fix" }, RUN).records.attempts).toMatchObject([
      { ci_run_id: "4711", ci_run_url: "https://ci.example.com/runs/4711", commit: "9fceb02", branch: "fix" },
    ]);
  });

  test("imported history does not take the CI run of whoever sends it", () => {
    expect(sendAttempt({ "retrace.source": "import" }, RUN).records.attempts).toMatchObject([{ ci_run_id: null }]);
  });
});

test("a protobuf body with any bytes changed or cut off is read, or refused as malformed", async () => {
  const body = ProtobufTraceSerializer.serializeRequest(spansOf(ENTRIES.map(describeEntry)));
  const place = fc.nat(body.length - 1);
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(place, fc.nat(255))), fc.option(place), async (changes, length) => {
      const damaged = Buffer.from(body).subarray(0, length ?? body.length);
      for (const [at, byte] of changes) damaged[at] = byte;
      try {
        outcomes.add(decodeProtobuf(damaged).constructor);
      } catch (error) {
        outcomes.add(error.constructor);
      }
    }),
    { numRuns: 500, seed: 11 },
  );
  expect(outcomes).toEqual(new Set([Decoded, MalformedRequest]));
});
