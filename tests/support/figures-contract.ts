// Whatever has happened to a store, each report must give what plain SQL gives on its views.
import { readdirSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { printQuery, runQuery } from "../../collector/reports/query.ts";
import { readSqlFile } from "../../collector/reports/sql-files.ts";
import { HOUR_MS, isoTime } from "../../core/common/time.ts";
import { eachSession } from "./fleet.ts";
import { toRecords } from "./history.ts";
import { ERRORS, session } from "./scripted-session.ts";
import { openSqlite } from "./sqlite.ts";
import { asImported } from "./store-contract.ts";

/** The clocks of Los Angeles go back nine hours later. */
const MIDNIGHT_MS = Date.UTC(2026, 10, 1);
const ZONES = ["UTC", "America/Los_Angeles", "Asia/Kolkata", "Asia/Kathmandu"];

/** The others have no form but the plain one. */
const FILES_WITH_FACTS = readdirSync(packagePath("dashboards/reports"), { recursive: true })
  .flatMap((name) => /^.*(?=\.sql$)/.exec(name) ?? [])
  .filter((file) => readSqlFile(file).includes("{facts"));

/** Tasks and episodes that run across models and past a midnight, here or in India, and their imported duplicates. */
const STORIES = [-30, -5.6, -1, 18.4].flatMap((hours) => {
  const { entries } = session(MIDNIGHT_MS + hours * HOUR_MS)
    .fail(ERRORS.eof, "marker")
    .wait(2 * HOUR_MS)
    .fail(ERRORS.eof, "fallback")
    .use("zai", "glm")
    .fail(ERRORS.eof, "fallback")
    .use("zai", "large")
    .fail(ERRORS.cap, "not_retryable")
    .reply()
    .fail(ERRORS.cap)
    .end()
    .wait(5 * HOUR_MS)
    .shareWait(ERRORS.throttled, 40_000)
    .reply()
    .end();
  return [...entries, ...asImported(entries)];
});
const FLEET = eachSession({ sessions: 25, endMs: MIDNIGHT_MS + 48 * HOUR_MS, days: 4, errorRate: 0.3 });
const ENTRIES = [...STORIES, ...[...FLEET].flat()];
const indexesOf = (wanted) => [...ENTRIES.keys()].filter((index) => wanted(ENTRIES[index].record, index));

const time = fc.integer({ min: -200, max: 200 }).map((quarters) => isoTime(MIDNIGHT_MS + (quarters * HOUR_MS) / 4));
const optional = (arbitrary, freq = 2) => fc.option(arbitrary, { nil: undefined, freq });
const seldom = (...values) => fc.constantFrom(...values, ...Array(3 * values.length).fill(undefined));
const anyQuery = fc.record({
  filters: fc.record({
    since: optional(time.filter((at) => at < isoTime(MIDNIGHT_MS))),
    until: optional(time.filter((at) => at > isoTime(MIDNIGHT_MS))),
    provider: seldom("zai"),
    model: seldom("large"),
    project: seldom("shop"),
    team: seldom("web"),
  }),
  by: optional(fc.constantFrom("day", "day", "week", "provider", "model", "team", "host", "reason"), 3),
  period: fc.constantFrom("day", "day", "hour", "minute"),
  tz: fc.constantFrom(...ZONES),
  overlap: fc.boolean(),
});

const someOf = (indexes, maxLength) => fc.shuffledSubarray(indexes, { minLength: 1, maxLength, size: "max" });
const anyStep = fc.oneof(
  { weight: 4, arbitrary: fc.record({ write: someOf([...ENTRIES.keys()], 200) }) },
  { weight: 3, arbitrary: fc.record({ write: someOf([...STORIES.keys()], 20) }) },
  { weight: 2, arbitrary: fc.record({ revise: fc.nat(STORIES.length - 1) }) },
  fc.record({ readAgain: fc.integer({ min: 3, max: 4 }) }),
  fc.record({ mask: fc.constant("EOF") }),
  fc.record({ prune: time }),
);

function play(store, { write, revise, readAgain, mask, prune }) {
  if (prune) return store.prune(prune);
  if (mask) return store.maskErrors((text) => text.replace(mask, "[masked]"));
  if (write) return store.write(toRecords(write.map((index) => ENTRIES[index])));
  const changed = ({ kind, record }, change) => ({ kind, record: { ...record, cost_usd: 64, ...change } });
  if (revise !== undefined) return store.write(toRecords([changed(ENTRIES[revise], { revision: 2 ** 20 + 1 })]));
  const kept = STORIES.filter(({ record }) => record.source === "import" && record.trigger !== "marker");
  return store.write(toRecords(kept.map((entry) => changed(entry, { reader_version: readAgain }))));
}

/** Figures that the fact tables take trouble over, each with SQL that knows nothing of them. */
const BY_HAND = [
  ["summary", "tasks, lost_ms", "count(*), sum(lost_ms) FROM tasks WHERE TRUE % HAVING count(*) > 0"],
  [
    "errors",
    "fingerprint, errors, tasks_hit",
    "fingerprint, count(*), count(DISTINCT task_id) FROM attempts WHERE outcome = 'error' % GROUP BY 1 ORDER BY 2 DESC, 1",
  ],
];

async function expectPlainFigures(store, reference, query) {
  for (const file of FILES_WITH_FACTS) {
    const plain = await reference.query(printQuery(file, query, reference.dialect));
    expect(await runQuery(store, file, query), file).toEqual(plain);
  }
  const { since = "", until = "9" } = query.filters ?? {};
  for (const [file, columns, sql] of BY_HAND) {
    const { rows } = await runQuery(store, file, {
      filters: { since: query.filters?.since, until: query.filters?.until },
    });
    const plain = await reference.query(
      `SELECT ${sql.replace("%", `AND started_at >= '${since}' AND started_at < '${until}'`)}`,
    );
    const figures = rows.map((row) => columns.split(", ").map((column) => row[column]));
    expect(
      figures.filter(([first]) => first !== 0),
      file,
    ).toEqual(plain.rows.map(Object.values));
  }
}

/** `open` gives a new, empty store. It is set against a SQLite store that has had the same steps. */
export function figuresContract(open, { numRuns }) {
  test("every report equals plain SQL on the views after late, revised, re-read, masked and pruned rows", async () => {
    const rounds = fc.array(fc.tuple(anyStep, fc.boolean(), anyQuery), { minLength: 3, maxLength: 6 });
    const agree = fc.asyncProperty(rounds, async (rounds) => {
      const [store, reference] = [await open(), await openSqlite()];
      for (const [step, catchesUp, query] of rounds) {
        await store.catchUp();
        for (const one of [store, reference]) await play(one, step);
        if (catchesUp) await store.catchUp();
        await expectPlainFigures(store, reference, query);
      }
    });
    // Chance may not meet these: imported tasks that are read again, then hidden by their live duplicates, and then pruned.
    const from = (source) => ({ write: indexesOf((record) => record.source === source) });
    const story = [
      [from("import"), true, { by: "provider" }],
      [{ readAgain: 3 }, false, { filters: { model: "large" } }],
      [from("live"), true, { by: "day", period: "day", tz: "Asia/Kolkata" }],
      [{ mask: "EOF" }, false, {}],
      [
        { prune: isoTime(MIDNIGHT_MS - 2 * HOUR_MS) },
        false,
        { filters: { since: isoTime(MIDNIGHT_MS) }, overlap: true },
      ],
    ];
    await fc.assert(agree, { seed: 23, numRuns, examples: [[story]], endOnFailure: true });
    expect(FILES_WITH_FACTS).toContain("summary");
  });
}
