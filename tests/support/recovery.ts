import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { failure, piMachine, UNAVAILABLE } from "./machine.ts";
import { EXTENSION, PI, stop, until, write } from "./process.ts";

export const [OWN, FALLBACK] = ["relay/coder-large", "direct/coder-fast"];
export const outage = (requests) => Array(requests).fill(UNAVAILABLE);
/** The reset stands in the text, where every supported pi lets us see it. */
export const capFor = (duration) =>
  failure(429, {
    type: "usage_limit_reached",
    message: `You have reached your daily usage limit. Try again in ${duration}.`,
  });
export const throttleFor = (duration) => failure(429, `Rate limit reached. Please try again in ${duration}.`);
export const EMPTY_BALANCE = failure(429, { code: "1113", message: "Insufficient balance" });
export const CAP_WITH_NO_RESET = failure(429, {
  type: "usage_limit_reached",
  message: "The usage limit has been reached",
});
export const OVERFLOW = failure(400, "This model's maximum context length is 200000 tokens.");
/** The ids of the user's model, of the fallback, and of a third model that `withThirdModel` adds. */
export const [A, B, C] = ["coder-large", "coder-fast", "coder-other"];
export const HOUR_MS = 3_600_000;

/** With this, `jumpClock` or a tool's `kill -USR2 $PPID` moves pi's wall clock ahead, so that no test has to wait for a time to come. */
export const withClockJump = (ms) => ({
  env: { NODE_OPTIONS: `--import=${new URL("lid.mjs", import.meta.url)}`, SLEEP_MS: String(ms) },
});

/** A machine with pi on it and these settings of ours. */
export async function recoveryMachine(script, settings, options = {}) {
  const m = await piMachine(script, options);
  write(m.paths.settings, settings);
  const modelsFile = join(m.folder, "models.json");
  return {
    ...m,
    /** The model that each request asked for, as the provider logged it. */
    models: () => m.provider.requests.map(({ body }) => body.model),
    bodies: () => m.provider.requests.map(({ body }) => JSON.stringify(body)),
    gapsMs: () => m.provider.requests.slice(1).map(({ atMs }, index) => atMs - m.provider.requests[index].atMs),
    editModels(edit) {
      const { providers } = JSON.parse(readFileSync(modelsFile, "utf8"));
      edit(providers);
      write(modelsFile, { providers });
    },
    withThirdModel() {
      this.editModels((providers) => {
        providers.third = { ...providers.relay, models: [{ ...providers.relay.models[0], id: C }] };
      });
      return this;
    },
    /** Gives each model, by its id, a script of its own. */
    scriptModels(scripts) {
      m.provider.respond = ({ body }) => scripts[body.model]?.shift();
      return scripts;
    },
    /** Starts `pi -p`, and returns once it has said on stderr that it waits. */
    async printUntilWaiting(env = {}) {
      const options = { cwd: m.folder, env: { ...m.env, ...env }, stdio: ["ignore", "ignore", "pipe"] };
      const child = spawn(process.execPath, [PI.cli, "-e", EXTENSION, "-p", "Do the task."], options);
      onTestFinished(() => stop(child));
      let stderr = "";
      child.stderr.on("data", (chunk) => (stderr += chunk));
      const ended = once(child, "close").then(([code]) => ({ code, stderr }));
      await until(() => stderr.includes("Waiting out"), "a wait");
      return { child, ended };
    },
    /** Starts a task, and returns once the footer shows a wait. */
    async startWaiting(launch) {
      const pi = m.start(launch);
      pi.send("prompt", { message: "Do the task." });
      await until(() => pi.statuses().some(Boolean), "a wait");
      return pi;
    },
  };
}

/** The answer to one RPC command. */
export async function ask(pi, type, fields) {
  const id = `${type}-${pi.events.length}`;
  pi.send(type, { id, ...fields });
  return (await until(() => pi.of("response").find((response) => response.id === id), type)).data;
}

/** The answer shows that pi has seen the signal, which came first. */
export async function jumpClock(pi) {
  pi.child.kill("SIGUSR2");
  await ask(pi, "get_state");
}
