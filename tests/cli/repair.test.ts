import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { leavesOf, zeroBlock } from "../support/damage.ts";
import { history } from "../support/history.ts";
import { failure, machine, piMachine, pluck } from "../support/machine.ts";
import { CLI, run } from "../support/process.ts";

const zeroStart = (path, bytes = 16) => writeFileSync(path, Buffer.alloc(bytes), { flag: "r+" });

async function machineWithHistory(tasks = 120) {
  const m = machine();
  const store = await SqliteStore.open(m.paths.database);
  await store.write(history({ tasks }));
  await store.close();
  return m;
}

test("a store of which nothing can be read is no success", async () => {
  const m = await machineWithHistory();
  zeroStart(m.paths.database, statSync(m.paths.database).size);
  expect(await m.cli(["repair"])).toMatchObject({ code: 1, stdout: expect.stringContaining("may be missing") });
});

test("a running collector is noticed, even with the header gone", async () => {
  const m = await machineWithHistory();
  await m.tasks();
  await m.serve();
  new Database(m.paths.database).exec("PRAGMA wal_checkpoint(TRUNCATE)").close();
  zeroStart(m.paths.database);
  expect(await m.cli(["repair"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("open in another program"),
  });
});

test("of two repairs at once, one rebuilds the store and the other finds it sound", async () => {
  const m = await machineWithHistory();
  zeroStart(m.paths.database);
  const both = await Promise.all([m.json(["repair"]), m.json(["repair"])]);
  expect([pluck(both, "damaged").sort(), (await m.tasks()).length]).toEqual([[false, true], 120]);
});

test("with no room it says so, and leaves the store as it was", async () => {
  const m = await machineWithHistory(3000);
  zeroBlock(m.paths.database, leavesOf(m.paths.database, "attempt_records")[0].page);
  const before = readFileSync(m.paths.database);
  const limited = ["-c", 'ulimit -f 1024; exec "$@"', "-", process.execPath, CLI, "repair"];
  expect(await run("bash", limited, { env: m.env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/The disk is full.*Make room/),
  });
  expect(readFileSync(m.paths.database).equals(before)).toBe(true);
  expect(readdirSync(m.paths.data).filter((name) => /rebuilding|repairing|damaged/.test(name))).toEqual([]);
});

test.each([
  ["is read", "attempts_by_key"],
  ["is lost", "attempt_records"],
])("a secret that mask removed stays away when its row %s", async (_fate, damaged) => {
  const m = await piMachine([failure(400, "No such relay: quince jam")]);
  await m.print({ extensions: [] });
  expect(pluck(await m.attempts(), "error_text")).toEqual([expect.stringContaining("quince")]);
  expect(await m.json(["mask"], { env: { RELAY_KEY: "quince jam" } })).toEqual({ masked: 1 });
  zeroBlock(m.paths.database, leavesOf(m.paths.database, damaged)[0].page);
  await m.json(["repair"]);
  expect(pluck(await m.attempts(), "error_text")).toEqual([expect.stringContaining("[masked]")]);
  expect(readFileSync(m.paths.database, "latin1")).not.toContain("quince");
});
