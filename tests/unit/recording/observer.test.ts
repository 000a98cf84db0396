// What recovery tells the observers, with no recovery and no pi.
import { hostname } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { configReader } from "../../../core/config/load.ts";
import { PARENT_VARIABLE } from "../../../core/config/parent-task.ts";
import { pathsIn } from "../../../core/config/paths.ts";
import { ALIVE_FOR_MS, livenessOf } from "../../../core/recording/liveness.ts";
import { addEntry, noRecords } from "../../../core/recording/records.ts";
import { resourceFromEnvironment, toOutgoing } from "../../../core/spans/tracer.ts";
import { coveredMs } from "../../../extension/recording/children.ts";
import { SessionObserver } from "../../../extension/recording/session-observer.ts";
import { fakeClock } from "../../support/fake-clock.ts";
import { importedSteps } from "../../support/importing.ts";
import { pluck, scratchFolder } from "../../support/machine.ts";
import { user } from "../../support/session-file.ts";

const HOUR_MS = 3_600_000;
const MODEL = { provider: "p", id: "m", cost: { input: 1, output: 1, cacheRead: 1 } };
const THROTTLE = { provider: "p", model: "m", reason: "rate_limit", error_class: "throttle", http_status: 429 };
const GOOD = {
  stopReason: "stop",
  content: [{ type: "text", text: "Done." }],
  usage: { input: 1, cost: { total: 2 } },
};
const failed = (errorMessage) => ({ stopReason: "error", errorMessage, content: [] });

/** `file` gathers the steps of the session file that pi and the observer would write. */
function observing(agentFolder = scratchFolder()) {
  const [clock, records, file] = [fakeClock("2026-03-01T10:00:01.000Z"), noRecords(), [user]];
  const config = configReader(pathsIn(agentFolder));
  const append = (entry) => {
    const timestamp = new Date(clock.now()).toISOString();
    file.push({ entry: () => ({ ...entry, timestamp }) });
  };
  const around = {
    clock,
    config,
    reloadConfig: config,
    host: { version: "1", agentFolder },
    retrySettings: () => ({ maxRetries: 5 }),
    write: (entry) => addEntry(records, entry),
    noteInSession: (customType, data) => append({ type: "custom", customType, data }),
    guarded: (work) => work(),
  };
  const sessionManager = {
    getEntries: () => [],
    getEntry: () => undefined,
    getLeafId: () => null,
    getSessionId: () => "s",
    getSessionFile: () => "/home/a/s.jsonl",
  };
  const ctx = { cwd: "/home/a/shop", model: MODEL, modelRegistry: { find: () => MODEL }, sessionManager };
  const session = new SessionObserver(around, ctx);
  onTestFinished(() => session.close(ctx));
  const task = session.beginRun(ctx);

  async function answer(fields, { status = 200, ...handling } = {}) {
    const message = { role: "assistant", provider: "p", model: "m", timestamp: clock.now(), ...fields };
    task.turn.noteRequest();
    await clock.advance(100);
    task.turn.noteResponse({ status, headers: { "retry-after": "7" } });
    const reply = task.endReply(message, ctx);
    append({ type: "message", message });
    return task.recordReply(reply, ctx, handling);
  }
  async function wait(ms, why, cause) {
    task.noteWait({ untilMs: clock.now() + ms, why, cause });
    await clock.advance(ms);
    task.endWait();
  }
  const beginTurn = () => task.beginTurn(ctx);
  const end = () => session.endTask(false, ctx);
  return { ...records, clock, ctx, session, task, file, append, beginTurn, answer, wait, end };
}

test("a waiting task says so until its heartbeats stop, as another machine sees it", async () => {
  const o = observing();
  o.beginTurn();
  const untilMs = o.clock.now() + 5 * HOUR_MS;
  o.task.noteWait({ untilMs, why: "shared", cause: THROTTLE });
  await o.clock.advance(HOUR_MS);

  const status = { ...o.tasks.at(-1), host: `not ${hostname()}` };
  expect(status).toMatchObject({ waiting_for: "rate_limit", wait_reason: "shared", wait_ms: HOUR_MS, attempts: 0 });
  expect(Date.parse(status.waiting_until)).toBe(untilMs);
  expect([0, ALIVE_FOR_MS].map((laterMs) => livenessOf(status, o.clock.now() + laterMs))).toEqual(["waiting", "gone"]);

  o.task.endWait();
  const statuses = o.tasks.length;
  await o.clock.advance(HOUR_MS);
  expect([o.tasks.length, livenessOf(o.tasks.at(-1), o.clock.now())]).toEqual([statuses, "unknown"]);
  expect(new Set(pluck(o.tasks, "span_id")).size).toBe(statuses);
});

test("a cache refresh around a shared wait is not taken for the request", async () => {
  const o = observing();
  o.beginTurn();
  o.task.noteWait({ untilMs: o.clock.now() + 40_000, why: "shared", cause: THROTTLE });
  o.task.turn?.noteRequest();
  await o.clock.advance(40_000);
  o.task.endWait();
  o.task.turn.noteResponse({ status: 200, headers: {} });
  const attempt = await o.answer(failed("Too many requests"), { status: 429 });
  expect(attempt).toMatchObject({ http_status: 429, retry_after_ms: 7000, wait_ms: 40_000, duration_ms: 100 });
  expect(o.attempts).toHaveLength(1);
});

