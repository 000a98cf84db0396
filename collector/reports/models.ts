import { blocksOf } from "./blocks.ts";
import { groupOf } from "./comparison.ts";
import type { ReportDefinition } from "./definition.ts";
import { percentilesOf } from "./percentiles.ts";
import { runQuery } from "./query.ts";
import { type AddedColumn, withColumns } from "./results.ts";
import { interval } from "./statistics.ts";

const KEY = ["provider", "model"];
const RATES = ["task_failure_rate", "attempt_failure_rate"] as const;
const TIMES = ["ttft_ms", "duration_ms"];
const PERCENTILES = { median: 0.5, p95: 0.95 };

export const models: ReportDefinition = {
  name: "models",
  always: { by: "provider/model" },
  compares: { key: KEY, figures: [...RATES, "blocked_per_100_tasks_ms"] },
  async run(store, query) {
    const [result, blocks, percentile] = await Promise.all([
      runQuery(store, "models", query),
      blocksOf(store, query, RATES),
      percentilesOf(store, "parts/reply-times", query),
    ]);
    const bounds = RATES.flatMap((rate) =>
      ["low", "high"].map((end, index): [string, AddedColumn] => [
        `${rate}_${end}`,
        (row) => interval(blocks(groupOf(row, KEY), rate))[index] ?? null,
      ]),
    );
    const times = TIMES.flatMap((time) =>
      Object.entries(PERCENTILES).map(([name, share]): [string, AddedColumn] => [
        `${name}_${time}`,
        (row) => percentile(groupOf(row, KEY), time, share),
      ]),
    );
    return withColumns(result, Object.fromEntries([...bounds, ...times]));
  },
};
