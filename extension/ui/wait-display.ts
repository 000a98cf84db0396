import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Wait } from "../../core/policy/events.ts";
import { succeeds } from "./notifier.ts";
import { StatusLine } from "./status-line.ts";
import { clockTime, describeCause, QUIET_WAIT_MS, timeLeft } from "./words.ts";

/** Often enough for a CI system that ends a job after ten silent minutes. */
const REMINDER_EVERY_MS = 5 * 60_000;

/** The time of a probe is ours, and must not be taken for a reset. */
const REMARKS: Partial<Record<Wait["why"], string>> = { shared: ", a shared wait", probe: ", probing" };

/** Shows the wait before one request: as a countdown in pi's footer, or with no UI as a line now and then. */
export class WaitDisplay {
  readonly #ctx: ExtensionContext;
  readonly #tell: (text: string) => void;
  readonly #status = new StatusLine("pi-retrace");
  #sinceMs?: number;
  #toldAtMs = Number.NEGATIVE_INFINITY;

  constructor(ctx: ExtensionContext, tell: (text: string) => void) {
    this.#ctx = ctx;
    this.#tell = tell;
  }

  /** `askedFor`: the user has turned such waits on, and so hears even of short ones. */
  update({ cause, retryAtMs, why }: Wait, nowMs: number, askedFor: boolean): void {
    if (this.#sinceMs === undefined && this.#ctx.mode === "tui")
      this.#ctx.ui.setWorkingMessage("Waiting for the provider");
    this.#sinceMs ??= nowMs;
    const what = describeCause(cause) + (REMARKS[why] ?? "");
    const when = `retry in ${timeLeft(retryAtMs - nowMs)}, at ${clockTime(retryAtMs, this.#sinceMs)}`;
    const worthALine = askedFor || retryAtMs - this.#sinceMs >= QUIET_WAIT_MS;
    if (this.#ctx.hasUI) this.#status.show(this.#ctx, `${what}: ${when} (Esc to cancel)`);
    else if (worthALine && nowMs - this.#toldAtMs >= REMINDER_EVERY_MS) {
      this.#toldAtMs = nowMs;
      this.#tell(`Waiting out ${what}: ${when} (Ctrl+C or SIGTERM to cancel).`);
    }
  }

  clear(): void {
    if (this.#sinceMs === undefined) return;
    // An SDK host that disposes of its session aborts the wait, and leaves us a context that throws.
    succeeds(() => {
      this.#status.show(this.#ctx);
      if (this.#ctx.mode === "tui") this.#ctx.ui.setWorkingMessage();
    });
  }
}
