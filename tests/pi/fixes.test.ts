import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FAULTS, faultsOn, STRICT_DIALECTS } from "../support/adapters/broken-histories.ts";
import { ask, FIXING, PROMPT, strictMachine, TOOL_OUTPUT } from "../support/adapters/broken-session.ts";
import { strictJudge } from "../support/adapters/strict-provider.ts";
import { failure, pluck } from "../support/machine.ts";
import { until, write } from "../support/process.ts";

const [ANTHROPIC, , COMPLETIONS] = STRICT_DIALECTS;
const BAD_IMAGE = FAULTS["a web page saved as an image"];
const on = (file, env) => ({ args: ["--session", file], env });
const fixNotices = (pi) => pi.notices().filter((notice) => notice.includes("Fixed a request"));

test.each(STRICT_DIALECTS)("$name: each fault is fixed with one resend, and stays fixed", async (dialect) => {
  const m = await strictMachine(dialect, { env: FIXING });
  const pi = m.start();
  const faults = faultsOn(dialect.api);
  for (const fault of faults) {
    // A prompt would end the turn in which the unsigned call stands, and Google checks no earlier one.
    const midTurn = fault.rules?.(dialect.api).wantsSignedCalls;
    await ask(pi, "switch_session", { sessionPath: m.breakSession(fault) });
    await pi.prompt(midTurn ? "/retries resume" : "Go on.");
    await pi.prompt("And then?");
    expect(m.statuses().map(String).join(), fault.name).toMatch(/^4\d\d,200,200$/);
    for (const words of [PROMPT, TOOL_OUTPUT]) expect(m.bodies().at(-1), fault.name).toContain(words);
  }
  await pi.quit();
  expect(fixNotices(pi)).toHaveLength(faults.length);
  const resends = (await m.attempts()).filter(({ trigger }) => trigger === "fix");
  expect(pluck(resends, "fix", "outcome")).toEqual(faults.map(({ kind }) => [kind, "ok"]));
  expect((await m.tasks()).filter(({ rescued_by }) => rescued_by === "fix")).toHaveLength(faults.length);
});

test("a session that broke without pi-retrace is fixed on request, stays so after a resume, and can be undone", async () => {
  const m = await strictMachine(ANTHROPIC);
  const file = m.breakSession(BAD_IMAGE);
  await m.runTask({ ...on(file), extensions: [] });
  const broken = readFileSync(file, "utf8");

  const fixing = m.start(on(file));
  await fixing.prompt("/retries fix");
  await fixing.quit();
  expect(m.statuses()).toEqual([400, 200]);
  expect(await m.sql("SELECT ended_by, manual_resumes FROM episodes")).toEqual([
    { ended_by: "fix", manual_resumes: 1 },
  ]);
  expect(fixNotices(fixing)).toEqual([expect.stringContaining("in the result of read")]);
  expect((await m.attempts()).at(-1)).toMatchObject({ fix: "image", outcome: "ok" });

  const resumed = m.start(on(file));
  await resumed.prompt("And then?");
  expect(await resumed.command("/retries fix undo")).toContain("Undid 1 fix");
  await resumed.prompt("Once more.");
  await resumed.quit();
  expect(m.statuses()).toEqual([400, 200, 200, 400]);
  expect(fixNotices(resumed)).toEqual([]);
  expect(readFileSync(file, "utf8").startsWith(broken)).toBe(true);

  // pi alone, on the session as it was before that last prompt, sends the very same request.
  const lines = readFileSync(file, "utf8").split("\n");
  write(
    file,
    `${lines
      .slice(
        0,
        lines.findIndex((line) => line.includes('"undone"')),
      )
      .join("\n")}\n`,
  );
  const alone = m.start({ ...on(file), extensions: [] });
  await alone.prompt("Once more.");
  expect(m.bodies().at(-1)).toBe(m.bodies().at(-2));
});

test("with fixRequests off, nothing more is sent, and the notice names the block and the command", async () => {
  const m = await strictMachine(ANTHROPIC);
  const { code, stderr } = await m.print(on(m.breakSession(BAD_IMAGE)));
  expect([code, m.statuses()]).toEqual([1, [400]]);
  expect(stderr).toMatch(/an image, in the result of read.*\/retries fix/s);
  expect(stderr).not.toContain("models.json");
});

