import { once } from "node:events";
import { createServer } from "node:http2";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Decoded } from "../../collector/ingest/otlp.ts";
import { readProtobufRequest } from "../../collector/ingest/otlp-protobuf.ts";
import { destinationFrom } from "../../core/export/destination.ts";
import { Journal } from "../../core/journal/journal.ts";
import { toJsonLine } from "../../core/spans/tracer.ts";
import { history, toEntries, toSpans } from "../support/history.ts";
import { E77, E77_RULE, failure, machine, piMachine, pluck, scratchFolder, UNAVAILABLE } from "../support/machine.ts";
import { attributesOf, selfSigned, startBackend } from "../support/otlp.ts";
import { filesIn, freePort } from "../support/process.ts";

/** Long enough that a busy test machine cannot make a healthy delivery miss it. */
const PATIENT = { PI_RETRACE_EXIT_FLUSH_MS: "30000" };
const to = (url, more = {}) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: url, ...PATIENT, ...more });
const asJsonTo = (url, more) => to(url, { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", ...more });

async function backendFor(options) {
  const backend = await startBackend(options);
  onTestFinished(backend.close);
  return backend;
}

function backlog(m, env, entries, spansPerSegment) {
  const journal = new Journal(m.paths.journal, destinationFrom(env).id, () => {});
  for (const [index, span] of toSpans(entries).entries()) {
    if (index % spansPerSegment === 0) journal.close();
    journal.append(toJsonLine([span]));
  }
  journal.close();
}

test("a collector on another machine ends up with pi's own rows, less their error text and paths", async () => {
  const team = machine({ PI_RETRACE_TOKEN: "team-token" });
  const { url } = await team.serve();
  const env = to(url, {
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization=Bearer%20team-token",
    OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
  });
  const m = await piMachine([UNAVAILABLE, { command: "exit 1" }, E77], { env });
  m.setRules(E77_RULE);
  expect(await m.print()).toEqual({ code: 0, stdout: "Done.\n", stderr: "" });

  const attempts = await m.attempts();
  expect(pluck(attempts, "trigger")).toEqual(["initial", "native", "initial", "marker"]);
  const withoutText = (rows) => rows.map((row) => ({ ...row, error_text: null }));
  expect(await team.attempts()).toEqual(withoutText(attempts));
  const local = { process_id: null, folder: null, session_file: null };
  expect(await team.tasks()).toEqual((await m.tasks()).map((task) => ({ ...task, ...local })));
  expect(await team.failures()).toEqual(withoutText(await m.failures()));
});

test("spans keep their ids, times and links under TRACEPARENT, and nothing private is on the wire", async () => {
  const backend = await backendFor();
  const [traceId, parentId] = ["ab".repeat(16), "cd".repeat(8)];
  const env = asJsonTo(backend.url, {
    TRACEPARENT: `00-${traceId}-${parentId}-00`,
    OTEL_SERVICE_NAME: "nightly",
    OTEL_RESOURCE_ATTRIBUTES: "ci.job=7",
    OTEL_ATTRIBUTE_COUNT_LIMIT: "3",
    OTEL_TRACES_SAMPLER: "always_off",
  });
  const m = await piMachine([failure(503, "heron-error-text")], { env });
  await m.print({}, "heron-prompt");
  await m.print({}, "heron-prompt");

  const [first, second, task, , otherTask] = backend.spans();
  const [attempts, tasks] = [await m.attempts(), await m.tasks()];
  expect(pluck(backend.spans(), "name", "traceId")).toEqual(
    ["chat coder-large", "chat coder-large", "invoke_agent pi", "chat coder-large", "invoke_agent pi"].map((name) => [
      name,
      traceId,
    ]),
  );
  expect([first.parentSpanId, second.links[0].spanId, task.parentSpanId]).toEqual([
    task.spanId,
    first.spanId,
    parentId,
  ]);
  expect([first.status.code, task.status.code ?? 0]).toEqual([2, 0]);
  expect(second.startTimeUnixNano).toBe(`${Date.parse(attempts[1].started_at)}000000`);
  expect([task, otherTask].map((span) => attributesOf(span)["retrace.task.id"])).toEqual(pluck(tasks, "task_id"));
  expect(attributesOf(backend.resources()[0].resource)).toEqual({ "service.name": "nightly", "ci.job": "7" });
  expect(new Set(pluck(backend.requests, "path"))).toEqual(new Set(["/v1/traces"]));
  expect(pluck(backend.requests, "body").join()).not.toMatch(/heron|cli\.js/);
});

test("exportErrorText puts the error text on the wire", async () => {
  const backend = await backendFor();
  await (
    await piMachine([UNAVAILABLE], { env: asJsonTo(backend.url, { PI_RETRACE_EXPORT_ERROR_TEXT: "true" }) })
  ).print();
  expect(attributesOf(backend.spans()[0])["retrace.error.text"]).toContain("Service unavailable");
});

test("gRPC and Zipkin each get the spans", async () => {
  const decoded = new Decoded();
  const grpc = createServer(async (request, response) => {
    readProtobufRequest((await buffer(request)).subarray(5), decoded.visit);
    response.writeHead(200, { "content-type": "application/grpc" }).addTrailers({ "grpc-status": "0" });
    response.end(Buffer.alloc(5));
  });
  await once(grpc.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void grpc.close());
  const zipkin = await backendFor();
  const env = to(`http://127.0.0.1:${grpc.address().port}`, {
    OTEL_EXPORTER_OTLP_PROTOCOL: "grpc",
    OTEL_TRACES_EXPORTER: "otlp,zipkin",
    OTEL_EXPORTER_ZIPKIN_ENDPOINT: `${zipkin.url}/api/v2/spans`,
  });
  expect((await (await piMachine([], { env })).print()).stderr).toBe("");

  expect(pluck(decoded.records.tasks, "outcome")).toEqual(["ok"]);
  expect(zipkin.requests.flatMap(({ body }) => pluck(JSON.parse(body), "id"))).toEqual([
    decoded.records.attempts[0].span_id,
    decoded.records.tasks[0].span_id,
  ]);
});

test("after three runs with the endpoint down, a later run delivers every span, though the store drained them first", async () => {
  const [team, port] = [machine(), await freePort()];
  const m = await piMachine([UNAVAILABLE], { env: to(`http://127.0.0.1:${port}`) });
  for (const spans of [3, 2, 2]) {
    const { stderr } = await m.print({ env: { PI_RETRACE_EXIT_FLUSH_MS: "200" } });
    expect(stderr).toMatch(
      new RegExp(`^pi-retrace: ${spans} spans not sent to http://127.0.0.1:${port}/v1/traces .*\n$`),
    );
  }
  expect(await m.tasks()).toHaveLength(3);
  expect(await m.cli(["flush"], { env: { OTEL_EXPORTER_OTLP_TIMEOUT: "200" } })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("7 spans left"),
  });
  expect((await m.json(["doctor"])).find(({ message }) => message.includes("backlog")).message).toMatch(
    /7 spans.*ECONNREFUSED/,
  );

  await team.serve(["--port", String(port)]);
  await m.print();
  expect(pluck(await team.attempts(), "attempt_id")).toEqual(pluck(await m.attempts(), "attempt_id"));
  expect(await team.tasks()).toHaveLength(4);
  expect((await m.cli(["flush"])).code).toBe(0);
  expect(filesIn(m.paths.journal).filter((file) => file.includes(".jsonl"))).toEqual([]);
});

test("a backlog of over 5,000 spans arrives whole", async () => {
  const team = machine();
  const env = to((await team.serve()).url);
  const [m, records] = [machine(env), history({ tasks: 1400 })];
  expect(toEntries(records).length).toBeGreaterThan(5000);
  backlog(m, env, toEntries(records), 40);

  expect((await m.cli(["flush"])).code).toBe(0);
  expect(await team.sql("SELECT count(*) AS attempts, count(DISTINCT task_id) AS tasks FROM attempts")).toEqual([
    { attempts: records.attempts.length, tasks: 1400 },
  ]);
});

test("two spans that are refused hold up none of 2,000 others, show in doctor, and can be sent again", async () => {
  const entries = toEntries(history({ tasks: 700 })).slice(0, 2002);
  const ids = entries.map(({ record }) => record.span_id);
  const poison = [ids[7], ids[1500]];
  const backend = await backendFor({
    answer: (body) => ({
      status: poison.some((id) => body.includes(`"spanId":"${id}","p`) || body.includes(`"spanId":"${id}","n`))
        ? 400
        : 200,
    }),
  });
  const env = asJsonTo(backend.url);
  const m = machine(env);
  backlog(m, env, entries, 40);

  expect(await m.cli(["flush"])).toEqual({
    code: 1,
    stdout: `Sent 2,000 spans to ${backend.url}/v1/traces.\n`,
    stderr: expect.stringMatching(/^2 spans set aside, refused by .*HTTP 400.*pi-retrace flush --resend/),
  });
  expect(pluck(backend.spans(), "spanId")).toEqual(ids.filter((id) => !poison.includes(id)));
  const warnings = (await m.json(["doctor"])).filter(({ check, status }) => check === "export" && status === "warn");
  expect(pluck(warnings, "message")).toEqual([expect.stringMatching(/^2 spans set aside.*HTTP 400/)]);
  expect(await m.cli(["flush"])).toMatchObject({ code: 0, stdout: expect.stringContaining("Sent 0 spans") });

  poison.pop();
  expect(await m.cli(["flush", "--resend"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/^1 span set/) });
  poison.pop();
  expect(await m.cli(["flush", "--resend"])).toMatchObject({ code: 0, stderr: "" });
  expect(pluck(backend.spans(), "spanId").slice(2000)).toEqual([ids[1500], ids[7]]);
  expect(filesIn(m.paths.journal).filter((file) => file.includes(".jsonl"))).toEqual([]);
});

test("pi says at its exit that a span was set aside", async () => {
  const backend = await backendFor({ answer: (body) => ({ status: body.includes("invoke_agent") ? 400 : 200 }) });
  const m = await piMachine([UNAVAILABLE], { env: asJsonTo(backend.url) });
  expect((await m.print()).stderr).toMatch(/^pi-retrace: 1 span set aside, refused by .*HTTP 400.*--resend.*\n$/);
  expect(backend.spans()).toHaveLength(2);
});

test("in CI, the resource names the run and the commit, both live and when history is exported", async () => {
  const backend = await backendFor();
  const run = { GITHUB_REPOSITORY: "acme/shop", GITHUB_RUN_ID: "42", GITHUB_SHA: "c0ffee", GITHUB_HEAD_REF: "fix" };
  const m = await piMachine([], { env: asJsonTo(backend.url) });
  await m.print({ env: { ...run, GITHUB_SERVER_URL: "https://github.com" } });
  await m.cli(["export"]);

  const resource = {
    "service.name": "pi",
    "cicd.pipeline.run.id": "42",
    "cicd.pipeline.run.url.full": "https://github.com/acme/shop/actions/runs/42",
    "vcs.ref.head.revision": "c0ffee",
    "vcs.ref.head.name": "fix",
  };
  const resources = backend.resources().map(({ resource }) => attributesOf(resource));
  expect([backend.spans().length, resources[0], resources.at(-1)]).toEqual([4, resource, resource]);
});

test("a refused sender's batch stays, a large one is halved, and what is rejected for good is counted", async () => {
  const backend = await backendFor({ answer: () => ({ status: 401 }) });
  const env = asJsonTo(backend.url);
  const [m, entries] = [machine(env), toEntries(history({ tasks: 10 }))];
  backlog(m, env, entries, 100);
  expect(await m.cli(["flush"])).toMatchObject({ code: 1, stderr: expect.stringContaining("HTTP 401") });

  backend.answer = (body) =>
    body.length > 20_000 ? { status: 413 } : { body: '{"partialSuccess":{"rejectedSpans":"1"}}' };
  expect((await m.cli(["flush"])).code).toBe(0);
  expect(pluck(backend.spans(), "spanId")).toEqual(entries.map(({ record }) => record.span_id));
  expect(JSON.stringify(await m.json(["doctor"]))).toContain(`rejected ${backend.requests.length} spans`);
});

test("in CI, a run waits out a slow TLS endpoint, and sends its own spans ahead of any backlog", async () => {
  const { tls, certFile } = selfSigned(scratchFolder());
  const backend = await backendFor({ tls, answer: () => ({ delayMs: 2000 }) });
  const env = asJsonTo(backend.url, {
    CI: "true",
    PI_RETRACE_EXIT_FLUSH_MS: "",
    OTEL_EXPORTER_OTLP_CERTIFICATE: certFile,
  });
  const m = await piMachine([UNAVAILABLE], { env });
  backlog(m, env, toEntries(history({ tasks: 1400 })), 500);

  expect((await m.print()).stderr).toBe("");
  expect(backend.spans().filter((span) => attributesOf(span)["retrace.provider"] === "relay")).toHaveLength(3);
});

test("an endpoint that never answers does not keep pi from exiting", async () => {
  const backend = await backendFor({ answer: () => ({ delayMs: 3_600_000 }) });
  const m = await piMachine([], {
    env: to(backend.url, { PI_RETRACE_EXIT_FLUSH_MS: "", OTEL_EXPORTER_OTLP_TIMEOUT: "3600000" }),
  });
  expect(await m.print()).toEqual({
    code: 0,
    stdout: "Done.\n",
    stderr: expect.stringMatching(/^pi-retrace: 2 spans not sent.*no success within 1000 ms.*\n$/),
  });
});

test("spans recorded while export was off, disabled or aimed elsewhere are never sent here", async () => {
  const [backend, elsewhere] = [await backendFor(), await backendFor({ answer: () => ({ status: 401 }) })];
  const m = await piMachine();
  await m.print();
  await m.print({ env: asJsonTo(backend.url, { OTEL_SDK_DISABLED: "true" }) });
  await m.print({ env: asJsonTo(elsewhere.url) });
  await m.print({ env: asJsonTo(backend.url) });

  expect(await m.cli(["flush"], { env: asJsonTo(backend.url) })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`2 spans left for ${elsewhere.url}`),
  });
  expect(backend.spans()).toHaveLength(2);
  expect(await m.tasks()).toHaveLength(4);
});
