const LONGEST_PAUSE_MS = 30_000;
/** A pause of this many times the last run's length keeps the work from slowing a steady flow of spans much. */
const PAUSE_PER_RUN = 4;

/** Runs work in the background a little after it is asked for, once for any number of requests. */
export class PacedWork {
  readonly #work: () => Promise<void>;
  readonly #leastPauseMs: number;
  #pauseMs: number;
  #isWanted = false;
  #timer?: NodeJS.Timeout;
  #running?: Promise<void>;

  /** `work` must handle its own errors. */
  constructor(work: () => Promise<void>, leastPauseMs: number) {
    this.#work = work;
    this.#leastPauseMs = this.#pauseMs = leastPauseMs;
  }

  request(): void {
    this.#isWanted = true;
    if (!this.#running) this.#timer ??= setTimeout(() => this.#start(), this.#pauseMs);
  }

  /** Does now what has been asked for. */
  async finish(): Promise<void> {
    await this.#running;
    if (this.#isWanted) await this.#start();
  }

  #start(): Promise<void> {
    clearTimeout(this.#timer);
    [this.#timer, this.#isWanted] = [undefined, false];
    const startMs = performance.now();
    this.#running = this.#work().then(() => {
      const pauseMs = PAUSE_PER_RUN * (performance.now() - startMs);
      this.#pauseMs = Math.min(LONGEST_PAUSE_MS, Math.max(this.#leastPauseMs, pauseMs));
      this.#running = undefined;
      if (this.#isWanted) this.request();
    });
    return this.#running;
  }
}