test("faults of several kinds are fixed in turn, in print mode", async () => {
  const m = await strictMachine(COMPLETIONS, { env: FIXING });
  const names = ["an output limit above the model's", "a NUL in a tool's result", "two calls with one id"];
  const file = m.breakSession(
    ...names.map((name) => FAULTS[name]),
    FAULTS["reasoning that no longer verifies"],
    BAD_IMAGE,
  );
  const { code, stdout } = await m.print(on(file));
  expect([code, stdout.trim(), m.statuses()]).toEqual([0, "Done.", [400, 400, 400, 400, 400, 200]]);
});

test("/retries fix goes on to a second fault, and to no later call", async () => {
  const m = await strictMachine(ANTHROPIC);
  const pi = m.start(on(m.breakSession(FAULTS["an output limit above the model's"], BAD_IMAGE)));
  await pi.prompt();
  await pi.prompt("/retries fix");
  expect(m.statuses()).toEqual([400, 400, 200]);
  expect(fixNotices(pi)).toEqual([expect.stringContaining("the output limit and an image")]);
  m.provider.judge = strictJudge(ANTHROPIC.api, { maxOutput: 2048 });
  await pi.prompt();
  expect(m.statuses()).toEqual([400, 400, 200, 400]);
});

test("fixes that do not help end after three resends, and leave no trace", async () => {
  const m = await strictMachine(ANTHROPIC, { env: FIXING });
  const file = m.breakSession(FAULTS["too many images"], BAD_IMAGE);
  const { judge } = m.provider;
  m.provider.judge = (body) => judge(m.bodies()[0] ?? body);
  const pi = m.start(on(file));
  await pi.prompt();
  expect(m.statuses()).toEqual([400, 400, 400, 400]);
  m.provider.judge = () => undefined;
  await pi.prompt("/retries resume");
  expect(m.bodies().at(-1)).toBe(m.bodies()[0]);
  expect(fixNotices(pi)).toEqual([]);
});

test("a fix whose process is killed during its trial is not kept", async () => {
  const m = await strictMachine(ANTHROPIC);
  const file = m.breakSession(BAD_IMAGE);
  const { judge } = m.provider;
  const pi = m.start(on(file, FIXING));
  m.provider.judge = (body) => judge(body) ?? void pi.child.kill("SIGKILL");
  pi.send("prompt", { message: "Go on." });
  await until(() => pi.child.signalCode);
  m.provider.judge = judge;
  await m.print(on(file), "/retries resume");
  expect(m.statuses()).toEqual([400, 200, 400]);
  expect(m.bodies().at(-1)).toBe(m.bodies()[0]);
});

test("a fallback gets its own fix, and the user's model goes on getting the whole request", async () => {
  const m = await strictMachine(COMPLETIONS, { env: { ...FIXING, PI_RETRACE_FALLBACK_MODELS: "spare/blind" } });
  const modelsFile = join(m.folder, "models.json");
  const { relay } = JSON.parse(readFileSync(modelsFile, "utf8")).providers;
  write(modelsFile, { providers: { relay, spare: { ...relay, models: [{ ...relay.models[0], id: "blind" }] } } });
  const file = m.breakSession(FAULTS["an image for a model without vision"]);
  const { judge } = m.provider;
  m.provider.judge = (body) => (JSON.parse(body).model === "blind" ? judge(body) : undefined);
  m.provider.script.push(COMPLETIONS.faults.cap);

  const pi = m.start(on(file));
  await pi.prompt();
  await ask(pi, "set_model", { provider: "relay", modelId: "coder-large" });
  await pi.prompt("And then?");
  const sent = m.provider.requests.map(({ body, status }) => [
    JSON.parse(body).model,
    body.includes("image_url"),
    status,
  ]);
  expect(sent).toEqual([
    ["coder-large", true, 429],
    ["blind", true, 400],
    ["blind", false, 200],
    ["coder-large", true, 200],
  ]);
});

