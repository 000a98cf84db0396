// An imported session tells the same story as its live record.
import { expect, test } from "vitest";
import { failure, machine, piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { EXTENSION, until, write } from "../support/process.ts";
import { ask, capFor, EMPTY_BALANCE, FALLBACK, outage, recoveryMachine, throttleFor } from "../support/recovery.ts";

const STORY = {
  attempts: `attempt_key, trigger, outcome, attempt_no, retry_no, provider, model, cause_model, next_step,
    error_class, http_status, retry_after_ms, resets_at, fingerprint, error_text, no_answer, cost_usd, cache_miss_cost_usd,
    fix, wait_reason, on_fallback, recovery_cost_usd, cause_reason,
    iif(next_step = 'retry', NULL, next_attempt_at) AS next_attempt_at, nullif(decision, 'not_retryable') AS decision`,
  tasks: `outcome, rescued_by, no_answer, calls, attempts, failed_attempts, retries, cost_usd, compaction_cost_usd,
    other_cost_usd, recovery_cost_usd, resumed, retry_at`,
  failures: "stage, provider, model, http_status, error_class, fingerprint",
  episodes: "ended_by, failed_attempts, tasks, manual_resumes, reason",
};

async function storyOn(m) {
  const story = {};
  for (const [view, columns] of Object.entries(STORY))
    story[view] = await m.sql(`SELECT ${columns} FROM ${view} ORDER BY started_at`);
  return story;
}

/** Imports a machine's sessions elsewhere, checks that nothing differs, and returns what both tell. */
async function sameStory(m) {
  const elsewhere = machine();
  await elsewhere.json(["import", ...m.sessionFiles()]);
  const imported = await storyOn(elsewhere);
  expect(imported).toEqual(await storyOn(m));
  return imported;
}

async function play(m, pi, script) {
  m.provider.script.splice(0, Number.POSITIVE_INFINITY, ...script);
  await pi.prompt();
}

test("recovery, a sleep until a reset, a hint in a header, an empty reply and a resumed call", async () => {
  const settings = { recoverForMs: 60_000, waitForResetMs: 60_000, maxWaitMs: 500 };
  const m = await recoveryMachine([], settings, { retry: { maxRetries: 1 } });
  const pi = m.start();
  await play(m, pi, outage(3));
  await play(m, pi, [capFor("1s")]);
  await play(m, pi, [failure(429, "Rate limit reached", { "retry-after-ms": "300" })]);
  await play(m, pi, [{ text: "" }]);
  const farCap = failure(429, { type: "usage_limit_reached", message: "Daily limit" }, { "retry-after": "9000" });
  await play(m, pi, Array(2).fill(farCap));
  await pi.prompt("/retries resume");
  await pi.quit();

  const { tasks, attempts } = await sameStory(m);
  expect(pluck(tasks, "outcome", "rescued_by")).toEqual([
    ["recovered", "recovery"],
    ["recovered", "recovery"],
    ["recovered", "pi"],
    ["recovered", expect.any(String)],
    ["failed", null],
    ["ok", null],
  ]);
  expect(attempts.at(-2)).toMatchObject({
    error_class: "cap",
    retry_after_ms: 9_000_000,
    resets_at: expect.any(String),
  });
});

test("a probed cap, a fixed request, and a broken stream that recovery sent", async () => {
  const settings = { recoverForMs: 60_000, waitForResetMs: 60_000, fixRequests: true };
  const m = await recoveryMachine([], settings, { retry: { maxRetries: 1 } });
  const pi = m.start();
  await play(m, pi, [failure(429, { type: "usage_limit_reached", message: "You have reached your usage limit." })]);
  await play(m, pi, [
    failure(400, "max_tokens is too large: 16384. This model supports at most 4096 completion tokens."),
  ]);
  await play(m, pi, [...outage(2), { breaks: "cut" }]);
  await pi.quit();

  const { tasks, attempts } = await sameStory(m);
  expect(pluck(tasks, "rescued_by")).toEqual(["recovery", "fix", "recovery"]);
  expect([attempts[1].wait_reason, attempts[3].fix]).toEqual(["probe", "max-tokens"]);
  expect(tasks[2].recovery_cost_usd).toBeGreaterThan(0);
});

test("a summary that recovery writes on a fallback", async () => {
  const script = [{}, failure(400, "prompt is too long"), failure(402, "Insufficient balance")];
  const options = { settings: { compaction: { keepRecentTokens: 1 } } };
  const m = await recoveryMachine(script, { fallbackModels: [FALLBACK] }, options);
  const pi = m.start();
  await pi.prompt();
  await pi.prompt();
  await pi.quit();

  const { tasks, failures } = await sameStory(m);
  const { rescued_by, recovery_cost_usd, cost_usd, compaction_cost_usd } = tasks[1];
  expect([rescued_by, recovery_cost_usd]).toEqual(["fallback", expect.closeTo(cost_usd + compaction_cost_usd, 9)]);
  expect(failures).toContainEqual(expect.objectContaining({ stage: "compaction", error_class: "balance" }));
});

test("a wait that another pi was given", async () => {
  const m = await recoveryMachine([throttleFor("50s")], { shareWaits: true });
  const first = await m.startWaiting();
  const second = await m.startWaiting();
  for (const pi of [second, first]) {
    await ask(pi, "prompt", { message: "Try now.", streamingBehavior: "steer" });
    await pi.seen("agent_settled");
    await pi.quit();
  }

  const { attempts, episodes } = await sameStory(m);
  expect(attempts).toContainEqual(expect.objectContaining({ trigger: "initial", wait_reason: "shared" }));
  expect(pluck(episodes, "failed_attempts", "reason")).toEqual([
    [1, "rate-limit"],
    [0, "rate-limit"],
  ]);
});

test("a fallback in the middle of tool use", async () => {
  const m = await recoveryMachine([{ command: "true" }, EMPTY_BALANCE, UNAVAILABLE], { fallbackModels: [FALLBACK] });
  await m.runTask();
  const { tasks, attempts } = await sameStory(m);
  expect(pluck(attempts, "trigger")).toEqual(["initial", "initial", "fallback", "native"]);
  expect(pluck(tasks, "rescued_by")).toEqual(["fallback"]);
});

test("a sleep that a prompt ends, and one that the user stops", async () => {
  const m = await recoveryMachine([capFor("1h"), {}, capFor("1h")], { waitForResetMs: 7_200_000 });
  const pi = await m.startWaiting();
  pi.send("steer", { message: "Try now." });
  await pi.seen("agent_settled");
  const statuses = pi.statuses().length;
  pi.send("prompt", { message: "Do the next." });
  await until(() => pi.statuses().slice(statuses).some(Boolean), "the second wait");
  pi.send("abort");
  await pi.seen("agent_settled", 2);
  await pi.prompt();
  await pi.quit();
  expect(pluck((await sameStory(m)).tasks, "outcome")).toEqual(["recovered", "cancelled", "ok"]);
});

test("replies that are no answer, another extension's rescue, and every cost in pi's own total", async () => {
  const m = await piMachine([], { settings: { compaction: { keepRecentTokens: 1 } } });
  const rescuer = write(
    `${m.folder}/rescuer.ts`,
    `export default (pi) => {
      pi.on("turn_end", ({ message, messageEntryId: targetId, entries }) => message.errorMessage?.includes("Teapot")
        ? { entries: [...entries, { type: "context_edit", targetId, replacement: null }] } : undefined);
      pi.on("agent_before_settle", ({ outcome }) => (outcome === "error" ? { continue: true } : undefined));
    };`,
  );
  const pi = m.start({ extensions: [EXTENSION, rescuer] });
  await play(m, pi, [{ text: "" }]);
  await play(m, pi, [failure(418, "Teapot")]);
  await play(m, pi, [failure(400, "prompt is too long")]);
  await play(m, pi, [{ text: "The first half of a long answer, and" }]);
  await ask(pi, "compact");
  const { cost } = await ask(pi, "get_session_stats");
  await pi.quit();

  const { tasks } = await sameStory(m);
  expect(pluck(tasks, "no_answer", "rescued_by")).toEqual([
    ["empty", null],
    [null, "extension"],
    [null, "pi"],
    [null, null],
  ]);
  expect(tasks[3].other_cost_usd).toBeGreaterThan(0);
  const costs = pluck(tasks, "cost_usd", "compaction_cost_usd", "other_cost_usd").flat();
  expect(costs.reduce((sum, part) => sum + part)).toBeCloseTo(cost, 9);
});

test("an error that quotes a password of the environment and the prompt", async () => {
  const env = { RELAY_PASSWORD: "plum wombat jam" };
  const m = await piMachine([failure(401, "plum wombat jam may not run the plan for Heron")], { env });
  await m.print({}, "the plan for Heron");
  const elsewhere = machine(env);
  await elsewhere.json(["import", ...m.sessionFiles()]);
  const story = await storyOn(elsewhere);
  expect(story).toEqual(await storyOn(m));
  expect(story.attempts[0].error_text).toBe('401: {"message":"[masked] may not run [masked]"}');
});
