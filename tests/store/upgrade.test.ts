import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { printQuery, runQuery } from "../../collector/reports/query.ts";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { RELEASES } from "../released/releases.ts";
import { pluck } from "../support/machine.ts";
import { run } from "../support/process.ts";
import { readDirectly, releasedStore } from "../support/released-store.ts";
import { openSqlite } from "../support/sqlite.ts";
import { contents } from "../support/store-contract.ts";

test("a released store gains its episodes, its rescuers and its causes", async () => {
  const { tasks, attempts, episodes } = await contents(await openSqlite(releasedStore()));
  expect(pluck(tasks, "rescued_by").filter(Boolean)).toEqual(["pi", "marker", "marker", "pi", "marker"]);
  expect(new Set(pluck(attempts, "trigger", "cause_model").map(String))).toEqual(
    new Set(["initial,", "native,coder-large", "marker,coder-large", "compaction,coder-large", "native,coder-fast"]),
  );
  // Two of them never end, and are open or abandoned by the day on which this runs.
  const ended = episodes.filter(({ ended_by }) => ended_by && ended_by !== "abandoned");
  expect(pluck(ended, "ended_by", "blocked_ms", "failed_attempts", "manual_resumes")).toEqual([
    ["retry", 44, 1, 0],
    ["retry", 110, 1, 0],
    ["retry", 52, 1, 0],
    ["retry", 1139, 2, 0],
    ["retry", 145, 3, 2],
    ["user", 23, 1, 1],
    ["user", 32, 1, 1],
    ["retry", 56, 2, 1],
    ["user", 352, 3, 1],
  ]);
  expect(episodes).toHaveLength(11);
});

test.each(RELEASES)(
  "the store of $commit keeps every row and figure of its views, and is rolled up",
  async (release) => {
    const path = releasedStore(release);
    const views = readDirectly(path, "SELECT name FROM sqlite_schema WHERE type = 'view'").map(({ name }) => name);
    // Whether an episode is still open or was abandoned depends on the day, and both readings are of today.
    const read = () => views.map((view) => readDirectly(path, `SELECT * FROM ${view} ORDER BY started_at, task_id`));
    const before = read();
    const store = await openSqlite(path);
    expect(read()).toMatchObject(before);
    expect(await runQuery(store, "summary")).toEqual(await store.query(printQuery("summary", {}, store.dialect)));
    expect(readDirectly(path, "SELECT day FROM rollup_days WHERE is_stale AND day < date()")).toEqual([]);
  },
);

test("the views need nothing but SQLite", async () => {
  const path = releasedStore();
  const { episodes, tasks } = await contents(await openSqlite(path));
  expect(readDirectly(path, "SELECT * FROM episodes ORDER BY started_at")).toEqual(episodes);
  expect(readDirectly(path, "SELECT * FROM tasks ORDER BY started_at")).toEqual(tasks);
});

/** Opens a store with a cache so small that changes reach the disk early, and dies after so many statements. */
const DYING = `
  import Database from "better-sqlite3";
  import { SqliteStore } from "${pathToFileURL(packagePath("collector/store/sqlite/sqlite-store.ts"))}";
  let left = Number(process.argv[2]);
  const statement = Object.getPrototypeOf(new Database(":memory:").prepare("SELECT 1"));
  for (const [owner, name] of [[Database.prototype, "exec"], [statement, "run"]]) {
    const original = owner[name];
    owner[name] = function (...args) {
      if (name === "exec") this.pragma("cache_size = 1");
      const result = original.apply(this, args);
      if (--left === 0) process.kill(process.pid, "SIGKILL");
      return result;
    };
  }
  await SqliteStore.open(process.argv[1]);`;

test.each([2, 4, 12, 25])("a kill after statement %i of the upgrade loses nothing", async (statements) => {
  const path = releasedStore();
  const before = readDirectly(path, "SELECT * FROM attempts");
  const args = ["--input-type=module", "-e", DYING, path, String(statements)];
  expect(await run(process.execPath, args, { cwd: packagePath("") })).toMatchObject({ code: null, stderr: "" });

  expect(readDirectly(path, "PRAGMA user_version")).toEqual([{ user_version: 1 }]);
  expect(readDirectly(path, "SELECT * FROM attempts")).toEqual(before);
  expect(await contents(await openSqlite(path))).toEqual(await contents(await openSqlite(releasedStore())));
});

test("reading a released store out leaves its file as it was", async () => {
  const path = releasedStore();
  const bytes = readFileSync(path);
  const store = await SqliteStore.openUnchanged(path);
  expect((await contents(store)).tasks).toHaveLength(18);
  await store.close();
  expect(readFileSync(path).equals(bytes)).toBe(true);
});
