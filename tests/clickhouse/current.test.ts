import { readdirSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { GROUPINGS, runQuery } from "../../collector/reports/query.ts";
import { openStore } from "../../collector/store/open.ts";
import { DAY_MS, isoTime, startOf } from "../../core/common/time.ts";
import { startChdb } from "../support/clickhouse.ts";
import { upgradeContract } from "../support/clickhouse-upgrade.ts";
import { episodeContract } from "../support/episode-contract.ts";
import { figuresContract } from "../support/figures-contract.ts";
import { history, toEntries } from "../support/history.ts";
import { E77_RULE, machine } from "../support/machine.ts";
import { asProtobuf, post } from "../support/otlp.ts";
import { makeFolder, removeFolder } from "../support/process.ts";
import { ERRORS, session } from "../support/scripted-session.ts";
import { sqliteWith } from "../support/sqlite.ts";
import { storeContract } from "../support/store-contract.ts";

const engine = await startChdb();
afterAll(() => engine.close());

async function openClickHouse() {
  const store = await openStore(engine.newUrl());
  onTestFinished(() => store.close());
  return store;
}

describe("the contract", () => storeContract(openClickHouse, { numRuns: 2 }));
describe("episodes", () => episodeContract(openClickHouse, { numRuns: 4, batches: 4 }));
describe("figures", () => figuresContract(openClickHouse, { numRuns: 2 }));
describe("upgrading", () => upgradeContract([engine], {}, (name) => `clickhouse://${engine.host}/${name}`));

describe("every report gives the same rows as on SQLite", async () => {
  const folder = makeFolder();
  const pair = (file) => Promise.all([`${folder}/${file}`, engine.newUrl()].map((name) => openStore(name)));
  const [filled, empty] = [await pair("filled.db"), await pair("empty.db")];
  const records = history({ tasks: 900 });
  // Imported history has NULL where live records have values.
  const imported = history({ tasks: 100, seed: 5, source: "import" });
  for (const attempt of imported.attempts)
    Object.assign(attempt, { decision: null, mode: null, max_retries: null, host: null });
  for (const [index, attempt] of records.attempts.filter(({ outcome }) => outcome === "ok").entries()) {
    const limit_resets_at = isoTime(Math.ceil(startOf(attempt) / DAY_MS) * DAY_MS);
    if (index % 5 === 0)
      Object.assign(attempt, { limit_window_ms: DAY_MS, limit_used: (index % 4) / 4 + 0.25, limit_resets_at });
    if (index % 7 === 0) attempt.response_model = "routed";
  }
  const asleep = session("2026-11-10T12:00Z").failUntil(ERRORS.cap, Date.parse("2026-11-10T13:00Z")).records;
  beforeAll(async () => {
    for (const store of filled) for (const batch of [records, imported, records, asleep]) await store.write(batch);
  });
  afterAll(() => Promise.all([...filled, ...empty].map((store) => store.close())).then(() => removeFolder(folder)));

  const { fingerprint, rule_id: rule } = records.attempts.find((attempt) => attempt.error_text === "unexpected EOF");
  const QUERIES = [
    {},
    { filters: { since: "2026-10-10T00:00:00.000Z", until: "2026-11-01T00:00:00.000Z", project: "shop", team: "web" } },
    { filters: { model: "qwen" }, period: "day", order: "estimated", limit: 7, offset: 3 },
    { fingerprint, order: "lost", outcome: "recovered", decision: "retry" },
    { rule, trigger: "marker", rescued_by: "marker", min_attempt_no: 2, order: "reported" },
  ];
  const files = readdirSync(packagePath("dashboards/reports"), { recursive: true }).flatMap(
    (name) => /^.*(?=\.sql$)/.exec(name) ?? [],
  );

  test.each(files)("%s", async (file) => {
    const grouped = ["summary", "cost"].includes(file) ? GROUPINGS.map((by) => ({ by })) : [];
    for (const stores of [filled, empty]) {
      for (const query of [...QUERIES, ...grouped]) {
        const [expected, actual] = await Promise.all(stores.map((store) => runQuery(store, file, query)));
        expect(actual, JSON.stringify(query)).toEqual(expected);
      }
    }
    expect((await runQuery(filled[1], file)).rows.length).toBeGreaterThan(0);
  });
});

test("episodes that a killed collector left underived are derived by whoever comes next", async () => {
  const url = engine.newUrl();
  const killed = await openStore(url);
  await killed.write(session("2026-11-02T12:00Z").fail(ERRORS.eof, "marker").wait(2000).reply().records);
  await killed.close();
  const seenByAnyClient = (view) => engine.query(`SELECT count() FROM ${url.split("/").at(-1)}.${view}`);
  expect([await seenByAnyClient("attempts"), await seenByAnyClient("episodes")]).toEqual(["2\n", "0\n"]);

  const next = await openStore(url);
  onTestFinished(() => next.close());
  expect((await runQuery(next, "summary")).rows).toMatchObject([{ unfinished: 1, episodes: 1, blocked_ms: 3000 }]);
});

test("a SQLite store moves over, twice, and the commands then answer as they did", async () => {
  const [m, db] = [machine(), engine.newUrl()];
  await sqliteWith(history({ tasks: 500, days: 0.1 }), m.paths.database);
  for (let round = 0; round < 2; round++) await m.json(["--db", db, "import", m.paths.database]);

  for (const args of [
    ["report"],
    ["show", "last"],
    ["sql", "SELECT trigger, count(*) AS n FROM attempts GROUP BY trigger ORDER BY trigger"],
    ["rules", "suggest"],
    ["rules", "backtest", JSON.stringify(E77_RULE)],
    ["prune", "--before", "2026-11-19T23:00Z"],
    ["report", "failures"],
  ]) {
    expect(await m.json(["--db", db, ...args]), args.join(" ")).toEqual(await m.json(args));
  }
  const printed = await m.cli(["--db", db, "report", "cost", "--by", "day", "--model", "o'brien\\", "--sql"]);
  expect(await m.sql(printed.stdout, "--db", db)).toEqual([]);
});

test("the collector's API and metrics answer as they do on SQLite", async () => {
  const records = history({ tasks: 300, endMs: Date.now() - 7_200_000, days: 0.05 });
  const collectors = [await machine().serve(), await machine().serve(["--db", engine.newUrl()])];
  for (const { url } of collectors) expect((await post(url, asProtobuf(toEntries(records)))).status).toBe(200);
  const { fingerprint, task_id } = records.attempts.find(({ outcome }) => outcome === "error");

  for (const path of [
    "metrics",
    ...["reports/summary", "labels", "suggestions", "error-trends", `errors/${fingerprint}`, `tasks/${task_id}`].map(
      (route) => `api/${route}`,
    ),
  ]) {
    const [expected, actual] = await Promise.all(collectors.map(({ url }) => fetch(`${url}/${path}`)));
    expect([actual.status, await actual.text()], path).toEqual([200, await expected.text()]);
  }
});

test.each([
  "SELECT 1 SETTINGS readonly = 0",
  "SELECT * FROM file('store.csv', CSV, 'line String')",
  "ALTER TABLE task_rows DELETE WHERE 1",
  "TRUNCATE TABLE task_rows",
])("a query cannot run %s", async (sql) => {
  await expect((await openClickHouse()).query(sql)).rejects.toThrow(/readonly|syntax/i);
});
