import { statSync } from "node:fs";
import { runReport } from "../../collector/reports/catalog.ts";
import { openStore } from "../../collector/store/open.ts";
import { startChdb } from "../support/clickhouse.ts";
import { fill } from "../support/history.ts";
import { asProtobuf } from "../support/otlp.ts";
import { TASKS_PER_MILLION } from "./big-store.ts";
import { batchesOf, ingestRate } from "./load.ts";
import { compare, interleaved, report, timed } from "./measure.ts";

const MILLIONS = Number(process.env.BENCH_MILLIONS ?? 2);
const SENDERS = 16;

/** Does now what the tables' settings have the server do a day after a month's last row. */
async function mergePastMonths(engine, store) {
  const { rows } = await store.query(
    `SELECT DISTINCT database, table, partition FROM system.parts WHERE active AND database = currentDatabase()
     AND table LIKE '%_rows' AND partition < (SELECT substring(max(started_at), 1, 7) FROM task_rows)`,
  );
  for (const { database, table, partition } of rows) {
    const body = `OPTIMIZE TABLE ${database}.${table} PARTITION '${partition}' FINAL`;
    const response = await fetch(`http://${engine.host}/`, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
  }
}

export async function bench(folder) {
  const engine = await startChdb();
  const names = [engine.newUrl(), `${folder}/fleet.db`];
  const stores = await Promise.all(names.map((name) => openStore(name)));
  try {
    const both = { write: (records) => Promise.all(stores.map((store) => store.write(records))) };
    const attempts = await fill(both, { tasks: MILLIONS * TASKS_PER_MILLION, days: 100 });
    // SQLite is not asked to roll up: the engines are compared on the same work.
    await stores[0].catchUp();
    const ask = async (sql) => Object.values((await stores[0].query(sql)).rows[0])[0];
    while ((await ask("SELECT count() FROM system.merges")) > 0)
      await new Promise((resolve) => setTimeout(resolve, 1000));
    const bytes = await ask(
      "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase()",
    );
    report(`ClickHouse ${await ask("SELECT version()")} store`, bytes / attempts, "B/attempt", {
      detail: `${attempts} attempts`,
    });
    report("SQLite store", statSync(names[1]).size / attempts, "B/attempt");

    const compareSummaries = async (what, target) => {
      const [fast, slow] = await interleaved(
        7,
        stores.map((store) => () => timed(() => runReport(store, "summary", {}))),
      );
      compare(`all-time summary, ${what}: SQLite, against ClickHouse`, slow, fast, "ms", target);
    };
    await compareSummaries("just loaded");
    await mergePastMonths(engine, stores[0]);
    await compareSummaries("a day on", { atLeast: 5 });

    // New spans each round, after the history, as a fleet sends them.
    const rounds = names.map(() => 0);
    const bodiesOf = (round) =>
      batchesOf(300, { seed: 10 + round, days: 1, endMs: Date.UTC(2026, 10, 22 + round) }).map(asProtobuf);
    const [intoClickHouse, intoSqlite] = await interleaved(
      3,
      names.map((name, index) => async () => (await ingestRate(folder, name, bodiesOf(rounds[index]++), SENDERS)).rate),
    );
    compare("ingest: ClickHouse, against SQLite", intoClickHouse, intoSqlite, "spans/s", { atLeast: 0.6 });
  } finally {
    await Promise.all(stores.map((store) => store.close()));
    await engine.close();
  }
}
