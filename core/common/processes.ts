import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf } from "./errors.ts";
import { digest } from "./hash.ts";

/** Short, and safe in a file's name. */
export const thisHost = (): string => digest(hostname(), 8);

/** A dead process keeps its id until its parent collects it, and the first process of a container often never does. */
function isZombie(pid: number): boolean {
  try {
    return /^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "latin1"));
  } catch {
    return false;
  }
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** False of a process on another host, which cannot be asked. */
export const hasEnded = (host: string | undefined, pid: number): boolean =>
  host === thisHost() && (!exists(pid) || isZombie(pid));
