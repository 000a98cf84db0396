import { appendFileSync, existsSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Intake } from "../../collector/ingest/intake.ts";
import { syncLocal } from "../../collector/ingest/sync.ts";
import { RETRY_MARKER } from "../../extension/rules/markers.ts";
import { history } from "../support/history.ts";
import { machine, pluck, rule } from "../support/machine.ts";
import { write } from "../support/process.ts";
import {
  compaction,
  error,
  omitted,
  reply,
  sessionEntries,
  toolCall,
  toolResult,
  toText,
  user,
} from "../support/session-file.ts";
import { openSqlite, sqliteWith } from "../support/sqlite.ts";
import { contents } from "../support/store-contract.ts";

const STEPS = [
  ...[
    user,
    error("503: Busy"),
    omitted,
    toolCall,
    toolResult(true),
    error(`unexpected EOF${RETRY_MARKER}`),
    omitted,
    reply,
  ],
  ...[user, error("400: prompt is too long"), omitted, compaction, reply],
  ...[user, error("503: Busy"), omitted],
  ...[user, error("401: Who?")],
  ...[user, toolCall],
];
const CLEAN = toText(sessionEntries(STEPS));

/** Syncs in this process: quick enough for property tests. */
async function syncing() {
  const { paths } = machine();
  const [store, notices] = [await openSqlite(paths.database), []];
  const file = (name) => `${paths.agent}/sessions/project/${name}.jsonl`;
  const sync = async () => {
    await syncLocal(paths, new Intake(store, (text) => notices.push(text), store), {
      ownsJournal: true,
      sessions: true,
    });
    return contents(store);
  };
  return { file, sync, notices };
}

async function imported(...texts) {
  const { file, sync, notices } = await syncing();
  for (const [index, text] of texts.entries()) write(file(index), text);
  return { ...(await sync()), notices };
}

test("a session's tasks, triggers and decisions are read from what follows each error", async () => {
  const { tasks, attempts, failures } = await imported(CLEAN);
  expect(pluck(tasks, "outcome", "attempts", "lost_ms", "cost_usd", "compaction_cost_usd", "project")).toEqual([
    ["recovered", 4, 2 * (400 + 1600), 0.5, null, "shop"],
    ["recovered", 2, 400 + 2600, 0.25, 0.25, "shop"],
    ["cancelled", 1, 400, null, null, "shop"],
    ["failed", 1, 400, null, null, "shop"],
    ["unfinished", 1, 0, 0.25, null, "shop"],
  ]);
  expect(pluck(attempts, "trigger").join(" ")).toBe(
    "initial native initial marker initial compaction initial initial initial",
  );
  expect(
    pluck(
      attempts.filter(({ outcome }) => outcome === "error"),
      "decision",
    ),
  ).toEqual(["retry", "retry", "compact", "retry", null]);
  expect(pluck(failures, "stage")).toContain("tool");
});

test("in a version 1 file, an error that another reply follows was retried", async () => {
  const { attempts } = await imported(
    toText(sessionEntries([user, error("terminated"), error("terminated"), user, reply], { version: 1 })),
  );
  expect(pluck(attempts, "trigger", "decision")).toEqual([
    ["initial", "retry"],
    ["native", "exhausted"],
    ["initial", null],
  ]);
});

test("a reply on another branch is no retry", async () => {
  const { tasks } = await imported(
    toText(sessionEntries([user, error("503: Busy"), { ...reply, parent: "e0" }], { version: 2 })),
  );
  expect(pluck(tasks, "outcome", "retries")).toEqual([
    ["failed", 0],
    ["ok", 0],
  ]);
});

test.each([
  ["a BOM", `\uFEFF${CLEAN}`, []],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n"), []],
  ["blank lines", `\n${CLEAN.replaceAll("\n", "\n \n")}`, []],
  ["no last newline", CLEAN.trimEnd(), []],
  ["a torn last line", `${CLEAN}{"type":"mess`, [/0\.jsonl:22: skipped a line that is torn/]],
  ["bad lines inside", CLEAN.replace("\n", '\n[1]\n{"type":"message"}\n'), [/0\.jsonl:2: /, /0\.jsonl:3: /]],
])("a file with %s gives the same rows as a clean one", async (_form, text, notices) => {
  expect(await imported(text)).toEqual({
    ...(await imported(CLEAN)),
    notices: notices.map((notice) => expect.stringMatching(notice)),
  });
});

test("a file that is read as it grows, cut anywhere, ends with the same rows", async () => {
  const { notices: _, ...expected } = await imported(CLEAN);
  const bytes = Buffer.from(CLEAN);
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(bytes.length), { maxLength: 8 }), async (cuts) => {
      const { file, sync } = await syncing();
      let written = 0;
      write(file(0), "");
      for (const cut of [...cuts.sort((a, b) => a - b), bytes.length]) {
        appendFileSync(file(0), bytes.subarray(written, cut));
        written = cut;
        await sync();
      }
      expect(await sync()).toEqual(expected);
    }),
    { numRuns: 40 },
  );
});

