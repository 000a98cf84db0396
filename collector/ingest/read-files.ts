// Reads many files into a store. For a large job, helper threads take files from the same list, and each writes to
// SQLite by itself: handing records to one writing thread would cost nearly as much as writing them.

import { once } from "node:events";
import { availableParallelism } from "node:os";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { isObject, messageOf } from "../../core/common/errors.ts";
import { sum } from "../../core/common/lists.ts";
import { packagePath } from "../package.ts";
import { importFile } from "./import-file.ts";
import type { Intake, Tally } from "./intake.ts";
import type { SessionFile } from "./sessions/find-sessions.ts";
import { readSession } from "./sessions/read-session.ts";
import { UnreadableSession } from "./sessions/sources.ts";

/** With less to read, a thread would be done before its start had paid off. */
const BYTES_PER_HELPER = 16 * 2 ** 20;
/** Only one thread can write at a time, so more would wait for each other. */
const MAX_HELPERS = 2;

export type ShowProgress = (done: number, total: number) => void;

export interface Job {
  files: SessionFile[];
  /** `sessions` are in pi's own folders. Of `any` file, the format has to be found out. */
  kind: "sessions" | "any";
  /** The number of files that some thread has taken. */
  taken: Int32Array;
}

export interface HelperSetup {
  job: Job;
  database: string;
  incremental: boolean;
}

export interface HelperReport {
  tally: Tally;
  notices: string[];
  unread: string[];
}

async function readOne(file: SessionFile, kind: Job["kind"], intake: Intake): Promise<string | undefined> {
  try {
    if (kind === "sessions") await readSession(file, intake);
    else if (!(await importFile(file, intake))) {
      return "it is not a pi session (a JSON entry on each line), OTLP JSON (up to 64 MiB a request) or a retrace.db";
    }
    intake.tally.files++;
    return undefined;
  } catch (error) {
    if (error instanceof UnreadableSession || (isObject(error) && "syscall" in error)) return messageOf(error);
    throw error;
  }
}

/** One thread's part of a job. Returns the paths that it could not read. */
export async function takePart(
  { files, kind, taken }: Job,
  intake: Intake,
  progress?: ShowProgress,
): Promise<string[]> {
  const unread: string[] = [];
  const next = (): SessionFile | undefined => files[Atomics.add(taken, 0, 1)];
  try {
    for (let file = next(); file; file = next()) {
      const problem = await readOne(file, kind, intake);
      if (problem) {
        intake.skipFile(file.path, problem);
        unread.push(file.path);
      }
      progress?.(Math.min(Atomics.load(taken, 0), files.length), files.length);
      // In `serve`, spans from the network must not wait for months of history.
      await yieldToEvents();
    }
  } finally {
    // After a failure, the other threads stop too.
    Atomics.store(taken, 0, files.length);
    await intake.commit();
  }
  return unread;
}

async function help(setup: HelperSetup, intake: Intake): Promise<string[]> {
  const worker = new Worker(packagePath("dist/import-worker.js"), { workerData: setup });
  const [{ tally, notices, unread }] = (await once(worker, "message")) as [HelperReport];
  for (const name of Object.keys(tally) as (keyof Tally)[]) intake.tally[name] += tally[name];
  for (const text of notices) intake.notice(text);
  return unread;
}

/** Returns the paths that could not be read. The user has been told of each. */
export async function readFiles(
  files: SessionFile[],
  kind: Job["kind"],
  intake: Intake,
  progress?: ShowProgress,
): Promise<string[]> {
  const job = { files, kind, taken: new Int32Array(new SharedArrayBuffer(4)) };
  const newBytes = sum(files, ({ path, bytes }) => bytes - (intake.bookmarkOf(path)?.offset ?? 0));

  const parts: Promise<string[]>[] = [];
  const { sharedDatabase: database, incremental } = intake;
  const helpers = Math.min(newBytes / BYTES_PER_HELPER, files.length - 1, availableParallelism() - 1, MAX_HELPERS);
  while (database && parts.length + 1 <= helpers) parts.push(help({ job, database, incremental }, intake));
  parts.push(takePart(job, intake, progress));
  await Promise.allSettled(parts);
  return (await Promise.all(parts)).flat();
}
