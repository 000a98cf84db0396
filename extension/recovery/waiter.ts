import type { Clock } from "../../core/common/clock.ts";

/** Timers stand still while the machine sleeps, so a wait looks at the wall clock this often. */
const TICK_MS = 250;

/** `look`: the time has come, or something has changed. `wake`: the user wants the request sent now. */
export type WaitEnd = "look" | "wake" | "cancelled";

export interface Hold {
  untilMs: number;
  clock: Clock;
  signal: AbortSignal | undefined;
  /** Called at once, and then several times a second. It returns true to end the wait early. */
  tick(nowMs: number): boolean;
}

/** Holds pi inside one of its event handlers, until a time or until something steps in. */
export class Waiter {
  #interrupt?: (end: WaitEnd) => void;

  get waiting(): boolean {
    return this.#interrupt !== undefined;
  }

  /** Ends the wait under way, if there is one. */
  end(how: WaitEnd): void {
    this.#interrupt?.(how);
  }

  async hold({ untilMs, clock, signal, tick }: Hold): Promise<WaitEnd> {
    if (signal?.aborted) return "cancelled";
    const { promise, resolve } = Promise.withResolvers<WaitEnd>();
    const onAbort = (): void => resolve("cancelled");
    let cancelTick: (() => void) | undefined;
    const look = (): void => {
      const nowMs = clock.now();
      if (nowMs >= untilMs || tick(nowMs)) resolve("look");
      else cancelTick = clock.after((untilMs - nowMs) % TICK_MS || TICK_MS, look);
    };
    this.#interrupt = resolve;
    signal?.addEventListener("abort", onAbort);
    look();

    const end = await promise;
    this.#interrupt = undefined;
    signal?.removeEventListener("abort", onAbort);
    cancelTick?.();
    return end;
  }
}
