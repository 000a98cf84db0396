import { expect, test } from "vitest";
import { machine } from "../support/machine.ts";
import { sqliteWith } from "../support/sqlite.ts";
import { BAD_KEY, capped, DOWN, GOOD, HOUR, MINUTE, NO_MONEY, NOON, stories } from "../support/stories.ts";

const OUTAGE = [DOWN, DOWN, DOWN, DOWN];
const ALL = ["--since", "2026-11-01"];
const RUN = { GITHUB_REPOSITORY: "acme/shop", GITHUB_RUN_ID: "7" };

/** A machine whose store holds one task for each `[replies, options]`, a minute apart. `columns` changes its row. */
async function checker(...tasks) {
  const m = machine({ TZ: "UTC" });
  const { records, task } = stories();
  for (const [index, [replies, { columns, ...options } = {}]] of tasks.entries()) {
    task(NOON + index * MINUTE, replies, options);
    if (columns) Object.assign(records.tasks.at(-1), columns);
  }
  await sqliteWith(records, m.paths.database);
  return (args = [], env = {}) => m.cli(["check", ...args], { env });
}

const cancelledBy = (by) => ({
  finish(recorder, atMs) {
    recorder.noteCancellation({ by, requestedAtMs: atMs, confirmedAtMs: atMs, tools: [] });
    recorder.finish(atMs);
  },
});

test.each([
  ["a recovered task", 0, [DOWN]],
  ["a task that its user cancelled", 0, [], cancelledBy("user")],
  ["an outage", 75, OUTAGE],
  ["an empty reply", 75, [{ ...GOOD, no_answer: "empty" }]],
  ["a reply that was cut off", 1, [{ ...GOOD, no_answer: "truncated" }]],
  ["an empty balance", 1, [NO_MONEY]],
  ["a task that a signal ended", 1, [], cancelledBy("signal")],
  ["an unfinished task", 1, [], { finish() {} }],
])("%s exits with %i", async (_name, code, replies, options = {}) => {
  expect((await (await checker([replies, options]))()).code).toBe(code);
});

test("nothing recorded is a failure, which says how to find out why", async () => {
  const { code, stdout } = await (await checker())();
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^Nothing was recorded.*pi-retrace doctor/s)]);
});

test("a rerun is advised for after the latest reset", async () => {
  const check = await checker([[capped(2 * HOUR)]], [[capped(HOUR)]], [OUTAGE]);
  expect(JSON.parse((await check([...ALL, "--json"])).stdout)).toMatchObject({
    verdict: "rerun",
    exit_code: 75,
    retry_at: "2026-11-02T14:00:01.000Z",
    totals: { tasks: 3, failed: 3 },
  });
  expect((await check(ALL)).stdout).toMatch(/^Run the job again after 2026-11-02 14:00:01 UTC /);
});

test("with no range it judges the last task alone, and with one a person's task outweighs the rest", async () => {
  const check = await checker([[BAD_KEY], { session_id: "first" }], [OUTAGE], [[]]);
  const codes = [[], ALL, ["--session", "first"], ["--since", "2026-11-02T12:01:00Z"]].map((args) => check(args));
  expect((await Promise.all(codes)).map(({ code }) => code)).toEqual([0, 1, 1, 75]);
});

test("in CI it judges that run's tasks, and never those of another run or an earlier try", async () => {
  const url = "https://github.com/acme/shop/actions/runs/7";
  const check = await checker(
    [OUTAGE, { ci_run_id: "7", ci_run_url: url }],
    [[], { ci_run_id: "7", ci_run_url: `${url}/attempts/2` }],
    [[], { ci_run_id: "6" }],
  );
  const runs = [
    RUN,
    { ...RUN, GITHUB_RUN_ATTEMPT: "2" },
    { ...RUN, GITHUB_RUN_ATTEMPT: "3" },
    { ...RUN, GITHUB_RUN_ID: "8" },
  ];
  expect((await Promise.all(runs.map((env) => check([], env)))).map(({ code }) => code)).toEqual([75, 0, 1, 1]);
});

test("a threshold fails the check once it is passed, and can be the only judge", async () => {
  const check = await checker([OUTAGE], [[]], [[]], [[]]);
  const codeWith = async (...args) => (await check([...ALL, ...args])).code;
  expect(await codeWith("--max-task-failure-rate", "25%")).toBe(75);
  expect(await codeWith("--max-task-failure-rate", "0.25", "--thresholds-only")).toBe(0);
  expect(await codeWith("--max-task-failure-rate", "0.2", "--thresholds-only")).toBe(1);
  expect(await codeWith("--max-task-failure-rate", "25")).toBe(2);
  expect(await codeWith("--max-blocked-ms", "18000", "--thresholds-only")).toBe(0);
  expect(await codeWith("--max-blocked-ms", "17999", "--thresholds-only")).toBe(1);
  expect((await check([...ALL, "--max-lost-ms", "17999"])).stdout).toContain(
    "The time lost is 18.0 s, above the limit",
  );
});

