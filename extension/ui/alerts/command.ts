import { spawn } from "node:child_process";
import type { Clock } from "../../../core/common/clock.ts";
import { codeOf, messageOf } from "../../../core/common/errors.ts";
import { oneLine } from "../../../core/common/text.ts";
import { resolveUserPath } from "../../../core/config/paths.ts";

const TIMEOUT_S = 30;

const withHome = (word: string): string => (word.startsWith("~/") ? resolveUserPath(word) : word);

function whyNotStarted(error: unknown): string {
  const code = codeOf(error);
  if (code === "ENOENT") return "was not found. Give the program and each argument as an item of its own";
  return code === "EACCES" ? "is not executable" : `could not be started (${code ?? messageOf(error)})`;
}

/** Resolves with what went wrong, if anything did. Nothing in it keeps pi's process alive. */
function run([program = "", ...args]: string[], input: string, cwd: string): Promise<string | undefined> {
  return new Promise((resolve) => {
    // Detached, it outlives pi and a Ctrl+C. Its output would end up in pi's screen, or in an RPC client's stream.
    const child = spawn(program, args, { cwd, stdio: ["pipe", "ignore", "ignore"], detached: true, windowsHide: true });
    const timer = setTimeout(() => {
      resolve(`was stopped after ${TIMEOUT_S} s`);
      child.kill("SIGKILL");
    }, TIMEOUT_S * 1000).unref();
    const end = (failure?: string): void => {
      clearTimeout(timer);
      resolve(failure);
    };
    child.on("error", (error) => end(whyNotStarted(error)));
    child.on("exit", (code, signal) => end(code === 0 ? undefined : `ended with ${signal ?? `status ${code}`}`));
    // A program need not read its input.
    child.stdin?.on("error", () => {}).end(input);
    child.unref();
  });
}

/** Runs the user's `notifyCommand`, beside pi. */
export class NotifyCommand {
  readonly #folder: string;
  readonly #warn: (text: string) => void;
  readonly #running = new Set<Promise<void>>();
  #hasFailed = false;

  /** It runs in `folder`, and not in the project, where a relative path would name a stranger's file. */
  constructor(folder: string, warn: (text: string) => void) {
    this.#folder = folder;
    this.#warn = warn;
  }

  send(command: readonly string[], message: object): void {
    const running = run(command.map(withHome), `${JSON.stringify(message)}\n`, this.#folder)
      .catch(whyNotStarted)
      .then((failure) => {
        this.#running.delete(running);
        if (!failure || this.#hasFailed) return;
        this.#hasFailed = true;
        // The arguments may hold a token, and so may a whole command line that was given as the program.
        const program = oneLine(command[0] ?? "").split(" ", 1)[0];
        this.#warn(`notifyCommand failed: ${program} ${failure}.`);
      });
    this.#running.add(running);
  }

  /** Gives what still runs a moment to end, as a container stops with pi. It is left to run after that. */
  async flush(withinMs: number, clock: Clock): Promise<void> {
    if (this.#running.size === 0) return;
    const { promise: late, resolve } = Promise.withResolvers<void>();
    const cancel = clock.after(withinMs, resolve);
    await Promise.race([Promise.all(this.#running), late]);
    cancel();
  }
}
