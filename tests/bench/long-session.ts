// The CPU time that pi spends on an attempt, early and late in one long session, with and without us.
import { readFileSync } from "node:fs";
import { writeAgentFolder } from "../../collector/demo/agent-folder.ts";
import { startProvider } from "../../collector/demo/provider.ts";
import { EXTENSION, PI, write } from "../support/process.ts";
import { compare, node } from "./measure.ts";

const ATTEMPTS = Number(process.env.ATTEMPTS ?? 3000);
const STRETCH = ATTEMPTS / 5;
const FAILS_EVERY = 20;

/** A tool that costs nothing, and notes the CPU time of pi's process at each call. */
const METER = `import { writeFileSync } from "node:fs";
export default (pi) => {
  const cpuMs = [];
  pi.registerTool({ name: "tick", label: "tick", description: "Tick", parameters: { type: "object", properties: {} },
    async execute() {
      const { user, system } = process.cpuUsage();
      cpuMs.push((user + system) / 1000);
      return { content: [{ type: "text", text: "ok" }], details: {} };
    },
  });
  pi.on("session_shutdown", () => writeFileSync("cpu.json", JSON.stringify(cpuMs)));
};`;

/** Milliseconds for a call in the second fifth of the session, when the code is warm, and in the last. */
async function cpuPerCall(folder, args, env) {
  const provider = await startProvider();
  let requests = 0;
  provider.respond = () => {
    provider.requests.length = 0;
    if (++requests > ATTEMPTS) return {};
    return requests % FAILS_EVERY ? { toolName: "tick", input: {} } : { status: 503 };
  };
  writeAgentFolder(folder, provider.url, { retry: { baseDelayMs: 1 }, compaction: { enabled: false } });
  await node([PI.cli, "-e", write(`${folder}/meter.ts`, METER), ...args, "-p", "Do the task."], folder, env);
  provider.close();
  const cpuMs = JSON.parse(readFileSync(`${folder}/cpu.json`, "utf8"));
  const stretchBefore = (end) => (cpuMs[end] - cpuMs[end - STRETCH]) / STRETCH;
  return { early: stretchBefore(2 * STRETCH), late: stretchBefore(cpuMs.length - 1) };
}

export async function bench(root) {
  const alone = await cpuPerCall(`${root}/long-alone`, []);
  const ours = {
    defaults: await cpuPerCall(`${root}/long-defaults`, ["-e", EXTENSION]),
    auto: await cpuPerCall(`${root}/long-auto`, ["-e", EXTENSION], { PI_RETRACE_AUTO: "true" }),
  };
  for (const [name, cpu] of Object.entries(ours)) {
    compare(`${name}: CPU for an early call, against pi alone`, cpu.early, alone.early, "ms");
    compare(`  for a late one, of ${ATTEMPTS} attempts`, cpu.late, alone.late, "ms");
  }
}
