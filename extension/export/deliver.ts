import { existsSync, writeFileSync } from "node:fs";
import { messageOf, tryParseJson, unlessMissing } from "../common/errors.ts";
import { OWNER_ONLY, readLines, replaceFile } from "../common/files.ts";
import { oneLine } from "../common/text.ts";
import { redact } from "../recording/redact.ts";
import { recordLoss } from "../spans/losses.ts";
import { MalformedRequest, readJsonRequest } from "../spans/otlp-json.ts";
import { isFinished, type Segment, sentOffset } from "../spans/segments.ts";
import { writeStatus } from "./backlog.ts";
import type { Destination } from "./destination.ts";
import { BATCH_SPANS, type Outgoing, type Sender } from "./sender.ts";

export interface Route {
  journal: string;
  destination: Destination;
  sender: Sender;
  withErrorText: boolean;
}

interface Batch {
  spans: Outgoing[];
  /** Where each segment's cursor goes once the endpoint has the spans. */
  cursors: Map<Segment, { offset: number; complete: boolean }>;
}

function spansIn(line: string | undefined): Outgoing[] {
  const spans: Outgoing[] = [];
  try {
    readJsonRequest(tryParseJson(line ?? ""), (span, resource) => spans.push({ span, resource }));
  } catch (error) {
    // The store counts and reports torn lines when it passes them.
    if (!(error instanceof MalformedRequest)) throw error;
  }
  return spans;
}

/** Batches run across segments: an outage in CI leaves hundreds with a few spans each. */
function* batchesOf(segments: readonly Segment[]): Generator<Batch> {
  let batch: Batch = { spans: [], cursors: new Map() };
  for (const segment of segments) {
    const finished = isFinished(segment);
    let offset = sentOffset(segment);
    for (const line of existsSync(segment.path) ? readLines(segment.path, offset) : []) {
      if (!line.terminated && !finished) break;
      batch.spans.push(...spansIn(line.text));
      offset = line.end;
      batch.cursors.set(segment, { offset, complete: false });
      if (batch.spans.length >= BATCH_SPANS) {
        yield batch;
        batch = { spans: [], cursors: new Map() };
      }
    }
    if (finished) batch.cursors.set(segment, { offset, complete: true });
  }
  yield batch;
}

function advance({ cursors }: Batch): void {
  for (const [{ path }, { offset, complete }] of cursors) {
    if (!existsSync(path)) continue;
    if (complete) unlessMissing(() => writeFileSync(`${path}.delivered`, "", { mode: OWNER_ONLY }));
    else replaceFile(`${path}.sent`, String(offset));
  }
}

export interface Progress {
  sent: number;
  rejected: number;
  error?: string;
}

/**
 * Sends what these segments hold for the route's destination, a batch at each step, and stops at the first failure.
 * A cursor moves only after the endpoint's answer, so a crash repeats spans and never loses one.
 */
export async function* deliver(route: Route, segments: readonly Segment[]): AsyncGenerator<Progress> {
  const { journal, destination, sender, withErrorText } = route;
  const waiting = segments.filter(({ destinationId, delivered }) => destinationId === destination.id && !delivered);
  try {
    for (const batch of batchesOf(waiting)) {
      const rejected = batch.spans.length > 0 ? await sender.send(batch.spans, withErrorText) : 0;
      if (rejected > 0) recordLoss(journal, "rejected_by_endpoint", rejected);
      advance(batch);
      if (batch.spans.length === 0) continue;
      writeStatus(journal, destination, null);
      yield { sent: batch.spans.length - rejected, rejected };
    }
  } catch (thrown) {
    const error = oneLine(redact(messageOf(thrown)), 200);
    writeStatus(journal, destination, error);
    yield { sent: 0, rejected: 0, error };
  }
}
