import { beforeEach, expect, test, vi } from "vitest";
import { budget } from "../../collector/reports/budget.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { pluck, scratchFolder } from "../support/machine.ts";
import { write } from "../support/process.ts";
import { sqliteWith } from "../support/sqlite.ts";
import { DOWN, HOUR, NOON, stories } from "../support/stories.ts";

beforeEach(() => {
  vi.stubEnv("PI_CODING_AGENT_DIR", scratchFolder());
  return () => vi.unstubAllEnvs();
});

/** One task for each of these senders' settings. Each needed all three of pi's retries. */
async function lowerBudgets(...senders) {
  const { records, task } = stories();
  for (const [index, settings] of senders.entries()) {
    task(NOON + index * HOUR, [DOWN, DOWN, DOWN], { host: settings ? `runner-${index}` : null });
    records.tasks.at(-1).settings = settings && JSON.stringify(settings);
  }
  const { rows } = await budget.run(await sqliteWith(records), {});
  return pluck(rows, "max_retries", "tasks_lost", "recoveries_lost", "retries_saved", "saved_ms");
}

test("a lower budget loses no task that recovery would have saved, unless it is 0, which turns recovery off", async () => {
  expect(await lowerBudgets({ recoverForMs: HOUR }, { recoverForMs: HOUR }, { recoverForMs: 0 })).toEqual([
    [0, 3, 3, 9, 48_000],
    [1, 1, 1, 2, 13_000],
    [2, 1, 1, 1, 8000],
    [3, 0, 0, 0, 0],
  ]);
});

test("recovery that is too short to outlast the outage saves no task", async () => {
  expect((await lowerBudgets({ recoverForMs: 5000 }))[1].slice(0, 2)).toEqual([1, 1]);
});

test("imported history is judged by this machine's settings", async () => {
  expect((await lowerBudgets(null))[2]).toEqual([2, 1, 1, 1, 8000]);
  write(pathsIn().settings, { recoverForMs: "1h" });
  expect((await lowerBudgets(null))[2]).toEqual([2, 0, 0, 0, 0]);
});
