import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { eachTask, history, seeded, toEntries } from "../support/history.ts";
import { machine, pluck } from "../support/machine.ts";
import { asProtobuf, PROTOBUF, post } from "../support/otlp.ts";
import { CLI, startCollector, until } from "../support/process.ts";

const attemptIds = (entries) => entries.flatMap(({ kind, record }) => (kind === "attempts" ? [record.attempt_id] : []));

test("whatever got a 200 is still there after 20 rounds of SIGKILL under load", async () => {
  const [m, random, tasks] = [machine(), seeded(4), eachTask({ tasks: 1e6 })];
  const ledger = [];
  for (let round = 0; round < 20; round++) {
    const collector = await m.serve();
    const acknowledged = ledger.length;
    const sendUntilRefused = async () => {
      for (let batches = 0; batches < 500; batches++) {
        const batch = Array.from({ length: 10 }, () => tasks.next().value).flat();
        const answer = await post(collector.url, asProtobuf(batch)).catch(() => undefined);
        if (answer?.status !== 200) return;
        ledger.push(...attemptIds(batch));
      }
    };
    const senders = Promise.all([sendUntilRefused(), sendUntilRefused(), sendUntilRefused()]);
    await until(() => ledger.length > acknowledged);
    await sleep(random.below(60));
    await collector.stop("SIGKILL");
    await senders;
  }
  const stored = pluck(await m.sql("SELECT attempt_id FROM attempts"), "attempt_id");
  expect(new Set(ledger).difference(new Set(stored)).size).toBe(0);
  expect(stored.length).toBe(new Set(stored).size);
});

// A limit on file size makes writes fail as on a full disk, and needs no right to mount one.
test.runIf(process.platform === "linux")("a full disk gives 503, and then the collector recovers", async () => {
  const m = machine();
  const collector = await startCollector(m.env, undefined, [
    "prlimit",
    "--fsize=2000000:unlimited",
    process.execPath,
    CLI,
  ]);
  onTestFinished(() => collector.stop());
  const [small, large] = [toEntries(history({ tasks: 2 })), toEntries(history({ tasks: 2000, seed: 2 }))];
  expect((await post(collector.url, asProtobuf(small))).status).toBe(200);

  const refused = await post(collector.url, asProtobuf(large));
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
  expect(await m.attempts()).toHaveLength(attemptIds(small).length);

  execFileSync("prlimit", ["--pid", String(collector.child.pid), "--fsize=unlimited"]);
  expect((await post(collector.url, asProtobuf(large))).status).toBe(200);
  expect(await m.attempts()).toHaveLength(attemptIds([...small, ...large]).length);
});

test("a busy store gives 503, and reports are still served", async () => {
  const m = machine();
  const { url } = await m.serve();
  const body = asProtobuf(toEntries(history({ tasks: 2 })));
  const other = new Database(m.paths.database).exec("BEGIN IMMEDIATE");
  expect([(await post(url, body)).status, (await fetch(`${url}/api/reports/summary`)).status]).toEqual([503, 200]);
  other.exec("ROLLBACK").close();
  expect((await post(url, body)).status).toBe(200);
});

test("SIGTERM lets a request that is under way finish, and exits 0", async () => {
  const m = machine();
  const collector = await m.serve();
  const pending = request(`${collector.url}/v1/traces`, {
    method: "POST",
    headers: { "content-type": PROTOBUF, expect: "100-continue" },
  });
  await once(pending, "continue");
  const exit = collector.stop("SIGTERM");
  await until(() =>
    fetch(`${collector.url}/healthz`).then(
      () => false,
      () => true,
    ),
  );
  const [response] = await once(pending.end(asProtobuf(toEntries(history({ tasks: 2 })))), "response");

  expect([response.resume().statusCode, await exit]).toEqual([200, 0]);
  expect(await m.tasks()).toHaveLength(2);
});
