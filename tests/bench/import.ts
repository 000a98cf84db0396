import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { packagePath } from "../../collector/package.ts";
import { seeded } from "../support/history.ts";
import { CLI, write } from "../support/process.ts";
import {
  aborted,
  changed,
  error,
  omitted,
  reply,
  sessionEntries,
  toolCall,
  toolResult,
  toText,
  user,
} from "../support/session-file.ts";
import { cli, compare, interleaved, node, peakMb, report, SAY_PEAK, timed } from "./measure.ts";

const TOTAL_BYTES = 200e6;
const DAY_MS = 86_400_000;
const REAL_SESSION = process.env.PI_SAMPLE_SESSION ?? packagePath("../shared/samples/pi-session-v1.jsonl");

const PARSE_ONLY = `
  import { createReadStream, globSync } from "node:fs";
  import { createInterface } from "node:readline";
  for (const file of globSync("sessions/*/*.jsonl")) {
    for await (const line of createInterface({ input: createReadStream(file) })) JSON.parse(line);
  }`;

/** In the proportions of a long real session: 5 attempts a task, and 2 KB an attempt, of which half is the reply. */
function generatedSession() {
  const random = seeded(2);
  const text = (mostWords) => ({ type: "text", text: "lorem ipsum ".repeat(1 + random.below(mostWords / 2)) });
  const cost = () => random.below(1e6) / 1e8;
  const answer = (step, ...more) =>
    changed(step, {
      content: [text(60), ...more],
      api: "anthropic-messages",
      usage: {
        ...{ input: 3, output: random.below(900), cacheRead: random.below(1e5), cacheWrite: random.below(2000) },
        cost: { input: cost(), output: cost(), cacheRead: cost(), cacheWrite: cost(), total: cost() },
      },
    });
  const call = () => [
    ...(random.chance(0.005) ? [error(`503: Busy, request ${random.hex(12)}`), omitted] : []),
    answer(toolCall, { type: "toolCall", id: random.hex(30), name: "edit", arguments: { text: text(120).text } }),
    changed(toolResult(random.chance(0.05)), { content: [text(330)] }),
  ];
  const task = () => [
    user,
    ...Array.from({ length: random.below(9) }, call).flat(),
    random.chance(0.2) ? aborted : answer(reply),
  ];
  return toText(sessionEntries(Array.from({ length: 90 }, task).flat(), { version: 1 }));
}

/** A session of its own for each day, so that no attempt is a copy of another. */
function onDay(session, day) {
  const shifted = (time) =>
    typeof time === "number" ? time + day * DAY_MS : new Date(Date.parse(time) + day * DAY_MS);
  return session
    .replace(/(?<="timestamp":)(?:"[^"]+"|\d+)/g, (time) => JSON.stringify(shifted(JSON.parse(time))))
    .replace('"id":"', `"id":"${String(day).padStart(4, "0")}-`);
}

const fileOf = (folder, day) => `${folder}/sessions/project-${day % 12}/${String(day).padStart(4, "0")}.jsonl`;

function fill(folder, session, bytes) {
  const days = Math.ceil(bytes / Buffer.byteLength(session));
  for (let day = 0; day < days; day++) write(fileOf(folder, day), onDay(session, day));
  return days;
}

async function firstReport(folder) {
  rmSync(`${folder}/retrace`, { recursive: true, force: true });
  let output = {};
  const ms = await timed(async () => {
    output = await node([...SAY_PEAK, CLI, "--json"], folder);
  });
  return { ms, mb: peakMb(output.stderr), attempts: JSON.parse(output.stdout).rows[0].attempts };
}

async function benchSessions(folder, name, session) {
  const files = fill(folder, session, TOTAL_BYTES);
  let last = {};
  const [ours, parsing] = await interleaved(5, [
    async () => {
      last = await firstReport(folder);
      return last.ms;
    },
    () => timed(() => node(["--input-type=module", "-e", PARSE_ONLY], folder)),
  ]);
  compare(`First report on 200 MB of ${name} sessions, to parsing`, ours, parsing, "ms", { atMost: 2 });
  report("  peak resident size", last.mb, "MB", { atMost: 300, detail: `${last.attempts} attempts, ${files} files` });
  return last.mb;
}

async function benchLaterRuns(folder) {
  let startMs = Date.UTC(2026, 11, 1);
  const query = (...args) => timed(() => cli(["sql", "SELECT 1", ...args], folder));
  const afterOneTask = () => {
    startMs += 60_000;
    appendFileSync(fileOf(folder, 0), toText(sessionEntries([user, reply], { version: 1, startMs }).slice(1)));
    return query();
  };
  const [grown, synced, unsynced] = await interleaved(11, [afterOneTask, query, () => query("--no-sync")]);
  report("  a sync with nothing new adds", synced - unsynced, "ms", { atMost: 100 });
  report("  a sync with one more task adds", grown - unsynced, "ms", { atMost: 200 });
}

export async function bench(root) {
  const sessions = { generated: generatedSession() };
  if (existsSync(REAL_SESSION)) sessions.real = readFileSync(REAL_SESSION, "utf8");
  else console.log("Set PI_SAMPLE_SESSION to a session file, to measure on real sessions too.");

  const folder = `${root}/import`;
  let [session, peak] = ["", 0];
  for (const [name, text] of Object.entries(sessions)) {
    rmSync(folder, { recursive: true, force: true });
    [session, peak] = [text, await benchSessions(folder, name, text)];
  }
  await benchLaterRuns(folder);
  fill(folder, session, 10 * TOTAL_BYTES);
  compare("  peak resident size at 2 GB, to that at 200 MB", (await firstReport(folder)).mb, peak, "MB", {
    atMost: 1.25,
  });
  rmSync(folder, { recursive: true, force: true });
}
