import { appendFileSync, rmSync, statSync } from "node:fs";
import Database from "better-sqlite3";
import { codeOf } from "../../../../core/common/errors.ts";
import { unlessDamaged } from "./salvage.ts";

const IN_USE_TIMEOUT_MS = 2000;
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

function tryToLock(db: Database.Database): boolean {
  try {
    unlessDamaged(() => db.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"));
    return true;
  } catch (error) {
    if (codeOf(error) === "SQLITE_BUSY") return false;
    throw error;
  }
}

/** A program that kept the old store open would go on writing rows that the repair never sees. */
export function openForSoleUse(path: string): Database.Database {
  // SQLite locks the file as it opens the log, before it meets a broken header. But it passes over a log that is empty.
  if (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size === 0) appendFileSync(`${path}-wal`, "\0");
  const db = new Database(path, { timeout: IN_USE_TIMEOUT_MS });
  // With this, SQLite reads on in a file that was cut short, or whose list of tables is damaged.
  db.unsafeMode().pragma("writable_schema = ON");
  if (tryToLock(db)) return db;
  db.close();
  throw new Error(`${path} is open in another program, such as "pi-retrace serve". Stop it, and run this again.`);
}

/**
 * Repairs of one store take turns. The lock is the operating system's, on a file of its own, since a lock that must be
 * kept fresh would expire while a repair holds the thread.
 */
export async function inTurn<T>(path: string, onWait: () => void, work: () => Promise<T>): Promise<T> {
  const lock = new Database(`${path}.repairing`, { timeout: 0 });
  try {
    // With no journal on disk, the lock can still be taken after its last holder has removed the file.
    lock.pragma("journal_mode = MEMORY");
    try {
      lock.exec("BEGIN IMMEDIATE");
    } catch (error) {
      if (codeOf(error) !== "SQLITE_BUSY") throw error;
      onWait();
      lock.exec(`PRAGMA busy_timeout = ${LONGEST_TIMEOUT_MS}; BEGIN IMMEDIATE`);
    }
    return await work();
  } finally {
    rmSync(lock.name, { force: true });
    lock.close();
  }
}
