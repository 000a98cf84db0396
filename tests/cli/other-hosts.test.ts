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
