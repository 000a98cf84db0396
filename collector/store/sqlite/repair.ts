import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import Database from "better-sqlite3";
import { codeOf, messageOf } from "../../../core/common/errors.ts";
import { addEntry, countRecords, type Entry, KINDS, type Kind, noRecords } from "../../../core/recording/records.ts";
import { RECORDS } from "../store.ts";
import { isSound, mayBeStore } from "./damage.ts";
import { Deriver } from "./deriver.ts";
import { BUSY_TIMEOUT_MS, copyStore, isReadOnly, openWriter, readOnlyError } from "./files.ts";
import { isCurrent } from "./migrations.ts";
import { rewriteFirstPage } from "./repair/first-page.ts";
import { openForSoleUse } from "./repair/locks.ts";
import { salvage, unlessDamaged } from "./repair/salvage.ts";
import { findTornRows } from "./repair/torn-rows.ts";
import { Writer } from "./writer.ts";

const BATCH_RECORDS = 4096;
const NO_ROOM = ["SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "ENOSPC", "EDQUOT", "EFBIG"];

export interface Repair {
  /** Where the damaged file is kept. */
  keptAs: string;
  read: Record<Kind, number>;
  /** Null where the damage also hides how many there were. */
  lost: Record<Kind, number | null>;
}

/** SQLite answers `count(*)` from a table's smallest index, and the other from the table. The damage may spare either. */
function countRows(db: Database.Database, kind: Kind): number | undefined {
  const count = (what: string): number | undefined =>
    unlessDamaged(() => db.prepare<[], number>(`SELECT count(${what}) FROM ${RECORDS[kind].relation}`).pluck().get());
  return count("*") ?? count("parent_span_id ISNULL");
}

/** Bookmarks and hidden tasks are left behind, so that the journal and the sessions are read again and fill the holes. */
function copyReadable(
  from: Database.Database,
  to: Database.Database,
  isTorn: (entry: Entry) => boolean,
): Omit<Repair, "keptAs"> {
  const writer = new Writer(to);
  const cutOffs = unlessDamaged(() =>
    from.prepare("SELECT cut_off FROM prunings WHERE cut_off LIKE '%Z'").pluck().all(),
  );
  for (const cutOff of cutOffs ?? []) to.prepare("INSERT INTO prunings VALUES (?)").run(cutOff);
  const [read, lost] = [{}, {}] as [Repair["read"], Repair["lost"]];
  // Tasks go first, so that their attempts do not list each of them as unfinished.
  for (const kind of KINDS.toReversed()) {
    let batch = noRecords();
    for (const record of salvage(from, kind)) {
      const entry = { kind, record } as Entry;
      if (!isTorn(entry)) addEntry(batch, entry);
      if (countRecords(batch) < BATCH_RECORDS) continue;
      writer.write(batch);
      batch = noRecords();
    }
    writer.write(batch);
    const before = countRows(from, kind);
    read[kind] = countRows(to, kind) ?? 0;
    lost[kind] = before === undefined ? null : Math.max(0, before - read[kind]);
  }
  return { read, lost };
}

function removeWithLog(path: string): void {
  for (const suffix of ["-wal", "-shm", ""]) rmSync(path + suffix, { force: true });
}

/** Throws for the file of another program, or of a later release. */
function examine(path: string): { sound: boolean; opens: boolean } {
  const db = new Database(path, { timeout: BUSY_TIMEOUT_MS });
  try {
    const opens = unlessDamaged(() => db.prepare("SELECT count(*) FROM sqlite_schema").get()) !== undefined;
    unlessDamaged(() => isCurrent(db));
    const sound = isSound(db, true);
    db.unsafeMode().pragma("writable_schema = ON");
    const isOurs = sound || opens || unlessDamaged(() => isCurrent(db)) !== undefined;
    if (!isOurs && !mayBeStore(path)) throw new Error(`${path} is not a store of pi-retrace, and was left as it is.`);
    return { sound, opens };
  } finally {
    db.close();
  }
}

/** The damaged store itself or, if its tables cannot be found, a copy at `scratch` in which they can. */
function openToSalvage(path: string, scratch: string): Database.Database {
  const damaged = openForSoleUse(path);
  if (KINDS.every((kind) => unlessDamaged(() => damaged.prepare(`SELECT * FROM ${RECORDS[kind].relation}`))))
    return damaged;
  damaged.close();
  copyStore(path, scratch);
  rewriteFirstPage(scratch);
  return openForSoleUse(scratch);
}

/** Writes the new store to `draft`. */
async function rebuild(path: string, draft: string): Promise<Omit<Repair, "keptAs">> {
  const scratch = `${path}.salvaging`;
  const isTorn = findTornRows(path);
  let damaged: Database.Database | undefined;
  try {
    const from = openToSalvage(path, scratch);
    damaged = from;
    removeWithLog(draft);
    const rebuilt = await openWriter(draft);
    try {
      const counts = rebuilt.transaction(() => copyReadable(from, rebuilt, isTorn))();
      // Closing would do this too, but keeps quiet if the disk is full.
      rebuilt.pragma("wal_checkpoint(TRUNCATE)");
      return counts;
    } finally {
      rebuilt.close();
    }
  } finally {
    damaged?.close();
    removeWithLog(scratch);
  }
}

/** SQLite's backup replaces the content in one transaction and under its own locks, which renaming a file would not. */
async function overwrite(path: string, draft: string): Promise<void> {
  const rebuilt = new Database(draft);
  await rebuilt.backup(path).finally(() => rebuilt.close());
}

export function checkRepairable(path: string): void {
  if (!existsSync(path)) throw new Error(`There is no store at ${path}.`);
  if (isReadOnly(path)) throw readOnlyError(path);
}

/** Rebuilds a damaged store from what can be read, and keeps the damaged file. A sound store is left as it is. */
export async function repair(path: string): Promise<Repair | undefined> {
  const { sound, opens } = examine(path);
  if (sound) return undefined;
  const draft = `${path}.rebuilding`;
  const keptAs = `${path}.damaged-${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}`;
  let isKept = false;
  try {
    const counts = await rebuild(path, draft);
    copyStore(path, keptAs);
    isKept = true;
    if (opens) await overwrite(path, draft);
    else {
      removeWithLog(path);
      renameSync(draft, path);
    }
    return { keptAs, ...counts };
  } catch (error) {
    if (!isKept) removeWithLog(keptAs);
    if (!NO_ROOM.includes(String(codeOf(error)))) throw error;
    const megabytes = Math.ceil((3 * statSync(path).size) / 1e6);
    throw new Error(
      `The disk is full, or cannot be written (${messageOf(error)}). A repair needs up to ${megabytes} MB beside ${path}, which is as it was. Make room, and run this again.`,
    );
  } finally {
    removeWithLog(draft);
  }
}

/** How far apart the live and the imported start of one task can be. */
const SAME_START_SECONDS = 2;

/**
 * A live task that has lost all of its attempts no longer hides its twin from a session file. Call this after the
 * sessions are read again: the twin is then the whole record, and the bare live row goes so that the task counts once.
 */
export async function dropReplacedTasks(path: string): Promise<void> {
  const db = await openWriter(path);
  const at = (shift: string): string => `strftime('%Y-%m-%dT%H:%M:%fZ', live.started_at, '${shift} seconds')`;
  const drop = db.transaction(() => {
    const ids = db
      .prepare(
        `DELETE FROM task_records AS live WHERE source <> 'import' AND attempts > 0
         AND NOT EXISTS (SELECT 1 FROM attempt_records WHERE task_id = live.task_id AND attempt_key NOTNULL)
         AND EXISTS (SELECT 1 FROM task_records AS twin WHERE twin.source = 'import' AND twin.session_id = live.session_id
           AND twin.started_at BETWEEN ${at(`-${SAME_START_SECONDS}`)} AND ${at(`+${SAME_START_SECONDS}`)})
         RETURNING task_id`,
      )
      .pluck()
      .all();
    for (const id of ids)
      for (const kind of KINDS) db.prepare(`DELETE FROM ${RECORDS[kind].relation} WHERE task_id = ?`).run(id);
    if (ids.length > 0) new Deriver(db).rebuild();
  });
  try {
    drop.immediate();
  } finally {
    db.close();
  }
}
