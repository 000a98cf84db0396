// A generated history, with each expected figure worked out from the records and with no SQL.
// tests/support/report-contract.ts has the small histories whose figures are literals.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { runReport } from "../../collector/reports/catalog.ts";
import { printQuery, runQuery } from "../../collector/reports/query.ts";
import { history } from "../support/history.ts";
import { sqliteWith } from "../support/sqlite.ts";

const all = history({ tasks: 700 });
const ended = new Set(all.tasks.map((task) => task.task_id));
const records = {
  tasks: all.tasks,
  attempts: all.attempts.filter((a) => ended.has(a.task_id)),
  failures: all.failures.filter((f) => ended.has(f.task_id)),
};
const { tasks, attempts } = records;

const where = (rows, fields) =>
  rows.filter((row) => Object.entries(fields).every(([name, value]) => row[name] === value));
const count = (rows, fields) => where(rows, fields).length;
const sum = (rows, name) => rows.reduce((total, row) => total + (row[name] ?? 0), 0);
const known = (rows, name) => (rows.some((row) => row[name] !== null) ? sum(rows, name) : null);
const distinct = (rows, name) => [...new Set(rows.map((row) => row[name]))];
const errors = where(attempts, { outcome: "error" });
const recoveredCalls = new Set(where(attempts, { outcome: "ok" }).map((attempt) => attempt.call_id));
const report = async (name, query = {}, from = records) => runReport(await sqliteWith(from), name, query);

function summaryOf(someTasks, someAttempts) {
  const [ok, recovered, failed] = ["ok", "recovered", "failed"].map((outcome) => count(someTasks, { outcome }));
  const [good, bad] = ["ok", "error"].map((outcome) => count(someAttempts, { outcome }));
  const ids = new Set(distinct(someTasks, "task_id"));
  const theirs = attempts.filter((attempt) => ids.has(attempt.task_id));
  const theirErrors = where(theirs, { outcome: "error" });
  return {
    tasks: someTasks.length,
    ok,
    recovered,
    failed,
    cancelled: count(someTasks, { outcome: "cancelled" }),
    task_failure_rate: failed / (ok + recovered + failed),
    attempts: someAttempts.length,
    failed_attempts: bad,
    cancelled_attempts: count(someAttempts, { outcome: "cancelled" }),
    attempt_failure_rate: bad / (good + bad),
    retries: theirs.length - count(theirs, { trigger: "initial" }),
    marker_retries: count(theirs, { trigger: "marker" }),
    native_retries: count(theirs, { trigger: "native" }),
    lost_ms: sum(theirErrors, "duration_ms") + sum(theirs, "wait_ms") + 1500 * count(theirs, { trigger: "compaction" }),
    cost_usd: known(theirs, "cost_usd"),
    retry_cost_usd:
      sum(theirErrors, "cost_usd") + count(theirs, { trigger: "compaction" }) / 32 || (bad > 0 ? null : 0),
    estimated_cost_usd: known(theirs, "estimated_cost_usd"),
    unpriced_attempts: theirs.filter((attempt) => attempt.provider === "local" && attempt.input_tokens).length,
  };
}

test("summary", async () => {
  expect((await report("summary")).rows).toMatchObject([summaryOf(tasks, attempts)]);
});

test("unfinished tasks stand beside the rates, and are in neither", async () => {
  const [row] = (await report("summary", {}, all)).rows;
  expect(row.unfinished).toBeGreaterThan(0);
  expect(row).toMatchObject({
    unfinished: 700 - tasks.length,
    task_failure_rate: summaryOf(tasks, attempts).task_failure_rate,
  });
});

const berlinDay = (row) => new Date(row.started_at).toLocaleDateString("sv", { timeZone: "Europe/Berlin" });
const LABELS = { day: berlinDay, month: (row) => berlinDay(row).slice(0, 7) };

test.each(["day", "month", "project", "team", "host"])("summary and cost by %s", async (by) => {
  const labelOf = LABELS[by] ?? ((row) => row[by]);
  const [tasksBy, attemptsBy] = [tasks, attempts].map((rows) => Map.groupBy(rows, labelOf));
  const labels = [...tasksBy.keys()].sort((a, b) => (a ?? "~").localeCompare(b ?? "~", "en") * (a && b ? 1 : -1));
  const groups = labels.map((label) => summaryOf(tasksBy.get(label), attemptsBy.get(label)));
  expect((await report("summary", { by })).rows).toMatchObject(
    groups.map((group, index) => ({ ...group, label: labels[index] })),
  );
  expect((await report("cost", { by })).rows).toMatchObject(
    groups.map(({ lost_ms, retry_cost_usd }, index) => ({ label: labels[index], lost_ms, retry_cost_usd })),
  );
});

