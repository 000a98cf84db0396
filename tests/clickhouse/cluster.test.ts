import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer } from "node:tls";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { openStore } from "../../collector/store/open.ts";
import { PASSWORD, startShards } from "../support/clickhouse.ts";
import { upgradeContract } from "../support/clickhouse-upgrade.ts";
import { episodeContract } from "../support/episode-contract.ts";
import { eachTask, history, toEntries, toRecords } from "../support/history.ts";
import { machine, pluck } from "../support/machine.ts";
import { asProtobuf, post, selfSigned } from "../support/otlp.ts";
import { freePort, until } from "../support/process.ts";
import { ERRORS, session } from "../support/scripted-session.ts";
import { sqliteWith } from "../support/sqlite.ts";
import { asImported, contents } from "../support/store-contract.ts";

const { shards, urlOf, close } = await startShards();
afterAll(close);

async function open(url) {
  const store = await openStore(url);
  onTestFinished(() => store.close());
  return store;
}

describe("episodes", () => {
  let databases = 0;
  episodeContract(() => open(urlOf(`episodes_${++databases}`)), { numRuns: 4, batches: 4 });
});

describe("upgrading", () => upgradeContract(shards, { cluster: "fleet" }, urlOf));

test("collectors that write one session's spans at the same time agree on its episodes", async () => {
  const story = session("2026-11-02T12:00Z");
  for (let task = 0; task < 8; task++) (task % 3 === 2 ? story.reply() : story.fail(ERRORS.eof)).end().wait(5000);
  const stores = [await open(urlOf("racing", 0)), await open(urlOf("racing", 1))];
  await Promise.all(story.entries.map((entry, index) => stores[index % 2].write(toRecords([entry]))));
  expect(pluck((await contents(stores[0])).episodes, "ended_by", "blocked_ms")).toEqual([
    ["user", 12_000],
    ["user", 12_000],
    ["abandoned", 7000],
  ]);
});

test("masking reaches every shard, hidden rows and former versions", async () => {
  const leak = { ...ERRORS.badKey, error_text: "no entry for plum" };
  const entries = Array.from(
    { length: 8 },
    (_, day) =>
      session(`2026-1${day % 2}-1${day}`)
        .fail(leak)
        .end().entries,
  ).flat();
  const store = await open(urlOf("secrets"));
  await store.write(toRecords([...entries, ...asImported(entries)]));
  const leaks = () =>
    Promise.all(
      shards.map((shard) =>
        shard.query("SELECT count() FROM secrets.attempt_rows_local WHERE error_text LIKE '%plum%'"),
      ),
    );
  expect(await leaks()).not.toContain("0\n");

  expect(await store.maskErrors((text) => text.replace("plum", "[masked]"))).toBe(16);
  expect(await leaks()).toEqual(["0\n", "0\n"]);
  expect(pluck((await contents(store)).attempts, "error_text")).toEqual(Array(8).fill("no entry for [masked]"));
});

