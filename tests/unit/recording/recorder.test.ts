import * as fc from "fast-check";
import { expect, test } from "vitest";
import { episodesOf } from "../../../core/recording/episodes.ts";
import { addEntry, noRecords } from "../../../core/recording/records.ts";
import { TaskRecorder } from "../../../core/recording/task-recorder.ts";
import { FINAL_REVISION, unfinishedTask } from "../../../core/recording/totals.ts";
import { pluck } from "../../support/machine.ts";

const START_MS = Date.parse("2026-12-01T08:00:00Z");
const [OWN, PAID, SUBSCRIBED] = [
  { model: "a", choice: { onFallback: false, free: false } },
  { model: "b", choice: { onFallback: true, free: false } },
  { model: "c", choice: { onFallback: true, free: true } },
];
const THROTTLE = { provider: "p", model: "a", reason: "rate_limit", error_class: "throttle", http_status: 429 };

/** Each attempt takes a second and costs a dollar. */
function recording() {
  const records = noRecords();
  const start = { taskId: "t", traceId: "1", spanId: "2", parentSpanId: null, atMs: START_MS, labels: {} };
  const recorder = new TaskRecorder({ ...start, context: { parent_task_id: "p" } }, (entry) =>
    addEntry(records, entry),
  );
  let nowMs = START_MS;
  const attempt = (seen) => {
    const id = `attempt ${records.attempts.length}`;
    const timing = { startedAtMs: nowMs, duration_ms: 1000 };
    recorder.addAttempt({ attempt_id: id, span_id: id, provider: "p", cost_usd: 1, ...timing, ...seen });
    nowMs += 1000;
  };
  return {
    ...records,
    recorder,
    ok: (on, more = {}) => attempt({ ...on, outcome: "ok", ...more }),
    fail: (on, dueRetry, more = {}) => attempt({ ...on, outcome: "error", dueRetry, ...more }),
    delay(kind, durationMs) {
      recorder.addDelay({ kind, startedAtMs: nowMs, durationMs, cause: THROTTLE });
      nowMs += durationMs;
    },
    status: () => recorder.reportStatus(nowMs, {}),
    finish() {
      const task = recorder.finish(nowMs);
      return { task, episodes: episodesOf([{ ...task, attempts: records.attempts, failures: records.failures }]) };
    },
  };
}

test.each([
  ["said", (on) => on],
  ["inferred, as from an older session file", ({ model }) => ({ model })],
])("a fallback that fails, before the user's model is back, is not the rescuer: %s", (_how, on) => {
  const r = recording();
  r.fail(on(OWN), "fallback");
  r.fail(on(PAID), "fallback");
  r.ok(on(OWN));
  const { task, episodes } = r.finish();
  expect(pluck(r.attempts, "trigger", "on_fallback")).toEqual([
    ["initial", null],
    ["fallback", 1],
    ["recovery", null],
  ]);
  expect([task.rescued_by, episodes[0].endedBy]).toEqual(["recovery", "recovery"]);
});

test("a fallback that answers is the rescuer, and a fix comes before recovery", () => {
  const [switched, fixed] = [recording(), recording()];
  switched.fail(OWN, "fallback");
  switched.fail(PAID, "recovery");
  switched.ok(PAID);
  expect(switched.finish().task.rescued_by).toBe("fallback");

  fixed.fail(OWN, "recovery");
  fixed.fail(OWN, "fix");
  fixed.recorder.expectRetry({ trigger: "fix", fix: "image" });
  fixed.ok(OWN);
  const { task, episodes } = fixed.finish();
  expect([task.rescued_by, episodes[0].endedBy, fixed.attempts[2].fix]).toEqual(["fix", "fix", "image"]);
});

test("recovery spends what its models cost and what its failures cost, and nothing on a subscription", () => {
  const r = recording();
  r.fail(OWN, "native");
  r.fail(OWN, "recovery");
  r.fail(OWN, "fallback", { cost_usd: null, estimated_cost_usd: 0.5 });
  r.fail(SUBSCRIBED, "fallback");
  r.ok(PAID);
  r.ok(PAID);
  r.fail(PAID, "recovery");
  r.ok(OWN);
  expect(pluck(r.attempts, "recovery_cost_usd")).toEqual([null, null, 0.5, null, 1, 1, 1, null]);
  expect(r.finish().task.recovery_cost_usd).toBe(3.5);
});

test("a shared wait before a call's first request is blocked time, with its cause", () => {
  const r = recording();
  r.delay("shared wait", 40_000);
  r.ok(OWN);
  const { task, episodes } = r.finish();
  expect(r.attempts).toMatchObject([
    { trigger: "initial", wait_ms: 40_000, wait_reason: "shared", cause_reason: "rate_limit", cause_model: "a" },
  ]);
  expect(task).toMatchObject({ outcome: "ok", wait_ms: 40_000, lost_ms: 40_000 });
  expect(episodes.map(({ blockedMs, failedAttempts, id }) => [blockedMs, failedAttempts, id])).toEqual([
    [40_000, 0, r.failures[0].failure_id],
  ]);
});

test("a summary that fails after the last reply is blocked time until it stops failing", () => {
  const r = recording();
  r.ok(OWN);
  r.delay("summary failure", 400);
  r.delay("summary wait", 13_600);
  const { task, episodes } = r.finish();
  expect([task.compaction_ms, ...episodes.map(({ blockedMs }) => blockedMs)]).toEqual([14_000, 14_000]);
});

test("replies whose tool calls were cut off are waste", () => {
  const r = recording();
  r.ok(OWN, { cut_off_calls: 2 });
  r.ok(OWN, { cut_off_calls: 1 });
  r.ok(OWN);
  expect(r.finish().task).toMatchObject({ cut_off_calls: 3, cut_off_cost_usd: 2, wasted_cost_usd: 2, cost_usd: 3 });
});

const STEPS = fc.array(fc.constantFrom("ok", "fail", "shared wait", "summary failure", "status"), { maxLength: 12 });

test("whatever happens, a task's lost time is the time in which it was blocked", () => {
  fc.assert(
    fc.property(STEPS, (steps) => {
      const r = recording();
      for (const step of steps) {
        if (step === "ok") r.ok(OWN);
        else if (step === "fail") r.fail(OWN, "recovery");
        else if (step !== "status") r.delay(step, 700);
      }
      r.ok(OWN);
      const { task, episodes } = r.finish();
      expect(episodes.reduce((sum, { blockedMs }) => sum + blockedMs, 0)).toBe(task.lost_ms);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("each row of a running task replaces the one before, keeps what its sender said, and gives way to the end", () => {
  fc.assert(
    fc.property(STEPS, (steps) => {
      const r = recording();
      let row = r.status();
      for (const step of steps) {
        if (step !== "status") r.ok(OWN);
        const next = step === "status" ? r.status() : unfinishedTask(r.attempts, row);
        expect(next.revision).toBeGreaterThan(row.revision);
        expect(next).toMatchObject({ attempts: r.attempts.length, parent_task_id: "p" });
        row = next;
      }
      expect(row.revision).toBeLessThan(Math.min(FINAL_REVISION, r.finish().task.revision));
    }),
    { seed: 1 },
  );
});
