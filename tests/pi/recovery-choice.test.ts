// Which model gets the call: under a router, with fallbacks that fail, and when the user steps in.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { failure, pluck } from "../support/machine.ts";
import { EXTENSION, PI, until, write } from "../support/process.ts";
import {
  A,
  ask,
  B,
  C,
  capFor,
  EMPTY_BALANCE,
  FALLBACK,
  HOUR_MS,
  jumpClock,
  OWN,
  outage,
  recoveryMachine,
  throttleFor,
  withClockJump,
} from "../support/recovery.ts";

const THIRD = `third/${C}`;
const FALLS_BACK = { maxWaitMs: 100, recoverForMs: HOUR_MS, waitForResetMs: 6 * HOUR_MS, fallbackModels: [FALLBACK] };
const BAD_REQUEST = failure(400, { type: "invalid_request_error", message: "Invalid request" });

const choose = (pi, name) => ask(pi, "set_model", { provider: name.split("/")[0], modelId: name.split("/")[1] });
const namedInPrompt = (body) => [...body.matchAll(/powered by the model ([\w-]+)/g)].at(-1)?.[1];

describe("under a virtual model", () => {
  /** `router/auto` asks the user's model, and sends pi's retries to the model given. */
  const withRouter = (m, retriesGoTo, args = ["--model", "router/auto"]) => {
    const router = write(
      join(m.folder, "router.ts"),
      `export default (pi) => pi.registerVirtualModel({ provider: "router", id: "auto", name: "Auto",
        route: ({ reason }, ctx) => ({
          model: ctx.modelRegistry.find(...(reason === "retry" ? "${retriesGoTo}" : "${OWN}").split("/")),
          thinkingLevel: "off",
        }),
      });`,
    );
    return { extensions: [router, EXTENSION], args };
  };

  test("at the defaults, neither a far reset nor a near one keeps the router from failing over", async () => {
    const m = await recoveryMachine([], {});
    m.scriptModels({ [A]: [throttleFor("2h"), throttleFor("100s")] });
    const pi = m.start(withRouter(m, FALLBACK));
    await pi.prompt();
    await pi.prompt();
    expect(m.models()).toEqual([A, B, A, B]);
    expect(pi.statuses()).toEqual([]);
  });

  test("recovery does not switch to the real model that has just failed", async () => {
    const m = await recoveryMachine([EMPTY_BALANCE], { fallbackModels: [OWN, FALLBACK] }, { retry: { maxRetries: 1 } });
    m.scriptModels({ [A]: [EMPTY_BALANCE, EMPTY_BALANCE] });
    const pi = await m.runTask(withRouter(m, OWN));
    expect(m.models().at(-1)).toBe(B);
    expect(pi.notices().join()).not.toContain(`Switched to ${OWN}`);
  });

  test("a wait is shared under the real model's name", async () => {
    const m = await recoveryMachine([throttleFor("100s")], { shareWaits: true });
    await m.runTask(withRouter(m, FALLBACK));
    const other = await m.startWaiting();
    expect(other.statuses()[0]).toContain("a shared wait");
    expect(m.models()).toEqual([A, B]);
  });

  test("it can be a fallback", async () => {
    const m = await recoveryMachine([EMPTY_BALANCE], { fallbackModels: ["router/auto"] });
    await m.runTask(withRouter(m, OWN, ["--model", FALLBACK]));
    expect(m.models()).toEqual([B, A]);
  });
});

describe("a fallback that fails too", () => {
  test("gives way to the next, and then to the user's model, which the next prompt stays on", async () => {
    const m = (await recoveryMachine([], { ...FALLS_BACK, fallbackModels: [FALLBACK, THIRD] })).withThirdModel();
    m.scriptModels({ [A]: outage(5), [B]: [BAD_REQUEST], [C]: [BAD_REQUEST] });
    const pi = m.start();
    await pi.prompt();
    await pi.prompt();
    expect(m.models()).toEqual([A, A, A, A, B, C, A, A, A]);
    expect(pluck(await m.tasks(), "outcome")).toEqual(["recovered", "ok"]);
  });

  test("gets no credit when the user's model comes back", async () => {
    const m = await recoveryMachine([...outage(4), failure(402, "Insufficient credits")], FALLS_BACK);
    const pi = m.start();
    await pi.prompt();
    expect(m.models()).toEqual([A, A, A, A, B, A]);
    expect(pluck(await m.attempts(), "trigger").slice(4)).toEqual(["fallback", "recovery"]);
    expect(pluck(await m.tasks(), "rescued_by")).toEqual(["recovery"]);
    expect(await pi.command("/retries")).not.toContain("other");
    expect((await m.cli(["show", "last"])).stdout).not.toMatch(/fallback to (relay\/)?coder-large/);
  });

  test("when neither provider could be reached, the user's model comes first", async () => {
    const m = await recoveryMachine([], FALLS_BACK);
    m.provider.respond = () => (m.provider.requests.length <= 7 ? { breaks: "refuse" } : undefined);
    const pi = m.start();
    await pi.prompt();
    await pi.prompt();
    expect(m.models()).toEqual([A, A, A, A, B, A, B, A, A]);
  });
});

