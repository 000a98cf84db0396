import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { replaceFile } from "../../core/common/files.ts";
import { oneLine, plural } from "../../core/common/text.ts";
import type { Paths } from "../../core/config/paths.ts";
import { packagePath } from "../package.ts";
import type { Pi } from "../pi/locate.ts";
import { isolatedEnvironment, writeAgentFolder } from "./agent-folder.ts";
import { startProvider } from "./provider.ts";
import { DEMO_RULE, SCENARIOS, type Scenario, SPEED_UP, unavailable } from "./scenarios.ts";

const RUN_TIMEOUT_MS = 60_000;
const PI_RETRY = { baseDelayMs: 2000 / SPEED_UP, maxAgentDelayMs: 60_000 / SPEED_UP };

async function runPi(pi: Pi, folder: string, scenario: Scenario): Promise<{ finished: boolean; stderr: string }> {
  const args = [
    ...[pi.cli, "--no-skills", "--model", scenario.model],
    ...(scenario.piAlone ? ["--no-session"] : ["-e", packagePath("dist/pi-retrace.ts")]),
    ...(scenario.continues ? ["--continue", "-p", "continue"] : ["-p", "Do the next task."]),
  ];
  const env = { ...isolatedEnvironment(folder), PI_RETRACE_PROJECT: scenario.project, ...scenario.env };
  const child = spawn(process.execPath, args, {
    cwd: folder,
    env,
    stdio: ["ignore", "ignore", "pipe"],
    timeout: RUN_TIMEOUT_MS,
  });
  const [stderr, [exitCode]] = await Promise.all([text(child.stderr), once(child, "close")]);
  return { finished: exitCode === 0, stderr };
}

/** Runs each scenario through real pi, with `paths` as its agent folder. */
export async function runDemo(pi: Pi, paths: Paths, tell: (line: string) => void): Promise<void> {
  const provider = await startProvider();
  try {
    writeAgentFolder(paths.agent, provider.url, { retry: PI_RETRY });
    replaceFile(paths.ruleFile, JSON.stringify({ version: 1, customRules: [DEMO_RULE], effectiveRules: [] }, null, 2));
    for (const scenario of SCENARIOS) {
      provider.script.splice(0, Number.POSITIVE_INFINITY, ...scenario.script);
      provider.respond = (request) => {
        const sinceStartMs = request.atMs - (provider.requests[0] ?? request).atMs;
        return sinceStartMs < (scenario.outageMs ?? 0) ? unavailable : scenario.judge?.(request);
      };
      const { finished, stderr } = await runPi(pi, paths.agent, scenario);
      const requests = provider.requests.splice(0).length;
      if (requests === 0) throw new Error(`pi made no request: ${oneLine(stderr, 500)}`);
      const [count, ending] = [plural(requests, "request"), finished ? "finished" : "LOST"];
      const [lead, story] = scenario.piAlone ? ["pi alone", `${scenario.story} (${count})`] : [count, scenario.story];
      tell(`  ${lead.padEnd(12)}${ending.padEnd(10)}${story}`);
    }
  } finally {
    provider.close();
  }
}
