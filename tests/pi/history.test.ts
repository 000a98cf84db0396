import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { E77, E77_RULE, failure, machine, piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { until, write } from "../support/process.ts";

const SAME_IN_ATTEMPTS = [
  "attempt_key",
  "trigger",
  "outcome",
  "attempt_no",
  "retry_no",
  "provider",
  "model",
  "cost_usd",
  "input_tokens",
  "http_status",
  "fingerprint",
  "error_text",
  "failure_kind",
  "session_id",
  "project",
];
const SAME_IN_TASKS = [
  "outcome",
  "calls",
  "attempts",
  "failed_attempts",
  "retries",
  "marker_retries",
  "native_retries",
  "cost_usd",
  "compaction_cost_usd",
  "tools_interrupted",
];

test("importing real pi's session files agrees with the live record", async () => {
  const m = await piMachine([], {
    retry: { baseDelayMs: 150, maxRetries: 2 },
    settings: { compaction: { keepRecentTokens: 1 } },
  });
  m.setRules(E77_RULE);
  const pi = m.start();
  const task = async (script, meanwhile = async () => {}) => {
    m.provider.script.splice(0, 9, ...script);
    await Promise.all([pi.prompt(), meanwhile(m.provider.requests.length)]);
  };
  const onRequest = (type, fields) => async (before) => {
    await until(() => m.provider.requests.length > before);
    pi.send(type, fields);
  };
  await task([]);
  await task([UNAVAILABLE, { command: "exit 1" }, E77]);
  await task([UNAVAILABLE, UNAVAILABLE, UNAVAILABLE]);
  await task([failure(429, "Limit of tokens per minute. See billing."), { breaks: "cut" }]);
  await task([failure(429, "Insufficient balance")]);
  await task([failure(400, "prompt is too long")]);
  await task([{ ...failure(401, "No"), delayMs: 500 }], onRequest("follow_up", { message: "And this." }));
  await task([{ command: "true", delayMs: 500 }], onRequest("steer", { message: "Rather this." }));
  await task([{ breaks: "hang" }], onRequest("abort"));
  await task([{ command: "sleep 50" }], () => pi.seen("tool_execution_start", 3).then(() => pi.send("abort")));
  await task([]);
  await pi.quit();

  const elsewhere = machine();
  await elsewhere.json(["import", ...m.sessionFiles()]);
  const [live, imported] = [await m.attempts(), await elsewhere.attempts()];
  expect(new Set(pluck(live, "source"))).toEqual(new Set(["live"]));
  expect(new Set(pluck(live, "trigger"))).toEqual(new Set(["initial", "native", "marker", "compaction"]));
  expect(pluck(imported, ...SAME_IN_ATTEMPTS)).toEqual(pluck(live, ...SAME_IN_ATTEMPTS));
  // A file does not say why an error was not retried, unless a marker or the retries before it do.
  expect(pluck(imported, "decision")).toEqual(
    pluck(live, "decision").map((decision) => (decision === "not_retryable" ? null : decision)),
  );
  expect(pluck(await elsewhere.tasks(), ...SAME_IN_TASKS)).toEqual(pluck(await m.tasks(), ...SAME_IN_TASKS));
  expect(pluck(await elsewhere.failures(), "failure_kind", "name")).toEqual(
    pluck(await m.failures(), "failure_kind", "name"),
  );
  expect(imported[1]).toMatchObject({ source: "import", pi_action: null, max_retries: null, host: null });
});

test("the live record wins even if the session was imported first, and a fork adds only its own work", async () => {
  const m = await piMachine([UNAVAILABLE]);
  await m.print();
  await m.json(["import", ...m.sessionFiles()]);
  await m.print({ extensions: [], args: ["--fork", m.sessionFiles()[0]] });

  expect(m.sessionFiles()).toHaveLength(2);
  expect(pluck(await m.tasks(), "source", "attempts")).toEqual([
    ["live", 2],
    ["import", 1],
  ]);
  expect(await m.attempts()).toHaveLength(m.provider.requests.length);
});

test("a version 1 file that pi migrates and continues is counted once", async () => {
  const m = await piMachine();
  const timestamp = "2026-01-05T10:00:00.000Z";
  const usage = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0, cost: { total: 0.5 } };
  const entries = [
    { type: "session", id: "old", timestamp, cwd: m.folder },
    { type: "message", timestamp, message: { role: "user", content: "Hello.", timestamp: Date.parse(timestamp) } },
    {
      type: "message",
      timestamp,
      message: {
        role: "assistant",
        content: [{ type: "text", text: "Hi." }],
        api: "openai-completions",
        provider: "relay",
        model: "coder-large",
        usage,
        stopReason: "stop",
        timestamp: Date.parse(timestamp),
      },
    },
  ];
  const file = write(
    `${m.folder}/sessions/old/one.jsonl`,
    entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""),
  );
  const [before] = await m.attempts();
  await m.print({ args: ["--session", file] });

  expect(readFileSync(file, "utf8")).toContain('"parentId"');
  expect(await m.attempts()).toEqual([before, expect.objectContaining({ source: "live" })]);
});

test("a rule suggested from failed tasks, once backtested and added, rescues the next task", async () => {
  const unknown = (id) => failure(400, { code: "E77", message: `Shard ${id} is rebalancing (request id: ab${id}f)` });
  const m = await piMachine([unknown(1), {}, unknown(2), {}, unknown(3), {}, unknown(4)]);
  const pi = m.start();
  for (let task = 0; task < 4; task++) await pi.prompt();
  expect((await m.json(["rules", "suggest"])).suggestions).toEqual([]);
  for (let task = 0; task < 2; task++) await pi.prompt();

  const suggested = await m.json(["rules", "suggest"]);
  expect(suggested.suggestions).toMatchObject([{ tasks: 3, rule: { verdict: "retryable" } }]);
  const file = write(`${m.folder}/suggested.json`, suggested);
  expect(await m.json(["rules", "backtest", file])).toMatchObject({
    changed: 3,
    recoveries_prevented: 0,
    changes: [{ was: "stop", would: "retry" }],
  });
  expect((await m.cli(["rules", "add", file])).code).toBe(0);
  await pi.prompt();

  expect(pluck((await m.attempts()).slice(-2), "trigger", "outcome")).toEqual([
    ["initial", "error"],
    ["marker", "ok"],
  ]);
  expect((await m.json(["rules", "suggest"])).suggestions).toEqual([]);
  const regret = await m.json([
    "rules",
    "backtest",
    JSON.stringify({ id: "never", verdict: "non_retryable", match: [{ kind: "pattern", pattern: "rebalancing" }] }),
  ]);
  expect(regret.recoveries_prevented).toBe(1);
});
