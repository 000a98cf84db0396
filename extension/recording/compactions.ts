import type { Clock } from "../../core/common/clock.ts";
import type { ErrorInput } from "../../core/errors/provider-error.ts";
import type { Failure, Part } from "../../core/recording/records.ts";
import type { ErrorReading } from "./error-reader.ts";
import type { Summary } from "./summary.ts";
import type { SessionParts } from "./surroundings.ts";
import type { TaskObserver } from "./task-observer.ts";

/** A request for a summary that recovery made, and that failed. */
export type FailedSummaryRequest = Omit<ErrorInput, "atMs"> & { durationMs: number; costUsd?: number | null };

interface Compaction {
  startedAtMs: number;
  afterOverflow: boolean;
  /** pi is running it, though recovery may be making its requests. */
  byPi: boolean;
  hasOwnFailures?: boolean;
}

/**
 * Records the compactions of one task. One that follows an overflow is lost time and money as a whole. Of any other,
 * only the failed requests and the waits are.
 */
export class Compactions {
  /** Why the compaction that followed the latest attempt's overflow failed, if it did. */
  failure?: ErrorReading;
  readonly #task: TaskObserver;
  readonly #clock: Clock;
  readonly #session: SessionParts;
  #current?: Compaction;
  #latestError?: Part<Failure>;
  #latestStartMs?: number;

  constructor(task: TaskObserver, clock: Clock, session: SessionParts) {
    this.#task = task;
    this.#clock = clock;
    this.#session = session;
  }

  get underWay(): boolean {
    return this.#current !== undefined;
  }

  /** The error that the compaction under way would be waiting on. */
  get cause(): Part<Failure> | undefined {
    return this.#current && this.#latestError;
  }

  begin(afterOverflow: boolean): void {
    this.#current = { startedAtMs: this.#clock.now(), afterOverflow, byPi: true };
    this.#latestStartMs = this.#current.startedAtMs;
    this.#latestError = undefined;
  }

  succeed(summary: Summary | undefined, costUsd: number | null): void {
    for (const request of summary?.retried() ?? [])
      this.#task.recordDelay({ ...request, kind: "summary failure", cause: {} });
    this.#task.recordSummaryCost(costUsd, false);
    this.#end(costUsd, true);
  }

  /** With no `failure`, the user or an extension cancelled it. */
  fail(summary: Summary, failure: ErrorReading | undefined): void {
    const current = this.#current;
    if (!current) return;
    const { startedAtMs, afterOverflow, hasOwnFailures } = current;
    if (failure && !hasOwnFailures) this.#recordFailure(failure, this.#clock.now() - startedAtMs);
    if (failure && afterOverflow) this.failure = failure;
    if (summary.aborted && afterOverflow) this.#task.interruption.note();
    this.#end(null, false);
  }

  /** Recovery takes over a compaction: the one that pi is about to make, or else the one that pi has just failed at. */
  beginOwn(): void {
    this.#current ??= { startedAtMs: this.#latestStartMs ?? this.#clock.now(), afterOverflow: true, byPi: false };
  }

  readOwnFailure({ durationMs, costUsd = null, ...seen }: FailedSummaryRequest): ErrorReading {
    const failure = this.#session.errors.read(seen);
    if (this.#current) this.#current.hasOwnFailures = true;
    if (this.#current?.afterOverflow) this.failure = failure;
    this.#recordFailure(failure, durationMs);
    this.#task.recordSummaryCost(costUsd, true);
    return failure;
  }

  /** With no `written`, recovery has given up. A compaction that pi is running ends with pi's own event instead. */
  endOwn(written?: { summary: string; costUsd: number | null }): void {
    if (this.#current?.byPi !== false) return;
    if (written) {
      this.#session.conversation.noteCompaction(written.summary);
      this.succeed(undefined, written.costUsd);
    } else this.#end(null, false);
  }

  #recordFailure(failure: ErrorReading, durationMs: number): void {
    const { provider, model } = failure.error;
    const cause = { ...this.#session.errors.diagnose(failure), provider, model };
    this.#latestError = cause;
    this.#task.recordDelay({ kind: "summary failure", startedAtMs: this.#clock.now() - durationMs, durationMs, cause });
  }

  #end(costUsd: number | null, succeeded: boolean): void {
    const current = this.#current;
    this.#current = undefined;
    if (succeeded) this.failure = undefined;
    if (!current?.afterOverflow) return;
    this.#session.otherCosts.leaveOutCompaction(costUsd);
    this.#task.recorder.noteCompaction(this.#clock.now() - current.startedAtMs, costUsd, succeeded);
  }
}
