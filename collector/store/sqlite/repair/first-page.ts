// A store's first page holds SQLite's header and the list of tables. Without it SQLite reads nothing, though every row
// may be intact. Our tables are made first and never moved, so we know where they start, and can write that page anew.
import { closeSync, openSync, readSync, writeSync } from "node:fs";
import Database from "better-sqlite3";
import { KINDS } from "../../../../core/recording/records.ts";
import { RECORDS } from "../../store.ts";
import { PAGE_BYTES } from "../damage.ts";
import { migrate } from "../migrations.ts";

/** These offsets and values are from https://www.sqlite.org/fileformat.html. */
const PAGE_COUNT_OFFSET = 28;
const ROWID_TABLE_PAGE_TYPES = [0x05, 0x0d];

/** A row of `sqlite_schema`. */
interface SchemaRow {
  name: string;
  rootpage: number;
}

function emptyDatabase(): Database.Database {
  const db = new Database(":memory:");
  db.pragma(`page_size = ${PAGE_BYTES}`);
  return db;
}

/** Where the tables that a repair reads begin: in a store as it was created, and in one that VACUUM has rewritten. */
function layouts(): [SchemaRow[], SchemaRow[]] {
  const db = emptyDatabase();
  migrate(db);
  const tables = [...KINDS.map((kind) => RECORDS[kind].relation), "prunings"];
  const rows = db.prepare<string, SchemaRow>(
    "SELECT * FROM sqlite_schema WHERE tbl_name IN (SELECT value FROM json_each(?)) AND (type = 'table' OR sql ISNULL)",
  );
  const asCreated = rows.all(JSON.stringify(tables));
  db.exec("VACUUM");
  const vacuumed = rows.all(JSON.stringify(tables));
  db.close();
  return [asCreated, vacuumed];
}

function pageListing(rows: SchemaRow[]): Buffer {
  const db = emptyDatabase();
  db.unsafeMode().exec("CREATE TABLE unused (x); DROP TABLE unused; VACUUM; PRAGMA writable_schema = ON");
  const insert = db.prepare("INSERT INTO sqlite_schema VALUES (:type, :name, :tbl_name, :rootpage, :sql)");
  for (const row of rows) insert.run(row);
  const page = db.serialize().subarray(0, PAGE_BYTES);
  db.close();
  // With no count in the header, SQLite goes by the size of the file.
  page.writeUInt32BE(0, PAGE_COUNT_OFFSET);
  return page;
}

/** Only for a copy, from which rows are then read: the new page lists nothing else. */
export function rewriteFirstPage(copy: string): void {
  const file = openSync(copy, "r+");
  try {
    // Of all the tables near the start, only `prunings` has rowids, so its page tells the layouts apart.
    const fits = (rows: SchemaRow[]): boolean => {
      const [type, root] = [Buffer.alloc(1), rows.find(({ name }) => name === "prunings")?.rootpage ?? 1];
      readSync(file, type, 0, 1, (root - 1) * PAGE_BYTES);
      return ROWID_TABLE_PAGE_TYPES.includes(type.readUInt8());
    };
    const [asCreated, vacuumed] = layouts();
    writeSync(file, pageListing(!fits(asCreated) && fits(vacuumed) ? vacuumed : asCreated), 0, PAGE_BYTES, 0);
  } finally {
    closeSync(file);
  }
}