test("a fork cut at any entry adds nothing, in whichever order the files are read", async () => {
  const expected = await imported(CLEAN);
  const header = { id: "fork", parentSession: "0.jsonl", timestamp: "2026-04-01T00:00:00Z", cwd: "/elsewhere" };
  for (let length = 1; length <= STEPS.length - 1; length++) {
    const fork = toText(sessionEntries(STEPS.slice(0, length), { header }));
    expect(await imported(fork, CLEAN)).toEqual(expected);
    expect(await imported(CLEAN, fork)).toEqual(expected);
  }
});

test("a report imports first, from pi's configured folders too, with the shipped rules only; --no-sync skips that", async () => {
  const m = machine();
  m.setRules(rule("mine", "non_retryable", "."));
  write(m.paths.piSettings, { sessionDir: "by-setting" });
  write(`${m.folder}/by-setting/a.jsonl`, CLEAN);
  write(`${m.folder}/by-variable/b.jsonl`, toText(sessionEntries([user, reply], { startMs: 1.7e12 })));

  expect((await m.cli(["--no-sync"])).stdout).toContain("No tasks are recorded yet");
  expect((await m.json(["--db", `${m.folder}/named.db`])).rows).toEqual([]);
  expect((await m.json([], { env: { PI_CODING_AGENT_SESSION_DIR: `${m.folder}/by-variable` } })).rows).toMatchObject([
    { tasks: 6 },
  ]);
  expect(pluck(await m.attempts(), "rule_id")).not.toContain("mine");
  await m.json(["import", "--db", `${m.folder}/named.db`]);
  expect(await m.tasks("--db", `${m.folder}/named.db`)).toHaveLength(5);
});

test("pruned history stays away until it is asked for", async () => {
  const m = machine();
  const file = write(`${m.folder}/sessions/a.jsonl`, CLEAN);
  expect(await m.json(["prune", "--before", "2026-03-01T10:00:05Z"])).toMatchObject({ tasks: 1 });
  expect(await m.json(["import", file])).toMatchObject({ pruned: 6 });
  expect(await m.tasks()).toHaveLength(4);
  await m.json(["import", "--include-pruned"]);
  expect(await m.tasks()).toHaveLength(5);
});

test("a laptop's history reaches another store by endpoint, by file and by copying the store", async () => {
  const [laptop, byEndpoint, byFile, byCopy] = [machine(), machine(), machine(), machine()];
  write(`${laptop.folder}/sessions/a.jsonl`, CLEAN);
  await sqliteWith(history({ tasks: 200 }), laptop.paths.database);
  const file = `${laptop.folder}/spans.jsonl`;
  expect((await laptop.cli(["export", "--endpoint", (await byEndpoint.serve()).url])).code).toBe(0);
  await laptop.cli(["export", "--file", file], { env: { PI_RETRACE_EXPORT_ERROR_TEXT: "1" } });
  await byFile.json(["import", file, file]);
  await byCopy.json(["import", laptop.paths.database]);

  const [tasks, attempts] = [await laptop.tasks(), await laptop.attempts()];
  for (const other of [byEndpoint, byFile, byCopy]) expect(await other.tasks()).toEqual(tasks);
  for (const other of [byFile, byCopy]) expect(await other.attempts()).toEqual(attempts);
  expect(await byEndpoint.attempts()).toEqual(attempts.map((attempt) => ({ ...attempt, error_text: null })));
  expect(await byEndpoint.json(["rules", "suggest"])).toMatchObject({
    errors: 0,
    notes: [expect.stringContaining("exportErrorText")],
  });
});

test("import says what it cannot read", async () => {
  const m = machine();
  expect(await m.cli(["import", "missing.jsonl"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("There is no missing.jsonl"),
  });
  expect(await m.cli(["import", write(`${m.folder}/notes.txt`, "hello")])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not a pi session"),
  });
});

test.runIf(existsSync(process.env.PI_SAMPLE_SESSION ?? ""))(
  "pi's own large fixture gives its known figures, also when imported again",
  async () => {
    const m = machine();
    await m.json(["import", process.env.PI_SAMPLE_SESSION]);
    const first = await m.json([]);
    expect(first.rows).toMatchObject([
      {
        attempts: 453,
        ok_attempts: 431,
        cancelled_attempts: 21,
        failed_attempts: 1,
        cost_usd: expect.closeTo(30.3302, 4),
      },
    ]);
    await m.json(["import", process.env.PI_SAMPLE_SESSION]);
    expect(await m.json([])).toEqual(first);
  },
);

test("a history of several batches, written on a second thread, is all there and is not read again", async () => {
  const m = machine();
  const steps = Array(3000)
    .fill([user, error("503: Busy"), omitted, reply])
    .flat();
  for (const year of [2024, 2025])
    write(`${m.folder}/sessions/p/${year}.jsonl`, toText(sessionEntries(steps, { startMs: Date.UTC(year) })));
  expect((await m.json([])).rows).toMatchObject([{ tasks: 6000, recovered: 6000, attempts: 12_000 }]);
  expect(await m.json(["import"])).toMatchObject({ files: 0 });
});
