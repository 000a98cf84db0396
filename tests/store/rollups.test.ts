import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { runQuery } from "../../collector/reports/query.ts";
import { readSqlFile, sqlFileNames } from "../../collector/reports/sql-files.ts";
import { figuresContract } from "../support/figures-contract.ts";
import { fleet } from "../support/fleet.ts";
import { ERRORS, session } from "../support/scripted-session.ts";
import { openSqlite, sqliteWith } from "../support/sqlite.ts";

figuresContract(openSqlite, { numRuns: 12 });

async function rolledUpStore() {
  const store = await sqliteWith(fleet({ sessions: 40, endMs: Date.parse("2026-11-04T12:00Z"), days: 3 }));
  await store.catchUp();
  const db = new Database(store.name);
  onTestFinished(() => db.close());
  return {
    store,
    db,
    tasks: async (query) => (await runQuery(store, "summary", query)).rows[0]?.tasks,
    staleDays: () => db.prepare("SELECT day FROM rollup_days WHERE is_stale").pluck().all(),
  };
}

test.each([
  ["all time", {}],
  ["a model", { filters: { model: "glm" } }],
  ["a project, by a distant zone's days", { filters: { project: "shop" }, by: "day", tz: "America/Los_Angeles" }],
])("the first summary of %s reads no record of a past day", async (_what, query) => {
  const { db, tasks } = await rolledUpStore();
  const before = await tasks(query);
  db.exec("DELETE FROM task_records");
  expect([before > 0, await tasks(query)]).toEqual([true, before]);
});

test.each(["summary", "errors", "models", "parts/reply-times", "parts/retries"])(
  "%s looks up the records of the days that are not rolled up, and reads no others",
  async (file) => {
    const { store } = await rolledUpStore();
    const explain = (sql, values) => store.query(sql.includes("_facts") ? `EXPLAIN QUERY PLAN ${sql}` : sql, values);
    const { rows } = await runQuery({ dialect: store.dialect, query: explain }, file, { filters: { project: "shop" } });
    const readings = rows.map(({ detail }) => detail).filter((detail) => /^(SCAN|SEARCH) \w+_records/.test(detail));
    expect(readings).not.toEqual([]);
    expect(readings.filter((detail) => /^SCAN|AUTOMATIC/.test(detail))).toEqual([]);
  },
);

test("a late task counts at once, and only the days that it has records on are rolled up again", async () => {
  const { store, tasks, staleDays } = await rolledUpStore();
  const before = await tasks();
  await store.write(session("2026-11-02T23:59Z").fail(ERRORS.eof, "marker").wait(120_000).reply().end().records);
  expect([staleDays(), await tasks()]).toEqual([["2026-11-02", "2026-11-03"], before + 1]);
  await store.catchUp();
  expect([staleDays(), await tasks()]).toEqual([[], before + 1]);
});

test("a store that is locked goes without new rollups, and its figures are right", async () => {
  const { store, db, tasks, staleDays } = await rolledUpStore();
  const before = await tasks();
  await store.write(session("2026-11-02T12:00Z").reply().end().records);
  db.exec("BEGIN IMMEDIATE");
  await store.catchUp();
  expect([staleDays(), await tasks()]).toEqual([["2026-11-02"], before + 1]);
});

test("rollups that another release defined are made again", async () => {
  const { store, db, tasks } = await rolledUpStore();
  const before = await tasks();
  db.exec("UPDATE rollup_version SET digest = 'other'; DELETE FROM rollup_task_facts_3");
  expect(await tasks()).toBe(0);
  await openSqlite(store.name);
  expect(await tasks()).toBe(before);
});

test.each(sqlFileNames())("%s.sql runs as it is, with nothing but SQLite", async (name) => {
  const { db } = await rolledUpStore();
  expect(db.prepare(readSqlFile(name)).columns()).not.toEqual([]);
});
