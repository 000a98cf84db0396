import { rmSync } from "node:fs";
import { seeded } from "../support/history.ts";
import { CLI, write } from "../support/process.ts";
import { error, omitted, reply, sessionEntries, toolCall, toolResult, toText, user } from "../support/session-file.ts";
import { cli, compare, interleaved, node, peakMb, report, SAY_PEAK, timed } from "./measure.ts";

const TOTAL_BYTES = 200e6;
const LINE = 'export const total = items.reduce((sum, item) => sum + item["price"], 0); // → cents\n';

const PARSE_ONLY = `
  import { createReadStream, globSync } from "node:fs";
  import { createInterface } from "node:readline";
  for (const file of globSync("sessions/*/*.jsonl")) {
    for await (const line of createInterface({ input: createReadStream(file) })) JSON.parse(line);
  }`;

/** The work grows with the attempts, and the yardstick with the bytes. A long real session had 2 KB for each attempt. */
const TOOL_OUTPUT_LINES = { "2 KB an attempt": 20, "8 KB an attempt": 170 };

function sessionText(random, startMs, toolOutputLines) {
  const text = (mostLines) => ({ type: "text", text: LINE.repeat(1 + random.below(mostLines)) });
  const usage = {
    ...reply.message.usage,
    totalTokens: 15,
    cost: { input: 0.1, output: 0.15, cacheRead: 0, cacheWrite: 0, total: 0.25 },
  };
  const saying = ({ message }, mostLines, more) => ({
    message: { ...message, ...more, content: [text(mostLines), ...message.content] },
  });
  const call = () => [
    ...(random.chance(0.02) ? [error(`503: Busy, request ${random.hex(12)}`), omitted] : []),
    saying(toolCall, 10, { usage }),
    saying(toolResult(random.chance(0.04)), toolOutputLines),
  ];
  const task = () => [user, ...Array.from({ length: random.below(10) }, call).flat(), saying(reply, 10, { usage })];
  return toText(sessionEntries(Array.from({ length: 5 + random.below(60) }, task).flat(), { startMs }));
}

export async function bench(root) {
  for (const [shape, lines] of Object.entries(TOOL_OUTPUT_LINES))
    await benchShape(`${root}/import-${lines}`, shape, lines);
}

async function benchShape(folder, shape, toolOutputLines) {
  const random = seeded(2);
  let files = 0;
  for (let bytes = 0; bytes < TOTAL_BYTES; files++) {
    const text = sessionText(random, Date.UTC(2026, 0, 1) + files * 36e6, toolOutputLines);
    write(`${folder}/sessions/project-${files % 12}/${String(files).padStart(4, "0")}.jsonl`, text);
    bytes += Buffer.byteLength(text);
  }

  let [output, tally] = ["", {}];
  const firstImport = async () => {
    const { stdout, stderr } = await node([...SAY_PEAK, CLI, "import", "--json"], folder);
    [output, tally] = [output + stderr, JSON.parse(stdout)];
  };
  const [ours, parsing] = await interleaved(5, [
    () => {
      rmSync(`${folder}/retrace`, { recursive: true, force: true });
      return timed(firstImport);
    },
    () => timed(() => node(["--input-type=module", "-e", PARSE_ONLY], folder)),
  ]);
  compare(`200 MB at ${shape}, against parsing alone`, ours, parsing, "ms", { atMost: 2 });
  report("  peak resident size", peakMb(output), "MB", {
    atMost: 300,
    detail: `${tally.attempts} attempts, ${files} files`,
  });
  const [synced, unsynced] = await interleaved(
    11,
    [[], ["--no-sync"]].map((args) => () => timed(() => cli(["sql", "SELECT 1", ...args], folder))),
  );
  report("  a sync with nothing new adds", synced - unsynced, "ms", { atMost: 100 });
}
