// Decides what is worth calling the user back for, and words it. No provider's text goes into an alert.
import { formatDuration } from "../../../core/common/figures.ts";
import { oneLine } from "../../../core/common/text.ts";
import { MINUTE_MS } from "../../../core/common/time.ts";
import type { Notice, Wait } from "../../../core/policy/events.ts";
import type { ClassifiedError } from "../../../core/policy/step.ts";
import { LONGEST_PROBE_PAUSE_MS } from "../../../core/policy/strategies/probe.ts";
import type { Task } from "../../../core/recording/records.ts";
import type { ChildWait } from "../child-waits.ts";
import { describeCause, shortTime } from "../words.ts";

const LONG_WAIT_MS = MINUTE_MS;
/** A wait that ends this soon after the last one is more of the same, as the pause between two probes is. */
const SAME_TROUBLE_MS = LONGEST_PROBE_PAUSE_MS + 5 * MINUTE_MS;

export interface Alert {
  event: "waiting" | "switched" | "finished" | "stopped";
  /** A few words for the terminal's title. */
  title: string;
  text: string;
  cause: string | null;
  /** As `provider/model`: the one that is waited for, that was switched to, or that the task ended on. */
  model: string | null;
  /** When the next try is due, or when the limit that stopped the task resets. */
  untilMs?: number;
  /** The user has had an alert about this trouble, so only the title changes. */
  isRepeat?: boolean;
}

/** The alerts of one task. */
export class TaskAlerts {
  readonly #subject: string;
  readonly #switchedTo = new Set<string>();
  /** When the first wait since the last good reply began. Short pauses in a row add up to a long wait. */
  #waitingSinceMs?: number;
  /** The latest long wait. */
  #waited?: { untilMs: number; cause: string | null };

  constructor(isChild = false) {
    this.#subject = isChild ? "A child task" : "The task";
  }

  noteGoodReply(): void {
    this.#waitingSinceMs = undefined;
  }

  onWait({ retryAtMs, cause }: Wait, nowMs: number): Alert | undefined {
    this.#waitingSinceMs ??= nowMs;
    if (retryAtMs - this.#waitingSinceMs <= LONG_WAIT_MS) return undefined;
    const [why, model] = [describeCause(cause), oneLine(cause.model)];
    const text = `${this.#subject} is waiting out ${why} on ${model}. The next try is at ${shortTime(retryAtMs, nowMs)}.`;
    return this.#longWait({ text, cause: why, model, untilMs: retryAtMs }, nowMs);
  }

  onChildWait({ text, untilMs }: ChildWait, nowMs: number): Alert | undefined {
    const isLong = untilMs - nowMs > LONG_WAIT_MS || untilMs === this.#waited?.untilMs;
    return isLong ? this.#longWait({ text: `${text}.`, cause: null, model: null, untilMs }, nowMs) : undefined;
  }

  /** Two models that are both down are tried in turn, so only the first switch to each is news. */
  onSwitch({ from, to, cause }: Extract<Notice, { about: "switch" }>): Alert {
    const isRepeat = this.#switchedTo.has(to);
    this.#switchedTo.add(to);
    const [why, model] = [describeCause(cause), oneLine(to)];
    const text = `${this.#subject} switched to ${model}, after ${why} on ${oneLine(from)}.`;
    return { event: "switched", title: `Switched to ${model}`, text, cause: why, model, isRepeat };
  }

  /** `error` is what the task's last request ended in. */
  onEnd(task: Task, error: ClassifiedError | undefined, nowMs: number): Alert | undefined {
    const model = task.model && oneLine(`${task.provider}/${task.model}`);
    const stopped = (cause: string, untilMs?: number): Alert => {
      const reset = untilMs ? ` The limit resets at ${shortTime(untilMs, nowMs)}.` : "";
      const text = `${this.#subject} stopped: ${cause}${model ? ` on ${model}` : ""}.${reset}`;
      return { event: "stopped", title: "Stopped", text, cause, model, untilMs };
    };
    if (task.outcome === "cancelled") {
      // Whoever pressed a key knows. Whoever was told of a wait would go on waiting for a task that was killed.
      const wasKilled = task.cancelled_by === "signal" && task.cancel_signal !== "SIGINT";
      return wasKilled && this.#waited ? stopped(task.cancel_signal ?? "a signal") : undefined;
    }
    if (error) return stopped(describeCause(error), (error.resetZoneKnown && error.resetsAtMs) || undefined);
    if (task.no_answer) return stopped(`${task.no_answer} reply`);
    if (task.outcome === "failed") return stopped("a failed request");
    if (!this.#waited) return undefined;
    const text = `${this.#subject} finished, after ${formatDuration(task.duration_ms ?? 0)}.`;
    return { event: "finished", title: "Finished", text, cause: this.#waited.cause, model };
  }

  #longWait(wait: Pick<Alert, "text" | "cause" | "model"> & { untilMs: number }, nowMs: number): Alert {
    const isRepeat = this.#waited !== undefined && wait.untilMs - this.#waited.untilMs <= SAME_TROUBLE_MS;
    this.#waited = wait;
    return { ...wait, event: "waiting", title: `Waiting until ${shortTime(wait.untilMs, nowMs)}`, isRepeat };
  }
}