test("two collectors get every batch and a shard dies halfway: what was sent is counted, once", async () => {
  const m = machine();
  const collectors = await Promise.all([0, 1].map((through) => m.serve(["--db", urlOf("ledger", through)])));
  // Batches cut across tasks, so that attempts arrive apart from their task's end.
  const ledger = [...eachTask({ tasks: 600 })].flat();
  const batches = Array.from({ length: Math.ceil(ledger.length / 70) }, (_, index) =>
    ledger.slice(70 * index, 70 * (index + 1)),
  );
  const statuses = collectors.map(() => []);
  const send = async ({ url }, index) => {
    for (const batch of index === 0 ? batches : batches.toReversed()) {
      while (statuses[index].at(statuses[index].push((await post(url, asProtobuf(batch))).status) - 1) !== 200)
        await sleep(100);
    }
  };
  const sending = Promise.all(collectors.map(send));

  await until(() => statuses.flat().length >= batches.length / 2);
  await shards[1].kill();
  await until(() => statuses.every((seen) => seen.includes(503)));
  // The URL leaves the cluster out: the store itself must know that this server holds only a part.
  const partial = await m.cli(["--db", urlOf("ledger", 0, ""), "sql", "SELECT count(*) FROM tasks"]);
  expect([partial.code, partial.stdout]).toEqual([1, ""]);
  await shards[1].start();
  await sending;

  expect(new Set(statuses.flat())).toEqual(new Set([200, 503]));
  const expected = await contents(await sqliteWith(toRecords(ledger)));
  expect(expected.attempts).toHaveLength(ledger.filter(({ kind }) => kind === "attempts").length);
  for (const through of [0, 1]) expect(await contents(await open(urlOf("ledger", through)))).toEqual(expected);
  const shares = await Promise.all(
    shards.map((shard) => shard.query("SELECT uniqExact(task_id) FROM ledger.attempt_rows_local")),
  );
  expect([Math.min(...shares) > 200, Number(shares[0]) + Number(shares[1])]).toEqual([true, 600]);
});

test("a live task hides its imported twin on another shard, and pruning reaches every shard", async () => {
  const store = await open(urlOf("twins"));
  const live = history({ tasks: 40 });
  await store.write(toRecords(asImported(toEntries(live))));
  await store.write(live);
  const reference = await sqliteWith(live);
  expect(await contents(store)).toEqual(await contents(reference));

  const before = live.tasks[20].started_at;
  expect(await store.prune(before)).toBe(await reference.prune(before));
  expect(await contents(store)).toEqual(await contents(reference));
});

test("a server that is too old for reports is refused", async () => {
  const direct = urlOf("old", 0, "").replace(shards[0].host, shards[0].ownHost);
  await expect(openStore(direct)).rejects.toThrow(/on ClickHouse 18.*needs 23 or later/);
});

test("clickhouses:// speaks TLS, and checks the certificate", async () => {
  const m = machine();
  const { tls, certFile } = selfSigned(m.folder);
  const [host, port] = shards[0].host.split(":");
  const front = createServer(tls, (socket) =>
    socket
      .on("error", () => {})
      .pipe(connect(Number(port), host))
      .on("error", () => {})
      .pipe(socket),
  );
  await once(front.listen(0, host), "listening");
  onTestFinished(() => front.close());
  const args = [
    "--db",
    `clickhouses://${host}:${front.address().port}/secure`,
    "sql",
    "SELECT count(*) AS n FROM tasks",
  ];
  const env = { PI_RETRACE_DB_PASSWORD: PASSWORD };

  expect(await m.json(args, { env: { ...env, NODE_EXTRA_CA_CERTS: certFile } })).toEqual([{ n: 0 }]);
  expect(await m.cli(args, { env })).toMatchObject({ code: 1, stderr: expect.stringContaining("certificate") });
});

test("the password shows in no output", async () => {
  const m = machine();
  const good = urlOf("quiet");
  const urls = [
    good,
    good.replace("default:", "nobody:"),
    good.replace(shards[0].host, `127.0.0.1:${await freePort()}`),
    good.replace("cluster=fleet", "cluster=other"),
    good.replace(encodeURIComponent(PASSWORD), PASSWORD),
    good.replace("clickhouse://", "clickhous://"),
    good.replace("clickhouse://", "clickhouse:"),
  ];
  const outputs = [(await m.serve(["--db", good])).output()];
  for (const url of urls) {
    for (const args of [["doctor"], ["doctor", "--json"], ["sql", "SELECT nothing FROM tasks"]]) {
      const { stdout, stderr } = await m.cli(args, { env: { PI_RETRACE_DB: url } });
      outputs.push(stdout + stderr);
    }
  }
  expect(outputs.filter((output) => output === "" || /w0rd|in-no-log/.test(output))).toEqual([]);
});