test("in CI a range narrows this run's tasks, and --all-runs brings in the others", async () => {
  const check = await checker([[BAD_KEY], { ci_run_id: "6" }], [[], { ci_run_id: "7" }]);
  expect([(await check(ALL, RUN)).code, (await check([...ALL, "--all-runs"], RUN)).code]).toEqual([0, 1]);
});

test("what recovery spent is shown, and limited", async () => {
  const check = await checker([[], { columns: { recovery_cost_usd: 24.95 } }]);
  expect(await check(["--max-retry-cost-usd", "0.01"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Recovery spent \$24\.95.*above the limit of \$0\.01/s),
  });
  expect((await check(["--max-retry-cost-usd", "0.01", "--max-recovery-cost-usd", "25"])).code).toBe(0);
});

test("tool calls that were cut off are named, with their cost", async () => {
  const check = await checker([[], { columns: { cut_off_calls: 40, cut_off_cost_usd: 8.46 } }]);
  expect((await check()).stdout).toMatch(/cut off 40 tool calls.*\$8\.46/);
});

test("a signal during one of our waits gives 75, and the time at which the wait ends", async () => {
  const retry_at = "2026-11-02T12:15:00.000Z";
  const check = await checker([[capped()], { columns: { outcome: "cancelled", cancelled_by: "signal", retry_at } }]);
  expect(JSON.parse((await check(["--json"])).stdout)).toMatchObject({ exit_code: 75, retry_at, retry_in_s: 0 });
});

test("a failed task passes once resuming has finished it, and not because another prompt went well", async () => {
  const [failed, resumed] = [{ session_id: "s" }, { session_id: "s", columns: { resumed: 1 } }];
  const checks = [
    await checker([OUTAGE, failed], [OUTAGE, resumed], [[], resumed]),
    await checker([OUTAGE, failed], [[], failed]),
  ];
  expect((await Promise.all(checks.map((check) => check(ALL)))).map(({ code }) => code)).toEqual([0, 75]);
});

const PARENT = "1".padStart(24, "0");
const CHILD = { parent_task_id: PARENT, root_task_id: PARENT };

test("the last task is judged with its children, unless its own tool asks, which means the child that it ran", async () => {
  const check = await checker([[]], [[BAD_KEY], { columns: CHILD }], [[], { columns: CHILD }]);
  expect(await check()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/with 2 children: 1 failed, 2 ok.*Child task.*did not fail\s+its parent/s),
  });
  expect((await check([], { PI_RETRACE_PARENT: JSON.stringify({ taskId: PARENT }) })).code).toBe(0);
});

test("the last task and a session are blocked for as long as they or their children were, counted once", async () => {
  const { records, task } = stories();
  const parent = task(NOON, [GOOD, DOWN], { calls: 2, session_id: "s" }).taskId;
  for (const offsetMs of [0, 500]) {
    task(NOON + MINUTE + offsetMs, [DOWN], { root_session_id: "s" });
    Object.assign(records.tasks.at(-1), { parent_task_id: parent, root_task_id: parent });
  }
  const m = machine();
  await sqliteWith(records, m.paths.database);
  for (const args of [[], ["--session", "s"], ALL])
    expect((await m.json(["check", ...args])).totals).toMatchObject({ lost_ms: 9000, blocked_ms: 6500 });
  expect((await m.cli(["check", "--max-blocked-ms", "6s"])).stdout).toMatch(/Blocked:\s+6\.5 s.*above the limit/s);
});

test("a child that was killed by Esc on its parent passes with it", async () => {
  const check = await checker([[], cancelledBy("user")], [[], { ...cancelledBy("signal"), columns: CHILD }]);
  expect((await check()).code).toBe(0);
});

const EXPORT = { PI_RETRACE_EXPORT_ERROR_TEXT: "true" };

test("a provider's words reach a job's summary or log only with exportErrorText, and then masked", async () => {
  const check = await checker([[{ ...BAD_KEY, error_text: "Denied: plum-7-plum" }], { ci_run_id: "7" }]);
  for (const [args, env] of [[["--markdown"]], [[], RUN], [["--json"], RUN]])
    expect((await check(args, env)).stdout).not.toContain("Denied");
  expect((await check([], { ...RUN, ...EXPORT, RELAY_KEY: "plum-7-plum" })).stdout).toContain("Denied: [masked]");
});

test("in Markdown, a provider's words stay text", async () => {
  const check = await checker([[{ ...BAD_KEY, error_text: "<img src=x> [a](http://b) @c\n# d" }]]);
  expect((await check(["--markdown"], EXPORT)).stdout).toContain(
    String.raw`- **Error:** \<img src=x\> \[a\](http\://b) \@c \# d`,
  );
});
