// What every store must do. `open` gives a new, empty one.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { runReport } from "../../collector/reports/catalog.ts";
import { taskDetail } from "../../collector/reports/task-detail.ts";
import { readEntries } from "../../collector/store/read-records.ts";
import { FIELDS } from "../../core/recording/records.ts";
import { FINAL_REVISION } from "../../core/recording/totals.ts";
import { eachTask, history, toEntries, toRecords } from "./history.ts";
import { ERRORS, session } from "./scripted-session.ts";

export async function contents(store) {
  const rows = async (sql) => (await store.query(sql)).rows;
  return {
    tasks: await rows("SELECT * FROM tasks ORDER BY started_at, task_id"),
    attempts: await rows("SELECT * FROM attempts ORDER BY started_at, attempt_id"),
    failures: await rows("SELECT * FROM failures ORDER BY started_at, attempt_id, stage"),
    episodes: await rows("SELECT * FROM episodes ORDER BY started_at, episode_id"),
    shares: await rows("SELECT * FROM episode_shares ORDER BY started_at, episode_id, provider, model"),
  };
}

/** The same work as a session file would give it: other ids, the same keys. */
export function asImported(entries) {
  const renamed = (id) => id && `${id}-imported`;
  return entries.map(({ kind, record }) => {
    const ids = Object.fromEntries(
      ["task_id", "attempt_id", "failure_id"].flatMap((name) =>
        name in record ? [[name, renamed(record[name])]] : [],
      ),
    );
    return { kind, record: { ...record, ...ids, source: "import" } };
  });
}

/** The same work as format 1 has it. */
export function asReleased(entries) {
  return entries.map(({ kind, record }) => {
    const later = FIELDS[kind].flatMap(([column, { since }]) => (since ? [[column, null]] : []));
    return { kind, record: { ...record, ...Object.fromEntries(later) } };
  });
}

const changed = (entries, change) => entries.map(({ kind, record }) => ({ kind, record: { ...record, ...change } }));

const troubledTask = () =>
  [...eachTask({ tasks: 50, errorRate: 0.5 })].find(
    (entries) => entries.length > 4 && entries.at(-1).record.outcome === "recovered",
  );

