// Locks between processes. The lock on a path is the folder `<path>.lock`, which its holder keeps touching, so a
// lock whose holder was killed expires by itself.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { LockOptions } from "proper-lockfile";
import { codeOf, unlessMissing } from "./errors.ts";
import { folderForItsOwner, OWNER_ONLY } from "./files.ts";
import { hasEnded, thisHost } from "./processes.ts";

const EXPIRES_AFTER_MS = 10_000;
const POLL_MS = 50;

async function acquire(path: string, retries: LockOptions["retries"]): Promise<() => Promise<void>> {
  // Loading the library installs signal handlers, which a process that takes no lock should not get.
  const { default: lockfile } = await import("proper-lockfile");
  folderForItsOwner(dirname(path));
  // After a sleep of the machine the lock may have expired. The work is still better finished than abandoned.
  const release = await lockfile.lock(path, { retries, stale: EXPIRES_AFTER_MS, realpath: false, onCompromised() {} });
  return () => release().catch(() => {});
}

/** Waits for the lock, long enough for a dead holder's to expire, and holds it during the work. */
export async function withLock<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  const retries = { retries: (3 * EXPIRES_AFTER_MS) / POLL_MS, factor: 1, minTimeout: POLL_MS };
  const release = await acquire(path, retries).catch((error) => {
    throw codeOf(error) === "ELOCKED" ? new Error(`Another process is changing ${path}; try again.`) : error;
  });
  try {
    return await work();
  } finally {
    await release();
  }
}

/**
 * Does the work under the lock, or skips it and returns undefined if another process holds the lock.
 *
 * pi often exits in the middle of such work, and the next run cannot wait for the lock to expire. So the holder leaves
 * its name, and the lock of one that has ended is taken at once. Two may take it together, so the work must bear that.
 */
export async function unlessLocked<T>(path: string, work: () => T | Promise<T>): Promise<T | undefined> {
  const holder = `${path}.holder`;
  const [host, pid] = unlessMissing(() => readFileSync(holder, "utf8"))?.split(" ") ?? [];
  if (hasEnded(host, Number(pid))) {
    for (const leftover of [holder, `${path}.lock`]) rmSync(leftover, { recursive: true, force: true });
  }

  const release = await acquire(path, 0).catch((error) => {
    if (codeOf(error) !== "ELOCKED") throw error;
  });
  if (!release) return undefined;
  try {
    writeFileSync(holder, `${thisHost()} ${process.pid}`, { mode: OWNER_ONLY });
    return await work();
  } finally {
    rmSync(holder, { force: true });
    await release();
  }
}