describe("the user's word", () => {
  test("/retries auto none, while both are down, sends nothing more to the fallback", async () => {
    const m = await recoveryMachine([capFor("5h"), capFor("1h")], FALLS_BACK);
    const pi = await m.startWaiting(withClockJump(2 * HOUR_MS));
    await pi.command("/retries auto none");
    await jumpClock(pi);
    await pi.seen("agent_settled");
    expect(m.models()).toEqual([A, B, A]);
  });

  test("a list that is emptied in mid task ends the loan before the next call", async () => {
    const m = await recoveryMachine([capFor("5h"), { command: "echo {} > config/retrace.json" }], FALLS_BACK);
    await m.runTask();
    expect(m.models()).toEqual([A, B, A]);
  });

  test("a model that was left with /model is no fallback", async () => {
    const m = (
      await recoveryMachine([capFor("5h"), ...outage(5)], { ...FALLS_BACK, fallbackModels: [] })
    ).withThirdModel();
    const pi = await m.startWaiting();
    await choose(pi, THIRD);
    await pi.seen("agent_settled");
    expect(m.models()).toEqual([A, ...Array(6).fill(C)]);
  });

  test("a model that is chosen while a request is under way has the fallbacks too", async () => {
    const m = (await recoveryMachine([], FALLS_BACK)).withThirdModel();
    const chosen = Promise.withResolvers();
    m.scriptModels({ [A]: [{ ...EMPTY_BALANCE, after: chosen.promise }], [C]: [EMPTY_BALANCE] });
    const pi = m.start();
    const done = pi.prompt();
    await until(() => m.provider.requests.length > 0);
    chosen.resolve(await choose(pi, THIRD));
    await done;
    expect(m.models()).toEqual([A, C, B]);
  });

  test("--model keeps a continued session on the fallback, after the reset too", async () => {
    const m = await recoveryMachine([capFor("1h")], FALLS_BACK);
    await m.print();
    const pi = m.start({ args: ["--continue", "--model", FALLBACK], ...withClockJump(2 * HOUR_MS) });
    await ask(pi, "get_state");
    await jumpClock(pi);
    await pi.prompt();
    expect(m.models()).toEqual([A, B, B]);
  });

  test("a loan ends in a clone of a branch from before the switch", async () => {
    const m = await recoveryMachine([{}, capFor("1h")], FALLS_BACK);
    const navigator = write(
      join(m.folder, "navigator.ts"),
      `export default (pi) => pi.registerCommand("back", {
        async handler(_words, ctx) {
          await ctx.navigateTree(ctx.sessionManager.getEntries().find(({ message }) => message?.role === "assistant").id);
          ctx.ui.notify("Moved");
        },
      });`,
    );
    const pi = m.start({ extensions: [EXTENSION, navigator], ...withClockJump(2 * HOUR_MS) });
    await pi.prompt();
    await pi.prompt();
    await pi.command("/back");
    await pi.prompt();
    await ask(pi, "clone");
    await jumpClock(pi);
    await pi.prompt();
    expect(m.models()).toEqual([A, A, B, B, A]);
  });
});

describe("the system prompt", () => {
  // Older pi names no model there, or tells an extension the previous one.
  test.runIf(PI.version.localeCompare("1.10.0", "en", { numeric: true }) >= 0)(
    "names the model that each request goes to",
    async () => {
      const m = await recoveryMachine([capFor("1h"), { command: "true" }, { command: "kill -USR2 $PPID" }], FALLS_BACK);
      await m.runTask(withClockJump(2 * HOUR_MS));
      expect(m.models()).toEqual([A, B, B, A]);
      expect(m.bodies().map(namedInPrompt)).toEqual(m.models());
    },
  );

  test("is left as it was by /retries resume, after a change of model", async () => {
    const m = await recoveryMachine([{}, EMPTY_BALANCE], {});
    const pi = m.start({ args: ["--model", FALLBACK] });
    await pi.prompt();
    await choose(pi, OWN);
    await pi.prompt();
    await pi.prompt("/retries resume");
    expect(m.bodies().slice(2)).toEqual([m.bodies()[1]]);
  });
});
