// Gauges over trailing windows, not counters: imports, pruning and a second collector would all distort a counter.
import { Gauge, Registry } from "prom-client";
import { oneLine } from "../../core/common/text.ts";
import type { Queryable } from "../store/store.ts";
import type { Health } from "./health.ts";
import { type MetricRows, readMetricRows } from "./metric-rows.ts";

/** A label added to a released gauge would split its series, and so change what users' rules compute from it. */
const LABELS: Record<keyof MetricRows, string[]> = {
  tasks: ["provider", "model", "outcome"],
  attempts: ["provider", "model", "outcome", "trigger"],
  retries: ["provider", "model", "outcome", "trigger"],
  errors: ["provider", "model", "reason"],
  blocked: ["provider", "model", "reason"],
  failed: ["provider", "model", "reason", "needs"],
};

// biome-ignore format: one gauge to a line
const GAUGES: [name: string, rows: keyof MetricRows, column: string, help: string][] = [
  ["tasks", "tasks", "n", "Tasks that started in the window."],
  ["lost_seconds", "tasks", "lost", "Time that those tasks lost to failed attempts, waits and overflow compaction."],
  ["retry_cost_usd", "tasks", "retry_cost", "Reported cost of their failed attempts and overflow compactions."],
  ["recovery_cost_usd", "tasks", "recovery_cost", "What recovery spent in them, on fallbacks and on its own failed attempts."],
  ["estimated_cost_usd", "tasks", "estimated_cost", "Estimated cost of their broken streams. It is not in the retry cost."],
  ["failed_tasks", "failed", "n", "Those tasks that failed, by their last error, and whether a rerun can help."],
  ["attempts", "attempts", "n", "Attempts that started in the window."],
  ["retries", "retries", "n", "Those attempts that repeated another."],
  ["cost_usd", "attempts", "cost", "Reported cost of those attempts."],
  ["errors", "errors", "n", "Those attempts that failed, by reason."],
  ["blocked_seconds", "blocked", "blocked", "Length of the episodes that started in the window."],
  ["idle_seconds", "blocked", "idle", "The part of it in which pi had given up and nobody had come back."],
];

function addGauges(registry: Registry, rows: MetricRows): void {
  for (const [name, source, column, help] of GAUGES) {
    const labelNames = ["window", ...LABELS[source]];
    const gauge = new Gauge({ name: `pi_retrace_${name}`, help, labelNames, registers: [registry] });
    // The store counts in milliseconds.
    const divisor = name.endsWith("_seconds") ? 1000 : 1;
    for (const row of rows[source]) {
      const labels = labelNames.map((label) => oneLine(String(row[label] ?? "unknown"), 100));
      gauge.labels(...labels).inc(Number(row[column]) / divisor);
    }
  }
}

/** With the store down, the collector's own health is what Prometheus most needs to hear. */
export async function renderMetrics(store: Queryable, health: Health, nowMs = Date.now()): Promise<string> {
  const registry = new Registry();
  const readable = new Gauge({
    name: "pi_retrace_store_readable",
    help: "1 if the gauges could be read from the store.",
    registers: [registry],
  });
  try {
    addGauges(registry, await readMetricRows(store, nowMs));
    readable.set(1);
  } catch (error) {
    health.noteStoreError("metrics", error);
  }
  return Registry.merge([registry, health.registry]).metrics();
}
