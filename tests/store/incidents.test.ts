import { expect, onTestFinished, test, vi } from "vitest";
import { runReport } from "../../collector/reports/catalog.ts";
import { pluck } from "../support/machine.ts";
import { plantedHistory, scoreIncidents } from "../support/planted-history.ts";
import { sqliteWith } from "../support/sqlite.ts";
import {
  BAD_KEY,
  capped,
  DOWN,
  GOOD,
  HOUR,
  MINUTE,
  NOON,
  OFFLINE,
  SECOND,
  stories,
  THROTTLED,
} from "../support/stories.ts";

const incidentsIn = async (records, query = {}) =>
  (await runReport(await sqliteWith(records), "incidents", query)).rows;
const times = (count, reply) => Array(count).fill(reply);
const mine = { session_id: "mine" };

/** One user's session: an outage ends two tasks, and the third succeeds. */
function blockedUser(error = DOWN, options = mine) {
  const history = stories();
  history.task(NOON, times(4, error), options);
  history.task(NOON + 40 * SECOND, times(4, error), options);
  history.task(NOON + 94 * SECOND, [], options);
  return history;
}

test("one user's long outage is an incident, with what it cost", async () => {
  expect(await incidentsIn(blockedUser().records)).toMatchObject([
    {
      title: "acme outage",
      kind: "outage",
      host: null,
      started_at: "2026-11-02T12:00:00.000Z",
      ended_at: "2026-11-02T12:00:58.000Z",
      ongoing: 0,
      models: "big",
      reason: "overloaded",
      errors: 8,
      tasks_hit: 2,
      tasks_lost: 2,
      machines: 1,
      blocked_ms: 94_000,
    },
  ]);
});

test("one task that runs out of retries is none, and nor is a key that is refused again and again", async () => {
  const { records, task } = stories();
  task(NOON, times(4, DOWN));
  for (let minute = 1; minute < 20; minute++) task(NOON + minute * MINUTE, [BAD_KEY], mine);
  expect(await incidentsIn(records)).toEqual([]);
});

test("a cap lasts until its reset, and one that clears in seconds is no incident", async () => {
  const { records, task } = stories();
  task(NOON, [capped(5 * HOUR)], mine);
  task(NOON + 2 * HOUR, [capped(3 * HOUR)], mine);
  task(NOON + 6 * HOUR, [], mine);
  task(NOON + 9 * HOUR, [capped(30 * SECOND)]);
  expect(pluck(await incidentsIn(records), "kind", "ended_at", "errors", "blocked_ms")).toEqual([
    ["cap", "2026-11-02T17:00:01.000Z", 2, 6 * HOUR],
  ]);
});

test("a cap with no known reset is one incident until its model answers, however seldom it is tried", async () => {
  const { records, task } = stories();
  for (const [hours, replies] of [
    [0, [capped()]],
    [2, [capped()]],
    [3, []],
    [4, [capped()]],
  ])
    task(NOON + hours * HOUR, replies, { host: `runner-${hours}` });
  expect(pluck(await incidentsIn(records), "errors")).toEqual([1, 2]);
});

test("a cap is ongoing until the reset that it named, even in an unknown zone", async () => {
  const { records, task } = stories();
  task(Date.now() - HOUR, [{ ...capped(), resets_at: new Date(Date.now() + HOUR).toISOString() }]);
  const { rows, caveat } = await runReport(await sqliteWith(records), "incidents", {});
  expect([pluck(rows, "ongoing"), caveat]).toEqual([[1], "Still going on: acme cap."]);
});

test("a cap in rows that have no error class is found by its reason", async () => {
  const { records, task } = stories();
  task(NOON, [{ ...capped(), error_class: null, confidence: null }]);
  expect(pluck(await incidentsIn(records), "kind")).toEqual(["cap"]);
});

test("a machine that cannot connect while the others can is told from an outage", async () => {
  const { records, task } = blockedUser(OFFLINE, { ...mine, host: "train" });
  for (let second = 0; second < 90; second++) task(NOON + second * SECOND, [], { host: "office" });
  expect(pluck(await incidentsIn(records), "kind", "host", "title", "attempts")).toEqual([
    ["network", "train", "network of train", 8],
  ]);
});