test.each(["an output limit above the model's", "a parameter that a relay does not know"])(
  "the lines for models.json end the matter: %s",
  async (name) => {
    const m = await strictMachine(COMPLETIONS);
    const { stderr } = await m.print(on(m.breakSession(FAULTS[name]), FIXING));
    const modelsFile = join(m.folder, "models.json");
    const { relay } = JSON.parse(readFileSync(modelsFile, "utf8")).providers;
    const added = JSON.parse(/^ +(\{"providers".*)$/m.exec(stderr)[1]).providers.relay;
    write(modelsFile, { providers: { relay: { ...relay, ...added } } });
    await m.print({ ...on(m.breakSession(FAULTS[name])), extensions: [] });
    expect(m.statuses()).toEqual([200]);
  },
);

describe("compaction", () => {
  const settings = { compaction: { keepRecentTokens: 1 } };
  const isSummary = (body) => body.includes("context summarization assistant");

  test("the summary after an overflow is fixed too", async () => {
    const m = await strictMachine(COMPLETIONS, { env: FIXING, settings });
    const answered = { messages: (w, says) => [w.reply(says)] };
    const file = m.breakSession(FAULTS["a NUL in a tool's result"], answered);
    m.provider.script.push({ status: 400, body: { error: { message: "prompt is too long: 9 tokens > 8 maximum" } } });
    const pi = await m.runTask(on(file));
    const summaries = m.provider.requests.filter(({ body }) => isSummary(body));
    expect([summaries[0].status, summaries[1].status, m.statuses().at(-1)]).toEqual([400, 200, 200]);
    expect(isSummary(m.bodies().at(-1))).toBe(false);
    expect(fixNotices(pi)).toEqual([expect.stringContaining("replaces NULs")]);
  });

  test.each(["a NUL in a tool's result", "an output limit above the model's"])(
    "with %s, a /compact that is the first request to be refused is fixed the next time",
    async (fault) => {
      const m = await strictMachine(COMPLETIONS, { env: FIXING, settings });
      const answered = { messages: (w, says) => [w.reply(says), w.user(says), w.reply(says)] };
      const pi = m.start(on(m.breakSession(FAULTS[fault], answered)));
      expect(await ask(pi, "compact")).toMatchObject({ success: false });
      expect(pi.notices()).toEqual([expect.stringContaining("Run /compact again")]);
      expect(await ask(pi, "compact")).toMatchObject({ success: true });
      m.provider.requests.length = 0;
      await pi.prompt();
      expect([m.statuses(), fixNotices(pi).length]).toEqual([[200], 1]);
    },
  );

  test.each([
    ["is fixed the next time", "Unsupported parameter: 'max_completion_tokens'. Use 'max_tokens' instead.", 1, 1],
    ["gets one round of fixes, and no more if they do not help", "Unsupported parameter: 'stream_options'", 2, 0],
  ])("a refused summary at the threshold %s", async (_what, message, refusedForUs, fixed) => {
    const compaction = { keepRecentTokens: 1, reserveTokens: 199_999 };
    const m = await strictMachine(COMPLETIONS, { env: FIXING, settings: { compaction } });
    m.provider.judge = (body) =>
      isSummary(body) && body.includes("max_completion_tokens") ? failure(400, message) : undefined;
    const pi = m.start();
    for (let prompts = 0; prompts < 3; prompts++) await pi.prompt();
    await pi.quit();
    const failedForPi = pi.of("compaction_end").filter(({ errorMessage }) => errorMessage).length;
    expect(m.statuses().filter((status) => status === 400)).toHaveLength(failedForPi + refusedForUs);
    expect([fixNotices(pi).length, pluck(await m.tasks(), "outcome")]).toEqual([fixed, ["ok", "ok", "ok"]]);
  });

  test("a fix that was kept applies to a later summary, even with fixRequests off", async () => {
    const m = await strictMachine(COMPLETIONS, { settings });
    const pi = m.start(on(m.breakSession(FAULTS["an output limit above the model's"])));
    await pi.prompt();
    await pi.prompt("/retries fix");
    expect(await ask(pi, "compact")).toMatchObject({ success: true });
    expect(m.statuses().filter((status) => status !== 200)).toEqual([400]);
  });

  test("a body that is still too large without its images is compacted by pi, as it would be without us", async () => {
    const m = await strictMachine(COMPLETIONS, { env: FIXING, settings });
    const file = m.breakSession(FAULTS["a body over a gateway's limit"]);
    const { judge } = m.provider;
    m.provider.judge = (body) =>
      body.includes("Shot 0.") && !isSummary(body) ? judge(m.bodies()[0] ?? body) : undefined;
    const pi = await m.runTask(on(file));
    expect([m.bodies().some(isSummary), m.statuses().at(-1)]).toEqual([true, 200]);
    expect(fixNotices(pi)).toEqual([]);
  });
});
