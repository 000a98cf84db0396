// The store that a release wrote, from tests/released/fixtures.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { FIRST_RELEASE } from "../released/releases.ts";
import { scratchFolder } from "./machine.ts";

export function releasedStore(release = FIRST_RELEASE) {
  const path = join(scratchFolder(), "retrace.db");
  copyFileSync(release.file("retrace.db"), path);
  return path;
}

/** Reads with SQLite alone, as any other client would. */
export function readDirectly(path, sql) {
  const db = new Database(path);
  try {
    return db.prepare(sql).all();
  } finally {
    db.close();
  }
}
