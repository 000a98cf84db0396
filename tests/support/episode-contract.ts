// What the views `episodes` and `episode_shares` must show on every store. `open` gives a new, empty one.

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isoTime } from "../../core/common/time.ts";
import { toRecords } from "./history.ts";
import { ERRORS, recordsOf, session } from "./scripted-session.ts";
import { asImported, asReleased } from "./store-contract.ts";

const HOUR = 3_600_000;
const NOON = "2026-11-02T12:00:00.000Z";
const DOWN = ERRORS.unavailable;
const FIGURES = "ended_by, blocked_ms, idle_ms, failed_attempts, tasks, manual_resumes";

const rowsOf = async (store, sql) => (await store.query(sql)).rows.map(Object.values);

/** With pi's defaults: four tries, with 2, 4 and 8 s between them. */
const givingUp = (story) =>
  story
    .fail(DOWN, "native")
    .wait(2000)
    .fail(DOWN, "native")
    .wait(4000)
    .fail(DOWN, "native")
    .wait(8000)
    .fail(DOWN, "exhausted")
    .end();

function followingUp(story) {
  story.recorder.noteInput();
  return story;
}

// biome-ignore format: one story to a line
const STORIES = {
  "pi's own retry": [(s) => s.fail(DOWN, "native").wait(2000).reply().end(), ["retry", 3000, 0, 1, 1, 0]],
  "a compaction": [(s) => s.fail(ERRORS.overflow, "compact").compact({ ms: 5000 }).reply().end(), ["retry", 6000, 0, 1, 1, 0]],
  "two prompts by the user": [(s) => givingUp(givingUp(s).wait(20_000)).wait(38_000).reply().end(), ["user", 94_000, 58_000, 8, 3, 2]],
  "a prompt, and then a retry": [(s) => s.fail(DOWN).end().wait(9000).fail(DOWN, "native").wait(2000).reply().end(), ["retry", 13_000, 9000, 2, 2, 1]],
  "a prompt after a run that could not start": [(s) => s.fail(ERRORS.badKey).end().wait(4000).failToStart(ERRORS.badKey).wait(5000).reply().end(), ["user", 10_000, 9000, 1, 3, 2]],
  "a follow-up that was queued": [(s) => followingUp(s.fail(DOWN)).reply().end(), ["user", 1000, 0, 1, 1, 0]],
  "the user's change of model": [(s) => s.fail(ERRORS.cap).end().wait(30_000).use("zeta", "small").reply().end(), ["model_switch", 31_000, 30_000, 1, 2, 1]],
  "the user's change of model during our wait": [(s) => s.fail(ERRORS.cap, "recovery").wait(7000).use("zeta", "small").reply().end(), ["model_switch", 8000, 0, 1, 1, 0]],
  "a sleep of more than 12 hours": [(s) => s.fail(ERRORS.cap, "recovery").wait(30 * HOUR).reply().end(), ["recovery", 30 * HOUR + 1000, 0, 1, 1, 0]],
  "a fallback that pi retries": [(s) => s.fail(DOWN, "fallback").use("zeta", "small").fail(DOWN, "native").wait(2000).reply().end(), ["fallback", 4000, 0, 2, 1, 0]],
  "another extension": [(s) => s.fail(DOWN).wait(500).reply().end(), ["extension", 1500, 0, 1, 1, 0]],
  "Esc during a wait": [(s) => s.fail(DOWN, "native").wait(1500).cancel().wait(9000).reply().end(), ["cancelled", 2500, 0, 1, 1, 0]],
  "Esc during the retry": [(s) => s.fail(DOWN, "native").wait(2000).attempt("cancelled").cancel(), ["cancelled", 4000, 0, 1, 1, 0]],
  "a prompt after just 12 idle hours": [(s) => s.fail(DOWN).end().wait(12 * HOUR).reply().end(), ["user", 12 * HOUR + 1000, 12 * HOUR, 1, 2, 1]],
  "a prompt after more than 12 idle hours": [(s) => givingUp(s).wait(12 * HOUR + 1).reply().end(), ["abandoned", 18_000, 0, 4, 1, 0]],
  "a failed compaction that nobody came back to": [(s) => s.fail(ERRORS.overflow, "compact").compact({ ms: 5000, error: DOWN }).end(), ["abandoned", 6000, 0, 1, 1, 0]],
  "a prompt whose first request is sent again": [(s) => s.fail(DOWN).end().wait(5000).attempt("resent", { dueRetry: "provider" }).reply().end(), ["user", 6000, 5000, 1, 2, 1]],
};

