import { codeOf } from "../../extension/common/errors.ts";
import {
  awaitsExport,
  isFinished,
  listSegments,
  removeSegment,
  type Segment,
  sizeOf,
} from "../../extension/spans/segments.ts";
import type { Bookmark, Intake } from "./intake.ts";
import { readOtlpLines } from "./otlp-files.ts";

export const START: Bookmark = { offset: 0, line: 0, skippedLines: 0 };

/** Takes in what is new in the journal. Returns the segments that are finished and now wholly in the store. */
export async function drainJournal(folder: string, intake: Intake): Promise<Map<Segment, Bookmark>> {
  const passed = new Map<Segment, Bookmark>();
  for (const segment of listSegments(folder)) {
    const finished = isFinished(segment);
    let bookmark = intake.bookmarkOf(segment.path) ?? START;
    if (bookmark.offset < sizeOf(segment)) {
      try {
        bookmark = await readOtlpLines(segment.path, bookmark, !finished, intake);
      } catch (error) {
        // Another command has drained and removed it.
        if (codeOf(error) === "ENOENT") continue;
        throw error;
      }
      intake.moveBookmark(segment.path, bookmark);
      intake.tally.files++;
    }
    if (finished) passed.set(segment, bookmark);
  }
  await intake.commit();
  return passed;
}

/** Only this machine's own store may call this: the journal is kept for it, and for the exporter. */
export async function removePassed(passed: Map<Segment, Bookmark>, intake: Intake): Promise<void> {
  for (const [segment, bookmark] of passed) {
    // A writer that was only idle may have woken.
    if (awaitsExport(segment) || sizeOf(segment) > bookmark.offset) continue;
    removeSegment(segment);
    // The bookmark is also the count of what was skipped, which outlives the file.
    if (bookmark.skippedLines === 0) intake.moveBookmark(segment.path, undefined);
  }
  await intake.commit();
}
