import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, until, write } from "../support/process.ts";
import { ask, recoveryMachine, throttleFor } from "../support/recovery.ts";

const SHARES = { shareWaits: true };
const postedWaits = ({ paths }) => filesIn(join(paths.data, "waits")).filter((file) => file.endsWith(".json"));

/** One pi has been told to wait for 100 s, and is waiting. */
async function withWaitPosted(error = throttleFor("100s")) {
  const m = await recoveryMachine([error], SHARES);
  m.editModels(({ relay }) => {
    relay.apiKey = "sk-first-secret";
    relay.models.push({ id: "coder-small" });
  });
  await m.startWaiting();
  return m;
}

test("others keep to a wait that one pi was given, and leave one after another until one has a reply", async () => {
  const slow = { delayMs: 4000 };
  const m = await recoveryMachine([throttleFor("3s"), slow, slow, slow], SHARES);
  const [first, ...others] = [m.start(), m.start(), m.start()];
  await Promise.all(others.map((pi) => ask(pi, "get_state")));
  const firstDone = first.prompt();
  await until(() => first.statuses().length > 0);
  await Promise.all([firstDone, ...others.map((pi) => pi.prompt())]);

  const [refusedAtMs, ...leftAtMs] = m.provider.requests.map(({ atMs }) => atMs);
  expect(leftAtMs).toHaveLength(3);
  for (const [place, atMs] of leftAtMs.entries()) expect(atMs - refusedAtMs).toBeGreaterThanOrEqual(3000 + place * 900);
  expect(others[0].statuses()[0]).toMatch(/\(429\), a shared wait: retry in/);
});

test("abort ends a shared wait with nothing sent, and the next prompt is not held by it", async () => {
  const m = await withWaitPosted();
  const pi = await m.startWaiting();
  pi.send("abort");
  await pi.seen("agent_settled");
  expect(m.provider.requests).toHaveLength(1);
  await pi.prompt();
  expect(m.provider.requests).toHaveLength(2);
});

test("a new prompt goes past a shared wait, and a good reply withdraws it", async () => {
  const m = await withWaitPosted();
  const pi = await m.startWaiting();
  pi.send("prompt", { message: "Go now.", streamingBehavior: "steer" });
  await pi.seen("agent_settled");
  expect(m.bodies().slice(1)).toEqual([expect.stringContaining("Go now.")]);
  expect(postedWaits(m)).toEqual([]);
});

test("a wait holds no one with another key or endpoint, with sharing off, or with less patience", async () => {
  const m = await withWaitPosted();
  const [file] = postedWaits(m);
  expect(file + readFileSync(file, "utf8")).not.toContain("first-secret");
  for (const launch of [
    { args: ["--model", "relay/coder-large", "--api-key", "sk-second"] },
    { args: ["--model", "direct/coder-fast"] },
    { env: { PI_RETRACE_SHARE_WAITS: "false" } },
    { env: { PI_RETRACE_MAX_WAIT_MS: "5000" } },
  ]) {
    expect(postedWaits(m)).toEqual([file]);
    expect((await m.runTask(launch)).statuses()).toEqual([]);
  }
});

test("a limit on one model holds only that model, and a limit on the key holds them all", async () => {
  const other = { args: ["--model", "relay/coder-small"] };
  const perModel = throttleFor("100s");
  perModel.body.error.message = `For model coder-large: ${perModel.body.error.message}`;
  expect((await (await withWaitPosted(perModel)).runTask(other)).statuses()).toEqual([]);
  expect((await (await withWaitPosted()).startWaiting(other)).statuses()[0]).toContain("a shared wait");
});

test("a torn file holds no one", async () => {
  const m = await withWaitPosted();
  const [file] = postedWaits(m);
  write(file, readFileSync(file, "utf8").slice(0, 30));
  const pi = await m.runTask();
  expect([pi.statuses(), pi.notices()]).toEqual([[], []]);
});

test("a folder that cannot be written costs one warning, and recovery goes on", async () => {
  const m = await recoveryMachine(Array(5).fill(throttleFor("10ms")), { ...SHARES, recoverForMs: 60_000 });
  write(join(m.paths.data, "waits"), "a file in the folder's place");
  const pi = await m.runTask();
  expect(m.provider.requests).toHaveLength(6);
  expect(pi.notices()).toEqual([expect.stringContaining("not being shared"), expect.stringContaining("Recovered")]);
});