test("one model's outage is found although the provider's other model hides it", async () => {
  const { records, task } = blockedUser();
  for (let second = 0; second < 90; second++) task(NOON + second * SECOND, [], { model: "small" });
  expect(pluck(await incidentsIn(records), "kind", "models")).toEqual([["outage", "big"]]);
});

test("runs that throttle each other are told from one session that meets a rate limit", async () => {
  const { records, task } = stories();
  for (let run = 0; run < 8; run++) task(NOON + run * SECOND, [THROTTLED, THROTTLED, GOOD]);
  expect(pluck(await incidentsIn(records), "kind", "tasks_hit", "tasks_lost")).toEqual([["parallel", 8, 0]]);
  expect(pluck(await incidentsIn(blockedUser(THROTTLED).records), "kind")).toEqual(["throttle"]);
});

test("an incident with no good reply after it is ongoing", async () => {
  const { records, task } = stories();
  for (const agoMs of [2 * MINUTE, MINUTE]) task(Date.now() - agoMs, times(4, DOWN), mine);
  expect(pluck(await incidentsIn(records), "ongoing")).toEqual([1]);
});

test("planted incidents are found and named, and each is the same when asked for by a part of its span", async () => {
  const { records, incidents } = plantedHistory({ seed: 1, hours: 20 });
  const store = await sqliteWith(records);
  const { rows } = await runReport(store, "incidents", {});
  expect(scoreIncidents(rows, incidents)).toEqual({ planted: 10, found: 10, rightKind: 10, split: 0, invented: 0 });
  for (const row of rows) {
    const filters = { since: new Date(Date.parse(row.ended_at) - 1).toISOString(), until: row.ended_at };
    expect((await runReport(store, "incidents", { filters })).rows).toEqual([row]);
  }
});

test.each([0.03, 0.3])("scattered errors at a rate of %s make no incident", async (errorRate) => {
  const { records } = plantedHistory({ seed: 2, hours: 20, errorRate, retryErrorRate: errorRate, planted: false });
  expect(await incidentsIn(records)).toEqual([]);
});

test("errors that come in bursts seldom make one", async () => {
  const { records } = plantedHistory({ seed: 2, hours: 20, planted: false });
  const bursts = records.attempts.filter(({ outcome, attempt_no }) => outcome === "error" && attempt_no === 1);
  expect(bursts.length).toBeGreaterThan(300);
  expect((await incidentsIn(records)).length).toBeLessThanOrEqual(1);
});

test("one session's errors are none while the others get replies from the same model", async () => {
  const { records, task } = blockedUser(DOWN, { ...mine, host: "train" });
  for (let second = 0; second < 90; second += 5) task(NOON + second * SECOND, [], { host: "office" });
  expect(await incidentsIn(records)).toEqual([]);
});

test.each([0, 10 * MINUTE - 2 * SECOND])(
  "on a new store, an outage is not its own usual rate (at %i ms)",
  async (atMs) => {
    const { records, task } = stories();
    for (let session = 0; session < 5; session++)
      task(NOON + atMs + session * 400, [GOOD, DOWN, DOWN, DOWN, GOOD], { calls: 2 });
    expect(pluck(await incidentsIn(records), "kind", "errors")).toEqual([["outage", 15]]);
  },
);

/** Each session fails on acme, falls back to zenith and fails there too, until acme answers an hour after the start. */
function failingFallback(sessions, errorsOnFallback) {
  const history = stories();
  const resent = (reply, dueRetry) => ({ ...reply, decision: "exhausted", dueRetry });
  const onFallback = times(errorsOnFallback, resent({ ...DOWN, provider: "zenith" }, "recovery"));
  for (let session = 0; session < sessions; session++) {
    const options = { session_id: `session-${session}` };
    const last = { ...onFallback.at(-1), dueRetry: undefined };
    history.task(NOON + session * 100, [resent(DOWN, "fallback"), ...onFallback.slice(1), last], options);
    history.task(NOON + session * 100 + HOUR, [], options);
  }
  return history.records;
}