const GAPS_MS = [0, 2000, 11 * HOUR, 13 * HOUR];
const someTask = fc.record({
  gapMs: fc.constantFrom(...GAPS_MS),
  attempts: fc.array(
    fc.record({
      outcome: fc.constantFrom("error", "error", "error", "ok"),
      model: fc.constantFrom("large", "large", "small"),
      waitMs: fc.constantFrom(0, 2000, 2000, 30 * HOUR),
    }),
    { minLength: 1, maxLength: 4 },
  ),
  ending: fc.constantFrom("end", "end", "end", "cancel"),
  fate: fc.constantFrom("live", "live", "import", "both", "forked", "revised"),
});

/** Plays the tasks as one session. Returns the records that count, and others that they must outrank or hide. */
function play(tasks, index) {
  const story = session(Date.parse("2026-08-01T00:00:00Z") + index);
  const [counted, outranked] = [[], []];
  for (const { gapMs, attempts, ending, fate } of tasks) {
    story.wait(gapMs);
    for (const { outcome, model, waitMs } of attempts) {
      story.use("acme", model).attempt(outcome, outcome === "error" ? { ...DOWN, dueRetry: "native" } : {});
      story.wait(waitMs);
    }
    const entries = story[ending]().entries.splice(0);
    const changed = (some, change) => some.map(({ kind, record }) => ({ kind, record: { ...record, ...change } }));
    counted.push(...(fate === "import" || fate === "forked" ? asImported(entries) : entries));
    if (fate === "both") outranked.push(...asImported(entries));
    if (fate === "forked") {
      const copy = asImported(entries).map(({ kind, record }) => ({
        kind,
        record: { ...record, session_id: "fork", revision: record.revision - 1 },
      }));
      outranked.push(...copy);
    }
    if (fate === "revised") outranked.push(...changed(entries.slice(0, 1), { outcome: "error", revision: 0 }));
  }
  return { counted, outranked };
}

/** The definition, read off one session's records as plainly as it can be. */
function plainEpisodes({ tasks, attempts }) {
  const startOf = ({ started_at }) => Date.parse(started_at);
  const endOf = (task) => startOf(task) + task.duration_ms;
  const taskOf = (attempt) => tasks.find((task) => task.task_id === attempt.task_id);
  const episodes = [];
  for (let first = 0; first < attempts.length; first++) {
    if (attempts[first].outcome !== "error") continue;
    let [last, idleMs, resumes, endedBy, endMs] = [first, 0, 0];
    while (!endedBy) {
      const [task, next] = [taskOf(attempts[last]), attempts[last + 1]];
      if (next?.task_id !== task.task_id) {
        const gapMs = next ? startOf(taskOf(next)) - endOf(task) : Number.POSITIVE_INFINITY;
        endMs = endOf(task);
        if (task.outcome === "cancelled") endedBy = "cancelled";
        else if (gapMs > 12 * HOUR) endedBy = "abandoned";
        else [idleMs, resumes] = [idleMs + gapMs, resumes + 1];
      }
      if (endedBy) break;
      if (next.outcome === "error") last++;
      else {
        const failedBefore = attempts.slice(first, last + 1).some(({ model }) => model === next.model);
        endedBy = !failedBefore ? "model_switch" : next.trigger === "initial" ? "user" : "retry";
        endMs = startOf(next);
      }
    }
    const { attempt_id, started_at } = attempts[first];
    const blockedMs = endMs - Date.parse(started_at);
    episodes.push([attempt_id, isoTime(endMs), endedBy, blockedMs, idleMs, last - first + 1, resumes + 1, resumes]);
    first = last;
  }
  return episodes;
}

