import { closeSync, openSync, readSync } from "node:fs";
import { tryParseJson } from "../../core/common/errors.ts";
import { readLines } from "../../core/common/files.ts";
import { readEntries } from "../store/read-records.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import { START } from "./drain-journal.ts";
import type { Intake } from "./intake.ts";
import { isOtlpRequest, readOtlpDocument, readOtlpLines } from "./otlp-files.ts";
import { isSessionEntry } from "./sessions/entries.ts";
import { OPENCLAW_DATABASE_NAME, type SessionFile } from "./sessions/find-sessions.ts";
import { readOpenClawDatabase, readSession } from "./sessions/read-session.ts";
import { isCompressed } from "./sessions/sources.ts";

/** Every SQLite file starts with these bytes. */
const SQLITE_HEADER = Buffer.from("SQLite format 3\0");
/** How many lines at the start of a file may be damaged before it is taken for something else. */
const MAX_OPENING_LINES = 20;

function isSqlite(path: string): boolean {
  const file = openSync(path, "r");
  try {
    const opening = Buffer.alloc(SQLITE_HEADER.length);
    readSync(file, opening);
    return opening.equals(SQLITE_HEADER);
  } finally {
    closeSync(file);
  }
}

/** Goes by the first line that is a session entry or an export request by itself. */
function lineFormatOf(path: string): "session" | "OTLP" | "empty" | undefined {
  let lines = 0;
  for (const { text = "too long" } of readLines(path)) {
    if (text.trim() === "") continue;
    const json = tryParseJson(text);
    if (isOtlpRequest(json)) return "OTLP";
    if (isSessionEntry(json) && ("timestamp" in json || "message" in json)) return "session";
    if (++lines > MAX_OPENING_LINES) break;
  }
  return lines === 0 ? "empty" : undefined;
}

async function copyStore(path: string, intake: Intake): Promise<void> {
  const source = await SqliteStore.openUnchanged(path);
  try {
    for await (const entries of readEntries(source)) {
      for (const entry of entries) intake.add(entry);
      await intake.handOver();
    }
  } finally {
    await source.close();
  }
}

/** Imports pi's sessions, OTLP JSON or a SQLite store of ours. Returns false if the file is none of them. */
export async function importFile(file: SessionFile, intake: Intake): Promise<boolean> {
  const { path } = file;
  const format = isCompressed(path) ? "session" : isSqlite(path) ? "store" : lineFormatOf(path);
  if (format === "store" && OPENCLAW_DATABASE_NAME.test(path)) await readOpenClawDatabase(path, intake);
  else if (format === "session") await readSession(file, intake);
  else if (format === "store") await copyStore(path, intake);
  else if (format === "OTLP") await readOtlpLines(path, START, false, intake);
  else if (format !== "empty") return readOtlpDocument(path, intake);
  return true;
}
