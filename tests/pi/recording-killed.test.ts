// A pi that ends with no chance to end its task.
import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { piMachine, pluck } from "../support/machine.ts";
import { EXTENSION, PI, stop, until } from "../support/process.ts";
import { capFor, recoveryMachine } from "../support/recovery.ts";

function startPrinting(m) {
  const child = spawn(process.execPath, [PI.cli, "-e", EXTENSION, "-p", "Do the task."], {
    cwd: m.folder,
    env: m.env,
    stdio: "ignore",
  });
  onTestFinished(() => stop(child));
  return child;
}

test.each([
  ["SIGINT", { outcome: "cancelled", cancelled_by: "signal", cancel_signal: "SIGINT", attempts: 1 }],
  ["SIGKILL", { outcome: "unfinished", attempts: 0, model: "coder-large" }],
])("%s while the first request hangs still ends pi, and leaves a task that does not pass", async (signal, task) => {
  const m = await piMachine([{ breaks: "hang" }]);
  const pi = startPrinting(m);
  await until(() => m.provider.requests.length > 0);
  await stop(pi, signal);
  expect(pi.signalCode).toBe(signal);
  expect(await m.tasks()).toMatchObject([task]);
  expect((await m.cli(["check"])).code).not.toBe(0);
});

async function sleepingOnCap() {
  const m = await recoveryMachine([capFor("5h")], { waitForResetMs: 6 * 3_600_000 });
  const pi = startPrinting(m);
  const { waiting_until } = await until(async () => (await m.tasks()).find((task) => task.alive_until));
  return { m, pi, waiting_until };
}

test("Ctrl+C in a wait cancels the task, and says when to try again", async () => {
  const { m, pi, waiting_until } = await sleepingOnCap();
  await stop(pi, "SIGINT");
  expect(pluck(await m.tasks(), "outcome", "cancel_signal", "waiting_until", "retry_at")).toEqual([
    ["cancelled", "SIGINT", null, waiting_until],
  ]);
});

test("a task that is killed in a wait is not waiting, and is closed when its session goes on", async () => {
  const { m, pi, waiting_until } = await sleepingOnCap();
  await stop(pi, "SIGKILL");
  expect((await m.json(["show", "last"])).ending.state).not.toBe("waiting");
  await m.print({ args: ["--continue"] });
  expect(pluck(await m.tasks(), "outcome", "cancelled_by", "attempts", "retry_at")).toEqual([
    ["cancelled", "signal", 1, waiting_until],
    ["ok", null, 1, null],
  ]);
});

test("a flag that pi does not know is no task", async () => {
  const m = await piMachine();
  const { code, stderr } = await m.print({ args: ["--no-such-flag", "--model", "relay/coder-large"] });
  expect([code, stderr]).toEqual([1, expect.stringContaining("Unknown option: --no-such-flag")]);
  expect(await m.tasks()).toEqual([]);
});
