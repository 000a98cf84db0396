// Finds what an error repeats of the request, in one pass over each.
import { MAX_SCANNED_LENGTH } from "../limits.ts";
import { type Reading, readingsOf, type Span } from "./readings.ts";

/** Two texts that share this many characters in a row do not do so by chance. */
export const MIN_SHARED_LENGTH = 24;
const SAMPLE_LENGTH = 8;
/** With a sample this often, every shared run holds a whole one. So most of the request is never looked at. */
const STRIDE = MIN_SHARED_LENGTH - SAMPLE_LENGTH + 1;
/** Each run is searched for once more when it is masked. An error with more is one long quotation, with gaps. */
const MAX_RUNS = 64;
/** A run may take in the spaces and quotes around a quotation, which are the error's own. */
const EDGES = /^[\s"']*(.*[^\s"'])?/ds;

/** Whether the error has the few characters at this place of a text. It errs only towards yes. */
type SampleTest = (text: string, at: number) => boolean;

function sampleTestOf(readings: readonly Reading[]): SampleTest {
  const length = readings.reduce((sum, { text }) => sum + text.length, 1);
  // With 256 slots for each sample, few others fall into a slot that is taken.
  const bits = Math.min(24, Math.ceil(Math.log2(length)) + 8);
  const taken = new Uint8Array(2 ** bits);
  const slotOf = (text: string, at: number): number => {
    let hash = 0;
    for (let index = at; index < at + SAMPLE_LENGTH; index++)
      hash = Math.imul(hash ^ text.charCodeAt(index), 0x9e3779b1);
    return hash >>> (32 - bits);
  };
  for (const { text } of readings) {
    for (let at = 0; at + SAMPLE_LENGTH <= text.length; at++) taken[slotOf(text, at)] = 1;
  }
  return (text, at) => taken[slotOf(text, at)] === 1;
}

/** The pieces of the request, of the shortest length that counts, which the error may have. */
function candidatePieces(request: readonly string[], mayHave: SampleTest): Set<string> {
  const pieces = new Set<string>();
  for (const text of request) {
    for (let at = STRIDE - 1; at + SAMPLE_LENGTH <= text.length; at += STRIDE) {
      if (!mayHave(text, at)) continue;
      const lastStart = Math.min(at, text.length - MIN_SHARED_LENGTH);
      for (let start = at - STRIDE + 1; start <= lastStart; start++) {
        const end = start + MIN_SHARED_LENGTH;
        if (mayHave(text, start) && mayHave(text, end - SAMPLE_LENGTH)) pieces.add(text.slice(start, end));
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

function runsOf(marks: Uint8Array): Span[] {
  const runs: Span[] = [];
  for (let start = marks.indexOf(1), end = 0; start >= 0; start = marks.indexOf(1, end)) {
    end = marks.indexOf(0, start);
    runs.push([start, end]);
  }
  return runs.length > MAX_RUNS ? [[marks.indexOf(1), marks.lastIndexOf(1) + 1]] : runs;
}

/** What the error repeats of the request: every long run that they share, however it is escaped, and short texts whole. */
export function sharedTexts(error: string, request: readonly string[]): string[] {
  const written = error.slice(0, MAX_SCANNED_LENGTH);
  const readings = readingsOf(written);
  const mayHave = sampleTestOf(readings);

  const pieces = candidatePieces(written.length < MIN_SHARED_LENGTH ? [] : request, mayHave);
  const marks = new Uint8Array(written.length + 1);
  if (pieces.size > 0) for (const reading of readings) markPieces(reading, pieces, marks);
  const runs = runsOf(marks).map((span) => written.slice(...span));

  const isQuoted = (text: string): boolean =>
    (text.length < SAMPLE_LENGTH || (mayHave(text, 0) && mayHave(text, text.length - SAMPLE_LENGTH))) &&
    readings.some((reading) => reading.text.includes(text));
  const short = new Set(request.filter(({ length }) => length > 0 && length < MIN_SHARED_LENGTH));
  return [...new Set([...runs, ...[...short].filter(isQuoted)])];
}
