import { afterAll, beforeAll, expect, test } from "vitest";
import { budget } from "../../collector/reports/budget.ts";
import { runReport } from "../../collector/reports/catalog.ts";
import { check } from "../../collector/reports/check.ts";
import { taskDetail } from "../../collector/reports/task-detail.ts";
import { openStore } from "../../collector/store/open.ts";
import { startChdb } from "../support/clickhouse.ts";
import { plantedHistory } from "../support/planted-history.ts";
import { makeFolder, removeFolder } from "../support/process.ts";
import { DOWN, MINUTE, NOON, stories } from "../support/stories.ts";

const engine = await startChdb();
const folder = makeFolder();
const stores = await Promise.all([`${folder}/retrace.db`, engine.newUrl()].map((name) => openStore(name)));
const history = stories();
const { records } = plantedHistory({ seed: 1, hours: 10, history });
// A job that never comes back, whose labels need quoting in either engine.
const odd = { provider: "o'brien\\", session_id: "it's\\", ci_run_id: "7" };
const { taskId } = history.task(NOON, [DOWN, DOWN, DOWN, DOWN], odd);
history.task(NOON + MINUTE, [], { provider: odd.provider });
for (const task of records.tasks) if (task.host === "host-1") task.settings = '{"recoverForMs":3600000}';

beforeAll(() => Promise.all(stores.map((store) => store.write(records))));
afterAll(async () => {
  await Promise.all(stores.map((store) => store.close()));
  await engine.close();
  removeFolder(folder);
});

async function onBothEngines(ask) {
  const [onSqlite, onClickHouse] = await Promise.all(stores.map(ask));
  expect(onClickHouse).toEqual(onSqlite);
  return onClickHouse;
}

test("the incidents are the same as on SQLite", async () => {
  const { rows } = await onBothEngines((store) => runReport(store, "incidents", {}));
  expect(rows.map(({ kind }) => kind)).toEqual(["parallel", "cap", "network", "outage", "outage"]);
});

test("the advice is the same as on SQLite", async () => {
  const { rows } = await onBothEngines((store) => runReport(store, "advice", {}));
  expect(rows.map(({ setting }) => setting)).toContain("waitForResetMs");
  const ofJob = await onBothEngines((store) => runReport(store, "advice", { filters: { session: odd.session_id } }));
  expect(ofJob.rows[0]).toMatchObject({ value: 60_000, tasks_saved: 1 });
});

test("the retry budget is the same as on SQLite, where a sender had recovery on", async () => {
  const { rows } = await onBothEngines((store) => budget.run(store, {}));
  expect(rows[1].retries_left_to_recovery).toBeGreaterThan(0);
});

test("the verdict and a task's detail are the same as on SQLite", async () => {
  expect((await onBothEngines((store) => check(store, {}, { ci_run_id: "7" }, {}))).exit_code).toBe(75);
  expect((await onBothEngines((store) => check(store, { provider: "zenith" }, {}, {}))).totals.tasks).toBe(1);
  const { session_id: session } = (await onBothEngines((store) => taskDetail(store, taskId))).task;
  expect((await onBothEngines((store) => check(store, { session }, {}, {}))).totals.blocked_ms).toBeGreaterThan(0);
  expect((await onBothEngines((store) => taskDetail(store, taskId))).episodes).toHaveLength(1);
});
