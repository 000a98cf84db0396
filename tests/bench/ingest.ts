import Database from "better-sqlite3";
import { columnList } from "../../collector/store/formats.ts";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { RECORDS } from "../../collector/store/store.ts";
import { COLUMNS } from "../../core/recording/records.ts";
import { toRecords } from "../support/history.ts";
import { asProtobuf } from "../support/otlp.ts";
import { BATCH_SPANS, batchesOf, ingestRate } from "./load.ts";
import { compare, interleaved, peakMb, report, timed } from "./measure.ts";

/** The same rows into the same tables, a batch to a transaction, with their values ready in arrays. */
async function bareRate(path, batches) {
  await (await SqliteStore.open(path)).close();
  const db = new Database(path);
  const insertInto = (kind) =>
    db.prepare(`INSERT INTO ${RECORDS[kind].relation} (${columnList(kind)}) VALUES (${COLUMNS[kind].map(() => "?")})`);
  const inserts = Object.fromEntries(Object.keys(RECORDS).map((kind) => [kind, insertInto(kind)]));
  const rows = batches.map((batch) =>
    batch.map(({ kind, record }) => [inserts[kind], COLUMNS[kind].map((column) => record[column])]),
  );
  const write = db.transaction((batch) => {
    for (const [insert, values] of batch) insert.run(...values);
  });
  const ms = await timed(() => rows.forEach((batch) => void write(batch)));
  db.close();
  return (1000 * batches.length * BATCH_SPANS) / ms;
}

/** The store's own CPU time for each span: that of the writes, and that of rolling all their days up. */
async function cpuPerSpan(path, batches) {
  const store = await SqliteStore.open(path);
  const cpuOf = async (work) => {
    const start = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(start);
    return (user + system) / (batches.length * BATCH_SPANS);
  };
  const writing = await cpuOf(() => Promise.all(batches.map((batch) => store.write(toRecords(batch)))));
  const rollingUp = await cpuOf(() => store.catchUp());
  await store.close();
  return { writing, rollingUp };
}

export async function bench(folder) {
  const batches = batchesOf(400);
  const bodies = batches.map(asProtobuf);
  let [stores, output] = [0, ""];
  const [ours, bare] = await interleaved(3, [
    async () => {
      const result = await ingestRate(folder, `${folder}/ingest-${++stores}.db`, bodies, 4);
      output += result.output;
      return result.rate;
    },
    () => bareRate(`${folder}/ingest-${++stores}.db`, batches),
  ]);
  compare("ingest, against bare better-sqlite3", ours, bare, "spans/s", { atLeast: 0.5 });
  report("  the collector's peak resident size", peakMb(output), "MB", { atMost: 250 });
  const { writing, rollingUp } = await cpuPerSpan(`${folder}/ingest-${++stores}.db`, batches);
  compare("  rolling up, against writing", rollingUp, writing, "µs of CPU a span");
}