test("a task that gives up at the deadline has failed, and says when to try again", async () => {
  const o = observing();
  o.beginTurn();
  await o.answer(failed("503: Busy"), { status: 503, dueRetry: "recovery" });
  o.task.giveUp(Date.parse("2026-03-01T15:00:00.000Z"));
  const expected = [["failed", "2026-03-01T15:00:00.000Z"]];
  expect(pluck([o.end()], "outcome", "retry_at")).toEqual(expected);
  expect(pluck((await importedSteps(o.file)).tasks, "outcome", "retry_at")).toEqual(expected);
});

test("a shared wait, a summary of recovery's and a fallback are the same live and on import", async () => {
  const o = observing();
  o.task.noteModel({ onFallback: false, free: false });
  o.beginTurn();
  await o.wait(40_000, "shared", THROTTLE);
  await o.answer(failed("400: prompt is too long"), { status: 400, decision: "compact" });

  o.session.beginCompaction({ reason: "overflow", willRetry: true }, o.ctx);
  await o.clock.advance(14_000);
  o.session.failCompaction("Summarization failed: 503: Busy", o.ctx);
  o.task.compactions.beginOwn();
  await o.wait(5000, "backoff");
  o.task.noteModel({ onFallback: true, free: false });
  await o.clock.advance(1000);
  o.task.compactions.endOwn({ summary: "So far.", costUsd: 0.5 });
  o.append({ type: "compaction", usage: { cost: { total: 0.5 } } });
  o.task.expectRetry({ trigger: "fallback" });
  o.beginTurn();
  await o.answer({ ...GOOD, model: "other" });

  const live = { ...o, tasks: [o.end()] };
  expect(o.session.lastBlockedMs).toBe(60_100);
  for (const { tasks, attempts, failures } of [live, await importedSteps(o.file)]) {
    expect(tasks).toMatchObject([
      { rescued_by: "fallback", wait_ms: 40_000, compaction_ms: 20_000, lost_ms: 60_100, other_cost_usd: null },
    ]);
    expect(pluck(tasks, "compaction_cost_usd", "recovery_cost_usd")).toEqual([[0.5, 2.5]]);
    expect(pluck(attempts, "trigger", "wait_reason", "on_fallback")).toEqual([
      ["initial", "shared", null],
      ["fallback", null, 1],
    ]);
    const delays = failures.filter(({ stage }) => stage === "wait" || stage === "compaction");
    expect(pluck(delays, "stage", "duration_ms", "error_class")).toEqual([
      ["wait", 40_000, "throttle"],
      ["compaction", 14_000, "transient"],
      ["wait", 5000, "transient"],
    ]);
  }
});

test("a request of a codemode script that fails is a failure, live and on import", async () => {
  const o = observing();
  o.beginTurn();
  await o.answer({ ...GOOD, stopReason: "toolUse", content: [{ type: "toolCall" }] });
  const row = { id: "t/1", name: "models.classify", args: "judge/small/v2", error: "429: Slow down", durationMs: 9.4 };
  const details = {
    calls: [
      { ...row, status: "error" },
      { ...row, id: "t/2", status: "ok" },
    ],
  };
  o.task.tools.end({ toolCallId: "t", toolName: "codemode", isError: false, result: { details } });
  o.append({ type: "message", message: { role: "toolResult", toolCallId: "t", toolName: "codemode", details } });
  for (const { failures } of [o, await importedSteps(o.file)]) {
    expect(pluck(failures, "stage", "name", "provider", "model", "http_status", "duration_ms")).toEqual([
      ["tool", "models.classify", "judge", "small/v2", 429, 9],
    ]);
  }
});

test("the link for children is offered only while tools run, and only while it is clear whose they are", () => {
  const [one, other] = [observing(), observing()];
  const endTool = ({ task }) => task.tools.end({ toolCallId: "t", toolName: "bash" });
  const inherited = process.env[PARENT_VARIABLE];
  one.task.tools.begin("t", "bash");
  expect(process.env[PARENT_VARIABLE]).toContain(one.tasks[0].task_id);
  other.task.tools.begin("t", "bash");
  expect(process.env[PARENT_VARIABLE]).toBe(inherited);
  endTool(one);
  expect(process.env[PARENT_VARIABLE]).toContain(other.tasks[0].task_id);
  endTool(other);
  expect(process.env[PARENT_VARIABLE]).toBe(inherited);
});

test("time in which several children were blocked counts once", () => {
  // biome-ignore format: a list of ranges
  expect(coveredMs([[50, 60], [10, 30], [12, 15], [20, 40]])).toBe(40);
});

test("a task has its sender's settings, and its paths are in no span that leaves the machine", () => {
  const task = observing().end();
  expect(JSON.parse(task.settings)).toMatchObject({ recoverForMs: 0, fallbackModels: [], retry: { maxRetries: 5 } });
  expect([task.folder, task.session_file]).toEqual(["/home/a/shop", "/home/a/s.jsonl"]);
  const outgoing = toOutgoing({ kind: "tasks", record: task }, resourceFromEnvironment().attributes);
  expect(JSON.stringify(outgoing)).not.toMatch(/\/home\/a|process_id/);
});