test.each(["provider", "model", "reason"])("the figures by %s add up to the whole", async (by) => {
  const store = await sqliteWith(all);
  const ADDING_UP = {
    summary: ["attempts", "retries", "marker_retries", "native_retries", "blocked_ms", "idle_ms", "unpriced_attempts"],
    cost: [
      "failed_ms",
      "wait_ms",
      "compaction_ms",
      "lost_ms",
      "total_cost_usd",
      "retry_cost_usd",
      "estimated_cost_usd",
    ],
  };
  for (const [name, columns] of Object.entries(ADDING_UP)) {
    const [whole, grouped] = await Promise.all(
      [{ advice: false }, { by }].map((query) => runReport(store, name, query)),
    );
    const totals = ({ rows }) => columns.map((column) => [column, sum(rows, column)]);
    expect(totals(grouped)).toEqual(totals(whole));
  }
});

test("a model's figures are those of its attempts, and its list holds the tasks that it counted", async () => {
  const store = await sqliteWith(records);
  const { rows } = await runReport(store, "models", {});
  expect(sum(rows, "tasks")).toBeGreaterThan(tasks.length);
  for (const { model, ...row } of rows) {
    const listed = (await runReport(store, "tasks", { filters: { model }, limit: 1000 })).rows;
    expect(row).toMatchObject({
      tasks: listed.length,
      failed: count(listed, { outcome: "failed" }),
      cost_usd: known(where(attempts, { model }), "cost_usd"),
      retries: count(attempts, { cause_model: model }),
    });
  }
});

test("filters narrow every figure", async () => {
  const filters = { since: "2026-10-10T00:00:00.000Z", until: "2026-11-01T00:00:00.000Z", project: "shop" };
  const inside = (rows) =>
    where(rows, { project: "shop" }).filter(
      ({ started_at }) => started_at >= filters.since && started_at < filters.until,
    );
  expect((await report("summary", { filters })).rows).toMatchObject([summaryOf(inside(tasks), inside(attempts))]);
});

test("cost", async () => {
  const { rows, dearest } = await report("cost");
  const { lost_ms, retry_cost_usd, cost_usd } = summaryOf(tasks, attempts);
  expect(rows).toMatchObject([
    {
      failed_ms: sum(errors, "duration_ms"),
      wait_ms: sum(attempts, "wait_ms"),
      lost_share: lost_ms / sum(tasks, "duration_ms"),
      wasted_cost_usd: sum(errors, "cost_usd"),
      retry_cost_share: retry_cost_usd / (cost_usd + sum(tasks, "compaction_cost_usd")),
      estimated_cost_usd: sum(errors, "estimated_cost_usd"),
    },
  ]);
  expect(dearest.map((row) => row.task_id)).toEqual(
    distinct(tasks.toSorted((a, b) => b.lost_ms - a.lost_ms).slice(0, 5), "task_id"),
  );
});

test("triggers", async () => {
  const expected = [...Map.groupBy(attempts, (attempt) => attempt.trigger)].map(([trigger, rows]) => {
    const [failed, succeeded] = [where(rows, { outcome: "error" }), count(rows, { outcome: "ok" })];
    return {
      trigger,
      attempts: rows.length,
      succeeded,
      failed: failed.length,
      success_rate: succeeded / (succeeded + failed.length),
      lost_ms: sum(rows, "wait_ms") + sum(failed, "duration_ms"),
      wasted_cost_usd: known(failed, "cost_usd"),
      estimated_cost_usd: known(failed, "estimated_cost_usd"),
    };
  });
  expect((await report("triggers")).rows).toEqual(
    expected.sort((a, b) => b.attempts - a.attempts || a.trigger.localeCompare(b.trigger)),
  );
});

const retryOf = (error) => attempts.find((attempt) => attempt.repeats_span_id === error.span_id) ?? {};

test("errors", async () => {
  const { rows } = await report("errors");
  expect(rows).toHaveLength(9);
  for (const row of rows) {
    const group = where(errors, { fingerprint: row.fingerprint });
    expect(row).toMatchObject({
      errors: group.length,
      recovered_share: group.filter((error) => recoveredCalls.has(error.call_id)).length / group.length,
      lost_ms: sum(group, "duration_ms") + sum(group.map(retryOf), "wait_ms"),
      first_seen: group[0].started_at,
      last_seen: group.at(-1).started_at,
      rule_id: group[0].rule_id,
      retry: count(group, { decision: "retry" }),
      exhausted: count(group, { decision: "exhausted" }),
      example: group[0].error_text,
      next_check: expect.stringMatching(/\w+\.$/),
    });
  }
});