export function episodeContract(open, { numRuns, batches }) {
  test("each way in which an episode can end gives its figures", async () => {
    const store = await open();
    await store.write(
      recordsOf(...Object.entries(STORIES).map(([project, [tell]]) => tell(session(NOON, { project })))),
    );
    const rows = await rowsOf(store, `SELECT project, ${FIGURES} FROM episodes`);
    expect(rows.toSorted()).toEqual(
      Object.entries(STORIES)
        .map(([name, [, figures]]) => [name, ...figures])
        .toSorted(),
    );
  });

  test("an episode has the labels of its first task, and the reason of its first error", async () => {
    const story = session(NOON, { team: "web", commit: "abc123" });
    story.reply().fail(ERRORS.throttled).end().wait(3000).fail(DOWN, "native").reply().end();
    const [store, { tasks, attempts }] = [await open(), story.records];
    await store.write(story.records);
    expect((await store.query("SELECT * FROM episodes")).rows).toMatchObject([
      {
        episode_id: attempts[1].attempt_id,
        task_id: tasks[0].task_id,
        last_task_id: tasks[1].task_id,
        trace_id: tasks[0].trace_id,
        session_id: tasks[0].session_id,
        started_at: "2026-11-02T12:00:01.000Z",
        ended_at: "2026-11-02T12:00:06.000Z",
        project: "shop",
        team: "web",
        host: "laptop",
        source: "live",
        commit: "abc123",
        http_status: 429,
        reason: ERRORS.throttled.reason,
        fingerprint: ERRORS.throttled.fingerprint,
      },
    ]);
  });

  test("blocked time is charged to the model that failed, and never to the one that answered", async () => {
    const story = session(NOON).fail(DOWN, "native").wait(2000).fail(DOWN, "fallback");
    story.use("zeta", "small").fail(DOWN).end().wait(60_000).use("omega", "tiny").reply().end();
    const store = await open();
    await store.write(story.records);
    expect(await rowsOf(store, "SELECT model, blocked_ms, idle_ms FROM episode_shares ORDER BY model")).toEqual([
      ["large", 4000, 0],
      ["small", 61_000, 60_000],
    ]);
    expect(await rowsOf(store, "SELECT model, blocked_ms FROM episodes")).toEqual([["large", 65_000]]);
  });

  test("time in which several children block one prompt counts once, in whatever order they arrive", async () => {
    const parent = session(NOON, { session_id: "parent" }).reply().wait(200_000).reply().end();
    const child = (afterMs, waitMs, root_session_id = "parent") =>
      session(Date.parse(NOON) + afterMs, { root_session_id })
        .fail(DOWN, "native")
        .wait(waitMs)
        .reply()
        .end();
    const stories = [parent, child(2000, 99_000), child(3000, 9000), child(12_000, 99_000), child(150_000, 4000)];
    for (const order of [stories, stories.toReversed()]) {
      const store = await open();
      for (const story of [...order, child(4000, 6000, "another")]) await store.write(story.records);
      expect(await rowsOf(store, "SELECT blocked_ms, overlap_ms FROM episodes ORDER BY started_at")).toEqual([
        [100_000, 0],
        [0, 10_000],
        [7000, 0],
        [10_000, 90_000],
        [5000, 0],
      ]);
    }
  });

  test("a shared wait is blocked time with its cause, though no attempt of the task failed", async () => {
    const { failures, ...others } = session(NOON).shareWait(ERRORS.throttled, 40_000).reply().end().records;
    const parts = [
      { ...others, failures: [] },
      { tasks: [], attempts: [], failures },
    ];
    for (const order of [parts, parts.toReversed()]) {
      const store = await open();
      const episodes = () => rowsOf(store, "SELECT blocked_ms, failed_attempts, reason, model FROM episodes");
      for (const records of order) await store.write(records);
      expect(await episodes()).toEqual([[40_000, 0, ERRORS.throttled.reason, "large"]]);
      await store.rederive();
      expect(await episodes()).toHaveLength(1);
    }
  });

  test("other sessions, and other tasks with no session, end no episode", async () => {
    const store = await open();
    const labelsOf = (project) => [{ project }, { project, session_id: null }];
    await store.write(
      recordsOf(
        ...labelsOf("failing").map((labels) => session(NOON, labels).fail(DOWN).end()),
        ...labelsOf("fine").map((labels, index) =>
          session(Date.parse(NOON) + 5000 + index, labels)
            .reply()
            .end(),
        ),
      ),
    );
    expect(await rowsOf(store, "SELECT ended_by FROM episodes")).toEqual([["abandoned"], ["abandoned"]]);
  });

  test("an episode is open for 12 idle hours, and for as long as its task sleeps", async () => {
    const ago = (hours, project) => session(Date.now() - hours * HOUR, { project });
    const store = await open();
    await store.write(
      recordsOf(
        ago(11.9, "a: recent").fail(DOWN).end(),
        ago(12.1, "b: old").fail(DOWN).end(),
        ago(20, "c: asleep").failUntil(ERRORS.cap, Date.now() + HOUR),
        ago(20, "d: killed in its sleep").failUntil(ERRORS.cap, Date.now() - 13 * HOUR),
      ),
    );
    expect(await rowsOf(store, "SELECT ended_by, ended_at IS NULL, blocked_ms FROM episodes ORDER BY project")).toEqual(
      [
        [null, 1, 1000],
        ["abandoned", 0, 1000],
        [null, 1, 1000],
        ["abandoned", 0, 1000],
      ],
    );
  });

  test("an open episode is abandoned when its time is up, with no further write", async () => {
    const store = await open();
    await store.write(
      session(Date.now() - 12 * HOUR + 1000)
        .fail(DOWN)
        .end().records,
    );
    await expect
      .poll(() => rowsOf(store, "SELECT ended_by FROM episodes"), { timeout: 60_000, interval: 250 })
      .toEqual([["abandoned"]]);
  });

  test("a task that sleeps says until when, and stops saying so once it goes on", async () => {
    const story = session(NOON).failUntil(ERRORS.cap, Date.parse("2026-11-02T17:00:00Z"));
    const store = await open();
    const state = () => rowsOf(store, "SELECT outcome, waiting_until FROM tasks");
    await store.write(story.records);
    expect(await state()).toEqual([["unfinished", "2026-11-02T17:00:00.000Z"]]);
    await store.write(story.wait(5 * HOUR).reply().records);
    expect(await state()).toEqual([["unfinished", null]]);
  });

  test("an old sender's spans get the rescuer and the cause, whichever arrives first", async () => {
    const entries = asReleased(
      [
        session(NOON, { project: "a" }).fail(DOWN, "native").use("zeta", "small").reply().end(),
        session(NOON, { project: "b" }).fail(DOWN, "marker").fail(DOWN, "native").reply().end(),
        session(NOON, { project: "c" }).fail(DOWN).reply().end(),
        session(NOON, { project: "d" }).reply().end(),
      ].flatMap((story) => story.entries),
    );
    const isEarly = ({ kind, record }) => kind === "tasks" || record.trigger === "native";
    const parts = [entries.filter(isEarly), entries.filter((entry) => !isEarly(entry))];
    for (const order of [parts, parts.toReversed()]) {
      const store = await open();
      for (const part of [...order, entries]) await store.write(toRecords(part));
      const rescuers = await rowsOf(store, "SELECT rescued_by FROM tasks ORDER BY project");
      expect(rescuers.flat()).toEqual(["pi", "marker", "extension", null]);
      expect(await rowsOf(store, "SELECT cause_provider, cause_model FROM attempts WHERE model = 'small'")).toEqual([
        ["acme", "large"],
      ]);
    }
  });

  test("late, repeated, revised, hidden and pruned records leave the episodes of the plain definition", async () => {
    const sessions = fc.array(fc.array(someTask, { minLength: 1, maxLength: 7 }), { minLength: 2, maxLength: 6 });
    const cases = sessions.chain((tasks) => {
      const played = tasks.map(play);
      const entries = played.flatMap(({ counted, outranked }) => [...counted, ...outranked, ...counted.slice(0, 5)]);
      return fc.record({
        played: fc.constant(played),
        order: fc.shuffledSubarray(entries, { minLength: entries.length }),
        pruneAtHour: fc.constantFrom(0, 1, 12, 25, 45),
        pruneAfterBatch: fc.nat(batches - 1),
      });
    });
    await fc.assert(
      fc.asyncProperty(cases, async ({ played, order, pruneAtHour, pruneAfterBatch }) => {
        const store = await open();
        const cutOff = isoTime(Date.parse("2026-08-01T00:00:00Z") + pruneAtHour * HOUR);
        const size = Math.ceil(order.length / batches);
        for (let batch = 0; batch < batches; batch++) {
          await store.write(toRecords(order.slice(batch * size, (batch + 1) * size)));
          if (batch === pruneAfterBatch) await store.prune(cutOff);
        }
        const isKept = ({ record }) => (record.task_started_at ?? record.started_at) >= cutOff;
        const expected = played.flatMap(({ counted }) => plainEpisodes(toRecords(counted.filter(isKept))));
        const stored = await rowsOf(store, `SELECT episode_id, ended_at, ${FIGURES} FROM episodes`);
        expect(stored.toSorted()).toEqual(expected.toSorted());
        const totals = (view) => rowsOf(store, `SELECT sum(blocked_ms), sum(idle_ms) FROM ${view}`);
        expect(await totals("episode_shares")).toEqual(await totals("episodes"));
      }),
      { numRuns, seed: 14, endOnFailure: true },
    );
  });
}
