// The releases whose files and answers are kept in fixtures/, the oldest first.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PLACES = {
  config: ["config", "config"],
  overlay: ["remote-rules.json", "retrace/remote-rules.json"],
  store: ["retrace.db", "retrace/retrace.db"],
  journal: ["journal", "retrace/journal"],
  sessions: ["sessions", "sessions/released"],
};

function release(commit, { hasRecovery }) {
  const file = (...path) => join(import.meta.dirname, "fixtures", commit, ...path);
  return {
    commit,
    hasRecovery,
    file,
    read: (name) => JSON.parse(readFileSync(file(name), "utf8")),
    /** Puts its rule and settings files into an agent folder, and any of `store`, `journal` and `sessions`. */
    install(folder, ...parts) {
      for (const [from, to] of ["config", "overlay", ...parts].map((part) => PLACES[part]))
        cpSync(file(from), join(folder, to), { recursive: true });
    },
  };
}

export const FIRST_RELEASE = release("48ea148", { hasRecovery: false });
export const SECOND_RELEASE = release("e74214b", { hasRecovery: true });
export const RELEASES = [FIRST_RELEASE, SECOND_RELEASE];
