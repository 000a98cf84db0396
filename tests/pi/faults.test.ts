import { appendFileSync, existsSync, readFileSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { TIME_LIMIT_MS } from "../../core/rules/time-limit.ts";
import { E77, E77_RULE, failure, piMachine, pluck, rule, UNAVAILABLE } from "../support/machine.ts";
import { filesIn, jsonLines, until, write } from "../support/process.ts";

const ourFiles = ({ paths }) => [paths.data, paths.logs].filter(existsSync).flatMap(filesIn);
const contentsOf = (files) => files.map((file) => readFileSync(file, "latin1")).join("\n");

test("our files are private, and hold no key, prompt or tool output", async () => {
  const [key, prompt, output] = ["sk-proj-Zx81kQ77aaBBccDD", "the launch plan for Heron", "pelican-tool-output"];
  const m = await piMachine([
    { command: "printf 'pelican-%s' tool-output; exit 1" },
    failure(401, `Incorrect key ${key} of kim@example.com, sent: ${prompt} / ${output}\n\nCommand exited with code 1`),
  ]);
  await m.print({}, prompt);
  const modes = ourFiles(m).map((file) => statSync(file).mode & 0o077);
  const journal = contentsOf(ourFiles(m));
  const attempts = await m.attempts();

  expect(attempts[1].error_text).toContain("Incorrect key [masked] of [masked], sent: [masked]");
  for (const secret of [key, prompt, output, "kim@example.com", "printf"])
    expect(journal + contentsOf(ourFiles(m))).not.toContain(secret);
  expect(new Set([...modes, statSync(m.paths.database).mode & 0o077, statSync(m.paths.data).mode & 0o077])).toEqual(
    new Set([0]),
  );
});

test("a failing key command is masked", async () => {
  const m = await piMachine();
  const models = `${m.folder}/models.json`;
  write(models, readFileSync(models, "utf8").replace('"none"', '"!false vault-path-heron"'));
  await m.print();
  expect(pluck(await m.attempts(), "error_text")).toEqual([expect.stringMatching(/from shell command: \[masked\]$/)]);
});

test("a broken rule file gives one warning for each version, and the other rules stay in force", async () => {
  const m = await piMachine([failure(429, "Insufficient balance"), UNAVAILABLE, {}, E77]);
  m.setRules({ ...E77_RULE, verdict: "retry" }, rule("bad", "retryable", "(a+)+"));
  const pi = m.start();
  await pi.prompt();
  await pi.prompt();

  const warnings = pi.notices().filter((text) => text.includes("is ignored"));
  expect(warnings).toEqual([
    expect.stringMatching(
      /line 7, column 18: customRules\[0\]\.verdict is "retry"; expected one of[\s\S]*customRules\[1\]\.match\[0\]\.pattern/,
    ),
  ]);
  expect(contentsOf(filesIn(m.paths.logs)).match(/is ignored/g)).toHaveLength(1);
  expect(jsonLines(m.sessionFiles()[0]).filter(({ customType }) => customType === "retry-rules-warning")).toHaveLength(
    1,
  );
  expect((await m.failures()).filter(({ stage }) => stage === "resource")).toMatchObject([
    { name: "retry-rules-ext-config.json", failure_kind: "resource" },
  ]);

  m.setRules(E77_RULE);
  await pi.prompt();
  expect(pluck(await m.attempts(), "decision")).toEqual(["stopped_by_rule", "retry", null, "retry", null]);
});

test("a pattern that backtracks for ever gives one warning, and the error is left to pi", async () => {
  const stubborn = failure(503, `${"a".repeat(80)}!`);
  const m = await piMachine([stubborn, stubborn]);
  m.setRules(rule("forever", "non_retryable", "(a|aa)+$"));
  const pi = await m.runTask();
  expect(pi.notices()).toEqual([expect.stringContaining('Rule "forever" ran past')]);
  expect(pluck(await m.attempts(), "trigger", "rule_id")).toEqual([
    ["initial", null],
    ["native", null],
    ["native", null],
  ]);
});

test("a pi that is starved of CPU keeps its rules, and blames none", async () => {
  const m = await piMachine([failure(400, `${"a".repeat(26)}!`)]);
  // This takes some tens of milliseconds to match, so a pause falls in the middle of it.
  m.setRules(rule("slow", "retryable", "(a|aa)+$|!"));
  const pi = m.start();
  pi.send("prompt", { message: "Do the task." });
  await until(() => m.provider.requests.length > 0);
  await until(async () => {
    pi.child.kill("SIGSTOP");
    await sleep(TIME_LIMIT_MS + 50);
    pi.child.kill("SIGCONT");
    return pi.of("turn_end").length > 0;
  }, "the decision");
  await pi.seen("agent_settled");
  expect(pi.notices()).toEqual([]);
  expect(pluck(await m.attempts(), "trigger", "rule_id")).toEqual([
    ["initial", "slow"],
    ["marker", null],
  ]);
});

test("an unwritable folder gives one warning, the rules still apply, and stdout is pi's alone", async () => {
  const m = await piMachine([E77]);
  m.setRules(E77_RULE);
  // A file in the folder's place stops root too, which permissions would not.
  write(m.paths.data, "");
  write(m.paths.logs, "");
  const { stdout, stderr, code } = await m.print();
  expect([code, stdout]).toEqual([0, "Done.\n"]);
  expect(stderr.match(/pi-retrace: .*/g)).toEqual([expect.stringContaining("Cannot write to")]);
});

test("a torn journal line gives one warning, and the rest is read", async () => {
  const m = await piMachine();
  await m.print();
  appendFileSync(
    filesIn(m.paths.journal).find((file) => file.endsWith(".jsonl")),
    '{"resourceSpans":[{"scopeSp',
  );
  await m.print();

  const [first, second] = [await m.cli(["--json"]), await m.cli(["--json"])];
  expect(first.stderr).toMatch(/^\S+\.jsonl:4: skipped a torn or damaged line.*\n$/);
  expect(second.stderr).toBe("");
  expect(JSON.parse(second.stdout).rows).toMatchObject([{ tasks: 2, attempts: 2 }]);
  expect((await m.cli(["doctor"])).stdout).toContain("1 torn or bad line skipped");
});

test("concurrent pi runs and commands count each attempt once", async () => {
  const m = await piMachine([UNAVAILABLE, UNAVAILABLE]);
  await Promise.all([m.print(), m.print(), m.print(), m.print(), m.tasks(), m.tasks(), m.tasks()]);
  const answers = await Promise.all([m.attempts(), m.attempts(), m.attempts()]);

  expect(answers.map((attempts) => attempts.length)).toEqual(Array(3).fill(m.provider.requests.length));
  expect(pluck(await m.tasks(), "source")).toEqual(Array(4).fill("live"));
  expect(filesIn(m.paths.journal).filter((file) => file.includes(".jsonl"))).toEqual([]);
});