export function storeContract(open, { numRuns }) {
  test("the views show each record as it was written, and NULL stays NULL", async () => {
    const [store, records] = [await open(), history({ tasks: 60 })];
    await store.write(records);
    const { tasks, attempts, failures } = await contents(store);
    const written = new Map(records.attempts.map((attempt) => [attempt.attempt_id, attempt]));

    expect([tasks.length, attempts.length]).toEqual([60, written.size]);
    for (const row of attempts) expect(written.get(row.attempt_id)).toMatchObject(row);
    for (const { retry_cost_usd: _computed, ...row } of tasks.filter(({ outcome }) => outcome !== "unfinished"))
      expect(records.tasks.find((task) => task.task_id === row.task_id)).toMatchObject(row);
    expect(failures).toHaveLength(
      records.failures.length + records.attempts.filter(({ outcome }) => outcome === "error").length,
    );
  });

  test("any order, any batches and any repeats of live and imported records give the same rows", async () => {
    const tasks = [...eachTask({ tasks: 12, errorRate: 0.3 })];
    const live = [...tasks.slice(0, 7).flat(), ...tasks[7].filter(({ kind }) => kind !== "tasks")];
    const entries = [...live, ...asImported(tasks.slice(4).flat())];
    const reference = await open();
    await reference.write(toRecords(entries));
    const expected = await contents(reference);
    expect(expected.tasks.map(({ source }) => source)).toEqual([...Array(8).fill("live"), ...Array(4).fill("import")]);

    const shuffled = fc.shuffledSubarray([...entries, ...entries], { minLength: entries.length * 2 });
    await fc.assert(
      fc.asyncProperty(shuffled, fc.integer({ min: 20, max: 60 }), async (order, size) => {
        const store = await open();
        for (let from = 0; from < order.length; from += size)
          await store.write(toRecords(order.slice(from, from + size)));
        expect(await contents(store)).toEqual(expected);
      }),
      { numRuns, seed: 1, endOnFailure: true },
    );
  });

  test("a task is unfinished, with its totals so far, until its end arrives", async () => {
    const [store, { tasks, attempts }] = [await open(), toRecords(troubledTask())];
    for (const attempt of attempts) await store.write({ tasks: [], attempts: [attempt], failures: [] });
    const { failed_attempts, failed_ms, retries, started_at } = tasks[0];
    expect((await contents(store)).tasks).toMatchObject([
      {
        outcome: "unfinished",
        attempts: attempts.length,
        failed_attempts,
        failed_ms,
        retries,
        started_at,
        duration_ms: null,
      },
    ]);

    await store.write({ tasks, attempts: [], failures: [] });
    await store.write({ tasks: [], attempts, failures: [] });
    expect((await contents(store)).tasks).toMatchObject([{ outcome: "recovered" }]);
  });

  test("a higher revision of an attempt stands, whichever comes first", async () => {
    const [attempt] = toRecords(troubledTask()).attempts;
    const versions = [
      { ...attempt, revision: 1, decision: "not_retryable" },
      { ...attempt, revision: 3, decision: "retry" },
    ];
    for (const order of [versions, versions.toReversed()]) {
      const store = await open();
      for (const version of order) await store.write({ tasks: [], attempts: [version], failures: [] });
      expect((await contents(store)).attempts).toMatchObject([{ decision: "retry" }]);
    }
  });

  test("a finished live task that is sent again with a later cost counts once, with that cost", async () => {
    const { tasks, attempts } = session("2026-11-02T12:00Z").reply().end().records;
    const versions = [tasks[0], { ...tasks[0], revision: FINAL_REVISION + 1, other_cost_usd: 8 }];
    for (const order of [versions, versions.toReversed()]) {
      const store = await open();
      for (const task of order) await store.write({ tasks: [task], attempts, failures: [] });
      expect((await contents(store)).tasks).toMatchObject([{ outcome: "ok", other_cost_usd: 8 }]);
    }
  });

  test("of two imported records with one revision, the higher precedence stands, and then the first", async () => {
    const entries = asImported(session("2026-11-02T12:00Z").reply().end().entries);
    const [low, high, equal] = [
      { precedence: 1, project: "low" },
      { precedence: 2, project: "high" },
      { precedence: 2, project: "equal" },
    ].map((change) => toRecords(changed(entries, change)));
    for (const order of [
      [low, high],
      [high, low, { ...equal, tasks: [] }],
    ]) {
      const store = await open();
      for (const records of order) await store.write(records);
      expect(await contents(store)).toMatchObject({ tasks: [{ project: "high" }], attempts: [{ project: "high" }] });
    }
  });

  test("an attempt that format 1 imported gains the later fields, and is not judged again", async () => {
    const entries = asImported(session("2026-11-02T12:00Z").fail(ERRORS.unavailable).end().entries);
    const store = await open();
    await store.write(toRecords(changed(asReleased(entries), { rule_id: "then" })));
    const reread = toRecords(changed(entries, { rule_id: "today", error_class: "transient", precedence: 5 }));
    for (let round = 0; round < 2; round++) await store.write(reread);
    expect((await contents(store)).attempts).toMatchObject([{ rule_id: "then", error_class: "transient" }]);
  });

  test("a newer reader fills in and corrects what an older one imported, but judges and unmasks no error", async () => {
    const leak = { ...ERRORS.unavailable, error_text: "no entry for plum" };
    const story = session("2026-11-02T12:00Z").fail(leak, "native").reply({ cost_usd: 4 }).reply({ model: "note" });
    const entries = changed(asImported(story.end().entries), { precedence: 5 });
    const store = await open();
    await store.write(toRecords(changed(entries, { rule_id: "then" })));
    await store.maskErrors((text) => text.replace("plum", "[masked]"));

    // The note was no attempt, so the task now has a lower revision.
    const corrected = entries.filter(({ kind, record }) => kind === "tasks" || record.model !== "note");
    const now = {
      reader_version: 3,
      revision: 1,
      rule_id: "today",
      response_model: "chosen",
      cost_usd: 2,
      attempts: 2,
    };
    await store.write(toRecords(changed(corrected, now)));
    await store.write(toRecords(corrected));
    expect(await contents(store)).toMatchObject({
      tasks: [{ attempts: 2, cost_usd: 2 }],
      attempts: [
        { rule_id: "then", error_text: "no entry for [masked]", response_model: "chosen" },
        { cost_usd: 2, response_model: "chosen" },
      ],
    });
  });

  test("a task that a newer reader retracts goes with its episode, and one that it has written stays", async () => {
    const [gone, kept] = [{}, { reader_version: 3 }].map((labels) =>
      toRecords(changed(asImported(session("2026-11-02T12:00Z", labels).fail(ERRORS.eof).end().entries), labels)),
    );
    const store = await open();
    for (const records of [gone, kept]) await store.write(records);
    const [{ task_id }] = kept.tasks;
    await store.retract([gone.tasks[0].task_id, task_id], 3);
    expect(await contents(store)).toMatchObject({
      tasks: [{ task_id }],
      attempts: [{ task_id }],
      episodes: [{ task_id }],
    });
  });

  test("a running task keeps what its sender said of it, and counts the attempts that came since", async () => {
    const { tasks, attempts } = session("2026-11-02T12:00Z").reply().reply().end().records;
    const status = { ...tasks[0], outcome: "unfinished", attempts: 0, revision: 1, parent_task_id: "parent" };
    const store = await open();
    await store.write({ tasks: [status], attempts: attempts.slice(0, 1), failures: [] });
    expect((await contents(store)).tasks).toMatchObject([{ attempts: 1, parent_task_id: "parent" }]);
    await store.write({ tasks: [], attempts, failures: [] });
    expect((await contents(store)).tasks).toMatchObject([{ attempts: 2, parent_task_id: "parent" }]);
  });

  test("masking takes the login out of a CI run's URL, wherever it is kept", async () => {
    const store = await open();
    const story = session("2026-11-02T12:00Z", { ci_run_url: "https://bot:pw@ci.example/job/1/" });
    await store.write(story.fail(ERRORS.eof).end().records);
    expect(await store.maskErrors((text) => text)).toBe(2);
    const urls = Object.values(await contents(store)).map(([row]) => row.ci_run_url);
    expect(urls).toEqual(Array(5).fill("https://ci.example/job/1/"));
  });

  test("a pruned live task comes back from its session file once the pruning is forgotten, and a kept one is not doubled", async () => {
    const story = session("2026-11-02T12:00Z").fail(ERRORS.eof, "marker").reply().end().wait(60_000).reply().end();
    const [store, imported] = [await open(), toRecords(asImported(story.entries))];
    await store.write(imported);
    await store.write(story.records);
    expect(await store.prune("2026-11-02T12:00:30.000Z")).toBe(1);
    await store.forgetPruning();
    expect((await contents(store)).tasks).toMatchObject([{ source: "live" }]);

    await store.write(imported);
    expect(await contents(store)).toMatchObject({
      tasks: [{ source: "import" }, { source: "live" }],
      attempts: { length: 3 },
      episodes: [{ source: "import" }],
    });
  });

  test("masking changes the errors of attempts and failures and nothing else, and a resend does not undo it", async () => {
    const leak = { ...ERRORS.overflow, error_text: "no entry for plum", error_code: "plum" };
    const story = session("2026-11-02T12:00Z").fail(leak, "compact").compact({ error: leak }).end();
    story.fail(ERRORS.eof).end();
    const store = await open();
    await store.write(story.records);
    const before = JSON.stringify(await contents(store));
    const mask = (text) => text.replaceAll("plum", "[masked]");

    expect(await store.maskErrors(mask)).toBe(2);
    await store.write(story.records);
    expect([before.includes("plum"), JSON.stringify(await contents(store))]).toEqual([true, mask(before)]);
    expect(await store.maskErrors(mask)).toBe(0);
  });

  test("pruning removes whole tasks and keeps them away until it is told to forget", async () => {
    const entries = troubledTask();
    const [store, old, recent] = [await open(), toRecords(entries), history({ tasks: 3, seed: 9, days: 1 })];
    await store.write(old);
    await store.write(recent);
    const midTask = new Date(Date.parse(old.tasks[0].started_at) + 1).toISOString();

    expect(await store.prune(midTask)).toBe(1);
    expect(await store.write(old)).toBe(entries.length);
    expect((await contents(store)).attempts).toHaveLength(recent.attempts.length);
    await store.forgetPruning();
    expect(await store.write(old)).toBe(0);
    expect((await contents(store)).tasks).toHaveLength(4);
  });

  test("pruning into the future does not keep out new work", async () => {
    const store = await open();
    await store.prune("2099-01-01T00:00:00.000Z");
    expect(await store.write(history({ tasks: 1, endMs: Date.now() + 60_000, days: 0 }))).toBe(0);
  });

  test("what is read out of one store makes the same store again", async () => {
    const [source, copy] = [await open(), await open()];
    await source.write(history({ tasks: 1600 }));
    for await (const entries of readEntries(source)) await copy.write(toRecords(entries));
    const expected = await contents(source);
    expect(expected.attempts.length).toBeGreaterThan(4096);
    expect(await contents(copy)).toEqual(expected);
  });

  test("filter values stay data, and values that a later release adds are kept", async () => {
    const awkward = "x' OR 1=1 -- \\ {a:String} :b \t 模型";
    const entries = toEntries(history({ tasks: 1 })).map(({ kind, record }) => ({
      kind,
      record: { ...record, model: awkward, trigger: "hedge", task_id: awkward },
    }));
    const store = await open();
    await store.write(history({ tasks: 5, seed: 2 }));
    for (const entry of entries) await store.write(toRecords([entry]));

    expect((await runReport(store, "summary", { filters: { model: awkward } })).rows).toMatchObject([{ tasks: 1 }]);
    expect((await runReport(store, "summary", { filters: { model: "x' OR '1'='1" } })).rows).toEqual([]);
    expect((await taskDetail(store, awkward)).attempts[0].trigger).toBe("hedge");
  });

  test.each([
    "DELETE FROM task_records WHERE 1",
    "DROP VIEW tasks",
    "CREATE TABLE t (x INT)",
    "INSERT INTO hidden_tasks SELECT task_id FROM tasks",
    "SELECT 1; DROP VIEW tasks",
  ])("a query cannot run %s", async (sql) => {
    const store = await open();
    await store.write(history({ tasks: 2, source: "import" }));
    const before = await contents(store);
    await expect(store.query(sql)).rejects.toThrow();
    expect(await contents(store)).toEqual(before);
  });
}
