import type { Database } from "better-sqlite3";
import { sum } from "../../../core/common/lists.ts";
import { KINDS } from "../../../core/recording/records.ts";
import { type Mask, masksOf } from "../masks.ts";
import { RECORDS } from "../store.ts";
import { Deriver } from "./deriver.ts";

function maskTable(db: Database, table: string, masks: Record<string, Mask>): number {
  for (const [column, mask] of Object.entries(masks))
    db.function(`masked_${column}`, { deterministic: true }, (text: string | null) => text && mask(text));
  const columns = Object.keys(masks);
  const assignments = columns.map((column) => `${column} = masked_${column}(${column})`);
  const differs = columns.map((column) => `${column} NOTNULL AND ${column} <> masked_${column}(${column})`);
  return db.prepare(`UPDATE ${table} SET ${assignments} WHERE ${differs.join(" OR ")}`).run().changes;
}

export function maskErrors(db: Database, mask: Mask): number {
  const maskAll = db.transaction(() => {
    const changed = sum(KINDS, (kind) => maskTable(db, RECORDS[kind].relation, masksOf(kind, mask)));
    // Episodes and rollups hold copies of these texts.
    new Deriver(db).rebuild();
    return changed;
  });
  const changed = maskAll.immediate();
  // Former texts, and those of pruned tasks, linger in free space and in the write-ahead log until both are rewritten.
  db.exec("VACUUM");
  if (db.pragma("wal_checkpoint(TRUNCATE)", { simple: true }) !== 0) {
    throw new Error(
      `The rows are masked, but another program is still reading the former texts in ${db.name}. Close it, and run this again.`,
    );
  }
  return changed;
}
