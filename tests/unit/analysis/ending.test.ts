import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { endingOf } from "../../../collector/analysis/ending.ts";
import { resumeCommand } from "../../../core/common/resume-command.ts";
import { unfinishedTask } from "../../../core/recording/totals.ts";
import { scratchFolder } from "../../support/machine.ts";
import { BAD_KEY, BAD_REQUEST, capped, DOWN, GOOD, HOUR, NOON, stories } from "../../support/stories.ts";

function ending(replies, options, nowMs = NOON) {
  const { records, task } = stories();
  task(NOON, replies, options);
  return endingOf({ ...records, task: records.tasks[0] ?? unfinishedTask(records.attempts) }, nowMs);
}

const signalled = (recorder, atMs) => {
  recorder.noteCancellation({ by: "signal", requestedAtMs: atMs, confirmedAtMs: atMs, tools: [] });
  recorder.finish(atMs);
};

test("a failed task names the error that ended it", () => {
  expect(ending([DOWN, DOWN, DOWN, DOWN])).toMatchObject({
    state: "failed",
    cause: "acme/big failed with a transient error (503, overloaded) after 4 attempts.",
    error_text: "503 overloaded",
    transient: true,
  });
});

test("an error that the user's own rule stops is put down to that rule", () => {
  expect(ending([{ ...BAD_REQUEST, rule_id: "closed-relay" }])).toMatchObject({
    cause: "Your rule closed-relay stopped acme/big after 1 attempt.",
    transient: false,
  });
});

test("a cap says when it resets", () => {
  expect(ending([capped(HOUR)])).toMatchObject({ resets_at: "2026-11-02T13:00:01.000Z", reset_zone_known: true });
});

test("of two failed calls, the one that needs a person is told", () => {
  const finish = (recorder, atMs) => {
    recorder.noteInput();
    recorder.addAttempt({ ...capped(), attempt_id: "follow-up", span_id: "1", startedAtMs: atMs });
    recorder.finish(atMs);
  };
  expect(ending([BAD_KEY], { finish })).toMatchObject({ error_class: "auth", transient: false });
});

test("a compaction that failed is named, and not the overflow before it", () => {
  const finish = (recorder, atMs) => {
    recorder.addDelay({
      kind: "summary failure",
      startedAtMs: atMs,
      durationMs: 0,
      cause: { error_class: "transient", http_status: 503 },
    });
    recorder.finish(atMs);
  };
  expect(ending([{ ...BAD_KEY, error_class: "overflow", decision: "compact" }], { finish })).toMatchObject({
    cause: "The context overflowed, and the request to compact it failed with a transient error (503).",
    transient: true,
  });
});

test("a sleeping task is waiting until its wait is over, and unfinished after that", () => {
  const asleep = [{ ...capped(HOUR), next_attempt_at: "2026-11-02T13:00:01.000Z" }];
  const running = { finish() {} };
  expect(ending(asleep, running)).toMatchObject({
    state: "waiting",
    waiting_until: "2026-11-02T13:00:01.000Z",
    resume_command: null,
  });
  expect(ending(asleep, running, NOON + 2 * HOUR)).toMatchObject({ state: "unfinished", waiting_until: null });
});

test("a signal is told from the user's cancellation, with the request that was hanging", () => {
  expect(ending([{ outcome: "cancelled", duration_ms: 90_000 }], { finish: signalled })).toMatchObject({
    state: "interrupted",
    cause: "A signal, such as a job's timeout, ended the task while a request had been open for 1 min 30 s.",
  });
});

test("an empty reply may pass, and one that was cut off will not", () => {
  expect(ending([{ ...GOOD, no_answer: "empty" }])).toMatchObject({ state: "no_answer", transient: true });
  expect(ending([{ ...GOOD, no_answer: "truncated" }])).toMatchObject({ state: "no_answer", transient: false });
});

const NEXT_HOUR = "2026-11-02T13:00:00.000Z";
const DEAD_PID = spawnSync("true").pid;

