// Someone who never runs the CLI would see the journal grow to its cap, and then lose history. So when segments have
// piled up, the extension has the CLI move them into the store, in a process that pi does not wait for.
import { spawn } from "node:child_process";
import { constants, getPriority, setPriority } from "node:os";
import { basename, join } from "node:path";
import type { Paths } from "../../core/config/paths.ts";
import { listSegments } from "../../core/journal/segments.ts";
import { wasStampedWithin, writeStamp } from "../../core/journal/stamp.ts";

/** Even if all of these are full, they are well under the journal's cap. */
const DRAIN_AT_SEGMENTS = 50;
/** Segments that wait for export outlast a drain, and must not set off another after every task. */
const MIN_INTERVAL_MS = 600_000;

export function drainIfDue(paths: Paths, distFolder: string): void {
  const stamp = join(paths.journal, "drain-started");
  if (wasStampedWithin(stamp, MIN_INTERVAL_MS) || listSegments(paths.journal).length < DRAIN_AT_SEGMENTS) return;
  writeStamp(stamp);

  // In pi's standalone binary, the executable is pi itself.
  const node = basename(process.execPath).startsWith("node") ? process.execPath : "node";
  const { PI_RETRACE_DB: _otherStore, NODE_OPTIONS: _meantForPi, ...env } = process.env;
  const child = spawn(node, [join(distFolder, "cli.js"), "drain"], {
    cwd: paths.data,
    env: { ...env, PI_CODING_AGENT_DIR: paths.agent },
    detached: true,
    stdio: "ignore",
    windowsHide: true,
  });
  // If there is no Node to run it, the journal stays as it is, and the user is warned when it reaches its cap.
  child.on("error", () => {}).unref();
  if (child.pid) lowerPriority(child.pid);
}

function lowerPriority(pid: number): void {
  try {
    // Only root may raise a priority, and pi may be running at a lower one already.
    setPriority(pid, Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
  } catch {
    // The drain has ended, or a sandbox forbids this. It does its work at any priority.
  }
}
