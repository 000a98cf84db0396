// Finds a task's session on this machine, to resume it.
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { readLines } from "../../core/common/files.ts";
import type { SessionPlace } from "../../core/common/resume-command.ts";
import type { Paths } from "../../core/config/paths.ts";
import type { Task } from "../../core/recording/records.ts";
import { FOLDER_GONE, whyNotResumable } from "../analysis/resume.ts";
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

/** Imports and earlier releases record no paths. But pi names each file after its session. */
function searchFor(sessionId: string, paths: Paths): string | undefined {
  return sessionFolders(paths)
    .flatMap((folder) => findFiles(folder, /\.jsonl$/, () => {}))
    .find(({ path }) => path.endsWith(`${sessionId}.jsonl`))?.path;
}

const ELSEWHERE = `Its session is not in pi's folders on this machine. To resume it, give its file to "pi --session".`;

/** Neither key is set if the task ran on another machine, which may have its session. */
export function findSession(task: Task, paths: Paths): { place?: SessionPlace; whyNot?: string } {
  const whyNot = whyNotResumable(task);
  if (whyNot || task.session_id === null) return { whyNot };
  const file = task.session_file ?? searchFor(task.session_id, paths);
  if (!file || !existsSync(file)) return (task.host ?? hostname()) === hostname() ? { whyNot: ELSEWHERE } : {};
  const folder = task.folder ?? folderInHeader(file);
  return folder && existsSync(folder) ? { place: { folder, file } } : { whyNot: FOLDER_GONE };
}
