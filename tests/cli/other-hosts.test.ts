import { join } from "node:path";
import { expect, test } from "vitest";
import { machine, scratchFolder } from "../support/machine.ts";
import { write } from "../support/process.ts";
import { reply, sessionEntries, toText, user } from "../support/session-file.ts";

test("the summary names the command that imports OpenClaw's sessions, and the command works", async () => {
  const state = scratchFolder();
  const m = machine({ OPENCLAW_STATE_DIR: state });
  expect((await m.cli([])).stderr).not.toContain("OpenClaw");

  write(join(state, "agents/main/sessions/one.jsonl"), toText(sessionEntries([user, reply])));
  const [, folder] = /OpenClaw's sessions.*pi-retrace\s+import\s+(\S+)/s.exec((await m.cli([])).stderr);
  await m.json(["import", folder]);
  expect((await m.json([])).rows).toMatchObject([{ tasks: 1 }]);
});

test("the files that OpenClaw keeps beside each session are counted as skipped, in one line", async () => {
  const [m, folder] = [machine(), scratchFolder()];
  for (const id of ["one", "two", "three"]) {
    write(join(folder, `${id}.jsonl`), toText(sessionEntries([user, reply], { header: { id } })));
    write(join(folder, `${id}.trajectory.jsonl`), '{"traceSchema":"openclaw-trajectory"}\n');
    write(join(folder, `${id}.trajectory-path.json`), { traceSchema: "openclaw-trajectory-pointer" });
  }
  const { stdout, stderr } = await m.cli(["import", folder, "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ files: 3, skipped_files: 6 });
  expect(stderr.match(/Skipped/g)).toHaveLength(1);
});
