import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { history, toEntries } from "../support/history.ts";
import { machine, scratchFolder, startProgram } from "../support/machine.ts";
import { asProtobuf, post } from "../support/otlp.ts";
import { ERRORS, oneTask } from "../support/planted-tasks.ts";
import { freePort, run, until, write } from "../support/process.ts";
import { fromDebian } from "../support/tools.ts";

const [prometheus, promtool] = [fromDebian("prometheus"), fromDebian("promtool")];
const ALERTS = packagePath("dashboards/prometheus/alerts.yml");

const GRAFANA = JSON.parse(readFileSync(packagePath("dashboards/grafana/pi-retrace.json"), "utf8"));

/** Two collectors with these entries in the store that they share, and a Prometheus that has scraped both. */
async function prometheusOver(entries) {
  const m = machine({ PI_RETRACE_SEND_TOKEN: "send", PI_RETRACE_READ_TOKEN: "read" });
  const collectors = [await m.serve(), await m.serve()];
  await post(collectors[0].url, asProtobuf(entries), undefined, { authorization: "Bearer send" });

  // JSON is YAML.
  const config = write(`${m.folder}/prometheus.yml`, {
    global: { scrape_interval: "2s", evaluation_interval: "1s" },
    rule_files: [ALERTS],
    scrape_configs: [
      {
        job_name: "pi-retrace",
        authorization: { credentials: "read" },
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
  /** Waits for an answer that is not empty. */
  const api = (path, parameters) =>
    until(async () => {
      const url = `http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`;
      const answer = await fetch(url).catch(() => undefined);
      if (answer?.status === 400 || answer?.status === 422) throw new Error(await answer.text());
      const data = answer?.ok && (await answer.json()).data;
      return (data?.result ?? data)?.length > 0 && (data.result ?? data);
    }, JSON.stringify(parameters));
  const ask = async (query) => Number((await api("query", { query }))[0].value[1]);
  await ask("count(pi_retrace_store_readable == 1) == 2");
  return { url: collectors[0].url, api, ask };
}

test("Prometheus scrapes two collectors on one store with the read token, and counts each task once", async () => {
  const records = history({ tasks: 200, endMs: Date.now(), days: 0.02 });
  const { url, ask } = await prometheusOver(toEntries(records));

  const metrics = await (await fetch(`${url}/metrics`, { headers: { authorization: "Bearer read" } })).text();
  expect(await run(promtool, ["check", "metrics"], { input: metrics })).toMatchObject({ code: 0, stderr: "" });
  for (const name of readFileSync(ALERTS, "utf8").match(/pi_retrace_\w+/g))
    expect(metrics).toMatch(new RegExp(`^${name}\\b`, "m"));
  expect(await ask('sum(pi_retrace:tasks{window="1h"})')).toBe(200);
  expect(await ask('sum(pi_retrace:attempts{window="1h",trigger="marker"})')).toBe(
    records.attempts.filter(({ trigger }) => trigger === "marker").length,
  );
});

test("every query of the Grafana dashboard gives the right figures, and real traffic sets off the alerts", async () => {
  const startMs = Date.now() - 600_000;
  const { url, api } = await prometheusOver(
    [
      oneTask(startMs, [{}], { model: "steady" }),
      oneTask(startMs, [{}]),
      oneTask(startMs, [ERRORS.overloaded, ERRORS.overloaded, {}], { wasted_cost_usd: 0.25, recovery_cost_usd: 2 }),
      oneTask(startMs, [ERRORS.auth]),
    ].flat(),
  );
  const variables = { window: "1h", provider: ".*", model: ".*", __rate_interval: "1m" };
  const filled = (text) => text.replace(/\$(\w+)/g, (_, name) => variables[name]);
  const shown = {};
  for (const { title, targets } of GRAFANA.panels) {
    const series = await Promise.all(
      targets.map(async ({ expr, legendFormat }) =>
        (await api("query", { query: filled(expr) })).map(({ metric, value }) => [
          legendFormat.replace(/{{(\w+)}}/g, (_, label) => metric[label]),
          Number(value[1]),
        ]),
      ),
    );
    shown[title] = Object.fromEntries(series.flat());
  }
  expect(shown).toEqual({
    "Blocked time": { "": 21 },
    "Of which idle": { "": 0 },
    "Task failure rate": { "": 0.25 },
    "Tasks that need a person": { "": 1 },
    "Recovered tasks": { "": 1 },
    "Cost of retries": { "": 0.25 },
    "Recovery spent": { "": 2 },
    "Attempt failure rate": { "p/m": 0.6, "p/steady": 0 },
    "Errors by reason": { overloaded: 2, auth: 1 },
    "Tasks by outcome": { ok: 2, recovered: 1, failed: 1 },
    "Failed tasks by their last error": { "auth (person)": 1 },
    "Blocked time by model": { "p/m": 21 },
    "Retries by trigger": { native: 2 },
    "Store readable": { "": 1 },
    "Spans received": { accepted: 0, foreign: 0, rejected: 0, pruned: 0 },
    "Requests refused": { 400: 0, 401: 0, 403: 0, 413: 0, 415: 0, 503: 0 },
  });

  const choices = GRAFANA.templating.list
    .filter(({ type }) => type === "query")
    .map(({ query }) => /^label_values\((.*), (\w+)\)$/.exec(filled(query)))
    .map(([, selector, label]) => api(`label/${label}/values`, { "match[]": selector }));
  expect(await Promise.all(choices)).toEqual([["p"], ["m", "steady"]]);

  await post(url, "", undefined, { authorization: "Bearer mistyped" });
  const firing = (name) => api("query", { query: `ALERTS{alertname="${name}",alertstate="firing"}` });
  expect(await firing("PiTasksNeedAPerson")).toMatchObject([{ metric: { provider: "p", reason: "auth" } }]);
  expect(await firing("PiRetraceSenderUnauthorized")).toHaveLength(1);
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
/** Each argument is [good, failed]: in the last five minutes, which are also the last hour, and in the day before. */
const providerAttempts = (now, before) =>
  Object.entries({ "5m": now, "1h": now, "24h": now.map((count, at) => count + before[at]) }).flatMap(
    ([window, counts]) =>
      ["ok", "error"].flatMap((outcome, at) =>
        twice("pi_retrace_attempts", `window="${window}",provider="p",outcome="${outcome}"`, counts[at]),
      ),
  );
const ofCollector = (series, values) => [[series.replace("{", '{instance="a",'), values]];

/** For each alert: series on which it fires, then series on which it must not. */
const CASES = {
  PiProviderIncident: [
    providerAttempts([20, 10], [1000, 20]),
    providerAttempts([20, 10], [700, 300]),
    providerAttempts([0, 4], [1000, 20]),
    providerAttempts([190, 10], [1000, 0]),
  ],
  PiTasksNeedAPerson: ["person", "rerun"].map((needs) =>
    twice("pi_retrace_failed_tasks", `window="1h",needs="${needs}"`, 1),
  ),
  PiRetraceSenderUnauthorized: ["send", "read"].map((right) =>
    ofCollector(`pi_retrace_collector_denied_total{right="${right}"}`, "0x15 1x15"),
  ),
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

/** Has promtool check, for each input, whether the alert is firing after 20 minutes of it. */
async function expectFiring(alert, cases) {
  const tests = cases.map(([input, fires]) => ({
    interval: "1m",
    input_series: input.map(([series, values]) => ({ series, values })),
    promql_expr_test: [
      {
        expr: `count(ALERTS{alertname="${alert}",alertstate="firing"})`,
        eval_time: "20m",
        exp_samples: fires ? [{ labels: "{}", value: 1 }] : [],
      },
    ],
  }));
  const file = write(`${scratchFolder()}/cases.yml`, { rule_files: [ALERTS], evaluation_interval: "1m", tests });
  expect(await run(promtool, ["test", "rules", file])).toMatchObject({ code: 0, stderr: "" });
}

test.each(readFileSync(ALERTS, "utf8").match(/(?<=alert: )\w+/g))("promtool shows %s firing, and quiet", (alert) =>
  expectFiring(
    alert,
    CASES[alert].map((input, index) => [input, index === 0]),
  ),
);

test("an incident is noticed with no history, and still when it has lasted all day", () =>
  expectFiring("PiProviderIncident", [
    [providerAttempts([2, 10], [0, 0]), true],
    [providerAttempts([0, 10], [100, 900]), true],
  ]));
