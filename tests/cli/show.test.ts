import { expect, test } from "vitest";
import { machine } from "../support/machine.ts";
import { sqliteWith } from "../support/sqlite.ts";
import { capped, DOWN, GOOD, HOUR, NOON, SECOND, stories } from "../support/stories.ts";

async function shown({ records }, id = "last") {
  const m = machine({ TZ: "UTC" });
  await sqliteWith(records, m.paths.database);
  return (await m.cli(["show", id])).stdout;
}

test("a long task leads with what ended it, and folds its good attempts", async () => {
  const history = stories();
  const labels = { session_id: "s-1", ci_run_url: "https://ci.example/7", branch: "main" };
  history.task(NOON, [...Array(123).fill(GOOD), capped(HOUR)], { calls: 124, ...labels });
  const lines = (await shown(history)).split("\n");
  expect(lines.slice(1, 5)).toEqual([
    "Why         acme/big failed with a usage cap (429, quota) after 1 attempt.",
    "Error       429 quota",
    "Resets      2026-11-02 13:02:04 UTC",
    expect.stringMatching(/^What to do {2}Wait for the limit to reset/),
  ]);
  expect(lines).toEqual(
    expect.arrayContaining([
      "Session  s-1 on laptop",
      "CI run   https://ci.example/7, main",
      expect.stringMatching(/^ {2}pi-retrace resume \w{24}$/),
      "+0 ms         calls 1 to 123: 123 good attempts in 2 min 3 s",
    ]),
  );
  expect(lines.length).toBeLessThan(30);
});

test("each task of an episode shows how long its user was blocked in all", async () => {
  const history = stories();
  const first = history.task(NOON, [DOWN, DOWN, DOWN, DOWN], { session_id: "s" });
  const second = history.task(NOON + 60 * SECOND, [], { session_id: "s" });
  for (const { taskId } of [first, second]) {
    expect((await shown(history, taskId)).replace(/\s+/g, " ")).toContain(
      "Blocked 1 min 0 s from 2026-11-02 12:00 until a new prompt succeeded: 4 failed attempts in 2 tasks, 1 manual resume, 42.0 s idle",
    );
  }
});

test("a recovery wait and a fallback are on the timeline", async () => {
  const history = stories();
  const attempt = (recorder, trigger, atMs, more) => {
    recorder.expectRetry({ trigger });
    recorder.addAttempt({
      attempt_id: trigger,
      span_id: "1",
      startedAtMs: atMs,
      provider: "acme",
      model: "big",
      ...more,
    });
  };
  history.task(NOON, [{ ...DOWN, decision: "exhausted", next_step: "wait" }], {
    finish(recorder, atMs) {
      attempt(recorder, "recovery", atMs + 30 * SECOND, DOWN);
      attempt(recorder, "fallback", atMs + 31 * SECOND, { ...GOOD, provider: "zenith" });
      recorder.finish(atMs + 32 * SECOND);
    },
  });
  expect(await shown(history)).toMatch(
    /through a fallback model.*then recovery: wait\s+… recovery waited 30.0 s.*the same error.*… fell back to zenith \/ big/s,
  );
});

test("a task that is asleep shows as waiting, with its end", async () => {
  const history = stories();
  const sleeps = { ...capped(HOUR), next_attempt_at: "2099-01-01T08:30:00.000Z" };
  history.task(NOON, [GOOD, sleeps], { calls: 2, finish() {} });
  expect(await shown(history)).toMatch(
    /^Task \w+: waiting\n.*Waits until {2}2099-01-01 08:30.*lost \(0 ms in waits\) so far.*\nBlocked/s,
  );
});

test("a parent lists its children, and is the last task though they began later", async () => {
  const history = stories();
  const parent = history.task(NOON);
  const child = history.task(NOON + SECOND, [capped(HOUR)]);
  Object.assign(history.records.tasks.at(-1), { parent_task_id: parent.taskId, root_task_id: parent.taskId });
  expect(await shown(history)).toContain(`Children  ${child.taskId}: failed, acme / big, 1.0 s, 1.0 s lost`);
  expect(await shown(history, child.taskId)).toContain(`Parent   ${parent.taskId}`);
});
