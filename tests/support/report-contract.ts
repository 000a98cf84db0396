// Small histories whose figures can be checked on paper. Every engine must give them.
import { describe, expect, test } from "vitest";
import { runReport } from "../../collector/reports/catalog.ts";
import { reportView } from "../../collector/terminal/report-views.ts";
import { ERRORS, recordsOf, session } from "./scripted-session.ts";

const { throttled, overloaded, unavailable, eof, cap, badKey, overflow } = ERRORS;
const T0 = "2026-11-02T10:00:00Z";

/** What pi does unaided in an outage: four attempts of 1 s, with 14 s of waits between them. */
function giveUp(story, error = unavailable) {
  for (const waitMs of [2000, 4000, 8000]) story.fail(error, "native").wait(waitMs);
  return story.fail(error, "exhausted");
}

const pick = (rows, ...columns) => rows.map((row) => columns.map((column) => row[column]));

export function reportContract(openStore) {
  async function reportsOn(...sessions) {
    const store = await openStore();
    await store.write(recordsOf(...sessions));
    return (name, query = {}) => runReport(store, name, query);
  }

  describe("blocked time", () => {
    test("an outage that ends two tasks is one episode, and the time at the keyboard is shown apart", async () => {
      const story = giveUp(giveUp(session(T0)).end().wait(30_000))
        .end()
        .wait(28_000)
        .reply()
        .end();
      const report = await reportsOn(story);
      expect((await report("summary")).rows).toMatchObject([
        { tasks: 3, failed: 2, lost_ms: 36_000, episodes: 1, blocked_ms: 94_000, idle_ms: 58_000, manual_resumes: 2 },
      ]);
      expect(await report("episodes")).toMatchObject({
        total: 1,
        rows: [{ ended_by: "user", blocked_ms: 94_000, idle_ms: 58_000, failed_attempts: 8, tasks: 3 }],
      });
    });

    test("one lunch changes the total, and not the median", async () => {
      const after = (idleMs, host) => session(T0, { host }).fail(badKey).end().wait(idleMs).reply().end();
      const blip = session(T0).fail(eof, "marker").wait(2000).reply().end();
      const report = await reportsOn(blip, after(9000, "a"), after(19_000, "b"), after(3_600_000, "c"));
      expect((await report("summary")).rows).toMatchObject([
        { blocked_ms: 3_634_000, median_blocked_ms: 15_000, idle_ms: 3_628_000, median_idle_ms: 19_000 },
      ]);
      const longest = await report("episodes", { order: "blocked", limit: 2 });
      expect([longest.total, pick(longest.rows, "host")]).toEqual([4, [["c"], ["b"]]]);
    });
  });

  describe("figures by model", () => {
    /** `flaky` fails four times, and the task is finished on another provider's model. */
    function leftMidTask(at) {
      const story = session(at).use("bad", "flaky");
      for (const waitMs of [2000, 4000, 8000, 500]) story.fail(unavailable, "native", { cost_usd: 0.25 }).wait(waitMs);
      return story.use("good", "steady").reply({ cost_usd: 2, ttft_ms: 300 }).end();
    }
    const sixTasks = () => [0, 1, 2, 3, 4, 5].map((hour) => leftMidTask(`2026-11-02T0${hour}:00:00Z`));
    const COLUMNS = ["tasks", "attempts", "failed_attempts", "retries", "lost_ms", "blocked_ms", "cost_usd"];
    const [FLAKY, STEADY] = [
      [6, 24, 24, 24, 111_000, 111_000, 6],
      [6, 6, 0, 0, 0, 0, 12],
    ];

    test("a model that was left mid-task keeps its errors, its waits and its money", async () => {
      const report = await reportsOn(...sixTasks());
      for (const query of [{ by: "model" }, { by: "provider" }])
        expect(pick((await report("summary", query)).rows, ...COLUMNS)).toEqual([FLAKY, STEADY]);
      expect(pick((await report("models")).rows, ...COLUMNS)).toEqual([FLAKY, STEADY]);
      expect(pick((await report("cost", { by: "model" })).rows, "label", "wait_ms", "retry_cost_usd")).toEqual([
        ["flaky", 87_000, 6],
        ["steady", 0, 0],
      ]);
    });

    test("a filter finds it in every report", async () => {
      const report = await reportsOn(...sixTasks());
      for (const filters of [{ model: "flaky" }, { provider: "bad" }]) {
        expect(pick((await report("summary", { filters })).rows, ...COLUMNS)).toEqual([FLAKY]);
        expect((await report("errors", { filters })).rows).toMatchObject([{ recovered: 24, lost_ms: 111_000 }]);
        expect((await report("timeline", { filters, period: "day" })).rows).toMatchObject([{ lost_ms: 111_000 }]);
        for (const list of ["tasks", "dearest", "episodes"])
          expect((await report(list, { filters })).rows).toHaveLength(6);
      }
      expect((await report("episodes", { filters: { model: "steady" } })).rows).toEqual([]);
    });

    test("a failed task does not count against a model that did its part", async () => {
      const report = await reportsOn(session(T0).use("a", "fine").reply().use("b", "broken").fail(badKey).end());
      expect(pick((await report("models")).rows, "model", "tasks", "failed", "attempts")).toEqual([
        ["fine", 0, 0, 1],
        ["broken", 1, 1, 1],
      ]);
      expect((await report("tasks", { filters: { model: "fine" } })).rows).toEqual([]);
    });

    test("a task on two models of one provider is one task of that provider", async () => {
      const story = session(T0).use("acme", "large").fail(cap, "fallback").use("acme", "small");
      const report = await reportsOn(story.fail(eof, "marker").wait(2000).reply().end());
      expect((await report("summary", { by: "provider" })).rows).toMatchObject([
        { tasks: 1, recovered: 1, episodes: 1, lost_ms: 4000, blocked_ms: 4000 },
      ]);
      expect(pick((await report("summary", { by: "model" })).rows, "label", "tasks", "lost_ms", "blocked_ms")).toEqual([
        ["large", 1, 1000, 1000],
        ["small", 1, 3000, 3000],
      ]);
    });

    test("a compaction goes to the model that overflowed, and a cancelled wait to the one that failed last", async () => {
      const story = session(T0).use("a", "short").fail(overflow, "compact").compact({ ms: 5000, costUsd: 1 }).reply();
      const report = await reportsOn(story.use("b", "down").fail(unavailable, "native").wait(700).cancel());
      const { rows } = await report("cost", { by: "model" });
      expect(pick(rows, "label", "compaction_ms", "wait_ms", "lost_ms", "retry_cost_usd", "lost_share")).toEqual([
        ["down", 0, 700, 1700, null, 1],
        ["short", 5000, 0, 6000, 1, 6 / 7],
      ]);
    });

    test("models gives intervals, blocked time for each 100 tasks, and the times of good replies", async () => {
      const story = session(T0).fail(eof, "marker", { duration_ms: 60_000 }).wait(2000);
      for (const seconds of [1, 2, 3, 4, 10])
        story.reply({ duration_ms: seconds * 1000, ttft_ms: seconds * 100 }).end();
      const [row] = (await (await reportsOn(story))("models")).rows;
      expect(row).toMatchObject({
        task_failure_rate: 0,
        task_failure_rate_low: 0,
        task_failure_rate_high: expect.closeTo(0.4345, 4),
        attempt_failure_rate: 1 / 6,
        blocked_per_100_tasks_ms: 1_240_000,
        median_ttft_ms: 300,
        p95_ttft_ms: 880,
        median_duration_ms: 3000,
        p95_duration_ms: 8800,
      });
      expect(row.attempt_failure_rate_low).toBeLessThan(0.031);
      expect(row.attempt_failure_rate_high).toBeGreaterThan(0.563);
    });
  });

  describe("what is no plain success", () => {
    test("a task with no answer is counted beside the failure rate", async () => {
      const story = session(T0).reply({ no_answer: "empty" }).end().reply({ no_answer: "truncated" }).end();
      expect((await (await reportsOn(story.reply().end()))("summary")).rows).toMatchObject([
        { tasks: 3, ok: 3, no_answer: 2, task_failure_rate: 0 },
      ]);
    });

    test("a routine resend is in no failure rate, and is not cancelled", async () => {
      const story = session(T0).attempt("resent", { http_status: 404, dueRetry: "provider" }).reply().end();
      expect((await (await reportsOn(story))("summary")).rows).toMatchObject([
        { attempts: 2, resent_attempts: 1, cancelled_attempts: 0, attempt_failure_rate: 0, episodes: 0, lost_ms: 0 },
      ]);
    });

    test("the time of a request that hung until a signal came is lost", async () => {
      const hung = (by) => session(T0, { host: by }).attempt("cancelled", { duration_ms: 600_000 }).cancel(by);
      const report = await reportsOn(hung("signal"), hung("user"));
      expect((await report("summary")).rows).toMatchObject([{ cancelled: 2, ended_by_signal: 1, lost_ms: 600_000 }]);
      expect((await report("cost")).rows).toMatchObject([{ stalled_ms: 600_000, lost_share: 0.5 }]);
    });

    test("endings has a row for each way that a task can be lost, and none for an error that recovery got past", async () => {
      const story = giveUp(session(T0)).end();
      story.fail(overflow, "compact").compact({ error: overloaded }).end();
      story.fail(overflow, "compact").end();
      story.failToStart({ failure_kind: "auth", reason: "auth" });
      story.attempt("cancelled").cancel("signal");
      story.fail(unavailable, "recovery", { decision: "exhausted" }).wait(9000).reply().end();
      const { rows } = await (await reportsOn(story))("endings");
      expect(pick(rows, "stage", "decision", "reason", "calls")).toEqual([
        ["attempt", "compact", overflow.reason, 1],
        ["compaction", "compact", "overloaded", 1],
        ["attempt", "exhausted", unavailable.reason, 1],
        ["setup", null, "auth", 1],
        ["signal", null, null, 1],
      ]);
    });
  });

  describe("money", () => {
    test("the share of retries is of everything that pi counts", async () => {
      const story = session(T0).fail(eof, "marker", { cost_usd: 1 }).reply({ cost_usd: 1 }).otherCost(8).end();
      const report = await reportsOn(story);
      const money = { cost_usd: 2, retry_cost_usd: 1, other_cost_usd: 8, total_cost_usd: 10 };
      expect((await report("cost")).rows).toMatchObject([{ ...money, retry_cost_share: 0.1 }]);
      expect((await report("summary")).rows).toMatchObject([money]);
    });

    test("a lost prompt cache stands apart from the retry cost", async () => {
      const story = session(T0).fail(cap, "recovery").wait(3_600_000);
      const report = await reportsOn(story.reply({ cost_usd: 3, cache_miss_cost_usd: 2.5 }).end());
      for (const name of ["summary", "cost"])
        expect((await report(name)).rows).toMatchObject([
          { cache_miss_cost_usd: 2.5, retry_cost_usd: null, total_cost_usd: 3 },
        ]);
    });
  });

  describe("what recovery and other processes cost", () => {
    test("what recovery spent on a fallback is shown, on the model that it was spent on", async () => {
      const story = session(T0).reply({ cost_usd: 1 }).fail(cap, "fallback").use("paid", "dear");
      const report = await reportsOn(story.reply({ cost_usd: 16 }).reply({ cost_usd: 8 }).end());
      for (const name of ["summary", "cost"]) {
        const whole = await report(name);
        expect(whole.rows).toMatchObject([{ recovery_cost_usd: 24, retry_cost_usd: null, cost_usd: 25 }]);
        expect(reportView(whole)).toMatch(/Recovery spent +\$24\.00 on fallback models/);
        expect(pick((await report(name, { by: "model" })).rows, "label", "recovery_cost_usd")).toEqual([
          ["dear", 24],
          ["large", null],
        ]);
      }
      expect((await report("recovery")).rows).toMatchObject([{ trigger: "fallback", attempts: 1, succeeded: 1 }]);
    });

    test("replies whose tool calls were cut off are waste, also in a task that used two models", async () => {
      const cutOff = { cut_off_calls: 1, cost_usd: 2 };
      const story = session(T0).reply(cutOff).reply(cutOff).use("zeta", "small").reply({ cost_usd: 1 }).end();
      const report = await reportsOn(story);
      const summary = await report("summary");
      expect(summary.rows).toMatchObject([{ ok: 1, cut_off_calls: 2, cut_off_cost_usd: 4, retry_cost_usd: 4 }]);
      expect(reportView(summary)).toMatch(/Cut off +2 tool calls never ran/);
      expect(pick((await report("cost", { by: "model" })).rows, "label", "cut_off_calls", "retry_cost_usd")).toEqual([
        ["large", 2, 4],
        ["small", 0, 0],
      ]);
    });

    test("a shared wait is blocked and lost time of the error that caused it, and no failure", async () => {
      const told = session(T0).fail(throttled, "recovery").wait(45_000).reply().end();
      const sharing = ["a", "b"].map((host) => session(T0, { host }).shareWait(throttled, 40_000).reply().end());
      const report = await reportsOn(told, ...sharing);
      expect((await report("summary")).rows).toMatchObject([
        { ok: 2, failed_attempts: 1, episodes: 3, blocked_ms: 126_000, lost_ms: 126_000 },
      ]);
      expect(pick((await report("errors")).rows, "errors", "lost_ms")).toEqual([[1, 126_000]]);
      expect(pick((await report("failures")).rows, "failures")).toEqual([[1]]);
    });

    test("four children that one outage held up together blocked their prompt once", async () => {
      const children = [0, 1, 2, 3].map((index) => {
        const story = session(Date.parse(T0) + 3000 * index, { root_session_id: "parent" });
        return story.fail(unavailable, "native").wait(99_000).reply().end();
      });
      const report = await reportsOn(...children);
      expect((await report("summary")).rows).toMatchObject([{ blocked_ms: 109_000, median_blocked_ms: 100_000 }]);
    });

    test("the cost report says which models a gateway chose, and what each cost", async () => {
      const story = session(T0).use("router", "auto").reply({ cost_usd: 1 });
      for (const [response_model, cost_usd] of [
        ["small", 1],
        ["big", 4],
        ["big", 4],
      ])
        story.reply({ response_model, cost_usd });
      const cost = await (await reportsOn(story.end()))("cost");
      expect(pick(cost.response_models, "model", "response_model", "attempts", "cost_usd")).toEqual([
        ["auto", "big", 2, 8],
        ["auto", "small", 1, 1],
      ]);
      expect(reportView(cost)).toMatch(/auto +big +2 +\$8\.00/);
    });

    test("an incident's episodes are those in which its provider failed then, whenever they began", async () => {
      const story = session(T0).fail(cap, "fallback").use("zeta", "small").wait(3_600_000).fail(unavailable, "native");
      const report = await reportsOn(story.reply().end());
      const filters = { provider: "zeta", since: "2026-11-02T11:00:00.000Z" };
      expect((await report("episodes", { filters })).total).toBe(0);
      expect((await report("episodes", { filters, by_failure: true })).total).toBe(1);
    });
  });

  describe("credit", () => {
    test("each rescue goes to whoever made it", async () => {
      const story = session(T0);
      for (const by of ["native", "native", "marker", "recovery", "fallback", "not_retryable"])
        story
          .use("acme", "large")
          .fail(unavailable, by)
          .use("acme", by === "fallback" ? "small" : "large")
          .reply()
          .end();
      const { rows, rescues, triggers } = await (await reportsOn(story))("summary");
      expect(rows).toMatchObject([{ recovered: 6, rescued_by_pi: 2, rescued_by_marker: 1, retries: 6 }]);
      const others = ["extension", "fallback", "marker"].map((name) => [name, 1]);
      expect(pick(rescues, "rescued_by", "tasks")).toEqual([["pi", 2], ...others, ["recovery", 1]]);
      expect(pick(triggers, "trigger", "retries")).toEqual([["native", 2], ...others, ["recovery", 1]]);
    });

    test("a rescue that goes marker, 503, native is the rule's, once", async () => {
      const story = session(T0).fail(eof, "marker").fail(eof, "marker").fail(unavailable, "native").reply().end();
      const report = await reportsOn(story.fail(eof, "marker").fail(badKey).end());
      const ofRule = (await report("rules")).rows.find((row) => row.rule_id === eof.rule_id);
      expect(ofRule).toMatchObject({ hits: 3, retries_caused: 3, recoveries: 1, tasks_rescued: 1 });
      expect((await report("summary")).rows).toMatchObject([{ rescued_by_marker: 1 }]);
    });
  });

  describe("groups and filters", () => {
    test("by reason, a task counts under each error that it met, and an error without a reason under its kind", async () => {
      const odd = { ...eof, reason: null, failure_kind: "unknown", http_status: 418 };
      const story = session(T0).fail(overloaded, "native").wait(2000).fail(odd, "marker").wait(4000).reply().end();
      const { rows } = await (await reportsOn(story.reply().end()))("summary", { by: "reason" });
      expect(pick(rows, "label", "tasks", "failed_attempts", "retries", "lost_ms", "blocked_ms")).toEqual([
        ["overloaded", 1, 1, 1, 3000, 8000],
        ["unknown 418", 1, 1, 1, 5000, 0],
        [null, 1, 0, 0, 0, 0],
      ]);
    });

    test("days and weeks are those of the zone, across a change of clocks", async () => {
      const at = (time) => session(time).reply().end();
      // New York left summer time on Sunday 1 November, so that day ended at 05:00 UTC.
      const report = await reportsOn(
        ...["11-01T03:59", "11-01T04:00", "11-02T04:59", "11-02T05:00"].map((time) => at(`2026-${time}Z`)),
      );
      const tz = "America/New_York";
      const days = [
        ["2026-10-31", 1],
        ["2026-11-01", 2],
        ["2026-11-02", 1],
      ];
      expect(pick((await report("summary", { by: "day", tz })).rows, "label", "tasks")).toEqual(days);
      for (const name of ["timeline", "trend"])
        expect(pick((await report(name, { period: "day", tz })).rows, "period", "ok")).toEqual(days);
      expect(pick((await report("cost", { by: "week", tz })).rows, "label", "tasks")).toEqual([
        ["2026-10-26", 3],
        ["2026-11-02", 1],
      ]);
      expect(pick((await report("timeline", { period: "day" })).rows, "ok")).toEqual([[2], [2]]);
    });

    test.each([{ outcome: "failed" }, { session: "ci" }, { ci_run_id: "77" }, { commit: "abc12" }, { branch: "next" }])(
      "%j keeps only its tasks, with their attempts and episodes",
      async (filters) => {
        const inCi = session(T0, { session_id: "ci", ci_run_id: "77", commit: "abc123def", branch: "next" });
        const report = await reportsOn(giveUp(inCi).end(), session(T0).fail(eof, "marker").reply().end());
        expect((await report("summary", { filters })).rows).toMatchObject([
          { tasks: 1, attempts: 4, blocked_ms: 18_000 },
        ]);
        expect(pick((await report("errors", { filters })).rows, "errors")).toEqual([[4]]);
        expect(pick((await report("tasks", { filters })).rows, "session_id")).toEqual([["ci"]]);
      },
    );

    test("the tasks that an outage ended include those that began before it", async () => {
      const early = giveUp(session("2026-11-02T09:58:00Z").reply().wait(180_000)).end();
      const before = session("2026-11-02T09:57:00Z").fail(badKey).end();
      const report = await reportsOn(before, early, giveUp(session(T0)).end());
      const filters = { since: "2026-11-02T10:00:00.000Z", until: "2026-11-02T10:05:00.000Z" };
      expect(await report("summary", { filters })).toMatchObject({
        rows: [{ failed: 1 }],
        caveat: "1 more task began before this range, went on in it and failed; --overlap counts such tasks.",
      });
      expect((await report("summary", { filters, overlap: true })).rows).toMatchObject([
        { failed: 2, lost_ms: 36_000 },
      ]);
      expect((await report("errors", { filters })).rows).toMatchObject([{ errors: 8, tasks_hit: 2, tasks_lost: 2 }]);
      for (const query of [{ overlap: true }, { fingerprint: unavailable.fingerprint }])
        expect((await report("tasks", { filters, ...query })).rows).toHaveLength(2);
    });

    test("errors says how many tasks each hit and lost, and sorts by time lost", async () => {
      const story = session(T0).fail(eof, "marker").fail(eof, "marker").reply().end();
      story.fail(eof, "marker").fail(cap, "recovery").wait(60_000).fail(cap).end();
      const report = await reportsOn(story);
      const columns = ["errors", "recovered", "tasks_hit", "tasks_lost", "tasks_recovered", "lost_ms"];
      const groups = [
        [3, 2, 2, 0, 1, 3000],
        [2, 0, 1, 1, 0, 62_000],
      ];
      expect(pick((await report("errors")).rows, ...columns)).toEqual(groups);
      const dearest = await report("errors", { order: "lost", limit: 1 });
      expect([dearest.total, pick(dearest.rows, ...columns)]).toEqual([2, [groups[1]]]);
    });
  });

  test("a comparison gives both ranges, names the new error, and tells a lasting change from one outage", async () => {
    const hours = (day, play) =>
      Array.from({ length: 24 }, (_, hour) => play(session(Date.UTC(2026, 10, day, hour)), hour).end());
    const twenty = (story) => Array.from({ length: 20 }).reduce((soFar) => soFar.fail(overloaded, "recovery"), story);
    const report = await reportsOn(
      ...hours(2, (story, hour) => (hour === 3 ? story.fail(eof, "marker") : story).reply()),
      ...hours(3, (story, hour) => (hour === 9 ? twenty(story) : story).fail(eof, "marker").reply()),
    );
    const filters = { since: "2026-11-03T00:00:00.000Z", until: "2026-11-04T00:00:00.000Z" };
    const compared = async (name) => (await report(name, { filters, compare: true })).comparison;
    expect(await compared("errors")).toMatchObject({
      filters: { since: "2026-11-02T00:00:00.000Z", until: filters.since },
      rows: [{ errors: 1 }],
      changes: [
        { fingerprint: eof.fingerprint, figure: "error_rate", before: 1 / 25, now: 24 / 68, could_be_chance: false },
        { fingerprint: overloaded.fingerprint, before: 0, now: 20 / 68, could_be_chance: true },
      ],
      new_errors: [{ fingerprint: overloaded.fingerprint, errors: 20 }],
      new_error_count: 1,
    });
    const failures = { figure: "attempt_failure_rate", before: 1 / 25, now: 44 / 68, could_be_chance: false };
    expect((await compared("summary")).changes).toContainEqual({ label: "all", ...failures });
    expect((await compared("models")).changes).toContainEqual({ provider: "acme", model: "large", ...failures });
    expect((await compared("cost")).changes).toMatchObject([
      { figure: "lost_per_100_tasks_ms", before: expect.closeTo(4166.67, 1), now: expect.closeTo(183_333.33, 1) },
      { figure: "retry_cost_per_100_tasks_usd", before: 0, now: 0, could_be_chance: true },
    ]);
  });
}
