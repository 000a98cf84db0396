import { readLines } from "../../../core/common/files.ts";
import { digest } from "../../../core/common/hash.ts";
import type { Bookmark } from "../../store/bookmarks.ts";
import type { Intake } from "../intake.ts";
import { parseEntry } from "./entries.ts";
import { READER_VERSION, type SessionFile } from "./find-sessions.ts";
import { type Checkpoint, ImportedTask, type Surroundings } from "./imported-task.ts";
import { newSession, remember, type Session } from "./session.ts";
import { SessionTexts } from "./session-texts.ts";
import type { Remark } from "./values.ts";

/** A checkpoint makes a bookmark several times larger, so a short task is read again from its start instead. */
const BYTES_BETWEEN_CHECKPOINTS = 64 * 1024;

/** The start of the last task, or a checkpoint in it. That task may still grow, so the next run goes on from here. */
interface ResumePoint extends Bookmark {
  /** Of the line at `offset`. If it differs, the file was rewritten, as by pi's migration. */
  lineDigest: string;
  session: Session;
  checkpoint?: Checkpoint;
}

export interface SessionBookmark extends Bookmark {
  /** The file's size and time when it was read. */
  stamp: string;
  /** Missing in the bookmarks of the first release. */
  readerVersion?: number;
  resume: ResumePoint;
}

const START: ResumePoint = { offset: 0, line: 0, skippedLines: 0, lineDigest: "", session: newSession() };

const digestOf = (line = ""): string => digest(line.slice(0, 300), 16);

function lineAt(path: string, offset: number): string | undefined {
  const [line] = readLines(path, offset);
  return line?.text;
}

function usableBookmark(path: string, intake: Intake): SessionBookmark | undefined {
  const known = intake.bookmarkOf<SessionBookmark>(path);
  if (known?.readerVersion !== READER_VERSION) return undefined;
  return digestOf(lineAt(path, known.resume.offset)) === known.resume.lineDigest ? known : undefined;
}

/** Streams one session file into the intake, from where it was left. */
export async function readSession({ path, stamp }: SessionFile, intake: Intake): Promise<void> {
  const known = usableBookmark(path, intake);
  let resume = known?.resume ?? START;
  let resumeLine: string | undefined;
  let { offset, line, skippedLines } = resume;
  const isNewLine = (): boolean => line > (known?.line ?? 0);
  const remarked = new Set<string>();
  const remark: Remark = (topic, text) => {
    if (!remarked.has(topic) && isNewLine()) intake.noticeAbout(path, `${path}:${line}: ${text}`);
    remarked.add(topic);
  };
  const session = { ...resume.session };
  const around: Surroundings = {
    session,
    emit: (entry) => intake.add(entry),
    texts: new SessionTexts(path, offset),
  };
  let task = new ImportedTask(around, resume.checkpoint);
  let previousId: unknown;

  for (const { text, end } of readLines(path, offset)) {
    const start = offset;
    offset = end;
    line++;
    if (text?.trim() === "") continue;
    const entry = text === undefined ? "a line of more than 64 MiB" : parseEntry(text, remark);
    if (typeof entry === "string") {
      skippedLines++;
      previousId = undefined;
      if (isNewLine()) intake.skipLine(path, line, entry);
      continue;
    }
    const branched = previousId !== undefined && entry.parentId !== undefined && entry.parentId !== previousId;
    previousId = entry.type === "header" ? undefined : entry.id;

    const startsTask = task.isEndedBy(entry, branched);
    if (startsTask) {
      task.close(true);
      task = new ImportedTask(around);
    }
    const checkpoint = start - resume.offset >= BYTES_BETWEEN_CHECKPOINTS ? task.checkpoint() : undefined;
    if (startsTask || checkpoint) {
      resume = { ...resume, offset: start, line: line - 1, skippedLines, session: { ...session }, checkpoint };
      resumeLine = text;
    }
    remember(session, entry);
    around.texts.add(entry.source);
    task.add(entry);
    // A task that reaches the store whole spares it an `unfinished` row in between.
    if (startsTask ? intake.full : intake.overflowing) await intake.handOver();
  }
  task.close(false);

  const lineDigest = resumeLine === undefined ? resume.lineDigest : digestOf(resumeLine);
  resume = { ...resume, lineDigest };
  const bookmark: SessionBookmark = { offset, line, skippedLines, stamp, readerVersion: READER_VERSION, resume };
  intake.moveBookmark(path, bookmark);
  if (intake.full) await intake.handOver();
}
