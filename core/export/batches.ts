// Reads from the journal what is yet to be sent, and moves the exporter's cursors over what has been.
import { existsSync, writeFileSync } from "node:fs";
import { tryParseJson, unlessMissing } from "../common/errors.ts";
import { OWNER_ONLY, readLines, replaceFile } from "../common/files.ts";
import { isFinished, type Segment, sentOffset } from "../journal/segments.ts";
import { TASK_FIELDS } from "../recording/fields.ts";
import { MalformedRequest, readJsonRequest } from "../spans/otlp-json.ts";
import { type Outgoing, withoutLocalFields } from "../spans/tracer.ts";

/** A place in a segment that its cursor can move to. */
export interface Mark {
  segment: Segment;
  offset: number | "end";
  /** How many spans of the batch must be dealt with before the cursor may move here. */
  afterSpans: number;
}

export interface Batch {
  spans: Outgoing[];
  marks: Mark[];
}

function spansIn(line: string | undefined): Outgoing[] {
  const spans: Outgoing[] = [];
  try {
    readJsonRequest(tryParseJson(line ?? ""), (span, resource) => spans.push(withoutLocalFields({ span, resource })));
  } catch (error) {
    // The store counts and reports torn lines when it passes them.
    if (!(error instanceof MalformedRequest)) throw error;
  }
  return spans;
}

/**
 * Leaves out each status that a later record of its task replaces in the same batch. A short task thus leaves as its own
 * span and its attempts, with nothing more.
 */
function withoutStaleStatuses({ spans, marks }: Batch): Batch {
  const taskIdOf = ({ span }: Outgoing) => span.attributes[TASK_FIELDS.task_id.attribute];
  const outcomeOf = ({ span }: Outgoing) => span.attributes[TASK_FIELDS.outcome.attribute];
  const latest = new Map(spans.filter(outcomeOf).map((outgoing) => [taskIdOf(outgoing), outgoing]));
  const kept: Outgoing[] = [];
  const keptBefore = [0];
  for (const outgoing of spans) {
    if (outcomeOf(outgoing) !== "unfinished" || latest.get(taskIdOf(outgoing)) === outgoing) kept.push(outgoing);
    keptBefore.push(kept.length);
  }
  return { spans: kept, marks: marks.map((mark) => ({ ...mark, afterSpans: keptBefore[mark.afterSpans] ?? 0 })) };
}

/** Batches run across segments: an outage in CI leaves hundreds with a few spans each. */
export function* batchesOf(segments: readonly Segment[], maxSpans: number): Generator<Batch> {
  let batch: Batch = { spans: [], marks: [] };
  for (const segment of segments) {
    const finished = isFinished(segment);
    for (const line of existsSync(segment.path) ? readLines(segment.path, sentOffset(segment)) : []) {
      if (!line.terminated && !finished) break;
      batch.spans.push(...spansIn(line.text));
      batch.marks.push({ segment, offset: line.end, afterSpans: batch.spans.length });
      if (batch.spans.length >= maxSpans) {
        yield withoutStaleStatuses(batch);
        batch = { spans: [], marks: [] };
      }
    }
    if (finished) batch.marks.push({ segment, offset: "end", afterSpans: batch.spans.length });
  }
  yield withoutStaleStatuses(batch);
}

/** Moves the cursors past the first `spans` spans of the batch, and takes the marks that it has passed out of it. */
export function advance(batch: Batch, spans: number): void {
  const passed = batch.marks.splice(0, batch.marks.findLastIndex(({ afterSpans }) => afterSpans <= spans) + 1);
  const furthest = new Map(passed.map(({ segment, offset }) => [segment.path, offset]));
  for (const [path, offset] of furthest) {
    if (!existsSync(path)) continue;
    if (offset === "end") unlessMissing(() => writeFileSync(`${path}.delivered`, "", { mode: OWNER_ONLY }));
    else replaceFile(`${path}.sent`, String(offset));
  }
}
