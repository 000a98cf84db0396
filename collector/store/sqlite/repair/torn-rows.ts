// A failing disk loses whole blocks, and a row can end inside one. If it loses only its last number, SQLite reads it
// without complaint and it looks whole. So such rows are found in the file itself.
import { closeSync, openSync, readSync } from "node:fs";
import type { Entry } from "../../../../core/recording/records.ts";
import { idOf } from "../../store.ts";
import { PAGE_BYTES } from "../damage.ts";

const BLOCK = Buffer.alloc(4096);
/** By page type, for the pages that hold rows. The layout is from https://www.sqlite.org/fileformat.html. */
const HEADER_BYTES: Record<number, number> = { 2: 12, 10: 8, 13: 8 };

function* tornIn(page: Buffer): Generator<string> {
  const headerBytes = HEADER_BYTES[page.readUInt8(0)];
  if (headerBytes === undefined) return;
  for (let start = BLOCK.length; start < page.length; start += BLOCK.length) {
    if (!BLOCK.equals(page.subarray(start, start + BLOCK.length))) continue;
    const count = Math.min(page.readUInt16BE(3), (page.length - headerBytes) / 2);
    const rowStarts = Array.from({ length: count }, (_, index) => page.readUInt16BE(headerBytes + 2 * index));
    const last = Math.max(0, ...rowStarts.filter((offset) => offset < start));
    if (last > 0) yield page.toString("latin1", last, start);
  }
}

/**
 * Returns a test of whether a row's bytes run up to a block of zeros, so that its end may be lost. Call it before the
 * store is locked: closing any handle on a file drops the process's locks on it.
 */
export function findTornRows(path: string): (entry: Entry) => boolean {
  const [file, page, torn] = [openSync(path, "r"), Buffer.alloc(PAGE_BYTES), [] as string[]];
  try {
    while (readSync(file, page) === PAGE_BYTES) torn.push(...tornIn(page));
  } finally {
    closeSync(file);
  }
  // A row begins with its time and its id. An index has those too, but no trace id.
  return ({ kind, record }) => {
    const key = record.started_at + idOf(kind, record);
    return torn.some((bytes) => bytes.includes(key) && bytes.includes(record.trace_id));
  };
}