/** The ending of a task whose row has these columns. */
function endingWith(replies, columns, relatives) {
  const { records, task } = stories();
  task(NOON, replies);
  return endingOf({ ...records, task: { ...records.tasks.at(-1), ...columns } }, NOON, relatives);
}
const GOOD_TASK = { task_id: "good", outcome: "ok", no_answer: null };
const WAITING = { outcome: "unfinished", waiting_until: NEXT_HOUR };
const SIGNALLED = { outcome: "cancelled", cancelled_by: "signal" };

test.each([
  ["its process is gone", { host: hostname(), process_id: DEAD_PID }, {}],
  ["its heartbeat has stopped", { alive_until: "2026-11-02T11:59:00.000Z" }, {}],
  ["its session has gone on", {}, { later: [{ ...GOOD_TASK, outcome: "failed" }] }],
])("a task is not waiting once %s", (_, columns, relatives) => {
  expect(endingWith([capped(HOUR)], { ...WAITING, ...columns }, relatives)).toMatchObject({
    state: "unfinished",
    cause: expect.stringMatching(/^pi was killed during a wait: acme\/big failed with a usage cap/),
    waiting_until: null,
    retry_at: NEXT_HOUR,
  });
});

test("a task can wait with no attempt of its own", () => {
  expect(endingWith([], { ...WAITING, waiting_for: "rate-limit", wait_reason: "shared" })).toMatchObject({
    state: "waiting",
    cause: expect.stringMatching(/another pi.*rate-limit/),
  });
});

test.each([
  ["a signal", SIGNALLED, "interrupted"],
  ["the deadline", {}, "failed"],
])("a task that %s kept from waiting can be run again", (_, columns, state) => {
  expect(endingWith([capped()], { ...columns, retry_at: NEXT_HOUR })).toMatchObject({
    state,
    transient: true,
    retry_at: NEXT_HOUR,
  });
});

test.each([
  [{ cancel_signal: "SIGHUP" }, {}, "Closing its terminal"],
  [{ cancel_signal: "SIGINT" }, {}, "Ctrl+C"],
  [{ parent_task_id: "p" }, { parent: { outcome: "cancelled", cancelled_by: "user" } }, "parent task was cancelled"],
])("a signal with %j is not taken for a job's timeout", (columns, relatives, words) => {
  const { cause, advice } = endingWith([], { ...SIGNALLED, ...columns }, relatives);
  expect(cause).toContain(words);
  expect(`${cause} ${advice}`).not.toContain("timeout");
});

test("a failed task whose session went on to a good end is not to be run again", () => {
  expect(endingWith([DOWN, DOWN, DOWN, DOWN], {}, { later: [GOOD_TASK] })).toMatchObject({
    advice: expect.stringMatching(/^The session has since gone on to a good end, in task good/),
    resumed_by: "good",
    resume_command: null,
  });
});

test("a fault in the session's history is not put down to models.json", () => {
  const error_text = '400 {"error":{"message":"messages.3.content.0.image.source: could not process image"}}';
  const { advice } = endingWith([{ ...BAD_REQUEST, error_text }], {});
  expect(advice).toMatch(/refused an image in the session.*set fixRequests true/);
  expect(advice).not.toContain("models.json");
});

test.each([
  [{ folder: "/home/a/shop", session_file: null }, "--no-session"],
  [{ host: hostname(), folder: "/home/a/shop", session_file: import.meta.filename }, "folder in which it ran is not"],
  [{ host: hostname(), folder: "/", session_file: "/home/a/gone.jsonl" }, "file is gone"],
])("with %j it says why there is nothing to resume, and names no path", (columns, why) => {
  const ending = endingWith([BAD_KEY], columns);
  expect(ending).toMatchObject({ resume_command: null, resume_note: expect.stringContaining(why) });
  expect(JSON.stringify(ending)).not.toContain("/home");
});

test("a shell hands the folder and the file to pi unchanged", () => {
  const folder = join(scratchFolder(), 'it\'s $(echo x); `y` "z"');
  mkdirSync(folder);
  const script = `pi() { printf '%s\\n' "$PWD" "$@"; }; ${resumeCommand({ folder, file: `${folder}/s.jsonl` })}`;
  expect(execFileSync("sh", ["-c", script], { encoding: "utf8" })).toBe(`${folder}\n--session\n${folder}/s.jsonl\n`);
});
