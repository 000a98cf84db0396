// Recovery where the context is full: summaries that fail, and windows that differ.
import { describe, expect, test } from "vitest";
import { pluck } from "../support/machine.ts";
import { jsonLines, until } from "../support/process.ts";
import {
  A,
  ask,
  B,
  capFor,
  EMPTY_BALANCE,
  FALLBACK,
  HOUR_MS,
  jumpClock,
  OVERFLOW,
  outage,
  recoveryMachine,
  withClockJump,
} from "../support/recovery.ts";

const SLEEPS = { maxWaitMs: 100, recoverForMs: HOUR_MS, waitForResetMs: 6 * HOUR_MS };
const FALLS_BACK = { ...SLEEPS, fallbackModels: [FALLBACK] };
const COMPACTS = { settings: { compaction: { keepRecentTokens: 1 } }, retry: { maxRetries: 1 } };
/** pi retries a summary by itself, before we hear of the failure. */
const CAPPED = [capFor("5h"), capFor("5h")];
const SUMMARY = { text: "The gist of it." };

const isSummary = (body) => body.includes("summarization assistant");
/** The provider's log, with the requests for a summary marked. */
const log = (m) => m.bodies().map((body, index) => (isSummary(body) ? "summary " : "") + m.models()[index]);
const times = (count, line) => Array(count).fill(line);

/**
 * One task has gone well, and the second has been started. It will overflow, and then meet these answers.
 * Its summary takes two good requests: one for the history, and one for the turn under way.
 */
async function overflowing(answers, settings, launch) {
  const m = await recoveryMachine([{}, OVERFLOW, ...answers], settings, COMPACTS);
  m.provider.respond = ({ body }) => (isSummary(JSON.stringify(body)) ? SUMMARY : undefined);
  const pi = m.start(launch);
  await pi.prompt("Do the first task.");
  pi.send("prompt", { message: "Do the second task." });
  return [m, pi];
}

function expectCompactedCall(body) {
  expect(body).toContain(SUMMARY.text);
  expect(body).not.toContain("Do the first task.");
}

describe("the summary after an overflow", () => {
  test("outlasts an outage, which counts as blocked time", async () => {
    const [m, pi] = await overflowing(outage(4), SLEEPS);
    await pi.seen("agent_settled", 2);
    expect(log(m).slice(1)).toEqual([A, ...times(6, `summary ${A}`), A]);
    expectCompactedCall(m.bodies().at(-1));
    const [, task] = await m.tasks();
    expect([task.outcome, task.rescued_by]).toEqual(["recovered", "recovery"]);
    expect(task.lost_ms).toBeGreaterThanOrEqual(m.provider.requests[6].atMs - m.provider.requests[2].atMs);
  });

  test("sleeps until a cap resets", async () => {
    const [m, pi] = await overflowing(CAPPED, SLEEPS, withClockJump(6 * HOUR_MS));
    await until(() => pi.statuses().some(Boolean));
    await jumpClock(pi);
    await pi.seen("agent_settled", 2);
    expect(log(m).slice(1)).toEqual([A, ...times(4, `summary ${A}`), A]);
    expectCompactedCall(m.bodies().at(-1));
  });

  test("falls back, and the call follows it", async () => {
    const [m, pi] = await overflowing(CAPPED, FALLS_BACK);
    await pi.seen("agent_settled", 2);
    expect(log(m).slice(1)).toEqual([A, ...times(2, `summary ${A}`), ...times(2, `summary ${B}`), B]);
    expectCompactedCall(m.bodies().at(-1));
    const [, task] = await m.tasks();
    expect([task.outcome, task.rescued_by]).toEqual(["recovered", "fallback"]);
    expect(task.recovery_cost_usd).toBeCloseTo(3 * 0.0048, 6);
  });

  test("is not waited for after abort", async () => {
    const [m, pi] = await overflowing(CAPPED, SLEEPS);
    await until(() => pi.statuses().some(Boolean));
    pi.send("abort");
    await pi.seen("agent_settled", 2);
    expect(log(m).slice(1)).toEqual([A, ...times(2, `summary ${A}`)]);
    expect(pluck(await m.tasks(), "outcome")).toEqual(["ok", "cancelled"]);
  });

  test("that cannot be had before the deadline fails the task, with no further request", async () => {
    const m = await recoveryMachine([{}, OVERFLOW, ...outage(2), capFor("5h")], SLEEPS, COMPACTS);
    await m.print();
    const { code, stderr } = await m.print({ args: ["--continue"], env: { PI_RETRACE_DEADLINE_MS: "20m" } });
    expect([code, log(m).slice(1)]).toEqual([1, [A, ...times(3, `summary ${A}`)]]);
    expect(stderr).toMatch(/the request for its summary failed: .*daily usage limit/);
    expect((await m.tasks())[1]).toMatchObject({ outcome: "failed", attempts: 1, retry_at: expect.any(String) });
    expect((await m.cli(["check"])).code).toBe(75);
  });

  test("leaves the reply its room, though a reply that is kept reported a full context", async () => {
    const script = [{ text: "word ".repeat(500) }, { command: "true", inputTokens: 199_000 }, OVERFLOW, ...outage(2)];
    const settings = { compaction: { keepRecentTokens: 100, reserveTokens: 500 } };
    const m = await recoveryMachine(script, SLEEPS, { ...COMPACTS, settings });
    const pi = m.start();
    await pi.prompt();
    await pi.prompt("word ".repeat(500));
    const { messages, max_completion_tokens } = m.provider.requests.at(-1).body;
    expect(pluck(messages, "role")).toEqual(["system", "user", "user", "assistant", "tool"]);
    expect(max_completion_tokens).toBe(8192);
  });

  test("is in the request, and stays in the session, when a prompt has ended the wait", async () => {
    const [m, pi] = await overflowing(CAPPED, SLEEPS);
    await until(() => pi.statuses().some(Boolean));
    pi.send("prompt", { message: "I have raised the plan.", streamingBehavior: "steer" });
    await pi.seen("agent_settled", 2);
    expectCompactedCall(m.bodies().at(-1));
    expect(m.bodies().at(-1)).toContain("I have raised the plan.");
    await pi.prompt();
    expectCompactedCall(m.bodies().at(-1));
  });

  test.each([
    ["on", SLEEPS],
    ["off", {}],
  ])("is asked for again by /retries resume, with recovery %s", async (_state, settings) => {
    const [m, pi] = await overflowing([EMPTY_BALANCE, EMPTY_BALANCE], settings);
    await pi.seen("agent_settled", 2);
    const before = m.provider.requests.length;
    expect(pi.notices().at(-1)).toMatch(/the request for its summary failed.*\/retries resume/);
    await pi.prompt("/retries resume");
    expect(log(m).slice(before)).toEqual([...times(2, `summary ${A}`), A]);
    expectCompactedCall(m.bodies().at(-1));
  });

  test("hands its lists of files on to the next compaction", async () => {
    const m = await recoveryMachine(
      [{ toolName: "read", input: { path: "models.json" } }, {}, OVERFLOW, ...outage(2)],
      SLEEPS,
      COMPACTS,
    );
    const pi = m.start();
    for (let task = 0; task < 3; task++) await pi.prompt();
    await ask(pi, "compact");
    const compactions = jsonLines(m.sessionFiles()[0]).filter(({ type }) => type === "compaction");
    expect(compactions.map(({ details }) => details.readFiles)).toEqual([["models.json"], ["models.json"]]);
  });
});

