import { chmodSync, chownSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { machine } from "../support/machine.ts";
import { write } from "../support/process.ts";

test("a setting of ours is saved beside the user's comments, however its name is spelt", async () => {
  const m = machine();
  write(m.paths.settings, '\uFEFF{\r\n  // Mine.\r\n  "recoverForMs": 1\r\n}\r\n');
  expect((await m.cli(["set", "recover-for-ms", "120000"])).stdout).toMatch(
    /^Set recoverForMs to 2m in .* It was 1ms\./,
  );
  expect(readFileSync(m.paths.settings, "utf8")).toBe('\uFEFF{\r\n  // Mine.\r\n  "recoverForMs": 120000\r\n}\r\n');
});

test("a setting of pi's goes into pi's file, and leaves the others there", async () => {
  const m = machine();
  write(m.paths.piSettings, { theme: "dark", retry: { baseDelayMs: 5 } });
  await m.cli(["set", "retry.maxRetries", "6"]);
  await m.cli(["set", "retry.enabled", "TRUE"]);
  expect(JSON.parse(readFileSync(m.paths.piSettings, "utf8"))).toEqual({
    theme: "dark",
    retry: { baseDelayMs: 5, maxRetries: 6, enabled: true },
  });
});

test.each([
  [["recoverForMs", "soon"], 'recoverForMs cannot be "soon"; expected a duration up to 1d'],
  [["retry.maxRetries", "many"], 'retry.maxRetries cannot be "many"; expected a whole number'],
  [["fallbackModels", "glm"], "expected a model as provider/model"],
  [["constructor", "1"], 'There is no setting "constructor"; expected one of mode,'],
])("%j is refused, and nothing is written", async (args, message) => {
  const m = machine();
  expect(await m.cli(["set", ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect([m.paths.settings, m.paths.piSettings].filter(existsSync)).toEqual([]);
});

test("a broken file is named and left as it is", async () => {
  const m = machine();
  write(m.paths.piSettings, '{"theme": ');
  expect(await m.cli(["set", "retry.maxRetries", "6"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("settings.json is not valid"),
  });
  expect(readFileSync(m.paths.piSettings, "utf8")).toBe('{"theme": ');
});

test("it says when a variable or the project's file takes precedence", async () => {
  const m = machine({ PI_RETRACE_MODE: "observe" });
  write(join(m.folder, ".pi", "settings.json"), { retry: { maxRetries: 1 } });
  expect((await m.cli(["set", "mode", "enforce"])).stderr).toContain("variable in this shell also sets mode");
  expect((await m.cli(["set", "retry.maxRetries", "6"])).stderr).toContain(".pi/settings.json also sets");
});

test("times are typed and printed as durations, a limit can be lifted, and a command is a list", async () => {
  const m = machine();
  expect((await m.cli(["set", "recoverForMs", "45m"])).stdout).toContain("Set recoverForMs to 45m");
  await m.cli(["set", "recoveryBudgetUsd", "none"]);
  await m.cli(["set", "notifyCommand", '["notify-send", "a, b"]']);
  await m.cli(["set", "httpIdleTimeoutMs", "90s"]);
  expect([m.paths.settings, m.paths.piSettings].map((path) => JSON.parse(readFileSync(path, "utf8")))).toEqual([
    { recoverForMs: 2_700_000, recoveryBudgetUsd: "none", notifyCommand: ["notify-send", "a, b"] },
    { httpIdleTimeoutMs: 90_000 },
  ]);
});

test("a link to a file that is not there yet stays a link", async () => {
  const m = machine();
  symlinkSync("dotfiles/pi.json", m.paths.piSettings);
  await m.cli(["set", "retry.maxRetries", "6"]);
  expect(lstatSync(m.paths.piSettings).isSymbolicLink()).toBe(true);
  expect(JSON.parse(readFileSync(join(m.folder, "dotfiles/pi.json"), "utf8"))).toEqual({ retry: { maxRetries: 6 } });
});

test.runIf(process.getuid?.() === 0)("root leaves the files to their user, with the mode that they had", async () => {
  const m = machine();
  chmodSync(write(m.paths.piSettings, {}), 0o644);
  for (const path of [m.folder, m.paths.piSettings]) chownSync(path, 1234, 5678);
  await m.cli(["set", "retry.maxRetries", "6"]);
  await m.cli(["set", "team", "a"]);
  const stats = [m.paths.piSettings, dirname(m.paths.settings), m.paths.settings].map((path) => statSync(path));
  expect(stats.map(({ uid, gid, mode }) => [uid, gid, mode & 0o777])).toEqual([
    [1234, 5678, 0o644],
    [1234, 5678, 0o700],
    [1234, 5678, 0o600],
  ]);
});
