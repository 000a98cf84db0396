// The tasks behind the fixtures. They are played on real pi: once by the released build, and in each test run by this one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { writeAgentFolder } from "../../collector/demo/agent-folder.ts";
import { startProvider } from "../../collector/demo/provider.ts";
import { PI, stop, until, write } from "../support/process.ts";
import { environmentFor, segmentsIn } from "./probes.ts";

const failure = (status, error, headers) => ({ status, body: { error }, headers });
const UNAVAILABLE = failure(503, { message: "Service unavailable" });
const OVERLOADED = failure(529, { type: "overloaded_error", message: "Overloaded" });
const REBALANCING = failure(400, { code: "E90", message: "Shard 7 is rebalancing" });
const THROTTLED = failure(429, { message: "Limit of tokens per minute. See billing." }, { "retry-after": "1" });
const EMPTY_BALANCE = failure(429, { code: "1113", message: "Insufficient balance" });
const CAPPED = failure(429, { message: "You have hit your usage limit." }, { "retry-after": "10800" });
const NO_RECOVERY = { PI_RETRACE_AUTO: "false" };

const SHOP = [
  [],
  [UNAVAILABLE, { command: "exit 1" }, failure(400, { code: "E77", message: "Switching upstream" })],
  [THROTTLED, { text: "First, open the file.", breaks: "cut" }],
  [EMPTY_BALANCE],
  [failure(401, { code: "invalid_api_key", message: "Incorrect API key provided: sk-made0up0for0this0test" })],
  [failure(400, { message: "prompt is too long" })],
  [REBALANCING],
  [],
  [REBALANCING],
  [],
  [failure(503, { message: "The relay is closed for good" })],
  [failure(400, { message: "Upstream is warming up" })],
];

function startPi(folder, project, args, env) {
  const cwd = join(folder, project);
  mkdirSync(cwd, { recursive: true });
  const child = spawn(process.execPath, [PI.cli, "--mode", "rpc", "--system-prompt", "Be brief.", ...args], {
    cwd,
    env: { ...environmentFor(folder), ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const events = [];
  createInterface({ input: child.stdout }).on("line", (line) => events.push(JSON.parse(line).type));
  const count = (type) => events.filter((seen) => seen === type).length;
  const send = (type, fields) => child.stdin.write(`${JSON.stringify({ type, ...fields })}\n`);
  return {
    child,
    send,
    next(type) {
      const before = count(type);
      return until(() => count(type) > before, type);
    },
    quit: () => Promise.all([once(child, "exit"), child.stdin.end()]),
  };
}

/** With `auto` and a fallback, in a CI job. Between them, the sessions get each of our custom entries. */
async function playRecovery(folder, extension, provider, play) {
  const ci = { GITHUB_REPOSITORY: "acme/night", GITHUB_RUN_ID: "4711", GITHUB_SHA: "c0ffee", GITHUB_REF_NAME: "main" };
  const start = (env) => startPi(folder, "night", extension, env);
  const alone = { PI_RETRACE_FALLBACK_MODELS: "none" };

  const outage = start({ ...ci, ...alone });
  await play(outage, [UNAVAILABLE, UNAVAILABLE, UNAVAILABLE, UNAVAILABLE]);
  await play(outage, [{ text: "" }]);
  await play(outage, [{ text: "First,", finish: "length" }]);
  await play(outage, [EMPTY_BALANCE]);
  await play(outage, [], undefined, "/retries resume");
  await outage.quit();

  const loan = start();
  await play(loan, [CAPPED]);
  await play(loan, []);
  await loan.quit();

  const aborter = write(
    join(folder, "abort.js"),
    'export default (pi) => pi.on("agent_start", (_, ctx) => ctx.abort());',
  );
  const neverSent = startPi(folder, "night", [...extension, "-e", aborter]);
  await play(neverSent, []);
  await neverSent.quit();

  const timedOut = start();
  await play(timedOut, [{ breaks: "hang" }], async () => {
    await until(() => provider.requests.length === 1);
    await stop(timedOut.child, "SIGTERM");
  });

  // On the other model, since the first still has a shared wait.
  const sleeper = startPi(folder, "night", [...extension, "--model", "direct/coder-fast"], alone);
  await play(sleeper, [CAPPED], async () => {
    const isOfSleeper = (file) => file.includes(`-${sleeper.child.pid}-`);
    const journal = () => segmentsIn(join(folder, "retrace/journal")).filter(isOfSleeper);
    await until(() => journal().some((file) => readFileSync(file, "utf8").includes("retrace.error.next_attempt_at")));
    await stop(sleeper.child);
  });
}

/** Plays a release's stories in an agent folder, and returns the number of requests that the provider received for each. */
export async function playStories(folder, dist, { hasRecovery }) {
  const provider = await startProvider();
  const settings = { retry: { baseDelayMs: 20, maxRetries: 2 }, compaction: { keepRecentTokens: 1 } };
  writeAgentFolder(folder, provider.url, settings);
  const extension = ["-e", join(dist, "pi-retrace.ts"), "--no-skills"];
  const requests = [];
  const play = async (pi, script, meanwhile = () => pi.next("agent_settled"), message = "Do the task.") => {
    provider.script.splice(0, Number.POSITIVE_INFINITY, ...script);
    pi.send("prompt", { message });
    await meanwhile();
    requests.push(provider.requests.splice(0).length);
  };

  const withoutUs = startPi(folder, "notes", []);
  for (const script of [[], [UNAVAILABLE, { command: "exit 1" }], [UNAVAILABLE, UNAVAILABLE, UNAVAILABLE]])
    await play(withoutUs, script);
  await withoutUs.quit();

  const shop = startPi(folder, "shop", extension, NO_RECOVERY);
  for (const script of SHOP) await play(shop, script);
  await play(shop, [{ command: "sleep 50" }], async () => {
    await shop.next("tool_execution_start");
    shop.send("abort");
    await shop.next("agent_settled");
  });
  await shop.quit();

  const overlay = join(folder, "retrace", "remote-rules.json");
  write(overlay, "{ not JSON");
  const docs = startPi(folder, "docs-site", [...extension, "--model", "direct/coder-fast"], {
    ...NO_RECOVERY,
    PI_RETRACE_TEAM: "writers",
  });
  await play(docs, [OVERLOADED, OVERLOADED, OVERLOADED]);
  await play(docs, []);
  await play(docs, [OVERLOADED, { breaks: "hang" }], async () => {
    await until(() => provider.requests.length === 2);
    await stop(docs.child);
  });
  if (hasRecovery) await playRecovery(folder, extension, provider, play);
  provider.close();
  return requests;
}
