import { closeSync, openSync, readSync } from "node:fs";
import { readEntries } from "../store/read-records.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import { START } from "./drain-journal.ts";
import type { Intake } from "./intake.ts";
import { readOtlpDocument, readOtlpLines } from "./otlp-files.ts";
import type { SessionFile } from "./sessions/find-sessions.ts";
import { readSession } from "./sessions/read-session.ts";

function openingOf(path: string): string {
  const file = openSync(path, "r");
  try {
    const bytes = Buffer.alloc(4096);
    return new TextDecoder().decode(bytes.subarray(0, readSync(file, bytes))).trimStart();
  } finally {
    closeSync(file);
  }
}

async function copyStore(path: string, intake: Intake): Promise<void> {
  const source = await SqliteStore.open(path);
  try {
    for await (const entries of readEntries(source)) {
      for (const entry of entries) intake.add(entry);
      await intake.handOver();
    }
  } finally {
    await source.close();
  }
}

/** Imports a pi session, OTLP JSON or a SQLite store of ours. Returns false if the file is none of them. */
export async function importFile(file: SessionFile, intake: Intake): Promise<boolean> {
  const { path } = file;
  const opening = openingOf(path);
  if (opening === "") return true;
  const isOtlp = opening.includes('"resourceSpans"') && !/^\{\s*"type"\s*:/.test(opening);
  const isLaidOut = /^.*[[{][ \t\r]*\n/.test(opening);
  if (opening.startsWith("SQLite format 3\0")) await copyStore(path, intake);
  else if (!isOtlp) return opening.includes('"type"') && !isLaidOut && readSession(file, intake);
  else if (isLaidOut) readOtlpDocument(path, intake);
  else await readOtlpLines(path, START, false, intake);
  intake.tally.files++;
  return true;
}
