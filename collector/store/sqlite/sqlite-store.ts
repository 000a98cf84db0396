import { closeSync, existsSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { codeOf, messageOf } from "../../../extension/common/errors.ts";
import { makePrivateFolder, OWNER_ONLY } from "../../../extension/common/files.ts";
import type { Records } from "../../../extension/recording/records.ts";
import type { Bookmark, Bookmarks } from "../../ingest/intake.ts";
import { cutOffFor } from "../counting.ts";
import { SQLITE } from "../dialects.ts";
import { type Parameters, RECORDS, type Result, type Row, type Store } from "../store.ts";
import { migrate } from "./migrations.ts";
import { Writer } from "./writer.ts";

export const BUSY_TIMEOUT_MS = 30_000;

/** Changing the journal mode does not wait for locks, so commands that create a store together must take turns. */
async function useWal(db: Database.Database): Promise<void> {
  for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; await sleep(10)) {
    try {
      db.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if (codeOf(error) !== "SQLITE_BUSY" || Date.now() > deadline) throw error;
    }
  }
}

function openReader(path: string): Database.Database {
  const db = new Database(path, { readonly: true, timeout: BUSY_TIMEOUT_MS });
  // A GROUP BY sorts in pieces of the cache's size. Small ones fit the processor's cache, and sort beside the scan.
  db.pragma("cache_size = -1000");
  db.pragma("threads = 2");
  return db;
}

export class SqliteStore implements Store, Bookmarks {
  readonly dialect = SQLITE;
  readonly name: string;
  readonly #db: Database.Database;
  #reader?: Database.Database;
  #writer?: Writer;

  private constructor(db: Database.Database) {
    this.#db = db;
    this.name = db.name;
  }

  static async open(path: string, busyTimeoutMs = BUSY_TIMEOUT_MS): Promise<SqliteStore> {
    let db: Database.Database | undefined;
    try {
      // SQLite would create it world-readable. Only if missing: closing any handle drops this process's locks on it.
      if (!existsSync(path)) {
        makePrivateFolder(dirname(path));
        closeSync(openSync(path, "a", OWNER_ONLY));
      }
      db = new Database(path, { timeout: BUSY_TIMEOUT_MS });
      // Large pages keep a row with its error text on one page.
      db.pragma("page_size = 16384");
      migrate(db);
      await useWal(db);
      // An acknowledged span, and a journal segment that was removed, must survive a power cut too.
      db.pragma("synchronous = FULL");
      db.pragma(`busy_timeout = ${busyTimeoutMs}`);
      return new SqliteStore(db);
    } catch (error) {
      db?.close();
      throw new Error(`Cannot open the store ${path}: ${messageOf(error)}`);
    }
  }

  async write(records: Records): Promise<number> {
    this.#writer ??= new Writer(this.#db);
    const writer = this.#writer;
    return this.#db.transaction(() => writer.write(records)).immediate();
  }

  async query(sql: string, parameters: Parameters = {}): Promise<Result> {
    this.#reader ??= openReader(this.name);
    const statement = this.#reader.prepare(sql);
    if (!statement.reader || !statement.readonly) throw new Error("The store is read-only here; use SELECT");
    return { columns: statement.columns().map(({ name }) => name), rows: statement.all(parameters) as Row[] };
  }

  async prune(before: string): Promise<number> {
    const cutOff = cutOffFor(before);
    const remove = ({ relation, taskStart }: (typeof RECORDS)[keyof typeof RECORDS]): number =>
      this.#db.prepare(`DELETE FROM ${relation} WHERE coalesce(${taskStart}, started_at) < ?`).run(cutOff).changes;
    return this.#db
      .transaction(() => {
        this.#db.prepare("INSERT INTO prunings VALUES (?)").run(cutOff);
        remove(RECORDS.attempts);
        remove(RECORDS.failures);
        return remove(RECORDS.tasks);
      })
      .immediate();
  }

  async forgetPruning(): Promise<void> {
    this.#db.exec("DELETE FROM prunings");
  }

  readBookmarks(): Map<string, Bookmark> {
    const rows = this.#db.prepare("SELECT file, skipped_lines, state FROM bookmarks").raw().all() as [
      string,
      number,
      string,
    ][];
    return new Map(rows.map(([file, skippedLines, state]) => [file, { ...JSON.parse(state), skippedLines }]));
  }

  saveBookmarks(bookmarks: ReadonlyMap<string, Bookmark | undefined>): void {
    const save = this.#db.prepare("REPLACE INTO bookmarks VALUES (?, ?, ?)");
    const forget = this.#db.prepare("DELETE FROM bookmarks WHERE file = ?");
    this.#db
      .transaction(() => {
        for (const [file, bookmark] of bookmarks) {
          if (bookmark) save.run(file, bookmark.skippedLines, JSON.stringify(bookmark));
          else forget.run(file);
        }
      })
      .immediate();
  }

  async close(): Promise<void> {
    this.#reader?.close();
    this.#db.close();
  }
}
