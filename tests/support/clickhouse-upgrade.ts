// What an upgrade must do on every kind of ClickHouse server.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { ROW_TABLES } from "../../collector/store/clickhouse/layout.ts";
import { MIGRATIONS } from "../../collector/store/clickhouse/migrations.ts";
import { quoted } from "../../collector/store/formats.ts";
import { openStore } from "../../collector/store/open.ts";
import { RECORDS } from "../../collector/store/store.ts";
import { KINDS } from "../../core/recording/records.ts";
import { FIRST_RELEASE, RELEASES, SECOND_RELEASE } from "../released/releases.ts";
import { readDirectly, releasedStore } from "./released-store.ts";
import { openSqlite } from "./sqlite.ts";
import { contents } from "./store-contract.ts";

const LATER_EPISODE_COLUMNS = /, `(?:failed_at|(?:share_)?overlap_ms|first_of_\w+)` \w+/g;

/** Lays out a database as a release did, with the rows of its SQLite store. */
async function createReleased(servers, layout, release = FIRST_RELEASE) {
  const format = RELEASES.indexOf(release) + 1;
  const { database, cluster = "" } = layout;
  const statements = [
    `CREATE DATABASE ${database}`,
    `CREATE TABLE ${database}.migrations (version UInt32, cluster String) ENGINE = ReplacingMergeTree ORDER BY version`,
    ...MIGRATIONS.slice(0, format)
      .flatMap((migration) => migration(layout))
      .map((statement) => statement.replace(LATER_EPISODE_COLUMNS, "")),
    `INSERT INTO ${database}.migrations VALUES (${format}, '${cluster}')`,
  ];
  for (const server of servers) for (const statement of statements) expect(await server.query(statement)).toBe("");
  const tables = KINDS.map((kind) => [RECORDS[kind].relation, ROW_TABLES[kind]]);
  const path = releasedStore(release);
  for (const [relation, table] of format > 1 ? [...tables, ["episode_records", "episode_rows"]] : tables) {
    const records = readDirectly(path, `SELECT * FROM ${relation}`);
    const rows = records.map((record) => ({ ...record, version: (record.revision ?? 0) * 2 ** 32 + 2_500_000_000 }));
    const insert = `INSERT INTO ${database}.${table} (${Object.keys(rows[0]).map(quoted)}) FORMAT JSONEachRow`;
    expect(await servers[0].query(`${insert}\n${rows.map((row) => JSON.stringify(row)).join("\n")}`)).toBe("");
  }
}

/** Passes on `requestsLeft` requests and drops the rest. To the server, that is a collector that was killed. */
async function startCutter(host) {
  const cutter = { requestsLeft: 0 };
  const server = createServer((incoming, outgoing) => {
    if (cutter.requestsLeft-- <= 0) return incoming.destroy();
    const { method, headers } = incoming;
    const passed = request(`http://${host}${incoming.url}`, { method, headers, agent: false }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode)),
    );
    incoming.pipe(passed.on("error", () => incoming.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(cutter, { host: `127.0.0.1:${server.address().port}` });
}

/** `servers` each have a `host` and a `query`. `urlOf` gives the URL of a database on them. */
export function upgradeContract(servers, layout, urlOf) {
  async function expectUpgraded(store) {
    onTestFinished(() => store.close());
    const expected = await contents(await openSqlite(releasedStore()));
    expect([expected.tasks.length, expected.episodes.length]).toEqual([18, 11]);
    expect(await contents(store)).toEqual(expected);
  }

  test("a released database opens whole, also when two collectors start at once", async () => {
    await createReleased(servers, { ...layout, database: "released" });
    const stores = await Promise.all([0, 1].map(() => openStore(urlOf("released"))));
    for (const store of stores) await expectUpgraded(store);
  });

  test("a database of the second release opens whole, with its episodes", async () => {
    await createReleased(servers, { ...layout, database: "second" }, SECOND_RELEASE);
    const store = await openStore(urlOf("second"));
    onTestFinished(() => store.close());
    const expected = await contents(await openSqlite(releasedStore(SECOND_RELEASE)));
    expect([expected.episodes.length > 0, await contents(store)]).toEqual([true, expected]);
  });

  test("an upgrade that is cut off again and again loses nothing", async () => {
    await createReleased(servers, { ...layout, database: "cut_off" });
    const cutter = await startCutter(servers[0].host);
    const url = urlOf("cut_off").replaceAll(servers[0].host, cutter.host);
    let [store, cuts] = [undefined, -1];
    while (!store && cuts < 30) {
      cutter.requestsLeft = 6 + 5 * ++cuts;
      store = await openStore(url).catch(() => undefined);
    }
    cutter.requestsLeft = Number.POSITIVE_INFINITY;
    expect(cuts).toBeGreaterThan(3);
    await expectUpgraded(store);
  });
}