test.each([
  [2, 8],
  [5, 1],
])("a fallback's outage is listed, when %i sessions meet %i errors there", async (sessions, errors) => {
  const rows = await incidentsIn(failingFallback(sessions, errors));
  expect(rows.find(({ provider }) => provider === "zenith")).toMatchObject({
    kind: "outage",
    errors: sessions * errors,
    tasks_lost: sessions,
  });
});

test("a fallback's incident has the blocked time that the report on models gives it", async () => {
  const store = await sqliteWith(failingFallback(2, 8));
  const ofZenith = async (name) =>
    (await runReport(store, name, {})).rows.find(({ provider }) => provider === "zenith");
  // Each session came to it 3 s after its first error.
  const blocked_ms = 2 * (HOUR - 3 * SECOND);
  expect([await ofZenith("incidents"), await ofZenith("models")]).toMatchObject([{ blocked_ms }, { blocked_ms }]);
});

test("what recovery spent on an incident's tasks is in its cost, and a failed resend only once", async () => {
  const { records, task } = stories();
  const failed = { ...DOWN, cost_usd: 0.25 };
  const givenUp = { ...failed, decision: "exhausted", dueRetry: "recovery" };
  const resent = { ...givenUp, recovery_cost_usd: 0.25 };
  const onFallback = { ...GOOD, provider: "zenith", cost_usd: 4, recovery_cost_usd: 4 };
  task(NOON, [failed, failed, failed, givenUp, resent, { ...resent, dueRetry: "fallback" }, onFallback]);
  records.tasks.at(-1).recovery_cost_usd = 4.5;
  expect(await incidentsIn(records)).toMatchObject([
    { retry_cost_usd: 1.5, recovery_cost_usd: 4.5, total_cost_usd: 5.5 },
  ]);
});

test("a cap that is under way has lasted until now, and says when it resets", async () => {
  vi.useFakeTimers({ now: NOON + 2 * MINUTE, toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const { records, task } = stories();
  task(NOON, [capped(3 * HOUR - SECOND)]);
  expect(pluck(await incidentsIn(records), "ongoing", "duration_ms", "ended_at", "resets_at")).toEqual([
    [1, 2 * MINUTE, "2026-11-02T12:02:00.000Z", "2026-11-02T15:00:00.000Z"],
  ]);
});

test("imported history names no machine, so it does not count any", async () => {
  const { records } = blockedUser(OFFLINE, { ...mine, host: null, source: "import" });
  expect(pluck(await incidentsIn(records), "title", "machines")).toEqual([["network to acme", null]]);
});

test("incidents are sorted before they are paged, so that the worst can come first", async () => {
  const { records, task } = stories();
  const outage = (day, blockedMs, tasks, cost_usd) => {
    const [atMs, options] = [NOON + day * 24 * HOUR, { session_id: `day-${day}` }];
    for (let n = 0; n < tasks; n++) task(atMs + n * 20 * SECOND, times(4, { ...DOWN, cost_usd }), options);
    task(atMs + blockedMs, [], options);
  };
  outage(0, 3 * HOUR, 2, null);
  outage(1, 2 * MINUTE, 4, 0.125);
  outage(2, MINUTE, 2, 0.5);
  outage(3, MINUTE, 2, null);
  const first = async (order) =>
    pluck(await incidentsIn(records, { order, limit: 1 }), "blocked_ms", "tasks_lost", "total_cost_usd")[0];
  expect(await first("newest")).toEqual([MINUTE, 2, null]);
  expect(await first("blocked")).toEqual([3 * HOUR, 2, null]);
  expect(await first("tasks_lost")).toEqual([2 * MINUTE, 4, 2]);
  expect(await first("duration")).toEqual([2 * MINUTE, 4, 2]);
  expect(await first("cost")).toEqual([MINUTE, 2, 4]);
});
