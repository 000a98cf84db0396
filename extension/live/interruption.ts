import type { Cancellation } from "../recording/task-recorder.ts";

/** Notes when the user asked to stop, and which tools were running then. Their effects stay as they are. */
export class Interruption {
  readonly #running = new Map<string, { name: string; startedAtMs: number }>();
  readonly #onAbort = (): void => this.note();
  #request?: { requestedAtMs: number; tools: string[] };
  #signal?: AbortSignal;

  get requested(): boolean {
    return this.#request !== undefined;
  }

  /** Each run of pi's agent has a signal of its own. */
  watch(signal: AbortSignal | undefined): void {
    this.stopWatching();
    this.#signal = signal;
    signal?.addEventListener("abort", this.#onAbort);
  }

  stopWatching(): void {
    this.#signal?.removeEventListener("abort", this.#onAbort);
  }

  note(): void {
    this.#request ??= { requestedAtMs: Date.now(), tools: [...this.#running.values()].map(({ name }) => name) };
  }

  /** pi's backoff has no signal that we can see, and ends the moment that it is stopped: asked and confirmed are one. */
  confirm(): Cancellation {
    return { requestedAtMs: Date.now(), tools: [], ...this.#request, confirmedAtMs: Date.now() };
  }

  beginTool(toolCallId: string, name: string): void {
    this.#running.set(toolCallId, { name, startedAtMs: Date.now() });
  }

  /** Returns when the tool had started. */
  endTool(toolCallId: string): number | undefined {
    const startedAtMs = this.#running.get(toolCallId)?.startedAtMs;
    this.#running.delete(toolCallId);
    return startedAtMs;
  }
}
