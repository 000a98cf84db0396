import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Clock } from "../../core/common/clock.ts";
import { MINUTE_MS } from "../../core/common/time.ts";
import { binding, type LimitTracker, type Origin } from "../../core/limits/tracker.ts";
import { describeLimit } from "./limit-words.ts";
import { succeeds } from "./notifier.ts";
import { StatusLine } from "./status-line.ts";

const WARN_FROM = 0.8;

/** Shows in pi's footer the long limit that binds the model in use, once that is nearly used up. */
export class LimitWarning {
  readonly #limits: LimitTracker;
  readonly #clock: Clock;
  readonly #status = new StatusLine("pi-retrace-limit");
  #cancelLook?: () => void;

  constructor(limits: LimitTracker, clock: Clock) {
    this.#limits = limits;
    this.#clock = clock;
  }

  update(origin: Origin, ctx: ExtensionContext): void {
    if (!ctx.hasUI) return;
    this.close();
    const nowMs = this.#clock.now();
    const reading = binding(this.#limits.current(nowMs, origin));
    const text = reading?.isLong && reading.used >= WARN_FROM ? describeLimit(reading, nowMs) : undefined;
    this.#status.show(ctx, text);
    // The window may reset while pi is idle. An SDK host gets no timer, which would keep its process alive.
    if (text && ctx.mode === "tui")
      this.#cancelLook = this.#clock.after(MINUTE_MS, () => succeeds(() => this.update(origin, ctx)));
  }

  close(): void {
    this.#cancelLook?.();
  }
}
