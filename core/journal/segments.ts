// The journal's folder. A segment is `<time>-<host>-<pid>-<random>-<destination>.jsonl`, with markers beside it:
//   .done       its writer has closed it
//   .sent       the exporter's cursor, a byte offset (the store keeps its own, in the database)
//   .delivered  finished and wholly sent, so that later runs can skip it by name

import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../common/errors.ts";
import { readLines } from "../common/files.ts";
import { randomHex } from "../common/hash.ts";
import { sum } from "../common/lists.ts";
import { hasEnded, thisHost } from "../common/processes.ts";
import { STATUS_SPAN_NAME } from "../spans/attributes.ts";

/** The destination of a segment written while export was off. */
export const NO_DESTINATION = "local";
const NAME = /^\d{13}-([\da-f]{8})-(\d+)-[\da-f]{8}-(\w+)\.jsonl$/;
const MARKERS = [".done", ".sent", ".delivered"];
/** A process on another host, or a reused process id, cannot be asked. A writer that was only idle starts afresh. */
const ABANDONED_AFTER_MS = 7 * 86_400_000;

export interface Segment {
  name: string;
  path: string;
  host: string;
  pid: number;
  destinationId: string;
  done: boolean;
  delivered: boolean;
}

export function newWriterId(): string {
  return `${thisHost()}-${process.pid}-${randomHex(8)}`;
}

export function segmentName(atMs: number, writerId: string, destinationId: string): string {
  return `${atMs}-${writerId}-${destinationId}.jsonl`;
}

/** Oldest first. */
export function listSegments(folder: string): Segment[] {
  const names = new Set(unlessMissing(() => readdirSync(folder))?.sort());
  return [...names].flatMap((name) => {
    const [, host, pid, destinationId] = NAME.exec(name) ?? [];
    if (!host || !destinationId) return [];
    const [done, delivered] = [names.has(`${name}.done`), names.has(`${name}.delivered`)];
    return { name, path: join(folder, name), host, pid: Number(pid), destinationId, done, delivered };
  });
}

/** Whether nothing more will be appended. Ask before reading, or the last line may be missed. */
export function isFinished({ path, host, pid, done }: Segment): boolean {
  if (done || hasEnded(host, pid)) return true;
  return Date.now() - (unlessMissing(() => statSync(path).mtimeMs) ?? 0) > ABANDONED_AFTER_MS;
}

export function sizeOf({ path }: Segment): number {
  return unlessMissing(() => statSync(path).size) ?? 0;
}

export function sentOffset({ path }: Segment): number {
  return Number(unlessMissing(() => readFileSync(`${path}.sent`, "utf8"))) || 0;
}

export function awaitsExport(segment: Segment): boolean {
  return segment.destinationId !== NO_DESTINATION && !segment.delivered && sentOffset(segment) < sizeOf(segment);
}

const STATUS_SPAN = `"name":"${STATUS_SPAN_NAME}"`;

/** A line is a span. A status is not counted, since the next record of its task replaces it. */
export function countSpans({ path }: Segment, offset = 0): number {
  let spans = 0;
  unlessMissing(() => {
    for (const line of readLines(path, offset))
      if (line.text && line.terminated && !line.text.includes(STATUS_SPAN)) spans++;
  });
  return spans;
}

export function countUnsent(segments: readonly Segment[]): number {
  return sum(segments.filter(awaitsExport), (segment) => countSpans(segment, sentOffset(segment)));
}

/** The segment's own file comes first: without its markers, it would be read and sent again. */
export function filesOf({ path, destinationId }: Segment): string[] {
  return ["", ...(destinationId === NO_DESTINATION ? [".done"] : MARKERS)].map((suffix) => path + suffix);
}

export function removeSegment(segment: Segment): void {
  for (const file of filesOf(segment)) rmSync(file, { force: true });
}
