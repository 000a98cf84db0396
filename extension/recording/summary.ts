import type { Delay } from "../../core/recording/task-events.ts";

/**
 * One of pi's summaries, for a compaction or a branch. Of each of its requests, pi shows only that it leaves. So a
 * request failed if more of them left than the summary has parts.
 */
export class Summary {
  readonly startedAtMs: number;
  readonly #signal?: AbortSignal;
  readonly #parts: number;
  readonly #requestsAtMs: number[] = [];

  constructor(startedAtMs: number, signal?: AbortSignal, parts = 1) {
    this.startedAtMs = startedAtMs;
    this.#signal = signal;
    this.#parts = parts;
  }

  /** Whether the user stopped it. An extension that cancels it does not use its signal. */
  get aborted(): boolean {
    return this.#signal?.aborted ?? false;
  }

  get lastRequestAtMs(): number | undefined {
    return this.#requestsAtMs.at(-1);
  }

  noteRequest(atMs: number): void {
    this.#requestsAtMs.push(atMs);
  }

  /** That request was a cache refresh, since a summary's do not show their payload. */
  dropRequest(): void {
    this.#requestsAtMs.pop();
  }

  /**
   * The requests that pi sent again, each with the pause after it. Of a summary in two parts, one request was followed
   * by the second part and not by a retry. It is taken to be the longest, so that the delay is never overstated.
   */
  retried(): Pick<Delay, "startedAtMs" | "durationMs">[] {
    const followed = this.#requestsAtMs
      .slice(0, -1)
      .map((startedAtMs, index) => ({ startedAtMs, durationMs: (this.#requestsAtMs[index + 1] ?? 0) - startedAtMs }));
    const longest = followed.toSorted((one, other) => other.durationMs - one.durationMs).slice(0, this.#parts - 1);
    return followed.filter((request) => !longest.includes(request));
  }
}
