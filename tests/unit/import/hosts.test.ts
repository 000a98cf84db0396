// Sessions of programs that embed pi or were forked from it, and of the subagents that any of them starts.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync, zstdCompressSync } from "node:zlib";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { Intake } from "../../../collector/ingest/intake.ts";
import { otherHostFolders } from "../../../collector/ingest/sessions/other-hosts.ts";
import { readOpenClawDatabase } from "../../../collector/ingest/sessions/read-session.ts";
import { makeRecord, noRecords } from "../../../core/recording/records.ts";
import { imported, importedSteps, importer } from "../../support/importing.ts";
import { pluck, scratchFolder } from "../../support/machine.ts";
import { write } from "../../support/process.ts";
import {
  aborted,
  changed,
  error,
  reply,
  sessionEntries,
  spent,
  toolCall,
  toolResult,
  toText,
  user,
} from "../../support/session-file.ts";

const START_MS = Date.parse("2026-03-01T10:00:00Z");
const NO_TOKENS = { input: 0, output: 0, cost: { total: 0 } };
const mirror = changed(reply, { provider: "openclaw", model: "delivery-mirror", usage: NO_TOKENS });
const custom = (customType, data) => ({ entry: () => ({ type: "custom", customType, data }) });
const session = (id, steps, afterMs = 0) => sessionEntries(steps, { startMs: START_MS + afterMs, header: { id } });

test("a note that OpenClaw writes itself is no attempt, and recovers nothing", async () => {
  const injected = changed(mirror, { provider: "clawdbot", model: "gateway-injected" });
  const { tasks, attempts } = await importedSteps([user, error("429: Slow down"), mirror, user, injected]);
  expect(pluck(tasks, "outcome", "attempts", "model")).toEqual([["failed", 1, "m"]]);
  expect(attempts).toHaveLength(1);
});

test("the tasks that an earlier release named after such a note are taken back", async () => {
  const { store, file, sync, rows } = await importer();
  // What the second release stored for this file.
  const earlier = [
    ["019ca8d730e8a16f6781e4f9", 1, "recovered"],
    ["019ca8d73ca0e79bb20d3466", 4, "ok"],
    ["019ca8d7447020c2df0f4d51", 6, "ok"],
  ].map(([task_id, second, outcome]) => {
    const span = { trace_id: task_id, span_id: task_id, started_at: new Date(START_MS + second * 1000).toISOString() };
    return makeRecord("tasks", span, { task_id, outcome, source: "import", session_id: "session-1", revision: 19 });
  });
  await store.write({ ...noRecords(), tasks: earlier });
  write(file("s"), toText(sessionEntries([user, error("429: Slow down"), mirror, user, mirror, user, mirror, reply])));
  await sync();
  expect(pluck((await rows()).tasks, "outcome", "attempts")).toEqual([
    ["failed", 1],
    ["ok", 1],
  ]);
});

test("a gateway that is called openclaw still has attempts", async () => {
  const { attempts } = await importedSteps([user, changed(reply, { provider: "openclaw" })]);
  expect(pluck(attempts, "provider", "cost_usd")).toEqual([["openclaw", 0.25]]);
});

test("OpenClaw's database is read like its files, compressed rows too", async () => {
  const { store, rows } = await importer();
  const path = join(scratchFolder(), "openclaw-agent.sqlite");
  const db = new Database(path);
  db.exec("CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json TEXT, event_zstd BLOB)");
  for (const [seq, entry] of session("s", [user, toolCall, toolResult(false), reply]).entries()) {
    const text = JSON.stringify(entry);
    const content = seq % 2 ? [text, null] : [null, zstdCompressSync(text)];
    db.prepare("INSERT INTO transcript_events VALUES ('s', ?, ?, ?)").run(seq, ...content);
  }
  db.close();
  const intake = new Intake(store, () => {});
  await readOpenClawDatabase(path, intake);
  await intake.commit();
  expect(pluck((await rows()).tasks, "session_id", "outcome", "cost_usd")).toEqual([["s", "ok", 0.5]]);
});

test("oh-my-pi's title, side requests and made-up abort are read for what they are", async () => {
  const steps = [user, toolCall, spent("model_usage", 0.125), custom("session_exit", {}), aborted];
  const { tasks, notices } = await imported(toText([{ type: "title", v: 1, pad: " " }, ...session("s", steps)]));
  expect(pluck(tasks, "outcome", "attempts", "other_cost_usd")).toEqual([["cancelled", 1, 0.125]]);
  expect(notices).toEqual([]);
});

