import { readLines } from "../../../extension/common/files.ts";
import { digest } from "../../../extension/recording/identity.ts";
import type { Bookmark, Intake } from "../intake.ts";
import { type Header, parseEntry } from "./entries.ts";
import type { SessionFile } from "./find-sessions.ts";
import { ImportedTask } from "./imported-task.ts";

/** Where the last task starts. That task may still grow, so reading goes on from there and writes it again. */
interface ResumePoint extends Bookmark {
  /** Of the line at `offset`. If it differs, the file was rewritten, as by pi's migration. */
  lineDigest: string;
  header: Header;
  userMessageAtMs: number | null;
}

export interface SessionBookmark extends Bookmark {
  /** The file's size and time when it was read. */
  stamp: string;
  resume: ResumePoint;
}

const START: ResumePoint = {
  offset: 0,
  line: 0,
  skippedLines: 0,
  lineDigest: "",
  header: { sessionId: null, cwd: null, forkedAtMs: null },
  userMessageAtMs: null,
};

const digestOf = (line: string | undefined): string => digest(line?.slice(0, 300) ?? "", 16);

function stillHolds(path: string, { offset, lineDigest }: ResumePoint): boolean {
  for (const { text } of readLines(path, offset)) return digestOf(text) === lineDigest;
  return false;
}

/** Streams one session file into the intake, from where it was left. Returns whether it had any session entry. */
export async function readSession({ path, stamp }: SessionFile, intake: Intake): Promise<boolean> {
  const known = intake.bookmarkOf<SessionBookmark>(path);
  const resumed = known && stillHolds(path, known.resume) ? known : undefined;
  let resume = resumed?.resume ?? START;
  let { offset, line, skippedLines, header } = resume;
  const emit = intake.add.bind(intake);
  let task = new ImportedTask(header, resume.userMessageAtMs, emit);
  let previousId: unknown;
  let recognised = false;

  for (const { text, end } of readLines(path, offset)) {
    const start = offset;
    offset = end;
    line++;
    if (text?.trim() === "") continue;
    const entry = text === undefined ? "a line of more than 64 MiB" : parseEntry(text);
    if (typeof entry === "string") {
      skippedLines++;
      previousId = undefined;
      if (line > (resumed?.line ?? 0)) intake.skipLine(path, line, entry);
      continue;
    }
    recognised = true;
    if (entry.type === "header") header = entry.header;
    const branched = previousId !== undefined && entry.parentId !== undefined && entry.parentId !== previousId;
    if (entry.type === "header" || branched || task.isEndedBy(entry)) {
      task.close(true);
      const { userMessageAtMs } = task;
      resume = { offset: start, line: line - 1, skippedLines, lineDigest: digestOf(text), header, userMessageAtMs };
      task = new ImportedTask(header, userMessageAtMs, emit);
    }
    task.add(entry);
    previousId = entry.type === "header" ? undefined : entry.id;
    if (intake.full) await intake.handOver();
  }
  task.close(false);
  intake.tally.files++;
  intake.moveBookmark(path, { offset, line, skippedLines, stamp, resume } satisfies SessionBookmark as Bookmark);
  return recognised;
}
