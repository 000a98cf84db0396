import { copyFileSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { afterAll, expect, test } from "vitest";
import { PAGE_BYTES } from "../../collector/store/sqlite/damage.ts";
import { repair } from "../../collector/store/sqlite/repair.ts";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { RELEASES } from "../released/releases.ts";
import { leavesOf, zeroBlock } from "../support/damage.ts";
import { history } from "../support/history.ts";
import { scratchFolder } from "../support/machine.ts";
import { makeFolder, removeFolder, write } from "../support/process.ts";
import { readDirectly, releasedStore } from "../support/released-store.ts";
import { session } from "../support/scripted-session.ts";
import { openSqlite } from "../support/sqlite.ts";
import { contents } from "../support/store-contract.ts";

const RECORDS = history({ tasks: 120 });
const folder = makeFolder();
afterAll(() => removeFolder(folder));
const SOUND = join(folder, "sound.db");
const sound = await SqliteStore.open(SOUND);
await sound.write(RECORDS);
const WHOLE = await contents(sound);
await sound.close();
const LEAVES = leavesOf(SOUND, "attempt_records");

function damagedAt(...blocks) {
  const path = join(scratchFolder(), "retrace.db");
  copyFileSync(SOUND, path);
  for (const [page, quarter] of blocks) zeroBlock(path, page, quarter);
  return path;
}

test.each([
  ["the first page of attempts", [0]],
  ["a page in the middle", [4]],
  ["the last page", [LEAVES.length - 1]],
  ["two pages with one between them", [2, 4]],
])("damage to %s costs only the rows that were on it", async (_where, indexes) => {
  const path = damagedAt(...indexes.map((index) => [LEAVES[index].page]));
  const damagedBytes = readFileSync(path);
  const lost = indexes.reduce((sum, index) => sum + LEAVES[index].rows, 0);

  const result = await repair(path);
  expect(result.lost).toEqual({ tasks: 0, attempts: lost, failures: 0 });
  const { tasks, attempts } = await contents(await openSqlite(path));
  expect([tasks, attempts.length]).toEqual([WHOLE.tasks, WHOLE.attempts.length - lost]);
  expect(WHOLE.attempts).toEqual(expect.arrayContaining(attempts));
  expect(readFileSync(result.keptAs).equals(damagedBytes)).toBe(true);
  expect([path, result.keptAs].map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
});

test.each(["attempts_by_key", "episode_records", "bookmarks"])("damage to %s costs nothing", async (name) => {
  const path = damagedAt([leavesOf(SOUND, name)[0].page]);
  expect(await repair(path)).toMatchObject({ read: { tasks: 120 } });
  expect(await contents(await openSqlite(path))).toEqual(WHOLE);
});

/** Odd, so that each quarter of a page has its turn. */
const STRIDE = 7;
const BLOCKS = Array.from({ length: statSync(SOUND).size / 4096 }, (_, block) => [1 + (block >> 2), block % 4]);

test("wherever the damage is, the repair gives a sound store with no false row, which a resend makes whole", async () => {
  for (const block of BLOCKS.filter((_, index) => index % STRIDE === 0)) {
    const path = damagedAt(block);
    await repair(path);
    expect(readDirectly(path, "PRAGMA integrity_check"), String(block)).toEqual([{ integrity_check: "ok" }]);
    const store = await openSqlite(path);
    await store.write(RECORDS);
    expect(await contents(store), String(block)).toEqual(WHOLE);
  }
});

test("wherever the damage is, using the store either works or names the file and the repair", async () => {
  const more = history({ tasks: 10, seed: 2 });
  const use = async (path) => {
    const store = await openSqlite(path);
    await store.write(more);
    await contents(store);
    await store.prune("2026-10-20T00:00:00.000Z");
    return "works";
  };
  const outcomes = new Set();
  for (const block of BLOCKS.filter((_, index) => index % STRIDE === 0)) {
    const path = damagedAt(block);
    outcomes.add(await use(path).catch(({ message }) => (message.endsWith(`repair --db ${path}`) ? "named" : message)));
  }
  expect(outcomes).toEqual(new Set(["works", "named"]));
});

test.each([
  ["its first 16 bytes", 16, ""],
  ["its first page", PAGE_BYTES, ""],
  ["its first page, after VACUUM", PAGE_BYTES, "VACUUM"],
])("a store that has lost %s loses no row", async (_what, bytes, sql) => {
  const path = damagedAt();
  new Database(path).exec(sql).close();
  writeFileSync(path, Buffer.alloc(bytes), { flag: "r+" });
  expect(await repair(path)).toMatchObject({ lost: { tasks: 0, attempts: 0, failures: 0 } });
  expect(await contents(await openSqlite(path))).toEqual(WHOLE);
  expect(readdirSync(dirname(path)).filter((name) => /salvaging|rebuilding/.test(name))).toEqual([]);
});

test.each(RELEASES)("a store of $commit that has lost its header loses no row", async (release) => {
  const path = releasedStore(release);
  zeroBlock(path, 1);
  const { tasks, attempts } = release.read("answers/views.json");
  expect(await repair(path)).toMatchObject({ read: { tasks: tasks.length, attempts: attempts.length } });
});

test("a store that was cut short keeps the rows before the cut", async () => {
  const path = damagedAt();
  truncateSync(path, statSync(path).size - 50_000);
  await expect(SqliteStore.open(path)).rejects.toThrow(/is damaged/);
  await repair(path);
  const { attempts } = await contents(await openSqlite(path));
  expect(attempts.slice(0, 100)).toEqual(WHOLE.attempts.slice(0, 100));
});

test("a file that is no database at all is not called damaged, and is not replaced", async () => {
  const path = write(join(scratchFolder(), "notes.txt"), "Not a database.");
  await expect(SqliteStore.open(path)).rejects.toThrow(`Cannot open the store ${path}: file is not a database`);
  await expect(repair(path)).rejects.toThrow(/is not a store of pi-retrace/);
  expect(readFileSync(path, "utf8")).toBe("Not a database.");
});

test("a damaged store of the released format is rebuilt too, and keeps its cut-off", async () => {
  const path = releasedStore();
  zeroBlock(path, leavesOf(path, "attempts_by_key")[0].page);
  expect(await repair(path)).toMatchObject({ read: { tasks: 18, attempts: 31 } });
  expect(await (await openSqlite(path)).write(session("2026-01-01T00:00Z").reply().end().records)).toBe(2);
});

test("a sound store is left as it is", async () => {
  const path = damagedAt();
  expect(await repair(path)).toBeUndefined();
  expect(readFileSync(path).equals(readFileSync(SOUND))).toBe(true);
});

test("a store that another program has open is not rebuilt under it", async () => {
  const path = damagedAt([LEAVES[4].page]);
  await (await openSqlite(path)).query("SELECT count(*) FROM tasks");
  await expect(repair(path)).rejects.toThrow(/is open in another program, such as "pi-retrace serve"/);
});

test("another program's database is refused", async () => {
  const path = join(scratchFolder(), "other.db");
  new Database(path).exec("CREATE TABLE t (x)").close();
  await expect(repair(path)).rejects.toThrow(/some other program's database/);
});
