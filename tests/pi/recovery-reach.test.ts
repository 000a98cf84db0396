// Caps with no reset to believe, doubtful stops, and the limits on money and time.
import { describe, expect, test } from "vitest";
import { failure, PI_SHOWS_ERROR_RESPONSES, pluck } from "../support/machine.ts";
import { EXTENSION, PI, until } from "../support/process.ts";
import {
  A,
  ask,
  B,
  CAP_WITH_NO_RESET,
  capFor,
  FALLBACK,
  HOUR_MS,
  jumpClock,
  recoveryMachine,
  throttleFor,
  withClockJump,
} from "../support/recovery.ts";

const SLEEPS = { maxWaitMs: 100, recoverForMs: HOUR_MS, waitForResetMs: 6 * HOUR_MS };
const SHARES = { ...SLEEPS, shareWaits: true };
const FALLS_BACK = { ...SLEEPS, fallbackModels: [FALLBACK] };

describe("a cap that names no reset", () => {
  test("is probed at growing intervals, with the same request, until it is lifted", async () => {
    const m = await recoveryMachine(Array(2).fill(CAP_WITH_NO_RESET), SLEEPS);
    await m.runTask();
    expect(m.bodies()).toEqual(Array(3).fill(m.bodies()[0]));
    expect(m.gapsMs()[0]).toBeGreaterThanOrEqual(300);
    expect(m.gapsMs()[1]).toBeGreaterThanOrEqual(600);
    expect(pluck(await m.attempts(), "wait_reason")).toEqual([null, "probe", "probe"]);
  });

  test("is probed by one process for all", async () => {
    const m = await recoveryMachine([], SHARES, { retry: { baseDelayMs: 20 } });
    m.provider.respond = () => CAP_WITH_NO_RESET;
    const all = [m.start(), m.start(), m.start()];
    await Promise.all(all.map((pi) => ask(pi, "get_state")));
    for (const [place, pi] of all.entries()) pi.send("prompt", { message: `Do task ${place}.` });
    const probes = () => m.provider.requests.filter((_, index) => m.bodies().indexOf(m.bodies()[index]) < index);
    const { atMs } = await until(() => probes()[2]);
    // On its own, each would have probed after the first pause of 600 ms.
    expect(atMs - m.provider.requests[0].atMs).toBeGreaterThanOrEqual(3 * 600);
  });
});

test("a cap that is lifted early holds no new session, whose reply wakes all that sleep", async () => {
  const m = await recoveryMachine([capFor("4h"), capFor("4h")], SHARES);
  const sleepers = await Promise.all([m.startWaiting(), m.startWaiting()]);
  expect((await m.print()).stdout).toBe("Done.\n");
  await Promise.all(sleepers.map((pi) => pi.seen("agent_settled")));
  expect(m.provider.requests).toHaveLength(5);
});

test.runIf(PI_SHOWS_ERROR_RESPONSES)("a cache refresh during a shared wait is not taken for the request", async () => {
  const throttled = failure(429, "Too many requests", { "retry-after": "100" });
  const model = { promptCache: { short: 12 }, cost: { input: 300, output: 1, cacheRead: 1, cacheWrite: 375 } };
  const m = await recoveryMachine([], { shareWaits: true }, { model });
  const isRefresh = ({ body }) => (body.max_tokens ?? body.max_completion_tokens) === 1;
  const posted = Promise.withResolvers();
  const script = [{ command: "true", inputTokens: 100_000, after: posted.promise }, throttleFor("100s"), throttled];
  m.provider.respond = (request) => (isRefresh(request) ? {} : script.shift());
  const other = m.start();
  await ask(other, "get_state");
  const pi = m.start();
  pi.send("prompt", { message: "Do the task." });
  await until(() => m.provider.requests.length > 0);
  other.send("prompt", { message: "Do another." });
  posted.resolve(await until(() => other.statuses().some(Boolean)));
  await until(() => pi.statuses().some(Boolean) && m.provider.requests.some(isRefresh));
  pi.send("prompt", { message: "Go now.", streamingBehavior: "steer" });
  await until(() => pi.errorTexts().length > 0);
  expect((await m.attempts()).at(-1)).toMatchObject({ http_status: 429, retry_after_ms: 100_000 });
});

