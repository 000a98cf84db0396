// Finds a task's session on this machine, to resume it.
import { existsSync } from "node:fs";
import { readLines } from "../../core/common/files.ts";
import type { SessionPlace } from "../../core/common/resume-command.ts";
import type { Paths } from "../../core/config/paths.ts";
import type { Task } from "../../core/recording/records.ts";
import { findFiles, sessionFolders } from "../ingest/sessions/find-sessions.ts";

function folderInHeader(file: string): string | undefined {
  const [header] = readLines(file);
  try {
    const { cwd } = JSON.parse(header?.text ?? "");
    return typeof cwd === "string" ? cwd : undefined;
  } catch {
    return undefined;
  }
}

/** Earlier releases recorded no paths. pi names each file after its session, and writes the folder in its header. */
function searchFor(sessionId: string, paths: Paths): Partial<SessionPlace> {
  const file = sessionFolders(paths)
    .flatMap((folder) => findFiles(folder, /\.jsonl$/, () => {}))
    .find(({ path }) => path.endsWith(`_${sessionId}.jsonl`))?.path;
  return { file, folder: file && folderInHeader(file) };
}

/** Undefined unless both the session's file and its folder are on this machine. */
export function findSession({ session_id, folder, session_file }: Task, paths: Paths): SessionPlace | undefined {
  const place = folder === null && session_id ? searchFor(session_id, paths) : { folder, file: session_file };
  const isHere = (path: string | null | undefined): path is string => Boolean(path && existsSync(path));
  return isHere(place.folder) && isHere(place.file) ? { folder: place.folder, file: place.file } : undefined;
}
