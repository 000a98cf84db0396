import { digest } from "../../../core/common/hash.ts";
import type { Bookmark } from "../../store/bookmarks.ts";
import type { Intake } from "../intake.ts";
import { type Child, ChildFinder } from "./children.ts";
import { parseEntry } from "./entries.ts";
import { READER_VERSION, type SessionFile } from "./find-sessions.ts";
import { type Checkpoint, ImportedTask, type Surroundings } from "./imported-task.ts";
import { newSession, remember, type Session } from "./session.ts";
import { SessionTexts } from "./session-texts.ts";
import { openClawSessions, type SessionSource, sourceIn } from "./sources.ts";
import type { ImportedParent } from "./task-identity.ts";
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

interface Reached extends Bookmark {
  resume: ResumePoint;
}

export interface SessionBookmark extends Reached {
  /** The file's size and time when it was read. */
  stamp: string;
  /** Missing in the bookmarks of the first release. */
  readerVersion?: number;
}

const START: ResumePoint = { offset: 0, line: 0, skippedLines: 0, lineDigest: "", session: newSession() };
const NOTHING_READ: Reached = { offset: 0, line: 0, skippedLines: 0, resume: START };

const digestOf = (line = ""): string => digest(line.slice(0, 300), 16);

function usableBookmark(source: SessionSource, known: SessionBookmark | undefined): Reached {
  if (known?.readerVersion !== READER_VERSION) return NOTHING_READ;
  const [line] = source.lines(known.resume.offset);
  return digestOf(line?.text) === known.resume.lineDigest ? known : NOTHING_READ;
}

/** Streams one session file into the intake, from where it was left. */
export async function readSession({ path, stamp }: SessionFile, intake: Intake): Promise<void> {
  const source = sourceIn(path);
  const reached = await read(source, intake, usableBookmark(source, intake.bookmarkOf(path)));
  const bookmark: SessionBookmark = { ...reached, stamp, readerVersion: READER_VERSION };
  intake.moveBookmark(path, bookmark);
  if (intake.full) await intake.handOver();
}

export async function readOpenClawDatabase(path: string, intake: Intake): Promise<void> {
  for (const source of openClawSessions(path)) await read(source, intake, NOTHING_READ);
}

/** A child's own file does not name its parent, so it is read once more, and those records win. */
async function readChildren(children: readonly Child[], intake: Intake): Promise<void> {
  // Its bad lines are reported when it is read for its own sake.
  const known = { ...NOTHING_READ, line: Number.POSITIVE_INFINITY };
  for (const { path, parent } of children) await read(sourceIn(path), intake, known, parent);
}

async function read(source: SessionSource, intake: Intake, known: Reached, parent?: ImportedParent): Promise<Reached> {
  const { name, path } = source;
  let { resume } = known;
  let resumeLine: string | undefined;
  let { offset, line, skippedLines } = resume;
  const isNewLine = (): boolean => line > known.line;
  const remarked = new Set<string>();
  const remark: Remark = (topic, text) => {
    if (!remarked.has(topic) && isNewLine()) intake.noticeAbout(name, `${name}:${line}: ${text}`);
    remarked.add(topic);
  };
  const session = { ...resume.session };
  const around: Surroundings = {
    session,
    parent,
    emit: (entry) => intake.add(entry),
    retract: (taskId) => intake.retract(taskId),
    texts: new SessionTexts(source, offset),
    children: new ChildFinder(path, intake),
  };
  let task = new ImportedTask(around, resume.checkpoint);
  let previousId: unknown;

  for (const { text, end } of source.lines(offset)) {
    const start = offset;
    offset = end;
    line++;
    if (text?.trim() === "") continue;
    const entry = text === undefined ? "a line of more than 64 MiB" : parseEntry(text, remark);
    if (typeof entry === "string") {
      skippedLines++;
      previousId = undefined;
      if (isNewLine()) intake.skipLine(name, line, entry);
      continue;
    }
    const branched = previousId !== undefined && entry.parentId !== undefined && entry.parentId !== previousId;
    previousId = entry.type === "header" ? undefined : entry.id;

    const startsTask = task.isEndedBy(entry, branched);
    if (startsTask) {
      const children = task.close(true);
      if (children.length > 0) await readChildren(children, intake);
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
  await readChildren(task.close(false), intake);

  const lineDigest = resumeLine === undefined ? resume.lineDigest : digestOf(resumeLine);
  return { offset, line, skippedLines, resume: { ...resume, lineDigest } };
}
