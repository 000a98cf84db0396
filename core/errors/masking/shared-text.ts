// Finds what an error repeats of the request, in one pass over each.
import { MAX_SCANNED_LENGTH } from "../limits.ts";
import { type Reading, readingsOf } from "./readings.ts";

/** Two texts that share this many characters in a row do not do so by chance. */
export const MIN_SHARED_LENGTH = 24;
const SAMPLE_LENGTH = 8;
/** With a sample this often, every shared run holds a whole one. So most of the request is never looked at. */
const STRIDE = MIN_SHARED_LENGTH - SAMPLE_LENGTH + 1;
/** A run may take in the spaces and quotes around a quotation, which are the error's own. */
const EDGES = /^[\s"']*(.*[^\s"'])?/ds;

function sampleHash(text: string, at: number): number {
  let hash = 0;
  for (let index = at; index < at + SAMPLE_LENGTH; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return hash >> 2;
}

/** The pieces of the request, of the shortest length that counts, which may be in one of the readings. */
function candidatePieces(readings: readonly Reading[], request: readonly string[]): Set<string> {
  const samples = new Set<number>();
  for (const { text } of readings) {
    for (let at = 0; at + SAMPLE_LENGTH <= text.length; at++) samples.add(sampleHash(text, at));
  }
  const pieces = new Set<string>();
  for (const text of request) {
    for (let at = STRIDE - 1; at + SAMPLE_LENGTH <= text.length; at += STRIDE) {
      if (!samples.has(sampleHash(text, at))) continue;
      const lastStart = Math.min(at, text.length - MIN_SHARED_LENGTH);
      for (let start = at - STRIDE + 1; start <= lastStart; start++) {
        pieces.add(text.slice(start, start + MIN_SHARED_LENGTH));
      }
    }
  }
  return pieces;
}

/** Marks each character, of the error as it was written, that lies in one of the pieces. */
function markPieces({ text, writtenAt }: Reading, pieces: Set<string>, marks: Uint8Array): void {
  const isPiece = (at: number): boolean => pieces.has(text.slice(at, at + MIN_SHARED_LENGTH));
  for (let start = 0; start + MIN_SHARED_LENGTH <= text.length; start++) {
    if (!isPiece(start)) continue;
    let last = start;
    while (isPiece(last + 1)) last++;
    const [from, to] = EDGES.exec(text.slice(start, last + MIN_SHARED_LENGTH))?.indices?.[1] ?? [0, 0];
    marks.fill(1, writtenAt(start + from), writtenAt(start + to));
    start = last;
  }
}

/** What the error repeats of the request: every long run that they share, however it is escaped, and short texts whole. */
export function sharedTexts(error: string, request: readonly string[]): string[] {
  const written = error.slice(0, MAX_SCANNED_LENGTH);
  const readings = readingsOf(written);
  const marks = new Uint8Array(written.length + 1);
  const pieces = written.length < MIN_SHARED_LENGTH ? new Set<string>() : candidatePieces(readings, request);
  if (pieces.size > 0) for (const reading of readings) markPieces(reading, pieces, marks);

  const shared = new Set<string>();
  for (let start = marks.indexOf(1); start >= 0; start = marks.indexOf(1, start)) {
    const end = marks.indexOf(0, start);
    shared.add(written.slice(start, end));
    start = end;
  }
  for (const text of request) {
    if (text.length < MIN_SHARED_LENGTH && readings.some((reading) => reading.text.includes(text))) shared.add(text);
  }
  return [...shared];
}
