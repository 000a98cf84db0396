import type { Clock } from "../../core/common/clock.ts";
import type { Cancellation } from "../../core/recording/task-events.ts";
import { type SignalWatch, watchForSignals } from "./signals.ts";

/** Notes who asked a task to stop and when, and which tools were running then. */
export class Interruption {
  readonly #clock: Clock;
  readonly #signals: SignalWatch;
  readonly #running = new Map<string, { name: string; startedAtMs: number }>();
  readonly #onAbort = (): void => this.note();
  #request?: { requestedAtMs: number; tools: string[] };
  #abortSignal?: AbortSignal;

  /** `beforeDeath` runs if a signal is about to end the process before pi can end the task. */
  constructor(clock: Clock, beforeDeath: () => void) {
    this.#clock = clock;
    this.#signals = watchForSignals(beforeDeath);
  }

  get requested(): boolean {
    return this.#request !== undefined;
  }

  get hasRunningTools(): boolean {
    return this.#running.size > 0;
  }

  /** Each run of pi's agent has an abort signal of its own. */
  watch(abortSignal: AbortSignal | undefined): void {
    this.#abortSignal?.removeEventListener("abort", this.#onAbort);
    this.#abortSignal = abortSignal;
    abortSignal?.addEventListener("abort", this.#onAbort);
  }

  close(): void {
    this.watch(undefined);
    this.#signals.stop();
  }

  note(): void {
    this.#request ??= { requestedAtMs: this.#clock.now(), tools: this.#runningTools() };
  }

  /** We cannot see a request to stop pi's own backoff. The backoff ends at once, so the request is dated now as well. */
  confirm(): Cancellation {
    const nowMs = this.#clock.now();
    const { signal } = this.#signals;
    const request = this.#request ?? { requestedAtMs: nowMs, tools: this.#runningTools() };
    return { by: signal ? "signal" : "user", signal, ...request, confirmedAtMs: nowMs };
  }

  beginTool(toolCallId: string, name: string): void {
    this.#running.set(toolCallId, { name, startedAtMs: this.#clock.now() });
  }

  /** Returns when the tool had started. */
  endTool(toolCallId: string): number {
    const startedAtMs = this.#running.get(toolCallId)?.startedAtMs ?? this.#clock.now();
    this.#running.delete(toolCallId);
    return startedAtMs;
  }

  #runningTools(): string[] {
    return [...this.#running.values()].map(({ name }) => name);
  }
}
