// The export thread. pi's thread can end it at any moment, whatever its sockets are doing.
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import { codeOf, unlessMissing } from "../common/errors.ts";
import { OWNER_ONLY } from "../common/files.ts";
import { isFinished, isRunning, listSegments, type Segment } from "../spans/segments.ts";
import { deliver, type Route } from "./deliver.ts";
import type { FlushReply, FlushRequest, WorkerSetup } from "./exporter.ts";
import { Sender } from "./sender.ts";

const LEASE_MS = 30_000;

const setup = workerData as WorkerSetup;
const route: Route = { ...setup, sender: new Sender(setup.destination) };
const leaseFile = join(setup.journal, `destination-${setup.destination.id}.lease`);
let newestRequest = 0;
let working = false;

/** Keeps twenty agents that start after an outage from each sending the whole backlog. A race only repeats spans. */
function takeLease(): boolean {
  const lease = unlessMissing(() => ({
    pid: Number(readFileSync(leaseFile, "utf8")),
    atMs: statSync(leaseFile).mtimeMs,
  }));
  if (lease && lease.pid !== process.pid && Date.now() - lease.atMs < LEASE_MS && isRunning(lease.pid)) return false;
  try {
    writeFileSync(leaseFile, String(process.pid), { mode: OWNER_ONLY, flag: lease ? "w" : "wx" });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

const isOwn = (segment: Segment): boolean => segment.name.includes(setup.writerId);
const isOrphan = (segment: Segment): boolean =>
  segment.destinationId === setup.destination.id && !segment.delivered && !isOwn(segment) && isFinished(segment);

async function sendOwn(): Promise<boolean> {
  for await (const { error } of deliver(route, listSegments(setup.journal).filter(isOwn))) if (error) return false;
  return true;
}

/** Gives way as soon as pi asks again: in a CI container, this run's own spans get no second chance. */
async function sendBacklog(request: number): Promise<void> {
  const orphans = listSegments(setup.journal).filter(isOrphan);
  if (orphans.length === 0 || !takeLease()) return;
  for await (const _ of deliver(route, orphans)) if (newestRequest !== request || !takeLease()) return;
  rmSync(leaseFile, { force: true });
}

async function work(): Promise<void> {
  working = true;
  for (let request = 0; request !== newestRequest; ) {
    request = newestRequest;
    if (await sendOwn()) await sendBacklog(request);
    parentPort?.postMessage({ request } satisfies FlushReply);
  }
  working = false;
}

parentPort?.on("message", ({ request, withErrorText }: FlushRequest) => {
  newestRequest = request;
  route.withErrorText = withErrorText;
  // A rejection ends this thread, and pi's thread reports it.
  if (!working) void work();
});
