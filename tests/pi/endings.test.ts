// Runs that end in ways for which pi shows no error, or no task at all.
import { expect, test } from "vitest";
import { failure, piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { stop, until } from "../support/process.ts";

const OVERFLOW = failure(400, "This model's maximum context length is 8192 tokens.");
const COMPACTS_ANYTHING = { compaction: { keepRecentTokens: 1 } };

test.each(["SIGTERM", "SIGHUP"])(
  "%s while the provider hangs is named, and the time counts as lost",
  async (signal) => {
    const m = await piMachine([{ breaks: "hang" }]);
    const pi = m.start();
    pi.send("prompt", { message: "Do the task." });
    await pi.seen("message_update");
    await stop(pi.child, signal);

    const [[attempt], [task]] = [await m.attempts(), await m.tasks()];
    expect(task).toMatchObject({ outcome: "cancelled", cancelled_by: "signal", stalled_ms: attempt.duration_ms });
    expect(task.lost_ms).toBe(task.stalled_ms);
    expect(task.lost_ms).toBeGreaterThan(0);
  },
);

test("the user's abort is named, and loses no time", async () => {
  const m = await piMachine([{ breaks: "hang" }]);
  const pi = m.start();
  pi.send("prompt", { message: "Do the task." });
  await pi.seen("message_update");
  pi.send("abort");
  await pi.seen("agent_settled");
  expect(pluck(await m.tasks(), "cancelled_by", "stalled_ms", "lost_ms")).toEqual([["user", null, 0]]);
});

test.each([
  ["no key", ["--model", "anthropic/claude-sonnet-4-5"], "auth", "No API key found for anthropic."],
  ["a mistyped model", ["--model", "relya/coder-larg"], "misconfigured", 'Model "relya/coder-larg" not found'],
])("a run with %s is a failed task, and the last one shown", async (_with, args, errorClass, text) => {
  const m = await piMachine([], {
    env: { ANTHROPIC_API_KEY: "", ANTHROPIC_OAUTH_TOKEN: "", ANTHROPIC_AUTH_TOKEN: "" },
  });
  await m.print();
  expect((await m.print({ args })).code).toBe(1);

  expect(m.provider.requests).toHaveLength(1);
  const tasks = await m.tasks();
  expect(pluck(tasks, "outcome", "attempts")).toEqual([
    ["ok", 1],
    ["failed", 0],
  ]);
  const cause = { stage: "setup", error_class: errorClass, error_text: expect.stringContaining(text) };
  expect(await m.failures()).toMatchObject([{ task_id: tasks[1].task_id, ...cause }]);
  expect((await m.cli(["show", "last"])).stdout.replace(/\s+/g, " ")).toContain(text);
});

test("a run that fails after it began, or that only lists the models, is no failed start", async () => {
  const m = await piMachine([failure(401, "No")]);
  expect((await m.print()).code).toBe(1);
  await m.print({ args: ["--list-models"] });
  expect(pluck(await m.tasks(), "attempts")).toEqual([1]);
});

test.each([
  ["has no content", { text: "" }, "empty"],
  ["announces a tool call and holds none", { finish: "tool_calls" }, "empty"],
  ["is cut off by the output limit", { finish: "length" }, "truncated"],
])("a last reply that %s is no answer, and the outcome stays ok", async (_that, step, noAnswer) => {
  const m = await piMachine([step], { model: { maxTokens: 80 } });
  await m.runTask();
  expect(pluck(await m.tasks(), "outcome", "no_answer")).toEqual([["ok", noAnswer]]);
});

test("an overflow whose summary cannot be had ends on the summary's error", async () => {
  const script = [{}, OVERFLOW, ...Array(8).fill(UNAVAILABLE)];
  const m = await piMachine(script, { settings: COMPACTS_ANYTHING });
  const pi = m.start();
  await pi.prompt();
  await pi.prompt();
  expect(pluck(await m.tasks(), "outcome")).toEqual(["ok", "failed"]);
  expect(pluck(await m.failures(), "stage", "http_status", "error_class")).toEqual([
    ["request", 400, "overflow"],
    ["compaction", 503, "transient"],
  ]);
});

test("the tasks' money adds up to pi's own total, with a compaction between tasks and cache refreshes", async () => {
  const model = { promptCache: { short: 11 }, cost: { input: 3000, output: 1, cacheRead: 0.1, cacheWrite: 3750 } };
  const m = await piMachine([{ command: "sleep 1.5" }], { model, settings: COMPACTS_ANYTHING });
  const pi = m.start({ args: ["--model", "direct/coder-fast"] });
  const ask = (command) => {
    pi.send(command);
    return until(() => pi.of("response").find((response) => response.command === command));
  };
  await pi.prompt();
  await ask("compact");
  const { cost } = (await ask("get_session_stats")).data;

  const [task] = await m.tasks();
  expect(task.cost_usd).toBeCloseTo(7.20016, 8);
  expect(task.other_cost_usd).toBeGreaterThan(7.2);
  expect(task.cost_usd + task.other_cost_usd).toBeCloseTo(cost, 8);
});

test("in CI, a task names its run and its commit", async () => {
  const env = {
    GITHUB_ACTIONS: "true",
    GITHUB_SERVER_URL: "https://git.example.com",
    GITHUB_REPOSITORY: "acme/shop",
    GITHUB_RUN_ID: "4711",
    GITHUB_SHA: "c0ffee".padEnd(40, "0"),
    GITHUB_REF_NAME: "main",
  };
  const m = await piMachine([], { env });
  await m.print();
  expect(pluck(await m.tasks(), "ci_run_id", "ci_run_url", "commit", "branch")).toEqual([
    ["4711", "https://git.example.com/acme/shop/actions/runs/4711", env.GITHUB_SHA, "main"],
  ]);
});

test("an absurd Retry-After loses no attempt, and the task counts once", async () => {
  const m = await piMachine([failure(429, "Too many requests", { "retry-after": "1798000000000000" })]);
  await m.print({}, "Do the task.");
  expect(new Set(pluck(await m.attempts(), "source"))).toEqual(new Set(["live"]));
  expect(await m.attempts()).toHaveLength(m.provider.requests.length);
  expect(await m.tasks()).toHaveLength(1);
});
