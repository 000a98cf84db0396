import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { replaceFile } from "../../extension/common/files.ts";
import { oneLine, plural } from "../../extension/common/text.ts";
import type { Paths } from "../../extension/config/paths.ts";
import { packagePath } from "../package.ts";
import type { Pi } from "../pi/locate.ts";
import { isolatedEnvironment, writeAgentFolder } from "./agent-folder.ts";
import { startProvider } from "./provider.ts";
import { DEMO_RULE, SCENARIOS, type Scenario } from "./scenarios.ts";

const RUN_TIMEOUT_MS = 60_000;

/** Returns pi's stderr. Its exit code says nothing here: some tasks are meant to fail. */
async function runPi(pi: Pi, folder: string, { model, project }: Scenario): Promise<string> {
  const args = [
    pi.cli,
    "--no-skills",
    "-e",
    packagePath("dist/pi-retrace.ts"),
    "--model",
    model,
    "-p",
    "Do the next task.",
  ];
  const env = { ...isolatedEnvironment(folder), PI_RETRACE_PROJECT: project };
  const child = spawn(process.execPath, args, {
    cwd: folder,
    env,
    stdio: ["ignore", "ignore", "pipe"],
    timeout: RUN_TIMEOUT_MS,
  });
  const [stderr] = await Promise.all([text(child.stderr), once(child, "close")]);
  return stderr;
}

/** Runs each scenario through real pi, with `paths` as its agent folder. */
export async function runDemo(pi: Pi, paths: Paths, tell: (line: string) => void): Promise<void> {
  const provider = await startProvider();
  try {
    writeAgentFolder(paths.agent, provider.url, { retry: { baseDelayMs: 100 } });
    replaceFile(paths.ruleFile, JSON.stringify({ version: 1, customRules: [DEMO_RULE], effectiveRules: [] }, null, 2));
    for (const scenario of SCENARIOS) {
      provider.script.splice(0, Number.POSITIVE_INFINITY, ...scenario.script);
      const stderr = await runPi(pi, paths.agent, scenario);
      const requests = provider.requests.splice(0).length;
      if (requests === 0) throw new Error(`pi made no request: ${oneLine(stderr, 500)}`);
      tell(`  ${plural(requests, "request").padEnd(12)}${scenario.story}`);
    }
  } finally {
    provider.close();
  }
}
