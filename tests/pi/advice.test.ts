// Each test plays a fault on real pi, runs the command that the advice prints, and plays the fault again.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { failure, piMachine, UNAVAILABLE } from "../support/machine.ts";
import { until, write } from "../support/process.ts";

/**
 * The provider gives `error` for `lengthMs` from the first request. The user resumes at once up to `hastyResumes`
 * times, and then waits for the fault to end. The counts are pi's and the provider's own.
 */
async function play(m, { error, lengthMs, hastyResumes = 0 }) {
  const { script, requests } = m.provider;
  requests.length = 0;
  script.push(...Array(100).fill(error));
  const pi = m.start();
  const over = until(() => requests[0]).then(async ({ atMs }) => {
    await sleep(atMs + lengthMs - Date.now());
    script.length = 0;
  });
  let failedTasks = 0;
  for (await pi.prompt(); pi.of("turn_end").at(-1).message.stopReason === "error"; await pi.prompt("continue")) {
    if (++failedTasks > hastyResumes) await over;
  }
  await pi.quit();
  return { failedTasks, requests: requests.length };
}

async function followAdvice(m, setting, fault) {
  const before = await play(m, fault);
  const advice = (await m.json(["report", "advice"])).rows.find((row) => row.setting === setting);
  expect((await m.cli(advice.command.split(" ").slice(1))).code).toBe(0);
  const after = await play(m, fault);
  const measured = {
    // A resume follows each failed task.
    resumes_saved: before.failedTasks - after.failedTasks,
    tasks_saved: Math.sign(before.failedTasks) - Math.sign(after.failedTasks),
    extra_requests: after.requests - before.requests,
  };
  return { advice, measured };
}

// pi's retries come 0.3, 0.9 and 2.1 s after the first request. A fourth would come at 4.5 s, and a fifth at 9.3 s.
const OUTAGE = { error: UNAVAILABLE, lengthMs: 7000, hastyResumes: 1 };
const withSlowRetries = () => piMachine([], { retry: { baseDelayMs: 300 } });

test("more retries, and recovery, save the predicted tasks for the predicted requests", async () => {
  const [retries, recovery] = await Promise.all([
    followAdvice(await withSlowRetries(), "retry.maxRetries", OUTAGE),
    followAdvice(await withSlowRetries(), "recoverForMs", OUTAGE),
  ]);
  expect(retries.advice).toMatchObject({ value: 5, tasks_saved: 1, resumes_saved: 2, extra_requests: -3 });
  expect(retries.measured).toEqual({ tasks_saved: 1, resumes_saved: 2, extra_requests: -3 });

  // Recovery's pauses are random. The advice gives the most requests, and long pauses need one fewer.
  expect(recovery.advice).toMatchObject({ value: 30_000, tasks_saved: 1, resumes_saved: 2, extra_requests: -3 });
  expect(recovery.measured).toEqual({ tasks_saved: 1, resumes_saved: 2, extra_requests: expect.toBeOneOf([-3, -4]) });
});

test("a wait for a cap's reset saves the predicted task for no more requests", async () => {
  const m = await piMachine();
  write(m.paths.settings, { maxWaitMs: 500 });
  const cap = failure(429, {
    type: "usage_limit_reached",
    message: "The usage limit has been reached",
    resets_in_seconds: 2,
  });
  const { advice, measured } = await followAdvice(m, "waitForResetMs", { error: cap, lengthMs: 1500 });
  expect(advice).toMatchObject({ value: 900_000, tasks_saved: 1, extra_requests: 0 });
  expect(measured).toEqual({ tasks_saved: 1, resumes_saved: 1, extra_requests: 0 });
});

test("probing a cap that names no reset saves the predicted task, within the predicted requests", async () => {
  // Probes come 1.5 and 4.5 s after the first request.
  const m = await piMachine([], { retry: { baseDelayMs: 50 } });
  const cap = failure(429, { type: "usage_limit_reached", message: "The usage limit has been reached" });
  const { advice, measured } = await followAdvice(m, "waitForResetMs", { error: cap, lengthMs: 2500 });
  expect(advice).toMatchObject({ value: 900_000, tasks_saved: 1, text: expect.stringContaining("probed") });
  expect(measured.tasks_saved).toBe(1);
  expect(measured.extra_requests).toBeLessThanOrEqual(advice.extra_requests);
});
