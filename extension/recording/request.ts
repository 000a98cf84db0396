import type { Response } from "../../core/errors/provider-error.ts";
import type { Observation } from "../../core/recording/task-events.ts";

/** One request to the provider: what has come back so far, and when. */
export class ProviderRequest {
  response: Response | null = null;
  /** The last error that came as a frame of the stream. Over a websocket, it holds the status and the headers. */
  errorFrame?: unknown;
  /** The frame in which Codex's websocket reports the plan's limits. */
  limitsFrame?: unknown;
  /** False after a pause of pi's HTTP layer, whose end we cannot see. The request is then dated by its answer. */
  readonly startKnown: boolean;
  startedAtMs: number;
  /** When something last arrived, or else when the request left. */
  heardAtMs: number;
  #heardAnything = false;
  #firstOutputAtMs?: number;
  #longestSilenceMs = 0;

  constructor(atMs: number, startKnown = true) {
    this.startedAtMs = atMs;
    this.heardAtMs = atMs;
    this.startKnown = startKnown;
  }

  get answered(): boolean {
    return this.#heardAnything;
  }

  hear(atMs: number): void {
    if (this.startKnown || this.#heardAnything) {
      this.#longestSilenceMs = Math.max(this.#longestSilenceMs, atMs - this.heardAtMs);
    } else this.startedAtMs = atMs;
    this.heardAtMs = atMs;
    this.#heardAnything = true;
  }

  hearOutput(atMs: number): void {
    this.hear(atMs);
    this.#firstOutputAtMs ??= atMs;
  }

  /** The request's times, if it ended with the last thing that was heard. */
  timing(): Pick<Observation, "startedAtMs" | "duration_ms" | "ttft_ms" | "silent_ms"> {
    const { startedAtMs, heardAtMs, startKnown } = this;
    const firstOutputAtMs = this.#firstOutputAtMs;
    const timed = startKnown || (this.response?.status ?? 400) < 400 || firstOutputAtMs !== undefined;
    return {
      startedAtMs,
      duration_ms: timed ? heardAtMs - startedAtMs : null,
      ttft_ms: startKnown && firstOutputAtMs !== undefined ? firstOutputAtMs - startedAtMs : null,
      silent_ms: timed ? this.#longestSilenceMs : null,
    };
  }
}
