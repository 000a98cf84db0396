import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { shellWord } from "../../core/common/shell.ts";
import type { Task } from "../../core/recording/records.ts";

export const FOLDER_GONE = "It cannot be resumed here: the folder in which it ran is not on this machine.";

/** Why the task's session cannot be resumed, as far as its record tells. The words hold no path. */
export function whyNotResumable({ session_id, folder, session_file, host, attempts }: Task): string | undefined {
  if (folder !== null && session_file === null) return "pi ran with --no-session, so there is no session to resume.";
  if (session_id === null || (folder === null && attempts === 0)) return "No session is recorded for it.";
  // A store that was copied from another machine has that machine's paths.
  if (folder === null || session_file === null || host !== hostname()) return undefined;
  if (!existsSync(session_file)) return "It cannot be resumed: its session's file is gone, or pi never saved one.";
  return existsSync(folder) ? undefined : FOLDER_GONE;
}

/** A command that holds no path, and so may be shown on any machine. */
export function resumeOf(task: Task): { resume_command: string | null; resume_note: string | null } {
  const obstacle = whyNotResumable(task);
  if (obstacle) return { resume_command: null, resume_note: obstacle };
  return {
    resume_command: `pi-retrace resume ${shellWord(task.task_id)}`,
    resume_note: `Run it in any folder, on ${task.host ?? "the machine whose pi saved the session"}.`,
  };
}
