import { once } from "node:events";
import { expect, test } from "vitest";
import { failure, PI_SHOWS_ERROR_RESPONSES, piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { EXTENSION, stop, until, write } from "../support/process.ts";

const LONG_BACKOFF = { retry: { baseDelayMs: 50_000 } };

async function begin(script, options) {
  const m = await piMachine(script, options);
  const pi = m.start();
  pi.send("prompt", { message: "Do the task." });
  return { m, pi };
}

async function expectCancelled(m, pi, outcomes) {
  await pi.seen("agent_settled");
  expect(pluck(await m.attempts(), "outcome")).toEqual(outcomes);
  expect(m.provider.requests).toHaveLength(outcomes.length);
  const tasks = await m.tasks();
  expect(pluck(tasks, "outcome")).toEqual(["cancelled"]);
  expect(Date.parse(tasks[0].cancel_confirmed_at)).toBeGreaterThanOrEqual(Date.parse(tasks[0].cancel_requested_at));
  expect(pi.notices()).toEqual([]);
  return tasks[0];
}

test.each([
  ["while the reply streams", { breaks: "hang" }],
  ["before any answer", { delayMs: 30_000 }],
])("an abort %s is a cancelled attempt and no failure", async (_when, step) => {
  const { m, pi } = await begin([step]);
  await until(() => m.provider.requests.length === 1);
  pi.send("abort");
  await expectCancelled(m, pi, ["cancelled"]);
  expect(await m.failures()).toEqual([]);
});

test("an abort during a tool names the tool, and makes no phantom attempt", async () => {
  const { m, pi } = await begin([{ command: "sleep 50" }]);
  await pi.seen("tool_execution_start");
  pi.send("abort");
  expect((await expectCancelled(m, pi, ["ok"])).tools_interrupted).toBe("bash");
  expect(pluck(await m.failures(), "stage", "failure_kind")).toEqual([["tool", "cancelled"]]);
});

test.each(["abort", "abort_retry"])("%s during the backoff is cancelled, and its wait counts", async (command) => {
  const { m, pi } = await begin([UNAVAILABLE], LONG_BACKOFF);
  await pi.seen("auto_retry_start");
  pi.send(command);
  expect((await expectCancelled(m, pi, ["error"])).wait_ms).toBeGreaterThan(0);
  expect(pluck(await m.attempts(), "decision")).toEqual(["retry"]);
});

test.runIf(PI_SHOWS_ERROR_RESPONSES)("an abort in the HTTP layer's pause makes no phantom attempt", async () => {
  const { m, pi } = await begin([failure(503, "Busy", { "retry-after": "50" })], {
    retry: { provider: { maxRetries: 1 } },
  });
  await until(async () => (await m.attempts()).length > 0);
  pi.send("abort");
  await expectCancelled(m, pi, ["error"]);
});

test.each([
  ["a reply", { breaks: "hang" }, "message_update", "cancelled", null],
  ["a tool", { command: "sleep 50" }, "tool_execution_start", "ok", "bash"],
  ["a backoff", UNAVAILABLE, "auto_retry_start", "error", null],
])("SIGTERM during %s is a cancellation", async (_during, step, event, outcome, tools) => {
  const { m, pi } = await begin([step], LONG_BACKOFF);
  await pi.seen(event);
  await stop(pi.child, "SIGTERM");
  expect(pluck(await m.attempts(), "outcome")).toEqual([outcome]);
  expect(pluck(await m.tasks(), "outcome", "tools_interrupted")).toEqual([["cancelled", tools]]);
});

test.each([
  ["a backoff", [{ command: "true" }, UNAVAILABLE], "auto_retry_start", ["ok", "error"]],
  ["a tool", [{ command: "sleep 3" }], "tool_execution_start", ["ok"]],
])(
  "SIGKILL during %s leaves an unfinished task with the attempts that had ended",
  async (_during, script, event, outcomes) => {
    const { m, pi } = await begin(script, LONG_BACKOFF);
    await pi.seen(event);
    await stop(pi.child, "SIGKILL");
    expect(pluck(await m.attempts(), "outcome", "source")).toEqual(outcomes.map((outcome) => [outcome, "live"]));
    expect(pluck(await m.tasks(), "outcome", "attempts", "duration_ms")).toEqual([
      ["unfinished", outcomes.length, null],
    ]);
  },
);

test("SIGKILL just as the last turn ends keeps its reply", async () => {
  const m = await piMachine([{}]);
  const killer = write(
    `${m.folder}/killer.ts`,
    `export default (pi) => pi.on("turn_end", () => process.kill(process.pid, "SIGKILL"));`,
  );
  const pi = m.start({ extensions: [EXTENSION, killer] });
  pi.send("prompt", { message: "Do the task." });
  await once(pi.child, "close");
  expect(pluck(await m.attempts(), "outcome", "source")).toEqual([["ok", "live"]]);
});
