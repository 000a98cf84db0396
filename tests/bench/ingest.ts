import Database from "better-sqlite3";
import { COLUMNS } from "../../collector/store/counting.ts";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { RECORDS } from "../../collector/store/store.ts";
import { asProtobuf } from "../support/otlp.ts";
import { BATCH_SPANS, batchesOf, ingestRate } from "./load.ts";
import { compare, interleaved, peakMb, report, timed } from "./measure.ts";

/** The same rows into the same tables, a batch to a transaction, with their values ready in arrays. */
async function bareRate(path, batches) {
  await (await SqliteStore.open(path)).close();
  const db = new Database(path);
  const insertInto = (kind) =>
    db.prepare(`INSERT INTO ${RECORDS[kind].relation} (${COLUMNS[kind]}) VALUES (${COLUMNS[kind].map(() => "?")})`);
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
  compare("ingest, against bare better-sqlite3", ours, bare, "spans/s", { atLeast: 0.35 });
  report("  the collector's peak resident size", peakMb(output), "MB", { atMost: 250 });
}
