import { cpSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { PRICES, writeAgentFolder } from "../../collector/demo/agent-folder.ts";
import { failure, PI_SHOWS_ERROR_RESPONSES, piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { EXTENSION, freePort, PI, until, write } from "../support/process.ts";

const REPLY_COST = (1200 * PRICES.input + 80 * PRICES.output) / 1e6;
const OVERFLOW = failure(400, "This model's maximum context length is 8192 tokens.");
const COMPACTS_ANYTHING = { compaction: { keepRecentTokens: 1 } };

test("two errors that pi retries past make a recovered task, with both retries native", async () => {
  const m = await piMachine([failure(429, "Too many requests"), UNAVAILABLE], {
    retry: { baseDelayMs: 50 },
    env: { PI_RETRACE_TEAM: "core" },
  });
  const pi = await m.runTask();

  expect(m.provider.requests).toHaveLength(3);
  const attempts = await m.attempts();
  expect(pluck(attempts, "trigger", "outcome", "attempt_no", "http_status", "failure_kind", "decision")).toEqual([
    ["initial", "error", 1, 429, "rate-limit", "retry"],
    ["native", "error", 2, 503, "unknown", "retry"],
    ["native", "ok", 3, null, null, null],
  ]);
  expect(pluck(attempts, "retry_no")).toEqual([0, ...pluck(pi.of("auto_retry_start"), "attempt")]);
  expect(pluck(attempts, "input_tokens")).toEqual([null, null, 1200]);
  expect(pluck(attempts, "cause_fingerprint")).toEqual([null, attempts[0].fingerprint, attempts[1].fingerprint]);
  expect(new Set(pluck(attempts, "call_id")).size).toBe(1);
  expect(attempts[2].wait_ms).toBeGreaterThanOrEqual(pi.of("auto_retry_start")[1].delayMs - 1);
  expect(attempts[0]).toMatchObject({
    endpoint_host: "127.0.0.1",
    pi_version: PI.version,
    max_retries: 3,
    stage: "request",
    mode: "enforce",
  });

  const [task, ...others] = await m.tasks();
  expect(others).toEqual([]);
  expect(task).toMatchObject({
    outcome: "recovered",
    calls: 1,
    attempts: 3,
    failed_attempts: 2,
    native_retries: 2,
    marker_retries: 0,
    team: "core",
    source: "live",
    wasted_cost_usd: null,
  });
  expect(task.cost_usd).toBeCloseTo(REPLY_COST, 10);
  expect(task.lost_ms).toBe(
    attempts[0].duration_ms + attempts[1].duration_ms + attempts[1].wait_ms + attempts[2].wait_ms,
  );
  expect(task.task_id).not.toBe(task.trace_id);
  expect(pi.notices()).toEqual([]);
});

test("a task that runs out of retries has failed, and the user is told", async () => {
  const m = await piMachine(Array(4).fill(UNAVAILABLE));
  const pi = await m.runTask();

  expect(m.provider.requests).toHaveLength(4);
  expect(pluck(await m.attempts(), "decision")).toEqual(["retry", "retry", "retry", "exhausted"]);
  expect(pluck(await m.tasks(), "outcome")).toEqual(["failed"]);
  expect(pi.notices()).toEqual([expect.stringContaining("Gave up after 3 retries")]);
});

test("with retries off, a retryable error is retry_disabled", async () => {
  const m = await piMachine([UNAVAILABLE], { retry: { enabled: false } });
  await m.runTask();
  expect(pluck(await m.attempts(), "decision", "max_retries")).toEqual([["retry_disabled", 0]]);
});

test("pi's count restarts with each call, and a failed tool fails no task", async () => {
  const m = await piMachine([UNAVAILABLE, { command: "exit 3" }, UNAVAILABLE], { retry: { maxRetries: 1 } });
  await m.runTask();

  const attempts = await m.attempts();
  expect(pluck(attempts, "trigger", "retry_no")).toEqual([
    ["initial", 0],
    ["native", 1],
    ["initial", 0],
    ["native", 1],
  ]);
  expect(pluck(await m.tasks(), "outcome", "calls")).toEqual([["recovered", 2]]);
  expect((await m.failures()).filter(({ stage }) => stage === "tool")).toMatchObject([
    { name: "bash", failure_kind: "tool", tool_call_id: "call_0", attempt_id: attempts[1].attempt_id },
  ]);
});

test("a task stays failed when a queued follow-up then succeeds", async () => {
  const m = await piMachine([{ ...failure(401, "No"), delayMs: 500 }]);
  const pi = m.start();
  pi.send("prompt", { message: "First." });
  await until(() => m.provider.requests.length === 1);
  pi.send("follow_up", { message: "Second." });
  await pi.seen("agent_settled");

  expect(pluck(await m.attempts(), "trigger", "outcome")).toEqual([
    ["initial", "error"],
    ["initial", "ok"],
  ]);
  expect(pluck(await m.tasks(), "outcome", "retries", "calls")).toEqual([["failed", 0, 2]]);
});

test("steering during the backoff does not hide the retry", async () => {
  const m = await piMachine([UNAVAILABLE], { retry: { baseDelayMs: 1000 } });
  const pi = m.start();
  pi.send("prompt", { message: "First." });
  await pi.seen("auto_retry_start");
  pi.send("steer", { message: "Also this." });
  await pi.seen("agent_settled");

  expect(pluck(await m.attempts(), "trigger")).toEqual(["initial", "native"]);
  expect(pluck(await m.tasks(), "outcome")).toEqual(["recovered"]);
});

test.runIf(PI_SHOWS_ERROR_RESPONSES)("HTTP-layer resends are attempts with the trigger provider", async () => {
  const atOnce = failure(503, "Service unavailable", { "retry-after-ms": "1" });
  const m = await piMachine([atOnce, UNAVAILABLE, atOnce, atOnce], { retry: { provider: { maxRetries: 2 } } });
  const pi = await m.runTask();

  expect(m.provider.requests).toHaveLength(5);
  expect(pi.of("auto_retry_start")).toHaveLength(1);
  expect(pluck(await m.attempts(), "trigger", "outcome", "retry_no", "http_status")).toEqual([
    ["initial", "error", 0, 503],
    ["provider", "error", 0, 503],
    ["provider", "error", 0, 503],
    ["native", "error", 1, 503],
    ["provider", "ok", 1, null],
  ]);
});

test("cache refreshes during a tool call are nothing", async () => {
  const model = { promptCache: { short: 11 }, cost: { input: 3000, output: 1, cacheRead: 0.1, cacheWrite: 3750 } };
  const m = await piMachine([{ command: "sleep 2.5" }], { model });
  await m.runTask({ args: ["--model", "direct/coder-fast"] });

  expect(m.provider.requests.length).toBeGreaterThan(2);
  expect(pluck(await m.attempts(), "trigger", "outcome")).toEqual([
    ["initial", "ok"],
    ["initial", "ok"],
  ]);
});

test("an overflow is compacted and tried again, and the summary's request is no attempt", async () => {
  const m = await piMachine([{}, OVERFLOW], { settings: COMPACTS_ANYTHING });
  const pi = m.start();
  await pi.prompt();
  await pi.prompt();

  expect(pluck((await m.attempts()).slice(1), "trigger", "decision", "attempt_no")).toEqual([
    ["initial", "compact", 1],
    ["compaction", null, 2],
  ]);
  const task = (await m.tasks())[1];
  expect(task.outcome).toBe("recovered");
  expect(task.compaction_cost_usd).toBeCloseTo((m.provider.requests.length - 3) * REPLY_COST, 10);
  expect(task.lost_ms).toBe(task.failed_ms + task.wait_ms + task.compaction_ms);
});

test("a length stop that pi compacts is repeated with no error", async () => {
  const m = await piMachine([{}, { finish: "length" }], { settings: COMPACTS_ANYTHING });
  const pi = m.start();
  await pi.prompt();
  await pi.prompt();

  expect(pluck((await m.attempts()).slice(1), "trigger", "outcome")).toEqual([
    ["initial", "ok"],
    ["compaction", "ok"],
  ]);
  expect(pluck(await m.tasks(), "outcome", "retries")).toEqual([
    ["ok", 0],
    ["ok", 1],
  ]);
});

test("a broken stream gets an estimate that no reported figure includes", async () => {
  const m = await piMachine([{ text: "x".repeat(400), breaks: "cut" }, { breaks: "garbage" }, UNAVAILABLE]);
  await m.runTask();

  const [cut, garbled, refused] = await m.attempts();
  expect(cut).toMatchObject({ stage: "stream", http_status: null, cost_usd: null });
  expect(cut.failure_kind).toBe(cut.error_text.includes("UND_ERR_SOCKET") ? "transport" : "unknown");
  expect(cut.estimated_cost_usd).toBeGreaterThan((100 * PRICES.output) / 1e6);
  expect(garbled).toMatchObject({ stage: "decode", failure_kind: "decode" });
  expect(refused.estimated_cost_usd).toBeNull();
  expect((await m.tasks())[0].cost_usd).toBeCloseTo(REPLY_COST, 10);
});

test.runIf(PI_SHOWS_ERROR_RESPONSES)("a refused connection is a transport failure of the request", async () => {
  const m = await piMachine();
  writeAgentFolder(m.folder, `http://127.0.0.1:${await freePort()}`, { retry: { enabled: false } });
  await m.runTask();
  expect(pluck(await m.attempts(), "stage", "failure_kind", "error_code")).toEqual([
    ["request", "transport", "ECONNREFUSED"],
  ]);
});

test("with no prices for the model, the cost is unknown rather than 0", async () => {
  const m = await piMachine([], { model: { cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } } });
  await m.runTask();
  expect(pluck(await m.tasks(), "cost_usd", "unpriced_attempts")).toEqual([[null, 1]]);
});

test("another extension that goes on after an error is the trigger extension", async () => {
  const m = await piMachine([failure(418, "Teapot")]);
  const other = write(
    `${m.folder}/other.ts`,
    `export default (pi) => pi.on("agent_before_settle", (event) => event.outcome === "error"
      ? { continue: true, entries: [{ type: "custom_message", customType: "nudge", content: "Go on.", display: false }] } : undefined);`,
  );
  await m.runTask({ extensions: [EXTENSION, other] });

  expect(pluck(await m.attempts(), "trigger", "decision")).toEqual([
    ["initial", "retry"],
    ["extension", null],
  ]);
  expect(pluck(await m.tasks(), "outcome")).toEqual(["recovered"]);
});

test("a new session in the same process is recorded, and two copies of the extension record once", async () => {
  const m = await piMachine();
  cpSync(dirname(EXTENSION), `${m.folder}/copy`, { recursive: true });
  const pi = m.start({ extensions: [EXTENSION, `${m.folder}/copy/pi-retrace.ts`] });
  await pi.prompt();
  pi.send("new_session");
  await until(() => pi.of("response").some(({ command }) => command === "new_session"));
  await pi.prompt();

  const tasks = await m.tasks();
  expect(pluck(tasks, "source")).toEqual(["live", "live"]);
  expect(tasks[0].session_id).not.toBe(tasks[1].session_id);
});
