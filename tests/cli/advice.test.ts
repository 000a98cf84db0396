import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { machine } from "../support/machine.ts";
import { CLI, PI, run } from "../support/process.ts";
import { sqliteWith } from "../support/sqlite.ts";
import { BAD_KEY, capped, DOWN, GOOD, HOUR, MINUTE, NOON, OFFLINE, SECOND, stories } from "../support/stories.ts";

/** Runs a line as a user would paste it. */
const paste = (m, line) =>
  run("sh", ["-c", `${line.replace(/^pi-retrace/, '"$0" "$1" --pi "$2"')}`, process.execPath, CLI, PI.folder], {
    cwd: m.folder,
    env: m.env,
  });

test("every command that the advice prints works when pasted, and its advice is then not given again", async () => {
  const [m, { records, task }] = [machine(), stories()];
  const troubles = [
    [[DOWN, DOWN, DOWN, DOWN], MINUTE],
    [[capped(HOUR)], 2 * HOUR],
    [[BAD_KEY], MINUTE, { provider: "zenith", model: "it's $HOME" }],
    [[{ ...DOWN, max_retries: 0, decision: "retry_disabled" }], 5 * SECOND],
    [[{ ...DOWN, mode: "observe", pi_action: "stop", decision: "not_retryable" }], 5 * SECOND],
    [[{ ...OFFLINE, silent_ms: 5 * MINUTE }, ...Array(60).fill({ ...GOOD, silent_ms: SECOND })], HOUR],
  ];
  for (const [index, [replies, backAfterMs, next]] of troubles.entries()) {
    const [atMs, session_id] = [NOON + 3 * index * HOUR, `session-${index}`];
    task(atMs, replies, { session_id, calls: replies.length });
    task(atMs + backAfterMs, [], { session_id, ...next });
  }
  await sqliteWith(records, m.paths.database);

  const commands = (await m.cli(["report", "advice"])).stdout.match(/pi-retrace set .*/g);
  expect(commands).toEqual([
    "pi-retrace set recoverForMs 1m",
    "pi-retrace set waitForResetMs 1h",
    "pi-retrace set retry.enabled true",
    "pi-retrace set mode enforce",
    "pi-retrace set retry.maxRetries 5",
    String.raw`pi-retrace set fallbackModels 'zenith/it'\''s $HOME'`,
    "pi-retrace set httpIdleTimeoutMs 1m",
  ]);
  for (const command of commands) expect(await paste(m, command), command).toMatchObject({ code: 0, stderr: "" });
  expect((await m.cli(["report", "advice"])).stdout).toContain("Today's settings would have saved 5 failed tasks");
});

test("every command that is named in a remedy or an ending exists", async () => {
  const m = machine();
  const sources = ["advice/remedies.ts", "ending.ts", "../terminal/check-view.ts"];
  const texts = sources.map((file) => readFileSync(packagePath(`collector/analysis/${file}`), "utf8"));
  const commands = [...new Set(texts.join().match(/(?<=")pi-retrace [a-z ]+(?=")/g))];
  expect(commands.length).toBeGreaterThan(5);
  const results = await Promise.all(commands.map((command) => paste(m, command)));
  // Status 2 is a usage error. `doctor` rightly finds faults on a bare machine, and exits with 1.
  expect(commands.filter((_, index) => results[index].code === 2)).toEqual([]);
});
