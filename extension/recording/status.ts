import type { Clock } from "../../core/common/clock.ts";
import { ALIVE_FOR_MS, HEARTBEAT_INTERVAL_MS } from "../../core/recording/liveness.ts";
import { type Task, timeOrNull, type WaitReason } from "../../core/recording/records.ts";
import type { WaitCause } from "../../core/recording/task-events.ts";
import type { TaskRecorder } from "../../core/recording/task-recorder.ts";
import type { Surroundings } from "./surroundings.ts";
import type { TaskFiles } from "./task-files.ts";

/** One of our waits, as it is planned now. */
export interface Wait {
  /** When the next request is due, by the wall clock. */
  untilMs: number;
  why: WaitReason;
  /** Needed for a shared wait. Any other is for the task's own latest error. */
  cause?: WaitCause;
}

export type BegunWait = Wait & { startedAtMs: number };

/** The settings that decided what was done about the task's errors, so that advice can replay it as it was. */
export function settingsOf(around: Surroundings): string {
  const { mode, maxWaitMs, deadlineMs, recoverForMs, waitForResetMs, fallbackModels } = around.config().settings;
  const { shareWaits, fixRequests, recoveryBudgetUsd } = around.config().settings;
  const { enabled, maxRetries, baseDelayMs, maxAgentDelayMs, provider } = around.retrySettings();
  const retry = { enabled, maxRetries, baseDelayMs, maxAgentDelayMs, provider };
  const recovery = { recoverForMs, waitForResetMs, fallbackModels, shareWaits, fixRequests, recoveryBudgetUsd };
  return JSON.stringify({ mode, maxWaitMs, deadlineMs, ...recovery, retry });
}

/** Records that a task is under way: at its start, and again and again while it waits, since it may be killed. */
export class StatusReporter {
  readonly #recorder: TaskRecorder;
  readonly #clock: Clock;
  readonly #around: Surroundings;
  readonly #files: TaskFiles;
  #wait?: BegunWait;
  #posted?: Task;
  #stopHeartbeat?: () => void;

  constructor(recorder: TaskRecorder, clock: Clock, around: Surroundings, files: TaskFiles) {
    this.#recorder = recorder;
    this.#clock = clock;
    this.#around = around;
    this.#files = files;
  }

  /** `origin` names the model while no attempt does. */
  report(origin: Partial<Task> = {}): Task {
    const openWaitMs = this.#wait ? this.#clock.now() - this.#wait.startedAtMs : 0;
    return this.#recorder.reportStatus(
      this.#clock.now(),
      { ...origin, settings: settingsOf(this.#around) },
      openWaitMs,
    );
  }

  /** Begins a wait, or changes the plan of the one under way. */
  noteWait(wait: Wait): void {
    const before = this.#wait;
    this.#wait = { ...wait, startedAtMs: before?.startedAtMs ?? this.#clock.now() };
    if (before?.untilMs !== wait.untilMs) this.#beat();
  }

  /** Returns the wait that was under way, if one was. */
  endWait(): BegunWait | undefined {
    const wait = this.#wait;
    this.#stopHeartbeat?.();
    if (this.#posted) this.#files.remove(this.#posted);
    this.#wait = this.#posted = undefined;
    return wait;
  }

  #beat(): void {
    this.#stopHeartbeat?.();
    if (!this.#wait) return;
    const { untilMs, why, cause } = this.#wait;
    this.#posted = this.report({
      provider: cause?.provider,
      model: cause?.model,
      waiting_until: timeOrNull(untilMs),
      waiting_for: cause?.reason,
      wait_reason: why,
      alive_until: timeOrNull(this.#around.clock.now() + ALIVE_FOR_MS),
    });
    const { spanId, parentSpanId } = this.#recorder.start;
    this.#files.post({ task: this.#posted, spanId, parentSpanId });
    this.#stopHeartbeat = this.#clock.after(HEARTBEAT_INTERVAL_MS, () => this.#around.guarded(() => this.#beat()));
  }
}
