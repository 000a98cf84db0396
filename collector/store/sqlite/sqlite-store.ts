import { setImmediate as yieldToEvents } from "node:timers/promises";
import Database from "better-sqlite3";
import { codeOf, messageOf } from "../../../core/common/errors.ts";
import type { Records } from "../../../core/recording/records.ts";
import type { Bookmark, Bookmarks } from "../bookmarks.ts";
import { cutOffFor } from "../counting.ts";
import { SQLITE } from "../dialects.ts";
import type { Parameters, Result, Row, Store } from "../store.ts";
import { isDamage, mayBeStore, namingDamage, StoreDamaged } from "./damage.ts";
import { Deriver } from "./deriver.ts";
import { BUSY_TIMEOUT_MS, copyStore, isReadOnly, openReader, openWriter, readOnlyError, scratchFile } from "./files.ts";
import { maskErrors } from "./mask.ts";
import { isCurrent } from "./migrations.ts";
import { forgetPruning, prune } from "./prune.ts";
import { Rollups } from "./rollups.ts";
import { Writer } from "./writer.ts";

export { BUSY_TIMEOUT_MS };

const ROLLUP_BUSY_TIMEOUT_MS = 200;

async function explainingFailure(path: string, open: () => Promise<SqliteStore>): Promise<SqliteStore> {
  try {
    return await open();
  } catch (error) {
    const isOtherFile = codeOf(error) === "SQLITE_NOTADB" && !mayBeStore(path);
    if (isDamage(error) && !isOtherFile) throw new StoreDamaged(path, messageOf(error));
    throw new Error(`Cannot open the store ${path}: ${messageOf(error)}`);
  }
}

export class SqliteStore implements Store, Bookmarks {
  readonly dialect = SQLITE;
  readonly name: string;
  readonly #db: Database.Database;
  /** Set if this is a temporary copy of the file that `name` names. */
  readonly #removeCopy?: () => void;
  #reader?: Database.Database;
  #prepared?: Writer;

  private constructor(name: string, db: Database.Database, removeCopy?: () => void) {
    this.name = name;
    this.#db = db;
    this.#removeCopy = removeCopy;
  }

  /** A store in a read-only place, such as a backup, opens too. It refuses every change. */
  static open(path: string, busyTimeoutMs = BUSY_TIMEOUT_MS): Promise<SqliteStore> {
    return explainingFailure(path, async () => {
      if (isReadOnly(path)) return SqliteStore.#openCopy(path, (to) => copyStore(path, to));
      const db = await openWriter(path);
      db.pragma(`busy_timeout = ${busyTimeoutMs}`);
      return new SqliteStore(path, db);
    });
  }

  /** For a store that is only to be read out. It keeps its format, so that the release which wrote it can still open it. */
  static async openUnchanged(path: string): Promise<SqliteStore> {
    if (isReadOnly(path)) return SqliteStore.open(path);
    return explainingFailure(path, async () => {
      const db = new Database(path, { fileMustExist: true, timeout: BUSY_TIMEOUT_MS });
      try {
        if (isCurrent(db)) return new SqliteStore(path, await openWriter(path));
        return await SqliteStore.#openCopy(path, (to) => db.backup(to));
      } finally {
        db.close();
      }
    });
  }

  static async #openCopy(path: string, copyTo: (path: string) => unknown): Promise<SqliteStore> {
    const scratch = scratchFile();
    try {
      await copyTo(scratch.path);
      return new SqliteStore(path, await openWriter(scratch.path), scratch.remove);
    } catch (error) {
      scratch.remove();
      throw error;
    }
  }

  get readOnly(): boolean {
    return this.#removeCopy !== undefined;
  }

  async write(records: Records): Promise<number> {
    return this.#inTransaction(() => this.#writer().write(records));
  }

  async retract(taskIds: string[], reader: number): Promise<void> {
    this.#inTransaction(() => this.#writer().retract(taskIds, reader));
  }

  /** Rollups only save time, so a store that is busy or full goes without. A day at a time lets other writers in. */
  async catchUp(progress?: (done: number, total: number) => void): Promise<void> {
    if (this.readOnly) return;
    const rollups = namingDamage(this.name, () => new Rollups(this.#db));
    const days = namingDamage(this.name, () => rollups.dueDays());
    try {
      for (const [index, day] of days.entries()) {
        this.#withPragma("busy_timeout", ROLLUP_BUSY_TIMEOUT_MS, () => this.#withoutSync(() => rollups.rollUp(day)));
        progress?.(index + 1, days.length);
        await yieldToEvents();
      }
    } catch (error) {
      if (!/^SQLITE_(BUSY|FULL)/.test(String(codeOf(error)))) throw error;
    }
  }

  async query(sql: string, parameters: Parameters = {}): Promise<Result> {
    return namingDamage(this.name, () => {
      this.#reader ??= openReader(this.#db.name);
      const statement = this.#reader.prepare(sql);
      if (!statement.reader || !statement.readonly) throw new Error("The store is read-only here; use SELECT");
      return { columns: statement.columns().map(({ name }) => name), rows: statement.all(parameters) as Row[] };
    });
  }

  async prune(before: string): Promise<number> {
    return this.#inTransaction(() => prune(this.#db, cutOffFor(before)));
  }

  async forgetPruning(): Promise<void> {
    this.#inTransaction(() => forgetPruning(this.#db));
  }

  async maskErrors(mask: (text: string) => string): Promise<number> {
    return this.#changing(() => maskErrors(this.#db, mask));
  }

  async rederive(): Promise<void> {
    this.#inTransaction(() => new Deriver(this.#db).rebuild());
  }

  readBookmarks(): Map<string, Bookmark> {
    const rows = namingDamage(this.name, () =>
      this.#db.prepare<[], [string, number, string]>("SELECT file, skipped_lines, state FROM bookmarks").raw().all(),
    );
    return new Map(rows.map(([file, skippedLines, state]) => [file, { ...JSON.parse(state), skippedLines }]));
  }

  saveBookmarks(bookmarks: ReadonlyMap<string, Bookmark | undefined>): void {
    // If a power cut takes a bookmark, a file is only read again.
    this.#withoutSync(() => {
      const save = this.#db.prepare("REPLACE INTO bookmarks VALUES (?, ?, ?)");
      const forget = this.#db.prepare("DELETE FROM bookmarks WHERE file = ?");
      for (const [file, bookmark] of bookmarks) {
        if (bookmark) save.run(file, bookmark.skippedLines, JSON.stringify(bookmark));
        else forget.run(file);
      }
    });
  }

  async close(): Promise<void> {
    this.#reader?.close();
    this.#db.close();
    this.#removeCopy?.();
  }

  #writer(): Writer {
    this.#prepared ??= new Writer(this.#db);
    return this.#prepared;
  }

  #inTransaction<T>(work: () => T): T {
    return this.#changing(() => this.#db.transaction(work).immediate());
  }

  /** A transaction that does not wait for the disk. */
  #withoutSync(work: () => void): void {
    this.#withPragma("synchronous", "NORMAL", () => this.#inTransaction(work));
  }

  #withPragma(name: string, value: string | number, work: () => void): void {
    const usual = this.#db.pragma(name, { simple: true });
    this.#db.pragma(`${name} = ${value}`);
    try {
      work();
    } finally {
      this.#db.pragma(`${name} = ${usual}`);
    }
  }

  #changing<T>(work: () => T): T {
    if (this.readOnly) throw readOnlyError(this.name);
    return namingDamage(this.name, work);
  }
}
