import { expect, test } from "vitest";
import { E77, E77_RULE, piMachine, pluck, startProgram, UNAVAILABLE } from "../support/machine.ts";
import { freePort, until } from "../support/process.ts";
import { fromCondaForge } from "../support/tools.ts";

const jaeger = fromCondaForge("jaeger-all-in-one");

/** Left alone, it binds each of these on every interface. */
const LISTENERS = [
  "collector.zipkin.host-port",
  "query.http-server.host-port",
  "query.grpc-server.host-port",
  "admin.http.host-port",
  "collector.grpc-server.host-port",
  "collector.http-server.host-port",
  "http-server.host-port",
  "processor.jaeger-binary.server-host-port",
  "processor.jaeger-compact.server-host-port",
  "processor.zipkin-compact.server-host-port",
];

test("Jaeger shows a task with its attempts", async () => {
  const addresses = (await Promise.all(LISTENERS.map(freePort))).map((port) => `127.0.0.1:${port}`);
  const [zipkin, query] = addresses;
  const flags = LISTENERS.map((flag, index) => `--${flag}=${addresses[index]}`);
  // It would otherwise trace its own queries, to a default port.
  startProgram(jaeger, flags, { ...process.env, JAEGER_DISABLED: "true" });
  const get = (path) =>
    fetch(`http://${query}/api/${path}`).then(
      (answer) => answer.json(),
      () => undefined,
    );
  await until(() => get("services"));

  const env = {
    CI: "1",
    OTEL_TRACES_EXPORTER: "zipkin",
    OTEL_EXPORTER_ZIPKIN_ENDPOINT: `http://${zipkin}/api/v2/spans`,
    OTEL_SERVICE_NAME: "nightly-agent",
  };
  const m = await piMachine([UNAVAILABLE, E77], { env });
  m.setRules(E77_RULE);
  expect(await m.print()).toMatchObject({ code: 0, stderr: "" });

  const [task] = await m.tasks();
  const { spans, processes } = await until(async () =>
    (await get(`traces/${task.trace_id}`)).data?.find((trace) => trace.spans.length === 4),
  );
  const [root, ...attempts] = spans
    .map((span) => ({
      ...span,
      ...Object.fromEntries(pluck(span.tags, "key", "value")),
      parent: span.references[0]?.spanID,
    }))
    .sort((a, b) => a.startTime - b.startTime || b.duration - a.duration);
  expect(pluck(Object.values(processes), "serviceName")).toEqual(["nightly-agent"]);
  expect(pluck([root], "operationName", "retrace.task.id", "retrace.task.outcome", "error")).toEqual([
    ["invoke_agent pi", task.task_id, "recovered", undefined],
  ]);
  expect(pluck(attempts, "operationName", "parent", "retrace.attempt.trigger", "otel.status_code")).toEqual([
    ["chat coder-large", root.spanID, "initial", "ERROR"],
    ["chat coder-large", root.spanID, "native", "ERROR"],
    ["chat coder-large", root.spanID, "marker", undefined],
  ]);
});