test("old Google rows do not count cached tokens as input", async () => {
  const usage = { input: 1000, output: 10, cacheRead: 900, cost: { total: 1 } };
  const google = (totalTokens) => changed(reply, { api: "google-generative-ai", usage: { ...usage, totalTokens } });
  const { attempts } = await importedSteps([user, google(1010), user, google(1910)]);
  expect(pluck(attempts, "input_tokens")).toEqual([100, 1000]);
});

test("the model that a gateway chose is recorded beside the one that was asked for", async () => {
  const answered = (responseModel) => changed(reply, { responseModel });
  const { attempts } = await importedSteps([user, answered("other"), user, answered("m")]);
  expect(pluck(attempts, "response_model")).toEqual(["other", null]);
});

const paidResult = (total) => changed(toolResult(false), { usage: { cost: { total } } });
/** It begins while the parent's tool runs, between the second and the third second. */
const child = (id, afterMs) => toText(session(id, [user, changed(reply, { content: [{ text: id }] })], afterMs));

async function importedFiles(files) {
  const { file, sync, rows } = await importer();
  for (const [name, text] of Object.entries(files)) write(file(name), text);
  await sync();
  return (await rows()).tasks;
}

/** A tool that runs for long enough to hold a child's whole session. */
function parent(result, ...more) {
  const entries = session("parent", [user, toolCall, result, reply, ...more]);
  for (const entry of entries.slice(3)) {
    entry.timestamp = new Date(Date.parse(entry.timestamp) + 60_000).toISOString();
    if (entry.message) entry.message.timestamp += 60_000;
  }
  return toText(entries);
}

test.each(["a", "z"])(
  "subagents whose cost is also on the tool's result count once (the parent is %s)",
  async (name) => {
    const tasks = await importedFiles({
      [name]: parent(paidResult(0.5)),
      "../elsewhere/one": child("one", 2100),
      two: child("two", 2200),
      later: child("later", 90_000),
    });
    const [{ task_id, trace_id }] = tasks;
    expect(pluck(tasks, "session_id", "parent_task_id", "other_cost_usd")).toEqual([
      ["parent", null, null],
      ["one", task_id, null],
      ["two", task_id, null],
      ["later", null, null],
    ]);
    expect(tasks.filter((task) => task.trace_id === trace_id)).toHaveLength(3);
  },
);

test("a tool's own cost stays, though another session ran at the time", async () => {
  const tasks = await importedFiles({ parent: parent(paidResult(0.3)), other: child("other", 2100) });
  expect(pluck(tasks, "parent_task_id", "other_cost_usd")).toEqual([
    [null, 0.3],
    [null, null],
  ]);
});

test.each([
  ["our extension's note", "one", [custom("retrace-task", { childSessions: ["one"] })]],
  ["oh-my-pi's folder", "parent/one", []],
])("a child is known by %s", async (_sign, name, more) => {
  const tasks = await importedFiles({ parent: parent(toolResult(false), ...more), [name]: child("one", 2100) });
  expect(pluck(tasks, "parent_task_id")).toEqual([null, tasks[0].task_id]);
});

test("archived sessions are read, and a backup of a live one is counted once", async () => {
  const { file, sync, rows, notices } = await importer();
  const names = [".deleted.2026-03-02T10-00-00.000Z", ".reset.2026-03-02T10-00-00.000Z.zst", ".gz", ".bak-17-3"];
  const pack = (text, name) => (name.endsWith("zst") ? zstdCompressSync(text) : name === ".gz" ? gzipSync(text) : text);
  mkdirSync(dirname(file("any")), { recursive: true });
  for (const [index, name] of names.entries()) writeFileSync(file(index) + name, pack(child(`s${index}`, 0), name));
  write(file(3), child("s3", 0));
  writeFileSync(`${file("torn")}.zst`, "not zstd");
  await sync();
  expect(pluck((await rows()).tasks, "session_id").sort()).toEqual(["s0", "s1", "s2", "s3"]);
  expect(notices).toEqual([expect.stringContaining("torn.jsonl.zst: it cannot be unpacked")]);
});

test("the folders of other hosts are found where they exist", () => {
  const home = scratchFolder();
  for (const folder of ["claw/agents", ".clawdbot/agents", ".omp/agent/sessions", ".openclaw"]) {
    mkdirSync(join(home, folder), { recursive: true });
  }
  expect(otherHostFolders({ OPENCLAW_STATE_DIR: join(home, "claw"), XDG_DATA_HOME: home }, home)).toEqual([
    { name: "OpenClaw", folder: join(home, "claw/agents") },
    { name: "OpenClaw", folder: join(home, ".clawdbot/agents") },
    { name: "oh-my-pi", folder: join(home, ".omp/agent/sessions") },
  ]);
});
