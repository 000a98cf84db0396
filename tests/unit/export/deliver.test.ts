import { once } from "node:events";
import { createServer } from "node:http2";
import { buffer } from "node:stream/consumers";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { readBacklogs } from "../../../core/export/backlog.ts";
import { deliver, deliverSetAside } from "../../../core/export/deliver.ts";
import { destinationFrom } from "../../../core/export/destination.ts";
import { Sender } from "../../../core/export/sender.ts";
import { Journal } from "../../../core/journal/journal.ts";
import { listSegments } from "../../../core/journal/segments.ts";
import { outgoingMaker, toJsonLine } from "../../../core/spans/tracer.ts";
import { pluck, scratchFolder } from "../../support/machine.ts";
import { startBackend } from "../../support/otlp.ts";

const nameOf = (index) => `span-${index}.`;
const namesUpTo = (count) => Array.from({ length: count }, (_, index) => nameOf(index));

async function backendFor(answer) {
  const backend = await startBackend({ answer });
  onTestFinished(backend.close);
  return backend;
}

/** A journal of named spans, in segments of the given sizes, bound for wherever `env` says. */
function routeWith(env, segmentSizes, attributesOf = () => ({})) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const [folder, destination, makeSpan] = [scratchFolder(), destinationFrom(env), outgoingMaker()];
  const journal = new Journal(folder, destination.id, () => {});
  const ids = { traceId: "ab".repeat(16), spanId: "cd".repeat(8) };
  let index = 0;
  for (const size of segmentSizes) {
    for (let line = 0; line < size; line++) {
      const span = {
        ...ids,
        name: nameOf(index),
        kind: 0,
        startMs: 1000,
        endMs: 2000,
        attributes: attributesOf(index++),
      };
      journal.append(toJsonLine([makeSpan({ span, resource: {} })]));
    }
    journal.close();
  }
  return { journal: folder, destination, sender: new Sender(destination), withErrorText: false };
}

const asJsonTo = ({ url }) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" });
const deliverAll = (route) => Array.fromAsync(deliver(route, listSegments(route.journal)));
const left = ({ journal }) => pluck(readBacklogs(journal), "waiting", "setAside");

test("a status that its task's next record replaces stays behind, and so does what is local", async () => {
  const backend = await backendFor();
  const tasks = [
    ["a", "unfinished"],
    ["b", "unfinished"],
    ["a", "ok"],
    ["b", "unfinished"],
  ];
  const route = routeWith(asJsonTo(backend), [4], (index) => ({
    "retrace.task.id": tasks[index][0],
    "retrace.task.outcome": tasks[index][1],
    "retrace.task.folder": "/home/a/shop",
  }));
  await deliverAll(route);
  expect(pluck(backend.spans(), "name")).toEqual([nameOf(2), nameOf(3)]);
  expect(String(backend.requests[0].body)).not.toContain("/home/a");
  expect(left(route).flat().filter(Boolean)).toEqual([]);
});

test("whichever spans are refused, and wherever delivery is cut short, each other span arrives once and in order", async () => {
  const backend = await backendFor();
  const scenario = fc.record({
    segmentSizes: fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1, maxLength: 4 }),
    refused: fc.uniqueArray(fc.nat(12).map(nameOf), { maxLength: 4 }),
    status: fc.constantFrom(400, 413),
    stepsPerRun: fc.integer({ min: 1, max: 4 }),
  });
  const property = fc.asyncProperty(scenario, async ({ segmentSizes, refused, status, stepsPerRun }) => {
    backend.requests.length = 0;
    backend.answer = (body) => (refused.some((name) => body.includes(name)) ? { status } : {});
    const route = routeWith(asJsonTo(backend), segmentSizes);
    while (readBacklogs(route.journal)[0]?.waiting) {
      let steps = 0;
      for await (const _ of deliver(route, listSegments(route.journal))) if (++steps === stepsPerRun) break;
    }
    const names = namesUpTo(segmentSizes.reduce((sum, size) => sum + size));
    const [bad, good] = [true, false].map((isBad) => names.filter((name) => refused.includes(name) === isBad));
    expect(pluck(backend.spans(), "name")).toEqual(good);
    expect(left(route)).toEqual(bad.length > 0 ? [[0, bad.length]] : []);

    backend.answer = () => ({});
    await Array.fromAsync(deliverSetAside(route));
    expect([pluck(backend.spans(), "name"), left(route)]).toEqual([[...good, ...bad], []]);
  });
  await fc.assert(property, { numRuns: 25, seed: 1 });
});

test.each([401, 403, 404, 500])("a %i takes one request, and sets nothing aside", async (status) => {
  const answer = vi.fn(() => ({ status }));
  const route = routeWith(asJsonTo(await backendFor(answer)), [8]);
  expect(pluck(await deliverAll(route), "error")).toEqual([expect.stringContaining(`HTTP ${status}`)]);
  expect([answer.mock.calls.length, left(route)]).toEqual([1, [[8, 0]]]);
});

test("when one of two targets refuses a span, the other gets no span twice", async () => {
  const otlp = await backendFor();
  const zipkin = await backendFor((body) => ({ status: body.includes(nameOf(2)) ? 400 : 200 }));
  const both = { OTEL_TRACES_EXPORTER: "otlp,zipkin", OTEL_EXPORTER_ZIPKIN_ENDPOINT: zipkin.url };
  const route = routeWith({ ...asJsonTo(otlp), ...both }, [4]);
  await deliverAll(route);

  expect(pluck(otlp.spans(), "name")).toEqual(namesUpTo(4));
  expect(zipkin.requests.flatMap(({ body }) => pluck(JSON.parse(body), "name"))).toEqual([0, 1, 3].map(nameOf));
  expect(left(route)).toEqual([[0, 1]]);
});

test.each([
  ["an invalid span is set aside", 3, "bad span", [0, 1]],
  ["a span that is too large is set aside", 8, "grpc: received message larger than max", [0, 1]],
  ["being throttled sets nothing aside", 8, "slow down", [4, 0]],
])("over gRPC, %s", async (_what, code, message, expected) => {
  const server = createServer(async (request, response) => {
    const refuses = (await buffer(request)).includes(nameOf(2));
    response.writeHead(200, { "content-type": "application/grpc" });
    response.addTrailers({ "grpc-status": refuses ? code : 0, "grpc-message": encodeURI(message) });
    response.end(Buffer.alloc(5));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const route = routeWith({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, [4]);
  onTestFinished(() => route.sender.close().then(() => server.close()));
  await deliverAll(route);
  expect(left(route)).toEqual([expected]);
});
