import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { unlessMissing } from "../../core/common/errors.ts";
import { adapterMachine } from "../support/adapters/adapter-machine.ts";
import { DIALECTS, RESPONSE_EVENTS } from "../support/adapters/dialects.ts";
import { failure, pluck } from "../support/machine.ts";
import { EXTENSION, PI, until, write } from "../support/process.ts";
import { capFor, EMPTY_BALANCE, FALLBACK, recoveryMachine } from "../support/recovery.ts";

const HOUR_MS = 3_600_000;
const SLEEPS = { waitForResetMs: 6 * HOUR_MS };
const LOG_EVENTS = { notifyCommand: ["sh", "-c", "cat >> events.jsonl"] };

/** The lines that the command has written whole. */
function eventsOf({ folder }) {
  const text = unlessMissing(() => readFileSync(join(folder, "events.jsonl"), "utf8")) ?? "";
  return (text.match(/.+\n/g) ?? []).map((line) => JSON.parse(line));
}

test("the footer warns from 80 %, and a cap with no reset sleeps until that of the last good reply", async () => {
  const resetMs = Math.round(Date.now() / 1000 + 7200) * 1000;
  const using = (share) => ({
    headers: {
      "anthropic-ratelimit-unified-5h-utilization": share,
      "anthropic-ratelimit-unified-5h-reset": String(resetMs / 1000),
    },
  });
  const cap = failure(429, "You have reached your usage limit, dear Zebediah.");
  const m = await recoveryMachine([using("0.79"), using("0.96"), cap], { ...SLEEPS, ...LOG_EVENTS });
  const pi = m.start();
  await pi.prompt();
  expect(pi.statuses()).toEqual([]);
  expect(await pi.command("/retries")).toContain("5-hour limit 79% used");
  await pi.prompt();
  expect(pi.statuses()).toEqual([expect.stringContaining("5-hour limit 96% used")]);

  pi.send("prompt", { message: "Go on." });
  const waiting = await until(() => eventsOf(m)[0]);
  pi.send("prompt", { message: "/retries resume" });
  await pi.seen("agent_settled", 3);
  await pi.quit();

  const { task_id } = (await m.tasks())[2];
  expect(waiting).toMatchObject({ task_id, cause: "quota (429)", resume_command: `pi-retrace resume ${task_id}` });
  expect(Math.floor((Date.parse(waiting.until) - resetMs) / 120_000)).toBe(0);
  await until(() => eventsOf(m)[1]);
  expect(pluck(eventsOf(m), "event")).toEqual(["waiting", "finished"]);
  expect(JSON.stringify(eventsOf(m))).not.toMatch(new RegExp(`Zebediah|${m.folder}`));
  expect(pluck(await m.attempts(), "limit_used")).toEqual([0.79, 0.96, 1, null]);
  expect((await m.json(["report", "limits"])).rows).toMatchObject([{ provider: "relay", fills: 1 }]);
});

test("the limits that Codex sends over its websocket are read", async () => {
  const m = await adapterMachine(DIALECTS["Codex over websocket"]);
  const primary = { used_percent: 85, window_minutes: 300, reset_at: Math.round(Date.now() / 1000) + 600 };
  const frame = { type: "codex.rate_limits", rate_limits: { primary, secondary: null } };
  RESPONSE_EVENTS.opening.unshift(frame);
  onTestFinished(() => RESPONSE_EVENTS.opening.shift());
  const pi = await m.runTask();
  expect(pi.statuses()).toEqual([expect.stringContaining("5-hour limit 85% used")]);
  expect(pluck(await m.attempts(), "limit_window_ms", "limit_used")).toEqual([[5 * HOUR_MS, 0.85]]);
});

test("in print mode the command hears of a switch and a stop, and stdout has none of it", async () => {
  const settings = { fallbackModels: [FALLBACK], exitFlushMs: 30_000, ...LOG_EVENTS };
  const m = await recoveryMachine([EMPTY_BALANCE, failure(401, "Invalid API key")], settings);
  const { stdout } = await m.print({ args: ["--no-session"] });
  expect(pluck(eventsOf(m), "event", "model", "resume_command").sort()).toEqual([
    ["stopped", FALLBACK, null],
    ["switched", FALLBACK, null],
  ]);
  expect(stdout).toBe("");
});

test.each([
  [["no-such-program --token=hush"], "no-such-program was not found"],
  [["false", "--token=hush"], "false ended with status 1"],
])("the failures of %j are one notice, without its arguments", async (notifyCommand, words) => {
  const m = await recoveryMachine([EMPTY_BALANCE, EMPTY_BALANCE], {
    notifyCommand,
    fallbackModels: [FALLBACK],
    exitFlushMs: 30_000,
  });
  const { stderr } = await m.print();
  expect(stderr.match(/notifyCommand.*/g)).toEqual([expect.stringContaining(words)]);
  expect(stderr).not.toContain("hush");
});

test("a command that hangs does not keep pi from exiting, and is left to finish", async () => {
  const script = "for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done; cat >> events.jsonl";
  const m = await recoveryMachine([EMPTY_BALANCE], { notifyCommand: ["sh", "-c", script], exitFlushMs: 50 });
  await m.print();
  expect(eventsOf(m)).toEqual([]);
  write(join(m.folder, "go"), "");
  expect((await until(() => eventsOf(m)[0])).event).toBe("stopped");
});

test("a parent's footer shows that its child waits, until the tool ends", async () => {
  const command = `"${process.execPath}" "${PI.cli}" -e "${EXTENSION}" -p "Do a part." </dev/null`;
  const m = await recoveryMachine([{ command }, capFor("2 hours")], { ...SLEEPS, ...LOG_EVENTS });
  const pi = await m.startWaiting();
  expect(pi.statuses()[0]).toMatch(/^1 child task waits until .*\d\d:\d\d: quota on relay$/);
  const [parent] = await m.tasks();
  expect(await until(() => eventsOf(m)[0])).toMatchObject({ event: "waiting", parent_task_id: parent.task_id });
  pi.send("abort");
  await pi.seen("agent_settled");
  expect(pi.statuses().slice(1)).toEqual([undefined]);
});