test("rules", async () => {
  const { rows } = await report("rules");
  expect(distinct(rows, "rule_id").sort()).toEqual(distinct(errors, "rule_id").filter(Boolean).sort());
  for (const row of rows) {
    const hits = where(errors, { rule_id: row.rule_id });
    const caused = where(hits.map(retryOf), { trigger: "marker" });
    expect(row).toMatchObject({
      hits: hits.length,
      retries_caused: caused.length,
      recoveries: distinct(caused, "call_id").filter((call) => recoveredCalls.has(call)).length,
      stops: count(hits, { decision: "stopped_by_rule" }),
    });
  }
});

test("budget", async () => {
  const { rows, caveat } = await report("budget");
  expect(distinct(rows, "attempt_no")).toEqual(distinct(attempts, "attempt_no").sort((a, b) => a - b));
  for (const row of rows) {
    const made = where(attempts, { attempt_no: row.attempt_no });
    const spared = attempts.filter((attempt) => attempt.retry_no > row.attempt_no - 1);
    const sparedErrors = where(spared, { outcome: "error" });
    expect(row).toMatchObject({
      attempts: made.length,
      succeeded: count(made, { outcome: "ok" }),
      max_retries: row.attempt_no - 1,
      retries_saved: spared.length,
      saved_ms: sum(spared, "wait_ms") + sum(sparedErrors, "duration_ms"),
      saved_cost_usd: known(sparedErrors, "cost_usd"),
      recoveries_lost: count(spared, { outcome: "ok" }),
      tasks_lost: where(tasks, { outcome: "recovered" }).filter((task) =>
        spared.some((attempt) => attempt.task_id === task.task_id),
      ).length,
    });
  }
  expect(caveat).toContain("cannot say");
});

test("failures", async () => {
  const groups = Map.groupBy(
    [...errors, ...records.failures],
    ({ stage, failure_kind, name }) => `${stage} ${failure_kind} ${name ?? null}`,
  );
  const { rows } = await report("failures");
  expect(
    Object.fromEntries(
      rows.map((row) => [`${row.stage} ${row.failure_kind} ${row.tool_or_file}`, [row.failures, row.tasks]]),
    ),
  ).toEqual(
    Object.fromEntries([...groups].map(([key, group]) => [key, [group.length, distinct(group, "task_id").length]])),
  );
});

test("timeline, endings and the list of tasks", async () => {
  const days = Map.groupBy(tasks, (task) => task.started_at.slice(0, 10));
  expect((await report("timeline", { period: "day" })).rows).toMatchObject(
    [...days].map(([period, rows]) => ({
      period,
      failed: count(rows, { outcome: "failed" }),
      lost_ms: sum(rows, "lost_ms"),
    })),
  );
  expect(sum((await report("endings")).rows, "calls")).toBe(count(tasks, { outcome: "failed" }));
  const withMarker = distinct(where(attempts, { trigger: "marker" }), "task_id").reverse();
  expect(distinct((await report("tasks", { trigger: "marker", limit: 5, offset: 5 })).rows, "task_id")).toEqual(
    withMarker.slice(5, 10),
  );
});

const FILES = readdirSync(packagePath("dashboards/reports"), { recursive: true }).filter((file) =>
  file.endsWith(".sql"),
);

test.each(FILES)("%s runs as it is, and as it is printed with filters", async (file) => {
  const store = await sqliteWith(records);
  const asItIs = await store.query(readFileSync(packagePath(`dashboards/reports/${file}`), "utf8"));
  const printed = (filters) => store.query(printQuery(file.replace(".sql", ""), { filters }, store.dialect));
  // Only the printed SQL cuts a task that used several models into shares.
  if (file !== "models.sql") expect(await printed({})).toEqual(asItIs);
  const filters = { since: "2026-10-10T00:00:00.000Z", project: "shop", model: "glm" };
  expect(await printed(filters)).toEqual(await runQuery(store, file.replace(".sql", ""), { filters }));
  expect((await printed({ project: "o'brien", host: "') --" })).columns).toEqual(asItIs.columns);
});

test("failed attempts that reported no cost are not shown as free", async () => {
  const clean = where(tasks, { failed_attempts: 0, wasted_cost_usd: 0 });
  const silent = where(tasks, { outcome: "failed", wasted_cost_usd: null, compaction_cost_usd: null });
  for (const [some, expected] of [
    [clean, 0],
    [[...clean, ...silent], null],
  ]) {
    const ids = new Set(distinct(some, "task_id"));
    const from = { tasks: some, attempts: attempts.filter(({ task_id }) => ids.has(task_id)), failures: [] };
    for (const name of ["summary", "cost"])
      expect((await report(name, {}, from)).rows[0].retry_cost_usd).toBe(expected);
  }
});
