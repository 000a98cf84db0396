import { expect, onTestFinished, test } from "vitest";
import { Health } from "../../../../collector/server/health.ts";
import { renderMetrics } from "../../../../collector/server/metrics.ts";
import { SqliteStore } from "../../../../collector/store/sqlite/sqlite-store.ts";
import { systemClock } from "../../../../core/common/clock.ts";
import { toRecords } from "../../../support/history.ts";
import { scratchFolder } from "../../../support/machine.ts";
import { ERRORS, oneTask, setupFailure } from "../../../support/planted-tasks.ts";

const NOW_MS = Date.parse("2026-11-20T12:00:00Z");
const minutesAgo = (minutes) => NOW_MS - minutes * 60_000;

/** Scrapes a store with these tasks. `series` gives a gauge's values in one window, by their other labels. */
async function scrape(tasks) {
  const store = await SqliteStore.open(`${scratchFolder()}/store.db`);
  onTestFinished(() => store.close());
  await store.write(toRecords(tasks.flat()));
  let mostRows = 0;
  const watched = {
    dialect: store.dialect,
    async query(...args) {
      const result = await store.query(...args);
      mostRows = Math.max(mostRows, result.rows.length);
      return result;
    },
  };
  const text = await renderMetrics(watched, new Health(systemClock), NOW_MS);
  expect(text).toContain("\npi_retrace_store_readable 1\n");
  const series = (name, window) =>
    Object.fromEntries(
      Array.from(text.matchAll(new RegExp(`^pi_retrace_${name}{window="${window}",(.*)} (.*)`, "gm")), (match) => [
        match[1].match(/(?<==")[^"]*/g).join(" "),
        Number(match[2]),
      ]),
    );
  return { series, mostRows };
}

test("errors and blocked time are counted by reason, in every window that they started in", async () => {
  const { series } = await scrape([
    oneTask(minutesAgo(2), [ERRORS.overloaded, ERRORS.overloaded, {}]),
    oneTask(minutesAgo(30), [ERRORS.overloaded, {}]),
    oneTask(minutesAgo(600), [{ outcome: "error" }, {}]),
    oneTask(minutesAgo(1500), [ERRORS.auth]),
  ]);
  expect(["5m", "1h", "24h"].map((window) => series("errors", window))).toEqual([
    { "p m overloaded": 2 },
    { "p m overloaded": 3 },
    { "p m overloaded": 3, "p m unknown": 1 },
  ]);
  expect(series("blocked_seconds", "1h")).toEqual({ "p m overloaded": 30 });
  expect(series("retries", "1h")).toEqual({ "p m error native": 1, "p m ok native": 2 });
});

test("a failed task needs a person or a rerun by its last error, also from an older sender or before any request", async () => {
  const { series } = await scrape([
    oneTask(minutesAgo(2), [ERRORS.overloaded, ERRORS.auth]),
    oneTask(minutesAgo(2), [ERRORS.auth, ERRORS.overloaded]),
    oneTask(minutesAgo(2), [ERRORS.auth, {}]),
    oneTask(minutesAgo(2), [{ outcome: "error", verdict: "non_retryable", reason: "quota" }]),
    oneTask(minutesAgo(2), [{ outcome: "error", verdict: "stop", reason: "quota" }]),
    oneTask(minutesAgo(2), [{ outcome: "error", pi_action: "retry" }]),
    setupFailure(minutesAgo(2)),
  ]);
  expect(series("failed_tasks", "5m")).toEqual({
    "p m auth person": 1,
    "p m overloaded rerun": 1,
    "p m quota person": 1,
    "p m quota rerun": 1,
    "p m unknown rerun": 1,
    "p m setup person": 1,
  });
});

test("thousands of models, reasons and triggers are folded by the store, and the busy model keeps its name", async () => {
  const junk = (n) => ({ outcome: "error", model: `m${n}`, reason: `r${n}`, trigger: `t${n}`, error_class: `c${n}` });
  const { series, mostRows } = await scrape([
    ...Array.from({ length: 2000 }, (_, n) => oneTask(minutesAgo(1440 - n / 2), [junk(n)])),
    oneTask(minutesAgo(2), [ERRORS.overloaded, ERRORS.overloaded, {}]),
  ]);
  const errors = series("errors", "24h");
  expect([Object.values(errors).reduce((sum, n) => sum + n), errors["p m overloaded"]]).toEqual([2002, 2]);
  expect(Object.keys(errors).length).toBeLessThanOrEqual(41);
  expect(mostRows).toBeLessThan(200);
});

test("a fix is a trigger of its own, and what recovery spent is summed", async () => {
  const { series } = await scrape([
    oneTask(minutesAgo(2), [ERRORS.overloaded, { trigger: "fix" }], { recovery_cost_usd: 1.5 }),
    oneTask(minutesAgo(3), [ERRORS.overloaded, { trigger: "fallback" }], { recovery_cost_usd: 2 }),
  ]);
  expect(series("retries", "5m")).toEqual({ "p m ok fix": 1, "p m ok fallback": 1 });
  expect(series("recovery_cost_usd", "5m")).toEqual({ "p m recovered": 3.5 });
});
