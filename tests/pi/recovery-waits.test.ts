import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { pluck } from "../support/machine.ts";
import { EXTENSION, PI, stop, until } from "../support/process.ts";
import { capFor, FALLBACK, OWN, recoveryMachine } from "../support/recovery.ts";

const SLEEP = { maxWaitMs: 100, waitForResetMs: 6 * 3_600_000 };
const LID = new URL("../support/lid.mjs", import.meta.url);
const EVERYTHING = { recoverForMs: 60_000, ...SLEEP, fallbackModels: [FALLBACK] };

describe("during a five-hour wait", () => {
  const sleeping = async (options) => {
    const m = await recoveryMachine([capFor("5h")], SLEEP, options);
    return [m, await m.startWaiting()];
  };

  test("the footer gives the cause, the end and the way out, the task shows as waiting, and abort ends it", async () => {
    const [m, pi] = await sleeping({ env: { TZ: "UTC" } });
    expect(pi.statuses()).toEqual([
      expect.stringMatching(/\(429\): retry in 5 h 1 min, at .*\d\d:\d\d UTC \(Esc to cancel\)/),
    ]);
    const [{ outcome, waiting_until }] = await m.tasks();
    expect([outcome, Math.round((Date.parse(waiting_until) - Date.now()) / 3_600_000)]).toEqual(["unfinished", 5]);

    pi.send("abort");
    await pi.seen("agent_settled");
    expect(m.provider.requests).toHaveLength(1);
    expect(pi.statuses().at(-1)).toBeUndefined();
    expect(pluck(await m.tasks(), "outcome", "waiting_until")).toEqual([["cancelled", null]]);
  });

  test("a new prompt sends the call at once, and joins it", async () => {
    const [m, pi] = await sleeping();
    pi.send("prompt", { message: "I have raised the plan.", streamingBehavior: "steer" });
    await pi.seen("agent_settled");
    const [failed, sent] = m.provider.requests.map(({ body }) => body.messages);
    expect(m.provider.requests).toHaveLength(2);
    expect(sent).toEqual([...failed, { role: "user", content: [{ type: "text", text: "I have raised the plan." }] }]);
  });

  test("choosing a model sends the call there at once, and the choice stays", async () => {
    const [m, pi] = await sleeping();
    pi.send("set_model", { provider: "direct", modelId: "coder-fast" });
    await pi.seen("agent_settled");
    await pi.prompt();
    expect(m.models()).toEqual(["coder-large", "coder-fast", "coder-fast"]);
  });

  test("choosing the same model again sends the call at once too", async () => {
    const [m, pi] = await sleeping();
    pi.send("set_model", { provider: "relay", modelId: "coder-large" });
    await pi.seen("agent_settled");
    expect(m.bodies()).toEqual([m.bodies()[0], m.bodies()[0]]);
  });

  test("/retries resume sends the call at once", async () => {
    const [m, pi] = await sleeping();
    await pi.prompt("/retries resume");
    expect(m.bodies()).toEqual([m.bodies()[0], m.bodies()[0]]);
  });

  test("the hours that the machine sleeps count, so the call is sent when it wakes after a probe was due", async () => {
    const m = await recoveryMachine([capFor("5h")], SLEEP);
    const pi = await m.startWaiting({ env: { NODE_OPTIONS: `--import=${LID}`, SLEEP_MS: String(20 * 60_000) } });
    pi.child.kill("SIGUSR2");
    await until(() => /retry in 4 h 4/.test(pi.statuses().at(-1)), "the time that is left");
    expect(m.provider.requests).toHaveLength(1);

    pi.child.kill("SIGUSR2");
    await pi.seen("agent_settled");
    expect(m.bodies()).toEqual([m.bodies()[0], m.bodies()[0]]);
    expect(pluck(await m.tasks(), "outcome", "rescued_by")).toEqual([["recovered", "recovery"]]);
  });

  test("with no UI a line goes to stderr, and SIGTERM ends it", async () => {
    const m = await recoveryMachine([capFor("5h")], SLEEP);
    const options = { cwd: m.folder, env: m.env, stdio: ["ignore", "ignore", "pipe"] };
    const child = spawn(process.execPath, [PI.cli, "-e", EXTENSION, "-p", "Do the task."], options);
    onTestFinished(() => stop(child));
    let stderr = "";
    child.stderr.on("data", (chunk) => (stderr += chunk));
    await until(() => stderr.includes("\n"));
    child.kill("SIGTERM");
    expect(await once(child, "close")).toEqual([143, null]);
    expect(stderr).toMatch(/^pi-retrace: Waiting out .*\(429\): retry in 5 h 1 min, at .*SIGTERM to cancel\)\.\n$/);
    expect(m.provider.requests).toHaveLength(1);
    expect(pluck(await m.tasks(), "outcome")).toEqual(["cancelled"]);
  });
});

test("a silent request is named in the footer, and only pi's own timeout ends it", async () => {
  const m = await recoveryMachine([{ breaks: "hang" }], EVERYTHING, { settings: { httpIdleTimeoutMs: 3500 } });
  const pi = await m.runTask();
  expect(pi.statuses()).toContain(
    "No output from the provider for 2 s; pi times it out at 4 s, unless keep-alives come (Esc to cancel)",
  );
  expect(pi.statuses().at(-1)).toBeUndefined();
  const [stalled, retried] = await m.attempts();
  expect(stalled.silent_ms).toBeGreaterThanOrEqual(3000);
  expect([stalled.error_text, retried.trigger]).toEqual([expect.stringMatching(/^terminated/), "native"]);
});

describe("a stream that sends only keep-alives", () => {
  const FOR_EVER = { thinksUntil: new Promise(() => {}) };
  const IDLE_TIMEOUT = { settings: { httpIdleTimeoutMs: 2000 } };

  test.each([OWN, FALLBACK])("is ended as an error and sent again, with twice the time, on %s", async (model) => {
    const m = await recoveryMachine([FOR_EVER, FOR_EVER], SLEEP, IDLE_TIMEOUT);
    const { code, stdout } = await m.print({ args: ["--model", model] });
    expect([code, stdout, m.bodies()]).toEqual([0, "Done.\n", Array(3).fill(m.bodies()[0])]);
    expect(m.gapsMs()[1]).toBeGreaterThanOrEqual(4000);
    expect(pluck(await m.attempts(), "outcome", "error_class")).toEqual([
      ["error", "transient"],
      ["error", "transient"],
      ["ok", null],
    ]);
  });

  test("is only named in the footer, with recovery off", async () => {
    const thought = Promise.withResolvers();
    const m = await recoveryMachine([{ thinksUntil: thought.promise }], {}, IDLE_TIMEOUT);
    const pi = m.start();
    const done = pi.prompt();
    const pastTimeout = /^Only keep-alives from the provider for ([3-9]|\d\d+) s; pi never times that out/;
    thought.resolve(await until(() => pi.statuses().some((status) => pastTimeout.test(status))));
    await done;
    expect([m.provider.requests.length, pi.errorTexts()]).toEqual([1, []]);
  });
});
