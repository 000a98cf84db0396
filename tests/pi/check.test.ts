import { spawn } from "node:child_process";
import { chmodSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import {
  failure,
  machine,
  PI_SHOWS_ERROR_RESPONSES,
  piMachine,
  scratchFolder,
  UNAVAILABLE,
} from "../support/machine.ts";
import { CLI, EXTENSION, PI, removeFolder, run, stop, until, write } from "../support/process.ts";

const PAGE = readFileSync(packagePath("docs/ci.md"), "utf8");
const RECIPE = /^ +for try in .*?^ +done$/ms.exec(PAGE)[0];
const RECIPE_ENV = Object.fromEntries([...PAGE.matchAll(/^ +(\w+_SECONDS): (\d+)$/gm)].map((match) => match.slice(1)));
const GITHUB = {
  GITHUB_REPOSITORY: "acme/shop",
  GITHUB_RUN_ID: "7",
  GITHUB_SHA: "0123456789abcdef",
  GITHUB_REF_NAME: "main",
};

/** Puts pi, pi-retrace and node on a PATH. `sleep` only notes how long it was asked for. */
function shellOn(m) {
  const bin = join(m.folder, "bin");
  const node = `exec "${process.execPath}"`;
  const programs = {
    pi: `${node} "${PI.cli}" -e "${EXTENSION}"`,
    "pi-retrace": `${node} "${CLI}"`,
    node,
    sleep: "echo slept",
  };
  for (const [name, start] of Object.entries(programs))
    chmodSync(write(join(bin, name), `#!/bin/sh\n${start} "$@"\n`), 0o755);
  return (script, { env, cwd = m.folder } = {}) =>
    run("bash", ["-eo", "pipefail", "-c", script], { cwd, env: { ...m.env, PATH: `${bin}:${m.env.PATH}`, ...env } });
}

/** Runs the step of docs/ci.md in several jobs at once, and gives each one's status, pauses and summary's headings. */
function runRecipe(m, jobs = 1) {
  const shell = shellOn(m);
  const runJob = async (_, job) => {
    const summary = join(m.folder, `summary-${job}.md`);
    const { code, stdout } = await shell(RECIPE, { env: { ...GITHUB, ...RECIPE_ENV, GITHUB_STEP_SUMMARY: summary } });
    const pauses = (stdout.match(/(?<=^slept )\d+/gm) ?? []).map(Number);
    return { code, pauses, headings: readFileSync(summary, "utf8").match(/(?<=^### pi-retrace: ).*/gm) };
  };
  return Promise.all(Array.from({ length: jobs }, runJob));
}

const cappedFor = (seconds) => failure(429, "You have hit your usage limit.", { "retry-after": String(seconds) });

test("the recipe runs a task again after an outage, and then passes", async () => {
  const m = await piMachine(Array(4).fill(UNAVAILABLE));
  expect(await runRecipe(m)).toEqual([
    { code: 0, pauses: [120], headings: ["Run the job again (exit 75)", "Passed (exit 0)"] },
  ]);
  expect((await m.cli(["show", "last"])).stdout).toContain(
    "https://github.com/acme/shop/actions/runs/7, main, 0123456789ab",
  );
});

test.runIf(PI_SHOWS_ERROR_RESPONSES)("the recipe sleeps until a near reset, and gives up on a far one", async () => {
  const m = await piMachine([cappedFor(1200), cappedFor(5 * 3600)]);
  const [{ code, pauses }] = await runRecipe(m);
  expect([code, m.provider.requests.length]).toEqual([75, 2]);
  expect(pauses).toEqual([expect.toSatisfy((seconds) => seconds > 600 && seconds <= 1200)]);
});

test("of the jobs of one run that share an agent folder, only the one that was refused fails", async () => {
  const m = await piMachine([failure(401, { code: "invalid_api_key", message: "Incorrect API key provided" })]);
  const jobs = await runRecipe(m, 3);
  expect(jobs.map(({ code, headings }) => [code, ...headings]).sort()).toEqual([
    [0, "Passed (exit 0)"],
    [0, "Passed (exit 0)"],
    [1, "A person is needed (exit 1)"],
  ]);
  expect(m.provider.requests).toHaveLength(3);
});

/** Starts `pi -p`, and ends it with a signal once `isDue` holds. */
async function killPi(m, signal, isDue, env = {}) {
  const options = { cwd: m.folder, env: { ...m.env, ...env }, stdio: ["ignore", "ignore", "pipe"] };
  const child = spawn(process.execPath, [PI.cli, "-e", EXTENSION, "-p", "Do the task."], options);
  onTestFinished(() => stop(child));
  child.stderr.resume();
  await until(isDue);
  await stop(child, signal);
}

test.each(["SIGINT", "SIGKILL"])(
  "a task that %s ends at its first request does not pass on the one before",
  async (signal) => {
    const m = await piMachine([{}, { breaks: "hang" }]);
    await m.print();
    await killPi(m, signal, () => m.provider.requests.length === 2);
    expect(await m.cli(["check"])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Ctrl\+C|was killed before/),
    });
  },
);

test.runIf(PI_SHOWS_ERROR_RESPONSES).each(["SIGINT", "SIGTERM", "SIGKILL"])(
  "after %s in a sleep, the task is not waiting, and can be run again at the reset",
  async (signal) => {
    const m = await piMachine([cappedFor(5 * 3600)]);
    const verdict = async () => JSON.parse((await m.cli(["check", "--json"])).stdout);
    const isWaiting = async () => m.provider.requests.length > 0 && (await verdict()).problems[0]?.state === "waiting";
    await killPi(m, signal, isWaiting, { PI_RETRACE_AUTO: "true" });
    const { exit_code, retry_in_s, problems } = await verdict();
    expect([exit_code, Math.round(retry_in_s / 3600), problems[0].waiting_until]).toEqual([75, 5, null]);
  },
);

test("a job that has no key is not passed on the task of the job before it", async () => {
  const m = await piMachine();
  await m.print();
  await m.print({ args: ["--model", "openai/gpt-5"], env: { OPENAI_API_KEY: "" } });
  expect(await m.cli(["check"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("pi stopped before it sent a request"),
  });
});

test("an empty reply, which pi takes for a success, does not pass", async () => {
  const m = await piMachine([{ text: "" }]);
  expect((await m.print()).code).toBe(0);
  expect(await m.cli(["check"])).toMatchObject({
    code: 75,
    stdout: expect.stringContaining("last reply was empty"),
  });
});

test("a failed compaction is named with its own error", async () => {
  const overflow = failure(400, "This model's maximum context length is 200000 tokens.");
  const m = await piMachine([{}, overflow, ...Array(20).fill(UNAVAILABLE)], {
    settings: { compaction: { keepRecentTokens: 1 } },
  });
  const pi = m.start();
  await pi.prompt();
  await pi.prompt();
  await pi.quit();
  const { code, stdout } = await m.cli(["check"]);
  expect([code, stdout.replace(/\s+/g, " ")]).toEqual([
    75,
    expect.stringContaining("the request to compact it failed with a transient error (503"),
  ]);
});

test("the commands that show and the dashboard give resume the session from any folder", async () => {
  const m = await piMachine(Array(4).fill(UNAVAILABLE));
  await m.print({}, "Remember the word heron.");
  const printed = (await m.cli(["show", "last"])).stdout.match(/cd .* && pi --session .*/)[0];
  const { ending } = await m.json(["show", "last"]);
  for (const command of [printed, ending.resume_command]) {
    expect(await shellOn(m)(`${command} -p "Go on."`, { cwd: scratchFolder() })).toMatchObject({ code: 0 });
    expect(JSON.stringify(m.provider.requests.at(-1).body)).toContain("heron");
  }
  expect([m.provider.requests.length, m.sessionFiles().length]).toEqual([6, 1]);
});

test("for an imported session, show gives a command only if its file and its folder are here", async () => {
  const [elsewhere, m] = [await piMachine(), machine()];
  const shown = async () => (await m.cli(["show", "last"])).stdout;
  await elsewhere.print({ extensions: [] });
  await m.cli(["import", ...elsewhere.sessionFiles()]);
  expect(await shown()).toContain("not in pi's folders on this machine");
  cpSync(join(elsewhere.folder, "sessions"), join(m.folder, "sessions"), { recursive: true });
  expect(await shown()).toContain(`cd ${elsewhere.folder} && pi --session ${m.sessionFiles()[0]}`);
  removeFolder(elsewhere.folder);
  expect(await shown()).toContain("the folder in which it ran is not on this machine");
});