describe("a context that is nearly full", () => {
  test("moves to a fallback of the same size at a cap, and is compacted there", async () => {
    const m = await recoveryMachine([], FALLS_BACK, COMPACTS);
    m.scriptModels({
      [A]: [{ command: "true", inputTokens: 190_000 }, ...times(20, capFor("5h"))],
      [B]: [{ inputTokens: 190_000 }],
    });
    const pi = await m.runTask();
    expect(log(m)).toEqual([A, ...times(2, `summary ${A}`), A, B, `summary ${B}`]);
    expect(pi.notices()[0]).toContain(`Switched to ${FALLBACK}`);
    expect(pluck(await m.tasks(), "outcome")).toEqual(["recovered"]);
  });

  test("is compacted on a larger fallback, so that it fits the user's model again", async () => {
    const m = await recoveryMachine([], FALLS_BACK, COMPACTS);
    m.editModels(({ relay }) => Object.assign(relay.models[0], { contextWindow: 64_000 }));
    m.scriptModels({ [A]: [capFor("1h")], [B]: [{ command: "kill -USR2 $PPID", inputTokens: 110_000 }, SUMMARY] });
    await m.runTask(withClockJump(2 * HOUR_MS));
    expect(log(m)).toEqual([A, B, `summary ${B}`, A]);
    expect(m.bodies()[3]).toContain(SUMMARY.text);
  });

  test("stays on a larger fallback if it cannot be compacted", async () => {
    const m = await recoveryMachine([], FALLS_BACK, { settings: { compaction: { enabled: false } } });
    m.editModels(({ relay }) => Object.assign(relay.models[0], { contextWindow: 64_000 }));
    m.scriptModels({ [A]: [capFor("1h")], [B]: [{ command: "kill -USR2 $PPID", inputTokens: 110_000 }] });
    const pi = await m.runTask(withClockJump(2 * HOUR_MS));
    expect(log(m)).toEqual([A, B, B]);
    expect(m.provider.requests[2].body.max_tokens).toBe(8192);
    expect(pi.notices().at(-1)).toContain("the conversation has outgrown");
  });

  test("leaves a last reply that is larger than the user's model takes as the task's answer", async () => {
    const m = await recoveryMachine([], FALLS_BACK, COMPACTS);
    m.editModels(({ relay }) => Object.assign(relay.models[0], { contextWindow: 64_000 }));
    m.scriptModels({ [A]: [capFor("1h")], [B]: [{ inputTokens: 110_000 }] });
    const { code, stdout } = await m.print();
    expect([code, stdout, log(m)]).toEqual([0, "Done.\n", [A, B, `summary ${B}`]]);
    expect(pluck(await m.tasks(), "outcome")).toEqual(["recovered"]);
  });
});
