import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf, unlessMissing } from "../../../core/common/errors.ts";
import { type Paths, resolveUserPath } from "../../../core/config/paths.ts";
import { readPiSettings } from "../../pi/settings.ts";

const MAX_DEPTH = 8;
/** Raise it when more is taken from a session, or bookmarks change shape. Every file is then read once more. */
export const READER_VERSION = 3;

/** OpenClaw renames a session that is reset, deleted or repaired, and may compress it. */
export const SESSION_FILE_NAME = /\.jsonl(?:\.(?:deleted|reset|bak)\b.*)?(?:\.gz|\.zst)?$/i;
export const OPENCLAW_DATABASE_NAME = /(?:^|[\\/])openclaw-agent\.sqlite$/;

export interface SessionFile {
  path: string;
  bytes: number;
  /** Changes whenever the file does, or the way in which it is read. */
  stamp: string;
}

export function describeFile(path: string): SessionFile {
  const { size, mtimeMs } = statSync(path);
  return { path, bytes: size, stamp: `${READER_VERSION} ${size} ${mtimeMs}` };
}

/** The default folder is always among them: what was written before a setting changed is still there. */
export function sessionFolders(paths: Paths): string[] {
  const { global, project } = readPiSettings(paths);
  const chosen = [process.env.PI_CODING_AGENT_SESSION_DIR, project.sessionDir, global.sessionDir];
  const folders = chosen.flatMap((folder) => (typeof folder === "string" && folder ? [resolveUserPath(folder)] : []));
  return [...new Set([join(paths.agent, "sessions"), ...folders])];
}

/** Files below a folder, in order of name. What cannot be read is reported, and hides nothing else. */
export function findFiles(folder: string, name: RegExp, notice: (text: string) => void, depth = 0): SessionFile[] {
  const attempt = <T>(path: string, read: () => T[]): T[] => {
    try {
      return unlessMissing(read) ?? [];
    } catch (error) {
      notice(`Skipped ${path}: ${messageOf(error)}`);
      return [];
    }
  };
  return attempt(folder, () => readdirSync(folder, { withFileTypes: true })).flatMap((entry) => {
    const path = resolve(folder, entry.name);
    return attempt(path, () => {
      const target = entry.isSymbolicLink() ? statSync(path) : entry;
      if (target.isFile()) return name.test(entry.name) ? [describeFile(path)] : [];
      if (!target.isDirectory() || entry.name === "node_modules" || entry.name === ".git") return [];
      if (depth >= MAX_DEPTH) throw new Error(`it is more than ${MAX_DEPTH} folders deep`);
      return findFiles(path, name, notice, depth + 1);
    });
  });
}
