// Plays a story on a clock of its own.
import { RECOMMENDED, RECOVERY_OFF } from "../../core/config/settings.ts";
import { Log } from "./log.ts";
import { ESC, KILL, Pi } from "./pi.ts";
import { Board, Sidecar } from "./sidecar.ts";

const DEFAULTS = { mode: "enforce", maxWaitMs: 120_000, ...RECOVERY_OFF };
/** Far more than any story needs. A run that gets this far is in a loop. */
const MAX_STEPS = 200_000;

/** Each way to run a story: our settings, or none for pi alone. */
export const SETUPS = {
  "pi alone": () => ({}),
  "pi with 10 retries": () => ({ maxRetries: 10 }),
  defaults: () => ({ settings: DEFAULTS }),
  auto: ({ fallbackModels, recoveryBudgetUsd, deadlineMs }) => ({
    settings: { ...DEFAULTS, ...RECOMMENDED, fallbackModels, recoveryBudgetUsd, deadlineAtMs: deadlineMs ?? undefined },
    records: true,
    takesEdits: true,
  }),
  "auto with no fallback": (story) => ({ settings: { ...SETUPS.auto(story).settings, fallbackModels: [] } }),
  "auto with no shared waits": (story) => ({ settings: { ...SETUPS.auto(story).settings, shareWaits: false } }),
};

export class World {
  nowMs = 0;
  /** When the machine last woke from sleep. */
  awakeSinceMs = 0;
  board = new Board(this);

  constructor(story, setup) {
    const { settings, maxRetries = story.maxRetries, records, takesEdits } = SETUPS[setup](story);
    Object.assign(this, { story, maxRetries, records, takesEdits });
    this.settings = settings && { ...settings, retry: { maxRetries } };
    this.processes = story.processes.map((tasks) => {
      const pi = new Pi(this, new Log(this));
      pi.sidecar = settings && new Sidecar(pi);
      return { pi, steps: pi.runTasks(tasks), dueAtMs: 0 };
    });
  }

  /**
   * A hash of the time, so that two runs draw alike for as long as they are alike. A story with the seed 0 has no jitter,
   * so that real pi can play it.
   */
  jitter() {
    if (this.story.seed === 0) return 0.5;
    const mixed = Math.imul(this.story.seed ^ this.nowMs, 0x9e3779b1);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 0) / 2 ** 32;
  }

  /** Something has changed that waiting processes look out for. */
  stir() {
    for (const process of this.processes) {
      if (process.pi.sidecar?.waiting) process.dueAtMs = Math.max(this.nowMs, this.awakeSinceMs);
    }
  }

  /** Returns the log of each process. */
  play() {
    const actions = this.story.actions.toSorted((a, b) => b.atMs - a.atMs);
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const next = this.processes.reduce((soonest, one) => (one.dueAtMs < soonest.dueAtMs ? one : soonest));
      if (next.dueAtMs === Infinity) return this.processes.map(({ pi }) => pi.log);
      const action = actions.at(-1)?.atMs < next.dueAtMs ? actions.pop() : undefined;
      this.nowMs = Math.max(this.nowMs, action?.atMs ?? next.dueAtMs);
      if (!action) this.#go(next, next.steps.next());
      else if (this.nowMs >= this.awakeSinceMs) this.#act(action);
    }
    throw new Error("The story never ends");
  }

  #go(process, { done, value }) {
    process.dueAtMs = done ? Infinity : value;
  }

  #act(action) {
    const [first] = this.processes;
    const { pi, steps } = first;
    const { sidecar, log } = pi;
    if (action.type === "lid") {
      this.awakeSinceMs = this.nowMs + action.forMs;
      for (const process of this.processes) process.dueAtMs = Math.max(process.dueAtMs, this.awakeSinceMs);
    } else if (action.type === "list") {
      if (this.takesEdits) this.settings = { ...this.settings, fallbackModels: action.fallbackModels };
      this.stir();
    } else if (first.dueAtMs === Infinity || log.dead) return;
    else if (action.type === "kill") this.#go(first, steps.throw({ ...action, type: KILL }));
    else if (action.type === "esc" && log.task) this.#go(first, steps.throw(ESC));
    else if (action.type === "model") {
      pi.select(action.model);
      sidecar?.choose(action.model);
      log.act(action.model, sidecar?.waiting);
      this.stir();
    } else if (action.type === "prompt" && sidecar?.waiting && this.settings.shareWaits) {
      sidecar.woken = true;
      log.act(undefined, true);
      this.stir();
    }
  }
}
