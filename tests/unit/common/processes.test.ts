import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { hasEnded, thisHost } from "../../../core/common/processes.ts";
import { stop, until } from "../../support/process.ts";

test.runIf(process.platform === "linux")("a killed process has ended, though nobody has collected it", async () => {
  // The shell becomes `sleep`, which never collects the shell's child.
  const parent = spawn("sh", ["-c", "sleep 600 & echo $!; exec sleep 600"]);
  onTestFinished(() => stop(parent));
  const pid = Number(String(await once(parent.stdout, "data")));
  expect(hasEnded(thisHost(), pid)).toBe(false);
  process.kill(pid, "SIGKILL");
  await until(() => hasEnded(thisHost(), pid));
  expect(hasEnded(thisHost(), parent.pid)).toBe(false);
});
