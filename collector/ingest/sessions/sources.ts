// The places in which pi and the programs that embed it keep a session's entries.
import { readFileSync } from "node:fs";
import { gunzipSync, zstdDecompressSync } from "node:zlib";
import Database from "better-sqlite3";
import { messageOf } from "../../../core/common/errors.ts";
import { type Line, readLines } from "../../../core/common/files.ts";

/** An archive is unpacked in memory. */
const MAX_UNPACKED_BYTES = 1024 ** 3;
const COMPRESSED = /\.(gz|zst)$/i;

/** The entries of one session, a line for each. */
export interface SessionSource {
  /** For messages. */
  name: string;
  /** Set for a plain file, beside which its children may lie. */
  path?: string;
  lines(offset: number): Iterable<Line>;
}

/** The content is damaged, or of a kind that we do not know. */
export class UnreadableSession extends Error {}

function* linesOf(bytes: Buffer, offset: number): Generator<Line> {
  const utf8 = new TextDecoder();
  for (let start = offset; start < bytes.length; ) {
    const end = bytes.indexOf("\n", start) + 1 || bytes.length;
    yield { text: utf8.decode(bytes.subarray(start, end)), end, terminated: true };
    start = end;
  }
}

function unpack(bytes: Buffer, format: string): Buffer {
  try {
    return (format === "gz" ? gunzipSync : zstdDecompressSync)(bytes, { maxOutputLength: MAX_UNPACKED_BYTES });
  } catch (error) {
    throw new UnreadableSession(`it cannot be unpacked (${messageOf(error)})`);
  }
}

export const isCompressed = (path: string): boolean => COMPRESSED.test(path);

export function sourceIn(path: string): SessionSource {
  const format = COMPRESSED.exec(path)?.[1]?.toLowerCase();
  if (!format) return { name: path, path, lines: (offset) => readLines(path, offset) };
  const bytes = unpack(readFileSync(path), format);
  return { name: path, lines: (offset) => linesOf(bytes, offset) };
}

interface EventRow {
  event_json: string | null;
  event_zstd?: Buffer | null;
}

/** Newer releases of OpenClaw keep each entry in a row of the agent's database, which they may be writing to. */
export function* openClawSessions(path: string): Generator<SessionSource> {
  let db: Database.Database | undefined;
  try {
    db = new Database(path, { readonly: true, fileMustExist: true });
    // For some releases, the database held only credentials.
    if (!db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'transcript_events'").get()) return;
    const events = db.prepare<[string], EventRow>("SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq");
    for (const id of db.prepare<[], string>("SELECT DISTINCT session_id FROM transcript_events").pluck().all()) {
      const texts = events.all(id).map((row) => row.event_json ?? (row.event_zstd && unpack(row.event_zstd, "zst")));
      const lines = texts.map((text, index) => ({ text: String(text), end: index + 1, terminated: true }));
      yield { name: `${path}, session ${id}`, lines: (offset) => lines.slice(offset) };
    }
  } catch (error) {
    throw error instanceof Database.SqliteError ? new UnreadableSession(error.message) : error;
  } finally {
    db?.close();
  }
}
