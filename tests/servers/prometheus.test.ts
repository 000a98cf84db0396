import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { history, toEntries } from "../support/history.ts";
import { machine, scratchFolder, startProgram } from "../support/machine.ts";
import { asProtobuf, post } from "../support/otlp.ts";
import { freePort, run, until, write } from "../support/process.ts";
import { fromDebian } from "../support/tools.ts";

const [prometheus, promtool] = [fromDebian("prometheus"), fromDebian("promtool")];
const ALERTS = packagePath("dashboards/prometheus/alerts.yml");

test("Prometheus scrapes two collectors on one store with the token, and counts each task once", async () => {
  const [m, token] = [machine(), "scrape-me"];
  const collectors = [await m.serve([], { PI_RETRACE_TOKEN: token }), await m.serve([], { PI_RETRACE_TOKEN: token })];
  const records = history({ tasks: 200, endMs: Date.now(), days: 0.02 });
  const headers = { authorization: `Bearer ${token}` };
  await post(collectors[0].url, asProtobuf(toEntries(records)), undefined, headers);

  const metrics = await (await fetch(`${collectors[0].url}/metrics`, { headers })).text();
  expect(await run(promtool, ["check", "metrics"], { input: metrics })).toMatchObject({ code: 0, stderr: "" });
  for (const name of readFileSync(ALERTS, "utf8").match(/pi_retrace_\w+/g))
    expect(metrics).toMatch(new RegExp(`^${name}\\b`, "m"));

  // JSON is YAML.
  const config = write(`${m.folder}/prometheus.yml`, {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [ALERTS],
    scrape_configs: [
      {
        job_name: "pi-retrace",
        authorization: { credentials: token },
        static_configs: [{ targets: collectors.map(({ url }) => new URL(url).host) }],
      },
    ],
  });
  const address = `127.0.0.1:${await freePort()}`;
  startProgram(prometheus, [
    `--config.file=${config}`,
    `--storage.tsdb.path=${m.folder}/tsdb`,
    `--web.listen-address=${address}`,
  ]);
  const ask = (query) =>
    until(async () => {
      const answer = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`).catch(
        () => undefined,
      );
      return answer?.ok && (await answer.json()).data.result[0]?.value[1];
    }, query);

  await ask("sum(up) == 2");
  expect(Number(await ask('sum(pi_retrace:tasks{window="1h"})'))).toBe(200);
  expect(Number(await ask('sum(pi_retrace:attempts{window="1h",trigger="marker"})'))).toBe(
    records.attempts.filter(({ trigger }) => trigger === "marker").length,
  );
});

const twice = (name, labels, value) =>
  ["a", "b"].map((instance) => [`${name}{instance="${instance}",${labels}}`, `${value}x30`]);
const tasks = (ok, failed) => [
  ...twice("pi_retrace_tasks", 'window="1h",outcome="ok"', ok),
  ...twice("pi_retrace_tasks", 'window="1h",outcome="failed"', failed),
  ...twice("pi_retrace_tasks", 'window="1h",outcome="cancelled"', 500),
];
const attempts = (ok, error) => [
  ...twice("pi_retrace_attempts", 'window="5m",provider="p",model="m",outcome="ok"', ok),
  ...twice("pi_retrace_attempts", 'window="5m",provider="p",model="m",outcome="error"', error),
];
const ofCollector = (series, values) => [[series.replace("{", '{instance="a",'), values]];

/** For each alert: series on which it fires, then series on which it must not. */
const CASES = {
  PiTasksFailing: [tasks(30, 10), tasks(95, 5), tasks(5, 6)],
  PiModelFailing: [attempts(5, 15), attempts(15, 5), attempts(0, 6)],
  PiRetriesCostly: [30, 20].map((usd) => twice("pi_retrace_retry_cost_usd", 'window="24h"', usd)),
  PiRetraceStoreUnreadable: ["0x30", "1x18 0x12"].map((values) => ofCollector("pi_retrace_store_readable{}", values)),
  PiRetraceRefusingSpans: ["0+5x30", "0 5x29"].map((values) =>
    ofCollector('pi_retrace_collector_requests_total{status="503"}', values),
  ),
  PiRetraceRejectingSpans: ["0x15 3x15", "3x30"].map((values) =>
    ofCollector('pi_retrace_collector_spans_total{result="rejected"}', values),
  ),
};

test.each(readFileSync(ALERTS, "utf8").match(/(?<=alert: )\w+/g))(
  "promtool shows %s firing, and quiet",
  async (alert) => {
    const tests = CASES[alert].map((input, index) => ({
      interval: "1m",
      input_series: input.map(([series, values]) => ({ series, values })),
      promql_expr_test: [
        {
          expr: `count(ALERTS{alertname="${alert}",alertstate="firing"})`,
          eval_time: "20m",
          exp_samples: index === 0 ? [{ labels: "{}", value: 1 }] : [],
        },
      ],
    }));
    const file = write(`${scratchFolder()}/cases.yml`, { rule_files: [ALERTS], evaluation_interval: "1m", tests });
    expect(await run(promtool, ["test", "rules", file])).toMatchObject({ code: 0, stderr: "" });
  },
);
