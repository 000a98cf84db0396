// Programs that embed pi, or were forked from it, and write sessions in its format. They are imported only when asked.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { resolveUserPath } from "../../../core/config/paths.ts";

export interface HostFolder {
  name: "OpenClaw" | "oh-my-pi";
  folder: string;
}

/** The folders of such sessions on this machine. OpenClaw was once called Clawdbot, and then Moltbot. */
export function otherHostFolders(env = process.env, home = homedir()): HostFolder[] {
  const stateFolders = [".openclaw", ".clawdbot", ".moltbot"].map((name) => join(home, name));
  if (env.OPENCLAW_STATE_DIR) stateFolders.unshift(resolveUserPath(env.OPENCLAW_STATE_DIR));
  const omp = [join(home, env.PI_CONFIG_DIR || ".omp", "agent", "sessions")];
  if (env.XDG_DATA_HOME) omp.push(join(env.XDG_DATA_HOME, "omp", "sessions"));
  const found: HostFolder[] = [
    ...[...new Set(stateFolders)].map((state) => ({ name: "OpenClaw" as const, folder: join(state, "agents") })),
    ...omp.map((folder) => ({ name: "oh-my-pi" as const, folder })),
  ];
  return found.filter(({ folder }) => existsSync(folder));
}
