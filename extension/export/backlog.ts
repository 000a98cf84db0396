import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isObject, tryParseJson, unlessMissing } from "../common/errors.ts";
import { replaceFile } from "../common/files.ts";
import { awaitsExport, countSpans, listSegments, sentOffset } from "../spans/segments.ts";
import type { Destination } from "./destination.ts";

export interface Backlog {
  destinationId: string;
  destination: string;
  spans: number;
  lastError: string | null;
}

type Status = Pick<Backlog, "destination" | "lastError">;

const statusFile = (journal: string, destinationId: string): string =>
  join(journal, `destination-${destinationId}.json`);

export function readStatus(journal: string, destinationId: string): Status | undefined {
  const status = tryParseJson(unlessMissing(() => readFileSync(statusFile(journal, destinationId), "utf8")) ?? "");
  return isObject(status) ? (status as Status) : undefined;
}

/** Says in words where the segments with this destination's id go, and why they last failed to. */
export function writeStatus(journal: string, { id, name }: Destination, lastError: string | null): void {
  if (readStatus(journal, id)?.lastError === lastError) return;
  replaceFile(statusFile(journal, id), JSON.stringify({ destination: name, lastError } satisfies Status));
}

/** What is waiting for each destination. */
export function readBacklogs(journal: string): Backlog[] {
  const waiting = Map.groupBy(listSegments(journal).filter(awaitsExport), ({ destinationId }) => destinationId);
  return [...waiting]
    .map(([destinationId, segments]) => ({
      destinationId,
      ...(readStatus(journal, destinationId) ?? { destination: "an unnamed endpoint", lastError: null }),
      spans: segments.reduce((sum, segment) => sum + countSpans(segment, sentOffset(segment)), 0),
    }))
    .filter(({ spans }) => spans > 0);
}
