// A session that is opened again: the step that was due, and the loan.
import { join } from "node:path";
import { expect, test } from "vitest";
import { SECOND_RELEASE } from "../released/releases.ts";
import { pluck } from "../support/machine.ts";
import { filesIn, jsonLines, stop, write } from "../support/process.ts";
import {
  A,
  ask,
  B,
  capFor,
  FALLBACK,
  HOUR_MS,
  jumpClock,
  recoveryMachine,
  withClockJump,
} from "../support/recovery.ts";

const SLEEPS = { maxWaitMs: 100, waitForResetMs: 6 * HOUR_MS };
const CONTINUE = { args: ["--continue"] };

test.each(["SIGKILL", "SIGHUP"])(
  "after %s in a wait, nothing is sent unasked, the old task is closed, and /retries resume carries on",
  async (signal) => {
    const m = await recoveryMachine([capFor("5h")], SLEEPS);
    await stop((await m.startWaiting()).child, signal);
    const pi = m.start(CONTINUE);
    await ask(pi, "get_state");
    expect(pi.notices()).toEqual([
      expect.stringMatching(/A task was waiting out .*\(429\) on relay\/coder-large.*\/retries resume/),
    ]);
    expect(pluck(await m.tasks(), "outcome", "cancelled_by")).toEqual([["cancelled", "signal"]]);
    expect(m.provider.requests).toHaveLength(1);

    await pi.prompt("/retries resume");
    expect(m.bodies()).toEqual([m.bodies()[0], m.bodies()[0]]);
    await pi.quit();
    expect((await m.runTask(CONTINUE)).notices()).toEqual([]);
  },
);

test("a wait that the user cancelled is not brought up again", async () => {
  const m = await recoveryMachine([capFor("5h")], SLEEPS);
  const first = await m.startWaiting();
  first.send("abort");
  await first.seen("agent_settled");
  await first.quit();
  expect((await m.runTask(CONTINUE)).notices()).toEqual([]);
});

test("a loan that the last release saved goes on until its reset, and then ends", async () => {
  const m = await recoveryMachine([], { ...SLEEPS, fallbackModels: [FALLBACK] });
  const sessions = filesIn(SECOND_RELEASE.file("sessions")).map(jsonLines);
  const isLoan = ({ customType }) => customType === "retrace-loan";
  const entries = sessions.find((session) => session.some(isLoan));
  entries[0].cwd = m.folder;
  entries.find(isLoan).data.coolDowns[0].untilMs = Date.now() + HOUR_MS;
  const file = write(
    join(m.folder, "sessions", "old.jsonl"),
    entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""),
  );

  const pi = m.start({ args: ["--session", file], ...withClockJump(2 * HOUR_MS) });
  await pi.prompt();
  await jumpClock(pi);
  await pi.prompt();
  expect(m.models()).toEqual([B, A]);
});
