import { randomUUID } from "node:crypto";
import {
  appendFileSync,
  chmodSync,
  chownSync,
  closeSync,
  lstatSync,
  mkdirSync,
  openSync,
  readlinkSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { codeOf, unlessMissing } from "./errors.ts";

export const OWNER_ONLY = 0o600;
export const MAX_LINE_BYTES = 64 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

export function appendPrivately(path: string, text: string): void {
  makePrivateFolder(dirname(path));
  appendFileSync(path, text, { mode: OWNER_ONLY });
}

/** The file that a path leads to through symbolic links, even if that file does not exist yet. */
function linkTarget(path: string): string {
  const real = unlessMissing(() => realpathSync(path));
  if (real) return real;
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? linkTarget(resolve(realpathSync(dirname(path)), readlinkSync(path))) : path;
}

/** Root may write into a user's folder, as under sudo. What it leaves there must still be that user's. */
function giveTo(path: string, { uid, gid }: Stats): void {
  try {
    chownSync(path, uid, gid);
  } catch (error) {
    // Only root may give a file away, and some file systems have no owners.
    if (!["EPERM", "EINVAL", "ENOTSUP", "ENOSYS"].includes(String(codeOf(error)))) throw error;
  }
}

/** Makes a missing folder for the owner of the nearest one above it, and says who owns it. */
export function folderForItsOwner(path: string): Stats {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found) return found;
  const above = folderForItsOwner(dirname(path));
  makePrivateFolder(path);
  giveTo(path, above);
  return above;
}

/**
 * Readers see the old content or the new, never a part. A symbolic link stays one, and the file keeps its owner and
 * its mode. A new file is private, and belongs to the owner of its folder.
 */
export function replaceFile(path: string, text: string): void {
  const target = linkTarget(path);
  const draft = `${target}.${randomUUID()}.tmp`;
  const before = statSync(target, { throwIfNoEntry: false });
  const owner = before ?? folderForItsOwner(dirname(target));
  try {
    writeFileSync(draft, text, { mode: OWNER_ONLY });
    giveTo(draft, owner);
    if (before) chmodSync(draft, before.mode);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

export interface Line {
  /** Undefined if the line is longer than MAX_LINE_BYTES. */
  text: string | undefined;
  /** The byte offset of whatever follows this line. */
  end: number;
  /** False for a last line with no newline, which may still be growing. */
  terminated: boolean;
}

const utf8 = new TextDecoder();

/** Streams a file's lines with their byte offsets, which `node:readline` does not give and a cursor needs. */
export function* readLines(path: string, offset = 0): Generator<Line> {
  const file = openSync(path, "r");
  let pieces: Buffer[] = [];
  let lineStart = offset;
  const takeLine = (last: Buffer, end: number, terminated: boolean): Line => {
    const fits = end - lineStart <= MAX_LINE_BYTES;
    const text = fits ? utf8.decode(pieces.length > 0 ? Buffer.concat([...pieces, last]) : last) : undefined;
    pieces = [];
    lineStart = end;
    return { text, end, terminated };
  };
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let position = offset; ; ) {
      const chunk = buffer.subarray(0, readSync(file, buffer, 0, CHUNK_BYTES, position));
      if (chunk.length === 0) {
        if (position > lineStart) yield takeLine(chunk, position, false);
        return;
      }
      let from = 0;
      for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, from)) {
        yield takeLine(chunk.subarray(from, at), position + at + 1, true);
        from = at + 1;
      }
      position += chunk.length;
      if (position - lineStart <= MAX_LINE_BYTES) pieces.push(Buffer.from(chunk.subarray(from)));
    }
  } finally {
    closeSync(file);
  }
}
