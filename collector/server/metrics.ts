import { Gauge, Registry } from "prom-client";
import { oneLine } from "../../extension/common/text.ts";
import { runQuery } from "../reports/query.ts";
import type { Queryable, Row } from "../store/store.ts";
import type { Health } from "./health.ts";

const WINDOWS_MS = { "5m": 300_000, "1h": 3_600_000, "24h": 86_400_000 };
/** Senders choose these labels. Past the busiest, and outside the known values, everything is `other`. */
const MAX_MODELS = 20;
const OUTCOMES = ["ok", "recovered", "failed", "cancelled", "unfinished", "error"];
const TRIGGERS = ["initial", "native", "marker", "provider", "compaction", "extension"];

const modelOf = ({ provider, model }: Row): string => JSON.stringify([provider, model]);
const bounded = (value: unknown, known: string[]): string => known.find((name) => name === value) ?? "other";

function busiestModels(rows: Row[]): Set<string> {
  const weights = [...Map.groupBy(rows, modelOf)].map(([key, group]) => ({
    key,
    weight: group.reduce((sum, row) => sum + Number(row.attempts ?? row.tasks), 0),
  }));
  return new Set(
    weights
      .sort((a, b) => b.weight - a.weight)
      .slice(0, MAX_MODELS)
      .map(({ key }) => key),
  );
}

/** Gauges over trailing windows, not counters: imports, pruning and a second collector would all distort a counter. */
async function readGauges(store: Queryable, registry: Registry): Promise<void> {
  const windows = [];
  for (const [window, ms] of Object.entries(WINDOWS_MS)) {
    const query = { filters: { since: new Date(Date.now() - ms).toISOString() } };
    const tasks = (await runQuery(store, "parts/task-metrics", query)).rows;
    windows.push({ window, tasks, attempts: (await runQuery(store, "parts/attempt-metrics", query)).rows });
  }
  const named = busiestModels(windows.flatMap(({ tasks, attempts }) => [...tasks, ...attempts]));
  const gauge = (name: string, help: string, ...more: string[]): Gauge =>
    new Gauge({
      name: `pi_retrace_${name}`,
      help,
      labelNames: ["window", "provider", "model", "outcome", ...more],
      registers: [registry],
    });
  const gauges = {
    tasks: gauge("tasks", "Tasks that started in the window."),
    lost: gauge("lost_seconds", "Time that those tasks lost to failed attempts, waits and overflow compaction."),
    retryCost: gauge("retry_cost_usd", "Reported cost of their failed attempts and overflow compactions."),
    estimated: gauge("estimated_cost_usd", "Estimated cost of their broken streams. It is in no other metric."),
    attempts: gauge("attempts", "Attempts that started in the window.", "trigger"),
    retries: gauge("retries", "Those attempts that repeated another.", "trigger"),
    cost: gauge("cost_usd", "Reported cost of those attempts.", "trigger"),
  };

  for (const { window, tasks, attempts } of windows) {
    const labelsOf = (row: Row) => {
      const name = (value: unknown): string =>
        named.has(modelOf(row)) ? oneLine(String(value ?? "unknown"), 100) : "other";
      return { window, provider: name(row.provider), model: name(row.model), outcome: bounded(row.outcome, OUTCOMES) };
    };
    for (const row of tasks) {
      gauges.tasks.inc(labelsOf(row), Number(row.tasks));
      gauges.lost.inc(labelsOf(row), Number(row.lost_ms) / 1000);
      gauges.retryCost.inc(labelsOf(row), Number(row.retry_cost_usd));
      gauges.estimated.inc(labelsOf(row), Number(row.estimated_cost_usd));
    }
    for (const row of attempts) {
      const labels = { ...labelsOf(row), trigger: bounded(row.trigger, TRIGGERS) };
      gauges.attempts.inc(labels, Number(row.attempts));
      gauges.cost.inc(labels, Number(row.cost_usd));
      if (row.trigger !== "initial") gauges.retries.inc(labels, Number(row.attempts));
    }
  }
}

/** With the store down, the collector's own health is what Prometheus most needs to hear. */
export async function renderMetrics(store: Queryable, health: Health): Promise<string> {
  const registry = new Registry();
  const readable = new Gauge({
    name: "pi_retrace_store_readable",
    help: "1 if the gauges could be read from the store.",
    registers: [registry],
  });
  await readGauges(store, registry).then(
    () => readable.set(1),
    (error) => health.noteStoreError("metrics", error),
  );
  return Registry.merge([registry, health.registry]).metrics();
}
