import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { listSegments } from "../../core/journal/segments.ts";
import { earlierRuns } from "../support/earlier-runs.ts";
import { piMachine } from "../support/machine.ts";
import { EXTENSION, PI, run, until, write } from "../support/process.ts";

test("for someone who never runs the CLI, the fiftieth segment has the journal drained into this machine's store", async () => {
  const m = await piMachine();
  const teamStore = `${m.folder}/team.db`;
  earlierRuns(m.paths, 48);
  await m.print();
  expect(existsSync(`${m.paths.journal}/drain-started`)).toBe(false);

  expect(await m.print({ env: { PI_RETRACE_DB: teamStore } })).toEqual({ code: 0, stdout: "Done.\n", stderr: "" });
  // The run's own segment may still be open when the drain passes it.
  await until(() => listSegments(m.paths.journal).length <= 1);
  expect([existsSync(teamStore), (await m.tasks()).length]).toEqual([false, 50]);
});

test("a pi that runs at a low priority starts the drain too, and has nothing to warn of", async () => {
  const m = await piMachine();
  earlierRuns(m.paths, 49);
  // Root may raise a priority, which would hide the fault.
  const asUser = write(
    `${m.folder}/as-user.cjs`,
    `const os = require("node:os");
    os.getPriority = () => 15;
    os.setPriority = (_pid, priority) => { if (priority < 15) throw new Error("EACCES"); };
    require("node:module").syncBuiltinESMExports();`,
  );
  expect(await m.print({ env: { NODE_OPTIONS: `--require ${asUser}` } })).toMatchObject({ code: 0, stderr: "" });
  await until(() => listSegments(m.paths.journal).length <= 1);
});

// strace shows which thread made each system call.
const hasStrace = spawnSync("strace", ["true"]).status === 0;

test.runIf(hasStrace)(
  "a task's end syncs its segment and the journal's folder, and pi's thread waits for neither",
  async () => {
    const m = await piMachine();
    const log = `${m.folder}/strace.log`;
    const strace = ["-f", "-y", "--seccomp-bpf", "-e", "trace=execve,fsync,fdatasync", "-o", log];
    const pi = [process.execPath, PI.cli, "-e", EXTENSION, "-p", "Do the task."];
    await run("strace", [...strace, ...pi], { cwd: m.folder, env: m.env });

    const calls = readFileSync(log, "utf8");
    const syncs = [...calls.matchAll(/^(\d+) +f(?:data)?sync\(\d+<(.*?)>/gm)].filter(([line]) =>
      line.includes("journal"),
    );
    expect(syncs.map(([, , path]) => path).sort()).toEqual([m.paths.journal, listSegments(m.paths.journal)[0].path]);
    expect(syncs.map(([, thread]) => thread)).not.toContain(/^\d+/.exec(calls)[0]);
  },
);
