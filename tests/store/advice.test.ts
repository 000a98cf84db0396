import { copyFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { runReport } from "../../collector/reports/catalog.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { FIRST_RELEASE } from "../released/releases.ts";
import { pluck, scratchFolder } from "../support/machine.ts";
import { write } from "../support/process.ts";
import { openSqlite, sqliteWith } from "../support/sqlite.ts";
import {
  BAD_KEY,
  BAD_REQUEST,
  capped,
  DOWN,
  GOOD,
  HOUR,
  MINUTE,
  NO_MONEY,
  NOON,
  OFFLINE,
  SECOND,
  stories,
} from "../support/stories.ts";

beforeEach(() => {
  vi.stubEnv("PI_CODING_AGENT_DIR", scratchFolder());
  return () => vi.unstubAllEnvs();
});

const OUTAGE = [DOWN, DOWN, DOWN, DOWN];
const mine = { session_id: "mine" };
const reportOn = async ({ records }, name = "advice", query = {}) => runReport(await sqliteWith(records), name, query);
const savings = async (history) =>
  pluck((await reportOn(history)).rows, "setting", "value", "tasks_saved", "tasks_possibly_saved");

/** pi gives up twice in an outage, and the user's second resume succeeds after 94 s. */
function blockedUser(history = stories(), atMs = NOON, options = mine) {
  history.task(atMs, OUTAGE, options);
  history.task(atMs + 40 * SECOND, OUTAGE, options);
  history.task(atMs + 94 * SECOND, [], options);
  return history;
}

/** One task is lost, and its user's next prompt succeeds after `backAfterMs`. */
function lostOnce(replies, backAfterMs, { history = stories(), atMs = NOON, next = {}, ...options } = {}) {
  const session_id = `session-${atMs}`;
  history.task(atMs, replies, { session_id, ...options });
  history.task(atMs + backAfterMs, [], { session_id, ...options, ...next });
  return history;
}

test("an outage is answered with the smallest values that outlast it, and with what they cost", async () => {
  const { rows } = await reportOn(blockedUser());
  expect(rows).toMatchObject([
    { setting: "recoverForMs", value: 120_000, owner: "retrace", tasks_saved: 1, resumes_saved: 2, extra_requests: -2 },
    // Pauses of 2, 4, 8, 16, 32 and 60 s, in place of twice the first three; 7 requests in place of 9.
    { setting: "retry.maxRetries", value: 6, owner: "pi", tasks_saved: 1, extra_requests: -2, extra_wait_ms: 94_000 },
  ]);
  expect(rows[1].command).toBe("pi-retrace set retry.maxRetries 6");
});

test("the summary quotes the first row, under its released keys", async () => {
  const [{ advice }, { rows }] = await Promise.all([reportOn(blockedUser(), "summary"), reportOn(blockedUser())]);
  expect(advice).toEqual({ ...rows[0], id: "recover", calls: 1 });
  expect(advice.text).toMatch(
    /^Set recoverForMs to 2m\. It would have saved 1 of 2 failed tasks and 2 manual resumes \(1 of which failed too\)/,
  );
});

test("one long outage does not raise the value that saves nearly everything else", async () => {
  const history = stories();
  for (let hour = 0; hour < 9; hour++) lostOnce(OUTAGE, 50 * SECOND, { history, atMs: NOON + hour * HOUR });
  lostOnce(OUTAGE, 40 * MINUTE, { history, atMs: NOON + 10 * HOUR });
  expect(await savings(history)).toEqual([
    ["recoverForMs", 60_000, 9, 1],
    ["retry.maxRetries", 5, 9, 1],
  ]);
});

test("with nothing to show when the provider was back, a task is only possibly saved", async () => {
  const history = stories();
  history.task(NOON, OUTAGE);
  expect(await savings(history)).toEqual([["recoverForMs", 3_600_000, 0, 1]]);
});

test("another session's reply shows when an outage was over", async () => {
  const history = stories();
  history.task(NOON, OUTAGE);
  history.task(NOON + 2 * MINUTE, OUTAGE);
  history.task(NOON + 4 * MINUTE, []);
  expect((await savings(history))[0]).toEqual(["recoverForMs", 300_000, 2, 0]);
});

test.each([
  ["others were answered all along", OUTAGE, [5 * SECOND, MINUTE], {}],
  ["it is another machine's, and the errors were the network's", Array(4).fill(OFFLINE), [MINUTE], { host: "office" }],
])("another session's reply shows nothing if %s", async (_name, errors, replyTimes, options) => {
  const history = stories();
  history.task(NOON, errors);
  for (const afterMs of replyTimes) history.task(NOON + afterMs, [], options);
  expect(await savings(history)).toEqual([["recoverForMs", 3_600_000, 0, 1]]);
});

test("a cap is answered with a wait for its reset, with a probe each half hour, and never with retries", async () => {
  const { rows } = await reportOn(lostOnce([capped(4.5 * HOUR)], 7 * HOUR));
  expect(rows).toMatchObject([
    { setting: "waitForResetMs", value: 5 * HOUR, tasks_saved: 1, resumes_saved: 1, extra_requests: 8 },
  ]);
});

test("a reset that the provider has already broken is not believed", async () => {
  const history = stories();
  for (const hour of [0, 2]) history.task(NOON + hour * HOUR, [capped(HOUR)], mine);
  expect(await savings(history)).toEqual([["waitForResetMs", 6 * HOUR, 0, 1]]);
});

test("a cap that an older release took for a rate limit is read again", async () => {
  const error_text = "429 You have hit your ChatGPT usage limit (plus plan). Try again in ~200 min.";
  const old = {
    ...DOWN,
    http_status: 429,
    error_class: null,
    confidence: null,

    verdict: null,
    error_text,
  };
  const history = lostOnce([{ ...old, decision: "exhausted" }], 30 * MINUTE + 4 * HOUR);
  expect(await savings(history)).toEqual([["waitForResetMs", 4 * HOUR, 1, 0]]);
});

test.each([
  [
    "a weekly cap with no reset",
    [{ ...capped(), error_class: null, error_text: "429 You have reached your weekly usage limit" }],
    "quota",
  ],
  ["an empty balance", [NO_MONEY], "quota"],
  ["a refused key", [BAD_KEY], "auth"],
  ["a refused key after transient errors", [DOWN, DOWN, DOWN, BAD_KEY], "auth"],
  ["a bad request", [BAD_REQUEST], "read-errors"],
])("no setting helps against %s, though the next prompt succeeded", async (_name, replies, id) => {
  const history = lostOnce(replies, 20 * SECOND);
  const nothing = expect.stringMatching(/^No setting would have helped\. 1 call ended on/);
  expect(await reportOn(history)).toMatchObject({ rows: [], caveat: nothing });
  expect((await reportOn(history, "summary")).advice).toEqual({ id, calls: 1, text: nothing });
});

test("the model that the user switched to is advised as a fallback", async () => {
  const history = lostOnce([NO_MONEY], MINUTE, { next: { provider: "zenith", model: "it's" } });
  expect((await reportOn(history)).rows).toMatchObject([
    { tasks_saved: 1, extra_requests: 0, command: String.raw`pi-retrace set fallbackModels 'zenith/it'\''s'` },
  ]);
});

test.each([[null], ["a,b"]])("a model named %s is not advised, since it could not be set", async (model) => {
  expect(await savings(lostOnce([NO_MONEY], MINUTE, { next: { provider: "zenith", model } }))).toEqual([]);
});

test("a note that pi's host wrote itself is no model to fall back to", async () => {
  const next = { provider: "openclaw", model: "delivery-mirror" };
  expect(await savings(lostOnce([NO_MONEY], MINUTE, { next, source: "import" }))).toEqual([]);
});

test("a model that answered at other times is only a possible fallback, and none for a bad request", async () => {
  const history = stories();
  history.task(NOON, [], { provider: "zenith" });
  history.task(NOON + HOUR, [NO_MONEY]);
  history.task(NOON + 2 * HOUR, [BAD_REQUEST]);
  expect(await savings(history)).toEqual([["fallbackModels", "zenith/big", 0, 1]]);
});

test.each([
  ["retry.enabled", "true", { max_retries: 0, decision: "retry_disabled" }],
  ["mode", "enforce", { mode: "observe", pi_action: "stop", decision: "not_retryable" }],
])("%s is advised where it alone kept pi from retrying", async (setting, value, recorded) => {
  expect(await savings(lostOnce([{ ...DOWN, ...recorded }], 10 * SECOND))).toEqual([[setting, value, 1, 0]]);
});

test("advice that has been followed is not given again", async () => {
  write(pathsIn().settings, { recoverForMs: 120_000 });
  expect(await reportOn(blockedUser())).toMatchObject({
    rows: [],
    caveat: expect.stringMatching(/^Today's settings would have saved 1 failed task/),
  });
});

test("an error that an older pi did not retry is no evidence that today's retries are too few", async () => {
  const history = lostOnce([{ ...DOWN, decision: null, max_retries: null, pi_action: null }], 10 * MINUTE, {
    source: "import",
  });
  expect((await reportOn(history, "summary")).advice).toMatchObject({
    id: "install",
    text: expect.stringMatching(/^Today's settings might have saved 1 failed task/),
  });
});

test("what the release stored is replayed under the retry budget that it had, live or imported", async () => {
  const path = join(scratchFolder(), "retrace.db");
  copyFileSync(FIRST_RELEASE.file("retrace.db"), path);
  const { rows } = await runReport(await openSqlite(path), "advice", {});
  const recovery = rows.find(({ setting }) => setting === "recoverForMs");
  expect(recovery.tasks_saved + recovery.tasks_possibly_saved).toBe(2);
});

test("a call that its user cancelled in a wait was not lost", async () => {
  const history = stories();
  history.task(NOON, [{ ...DOWN, decision: "exhausted", next_step: "wait" }], mine);
  history.task(NOON + MINUTE, [], mine);
  expect(await savings(history)).toEqual([]);
});

test("stalled requests bring a timeout well above the longest silence of a good reply", async () => {
  const history = stories();
  const stalled = { ...OFFLINE, silent_ms: 5 * MINUTE, duration_ms: 5 * MINUTE };
  history.task(NOON, Array(60).fill({ ...GOOD, silent_ms: 25 * SECOND }), { calls: 60 });
  expect(await reportOn(history)).toMatchObject({ rows: [], caveat: "No task failed, so there is nothing to save." });
  history.task(NOON + HOUR, [stalled, stalled]);
  expect((await reportOn(history, "summary")).advice).toMatchObject({
    command: "pi-retrace set httpIdleTimeoutMs 1m30s",
    tasks_saved: 0,
    extra_wait_ms: -7 * MINUTE,
  });
});

test("tool calls that the output limit cut off are named, though no task failed", async () => {
  const history = stories();
  history.task(NOON, Array(40).fill({ ...GOOD, cut_off_calls: 1, cost_usd: 0.25 }), { calls: 41 });
  const { advice } = await reportOn(history, "summary");
  expect(advice).toEqual({ id: "output-limit", calls: 40, text: expect.stringContaining("$10.00") });
});

test("filters choose the tasks, whose evidence may lie outside them", async () => {
  const history = blockedUser(blockedUser(), NOON + HOUR, { session_id: "later" });
  const filters = { until: new Date(NOON + SECOND).toISOString() };
  expect((await reportOn(history, "advice", { filters })).rows[0].text).toContain(
    "2m. It would have saved 1 of 1 failed task",
  );
});

test("on a long history the summary replays the latest episodes and says so, and the report all of them", async () => {
  const history = stories();
  for (let hour = 0; hour < 130; hour++) lostOnce(OUTAGE, 50 * SECOND, { history, atMs: NOON + hour * HOUR });
  expect((await reportOn(history, "summary")).advice.text).toContain("saved 100 of the latest 100 failed tasks");
  expect((await reportOn(history)).rows[0].text).toContain("saved 130 of 130 failed tasks");
});

const AUTO = { recoverForMs: HOUR, waitForResetMs: 6 * HOUR, retry: {} };

/** Gives every task the settings that its sender had. */
function sentWith(settings, history) {
  for (const task of history.records.tasks) task.settings = JSON.stringify(settings);
  return history;
}

/** Recovery tries once a minute, and gives up after an hour. */
const HOUR_OF_TRIES = [
  ...[DOWN, DOWN, DOWN],
  ...Array(60).fill({ ...DOWN, decision: "exhausted", next_step: "wait", dueRetry: "recovery", pauseMs: 59 * SECOND }),
  { ...DOWN, decision: "exhausted", next_step: "stop" },
];

test("an outage that outlasted auto's hour is answered with a longer time", async () => {
  write(pathsIn().settings, { recoverForMs: HOUR, waitForResetMs: 6 * HOUR });
  const history = lostOnce(HOUR_OF_TRIES, 70 * MINUTE);
  expect((await reportOn(history)).rows[0]).toMatchObject({
    command: "pi-retrace set recoverForMs 1h30m",
    tasks_saved: 1,
  });

  const neverBack = stories();
  neverBack.task(NOON, HOUR_OF_TRIES);
  expect((await savings(sentWith(AUTO, neverBack)))[0]).toEqual(["recoverForMs", 90 * MINUTE, 0, 1]);
});

test("a very long outage does not keep a short time from being advised for the others", async () => {
  const history = lostOnce(OUTAGE, 50 * SECOND, { atMs: NOON - HOUR });
  for (const hour of [0, 4, 8]) history.task(NOON + hour * HOUR, OUTAGE, mine);
  history.task(NOON + 17 * HOUR, [], mine);
  expect((await savings(history))[0].slice(0, 2)).toEqual(["recoverForMs", MINUTE]);
});

test("a user who came back the next morning is no evidence of a long outage", async () => {
  expect(await savings(lostOnce(OUTAGE, 9 * HOUR))).toEqual([["recoverForMs", HOUR, 0, 1]]);
});

test("another machine's task is replayed under the settings that it had, and not under the reader's", async () => {
  write(pathsIn().settings, { recoverForMs: HOUR });
  const sentBy = (host) => sentWith({ recoverForMs: 0, retry: {} }, lostOnce(OUTAGE, 50 * SECOND, { host }));
  expect((await reportOn(sentBy("runner-7"))).rows[0]).toMatchObject({
    command: "pi-retrace set recoverForMs 1m",
    text: expect.stringContaining("Make the change on runner-7"),
  });
  expect((await reportOn(sentBy(hostname()))).rows).toEqual([]);
});

test("a sender is not advised what it has already, though the reader lacks it", async () => {
  const history = sentWith(AUTO, lostOnce(HOUR_OF_TRIES, 70 * MINUTE, { host: "runner-7" }));
  expect((await savings(history))[0]).toEqual(["recoverForMs", 90 * MINUTE, 1, 0]);
});

test.each(['{"recoverForMs":', '{"retry":{"maxRetries":"many"}}', "[]", "null"])(
  "settings of %s count as not recorded",
  async (settings) => {
    const history = lostOnce(OUTAGE, 50 * SECOND);
    for (const task of history.records.tasks) task.settings = settings;
    expect((await savings(history))[0]).toEqual(["recoverForMs", MINUTE, 1, 0]);
  },
);

test("a fallback ranks above a sleep that its user did not sit out, and says what it would have cost", async () => {
  const history = stories();
  for (const day of [0, 1]) {
    const [atMs, session_id] = [NOON + day * 24 * HOUR, `day-${day}`];
    history.task(atMs, [capped(2 * HOUR)], { session_id });
    history.task(atMs + 3 * MINUTE, Array(3).fill({ ...GOOD, cost_usd: 0.5 }), {
      session_id,
      calls: 3,
      provider: "zenith",
    });
  }
  expect((await reportOn(history)).rows).toMatchObject([
    { value: "zenith/big", tasks_saved: 2, fallback_cost_usd: 3, text: expect.stringContaining("about $3.00") },
    { value: 2 * HOUR, tasks_saved: 2, text: expect.stringContaining("by hand was quicker for 2 tasks") },
  ]);
});

test("auto is advised where it saves more than any one of its settings", async () => {
  const history = lostOnce([capped(2 * HOUR)], 3 * HOUR, { history: blockedUser(), atMs: NOON + HOUR });
  expect((await reportOn(history)).rows[0]).toMatchObject({ command: "pi-retrace auto", tasks_saved: 2 });
});

test("the advice counts the failed tasks that the summary counts", async () => {
  const history = blockedUser();
  history.task(NOON - MINUTE, [{ ...GOOD, duration_ms: 2 * MINUTE }, ...OUTAGE], { calls: 2 });
  history.task(NOON + HOUR, [], {
    calls: 0,
    finish(recorder, atMs) {
      recorder.addSetupFailure({ failure_kind: "auth" });
      recorder.finish(atMs);
    },
  });
  const filters = { since: new Date(NOON).toISOString() };
  for (const [overlap, failed] of [
    [false, 3],
    [true, 4],
  ]) {
    const [summary, advice] = await Promise.all(
      ["summary", "advice"].map((name) => reportOn(history, name, { filters, overlap })),
    );
    expect([summary.rows[0].failed, advice.rows[0].text]).toEqual([
      failed,
      expect.stringContaining(` of ${failed} failed tasks`),
    ]);
  }
});

test("a failed task whose errors lie past the range's end is not called no failure", async () => {
  const history = stories();
  history.task(NOON, [{ ...GOOD, duration_ms: HOUR }, BAD_KEY], { calls: 2 });
  const { advice } = await reportOn(history, "summary", { filters: { until: new Date(NOON + MINUTE).toISOString() } });
  expect(advice.text).toContain("1 call ended on a refused credential");
});

test("that there is nothing to change is said of the range alone", async () => {
  const filters = { since: new Date(NOON + HOUR).toISOString() };
  expect((await reportOn(blockedUser(), "advice", { filters })).caveat).toMatch(/^No task failed in this range\./);
});

test.each([{}, { source: "import", host: null }])(
  "a cap that names no reset is answered with probes (%j)",
  async (labels) => {
    const { rows } = await reportOn(lostOnce([capped()], 100 * MINUTE, labels));
    // After 1, 3, 7 and 15 minutes, and then each quarter of an hour. The tenth is answered, in place of the resume.
    expect(rows).toMatchObject([{ command: "pi-retrace set waitForResetMs 2h", tasks_saved: 1, extra_requests: 9 }]);
    expect(rows[0].text).toContain("probed until it lifted");
  },
);

test("a request that was refused for an image is answered with fixRequests, as a possible saving", async () => {
  const history = stories();
  const error_text = "400 messages.2.content.0.image.source.base64: image exceeds 5 MB maximum";
  history.task(NOON, [{ ...BAD_REQUEST, error_text }]);
  history.task(NOON + HOUR, [BAD_REQUEST]);
  expect(await savings(history)).toEqual([["fixRequests", "true", 0, 1]]);
});

test("no wait is advised for a task that its deadline kept from waiting", async () => {
  const history = sentWith({ retry: {} }, lostOnce([capped(HOUR)], 2 * HOUR));
  history.records.tasks[0].retry_at = new Date(NOON + HOUR).toISOString();
  expect(await savings(history)).toEqual([]);
});

test("a replay ends, however many retries pi is allowed", async () => {
  const history = stories();
  history.task(NOON, OUTAGE);
  expect(await savings(sentWith({ retry: { maxRetries: 1e9 } }, history))).toEqual([]);
});

test("an overflow whose summary met an outage is answered with recovery", async () => {
  const overflow = { ...BAD_REQUEST, error_class: "overflow", verdict: "overflow", decision: "compact" };
  const history = stories();
  history.task(NOON, [overflow], {
    ...mine,
    finish(recorder, atMs) {
      const cause = { error_class: "transient", error_text: "503 Service unavailable" };
      recorder.addDelay({ kind: "summary failure", startedAtMs: atMs, durationMs: 14 * SECOND, cause });
      recorder.finish(atMs + 14 * SECOND);
    },
  });
  history.task(NOON + 90 * SECOND, [], mine);
  expect(await savings(history)).toEqual([["recoverForMs", 2 * MINUTE, 1, 0]]);
});