test("a doubtful stop gets two more tries, but only from a model that has answered", async () => {
  const [bare, expired] = [{ status: 400, body: "" }, failure(401, "token expired")];
  const m = await recoveryMachine([bare, {}, bare, {}, expired, expired, {}, expired, expired, expired], SLEEPS);
  const pi = m.start();
  for (let task = 0; task < 5; task++) await pi.prompt();
  expect(m.provider.requests).toHaveLength(10);
  expect(pluck(await m.tasks(), "outcome", "attempts")).toEqual([
    ["failed", 1],
    ["ok", 1],
    ["recovered", 2],
    ["recovered", 3],
    ["failed", 3],
  ]);
});

describe("money", () => {
  // $0.30 a reply.
  const COSTLY = { command: "true", inputTokens: 99_600 };

  test("once the budget is spent the task waits for the user's model, and the reports give the sum", async () => {
    const m = await recoveryMachine([], { ...FALLS_BACK, recoveryBudgetUsd: 0.5 });
    m.scriptModels({ [A]: [capFor("5h"), capFor("5h")], [B]: Array(9).fill(COSTLY) });
    const pi = await m.startWaiting(withClockJump(6 * HOUR_MS));
    await jumpClock(pi);
    await pi.seen("agent_settled");
    expect(m.models()).toEqual([A, B, B, A, A]);
    expect(pi.notices().filter((text) => text.includes("recoveryBudgetUsd"))).toEqual([
      expect.stringMatching(/spent \$0\.60* of its \$0\.50*/),
    ]);
    await pi.quit();
    expect((await m.tasks())[0].recovery_cost_usd).toBeCloseTo(0.6, 6);
    expect((await m.cli(["report", "--until", "2100-01-01"])).stdout).toMatch(/Recovery.*\$0\.60/i);
    const check = await m.cli(["check", "--max-retry-cost-usd", "0.01"]);
    expect([check.code, check.stdout]).toEqual([1, expect.stringContaining("$0.60")]);
  });

  test("a reply that is cut every time is sent six times", async () => {
    const m = await recoveryMachine(Array(20).fill({ text: "word ".repeat(2000), breaks: "cut" }), SLEEPS);
    const { code, stderr } = await m.print();
    expect([code, m.provider.requests.length]).toEqual([1, 6]);
    expect(stderr).toContain("broke off after output that is paid for");
  });
});

describe("time", () => {
  async function expectToBeRunAgain(m, hours) {
    const { code, stdout } = await m.cli(["check", "--json"]);
    expect([code, Math.round((Date.parse(JSON.parse(stdout).retry_at) - Date.now()) / HOUR_MS)]).toEqual([75, hours]);
  }

  test("a wait that would end after the deadline is not begun", async () => {
    const m = await recoveryMachine([capFor("5h")], SLEEPS);
    const { code, stderr } = await m.print({ env: { PI_RETRACE_DEADLINE_MS: "20m" } });
    expect([code, m.provider.requests.length]).toEqual([1, 1]);
    expect(stderr).toContain("after the deadline");
    await expectToBeRunAgain(m, 5);
  });

  test("a child inherits the deadline", async () => {
    const command = `PI_RETRACE_DEADLINE_MS=9h "${process.execPath}" "${PI.cli}" -e "${EXTENSION}" --no-session -p Help. </dev/null`;
    const m = await recoveryMachine([{ command }, capFor("5h")], SLEEPS);
    await m.print({ env: { PI_RETRACE_DEADLINE_MS: "20m" } });
    expect(m.bodies().slice(2)).toEqual([expect.stringContaining("after the deadline")]);
  });

  test("SIGTERM in a wait leaves the time to try again", async () => {
    const m = await recoveryMachine([capFor("5h")], SLEEPS);
    const { child, ended } = await m.printUntilWaiting();
    child.kill("SIGTERM");
    await ended;
    await expectToBeRunAgain(m, 5);
  });

  test("turning recovery off during a wait ends the task on its error", async () => {
    const m = await recoveryMachine([capFor("5h")], SLEEPS);
    const { ended } = await m.printUntilWaiting();
    await m.cli(["auto", "off"]);
    const { code, stderr } = await ended;
    expect([code, m.provider.requests.length]).toEqual([1, 1]);
    expect(stderr).toContain("daily usage limit");
    expect(stderr).toContain("Stopped waiting");
    expect(pluck(await m.tasks(), "outcome", "waiting_until")).toEqual([["failed", null]]);
  });
});
