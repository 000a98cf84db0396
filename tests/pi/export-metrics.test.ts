import { expect, onTestFinished, test } from "vitest";
import { piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { attributesOf, startBackend } from "../support/otlp.ts";
import { until } from "../support/process.ts";

async function machineWithMetrics(script, env = {}) {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const m = await piMachine(script, {
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: backend.url,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      OTEL_METRICS_EXPORTER: "otlp",
      PI_RETRACE_EXIT_FLUSH_MS: "30000",
      ...env,
    },
  });
  const exports = () =>
    backend.requests
      .filter(({ path }) => path === "/v1/metrics")
      .map(({ body }) => JSON.parse(body).resourceMetrics[0]);
  return { m, backend, exports };
}

function pointsOf({ scopeMetrics }, name) {
  const { sum, histogram } = scopeMetrics[0].metrics.find((metric) => metric.name === name);
  return (sum ?? histogram).dataPoints.map((point) => ({
    ...attributesOf(point),
    value: point.asDouble ?? point.count,
  }));
}

test("a team with only a metrics backend gets a run's outcomes, retries and blocked time, and no span", async () => {
  const { m, backend, exports } = await machineWithMetrics([UNAVAILABLE], { OTEL_TRACES_EXPORTER: "none" });
  expect(await m.print({}, "heron-prompt")).toEqual({ code: 0, stdout: "Done.\n", stderr: "" });

  const [sent] = exports();
  const [{ reason, blocked_ms }] = await m.sql("SELECT reason, blocked_ms FROM episodes");
  const model = { "retrace.provider": "relay", "retrace.model": "coder-large" };
  expect(pluck(backend.requests, "path")).toEqual(["/v1/metrics"]);
  expect(pointsOf(sent, "retrace.tasks")).toEqual([{ ...model, "retrace.outcome": "recovered", value: 1 }]);
  expect(pointsOf(sent, "retrace.retries")).toEqual([
    { ...model, "retrace.trigger": "native", "retrace.reason": reason, "retrace.outcome": "ok", value: 1 },
  ]);
  expect(pluck(pointsOf(sent, "retrace.blocked_time"), "value")).toEqual([blocked_ms / 1000]);
  expect(pluck(pointsOf(sent, "gen_ai.client.operation.duration"), "error.type")).toEqual(["503", undefined]);
  expect(Object.keys(attributesOf(sent.resource))).toEqual(["service.name", "service.instance.id"]);
  expect(String(backend.requests[0].body)).not.toMatch(/heron|Service unavailable/);
});

test("a long session sends deltas at the standard interval, beside its spans, as the one writer of its streams", async () => {
  const { m, backend, exports } = await machineWithMetrics([], {
    OTEL_METRIC_EXPORT_INTERVAL: "100",
    OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: "delta",
  });
  const tasks = () => exports().filter((sent) => JSON.stringify(sent).includes("retrace.tasks"));
  const pi = m.start();
  for (const count of [1, 2]) {
    await pi.prompt();
    await until(() => tasks().length === count);
  }
  await pi.quit();

  expect(tasks().map((sent) => pluck(pointsOf(sent, "retrace.tasks"), "value"))).toEqual([[1], [1]]);
  await m.print();
  const writers = tasks().map(({ resource }) => attributesOf(resource)["service.instance.id"]);
  expect(writers).toEqual([expect.any(String), writers[0], expect.not.stringMatching(writers[0])]);
  expect(pluck(backend.requests, "path")).toContain("/v1/traces");
});

test("an endpoint that takes no metrics costs one line at exit, and the spans still go", async () => {
  const { m, backend } = await machineWithMetrics([]);
  backend.answer = (body) => ({ status: body.includes("resourceMetrics") ? 404 : 200 });
  expect((await m.print()).stderr).toMatch(/^pi-retrace: Metrics not sent to \S+\/v1\/metrics \(HTTP 404.*\n$/);
  expect(backend.spans()).toHaveLength(2);
});
