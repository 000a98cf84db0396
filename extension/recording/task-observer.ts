import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Clock } from "../../core/common/clock.ts";
import type { Reading } from "../../core/limits/tracker.ts";
import { reportedCost } from "../../core/recording/cost.ts";
import { attemptKey } from "../../core/recording/identity.ts";
import { NO_ATTEMPT_ENTRY, outputLength, providerText, replyColumns } from "../../core/recording/messages.ts";
import {
  ATTEMPT_NOTE_ENTRY,
  type AttemptNote,
  DELAY_NOTE_ENTRY,
  delayNoteOf,
  ERROR_NOTE_ENTRY,
  errorNoteOf,
  TASK_NOTE_ENTRY,
  type TaskNote,
} from "../../core/recording/notes.ts";
import { type Attempt, type Task, timeOrNull } from "../../core/recording/records.ts";
import type { Delay, ModelChoice, Observation, PlannedRetry } from "../../core/recording/task-events.ts";
import type { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { FINAL_REVISION, isSentByRecovery, recoveryCost } from "../../core/recording/totals.ts";
import { answerTo, estimatedCostOf, limitColumns, readLimits, requestColumns } from "./attempt-columns.ts";
import { offerLink } from "./children.ts";
import { Compactions } from "./compactions.ts";
import type { ErrorReading } from "./error-reader.ts";
import { Interruption } from "./interruption.ts";
import { selectedModel } from "./models.ts";
import type { ProviderRequest } from "./request.ts";
import { StatusReporter, settingsOf, type Wait } from "./status.ts";
import type { SessionParts, Surroundings } from "./surroundings.ts";
import { Tools } from "./tools.ts";
import { Turn } from "./turn.ts";

export type { ErrorReading };

/** A reply that has ended and is not recorded yet, since later extensions may still edit it. */
export interface EndedReply {
  /** pi edits it in place. */
  message: AssistantMessage;
  request: ProviderRequest;
  cancelled: boolean;
  failure?: ErrorReading;
  /** What pi reported for it, or else our estimate for a broken stream. */
  costUsd: number | null;
  choice?: ModelChoice;
  /** The provider's limit window that binds, if the response named any. */
  limit?: Reading;
}

/** What was done about a reply. */
export type Handling = Pick<Observation, "pi_action" | "decision" | "next_step" | "next_attempt_at" | "dueRetry">;

/** Turns pi's events, from the first `agent_start` to `agent_settled`, into what the recorder is told. */
export class TaskObserver {
  readonly recorder: TaskRecorder;
  readonly interruption: Interruption;
  readonly tools: Tools;
  readonly compactions: Compactions;
  /** The request for the next reply, from `turn_start` until that reply ends. There is none during a wait. */
  turn?: Turn;
  /** The latest replies in a row whose tool calls the output limit cut off. */
  cutOffRun = { replies: 0, costUsd: 0 };
  readonly #clock: Clock;
  readonly #session: SessionParts;
  readonly #around: Surroundings;
  readonly #status: StatusReporter;
  #newTurn?: () => Turn;
  #choice?: ModelChoice;
  #firstFix?: string;
  /** The latest wait of ours, until a request follows it. */
  #lastWait?: Partial<Wait>;
  #gaveUp = false;
  #endRecordedEarly = false;
  #abortedBeforeTurn = false;
  #hasKeyedAttempt = false;

  /** `clock` dates the records, and never runs back. */
  constructor(recorder: TaskRecorder, clock: Clock, session: SessionParts, ctx: ExtensionContext) {
    const { around } = session;
    this.recorder = recorder;
    this.interruption = new Interruption(clock, () => around.guarded(() => this.#recordDeath(ctx)));
    this.tools = new Tools(recorder, this.interruption, clock, session.errors);
    this.compactions = new Compactions(this, clock, session);
    this.#clock = clock;
    this.#session = session;
    this.#around = around;
    this.#status = new StatusReporter(recorder, clock, around, session.files);
    this.#status.report(selectedModel(ctx));
  }

  get compactionFailure(): ErrorReading | undefined {
    return this.compactions.failure;
  }

  /** Holds for every request from now on, a summary's included. */
  noteModel(choice: ModelChoice): void {
    this.#choice = choice;
  }

  /** The task began with `/retries fix`, so its first request has a fix though it repeats no attempt. */
  noteFirstFix(kind: string | undefined): void {
    this.#firstFix = kind;
  }

  beginTurn(ctx: ExtensionContext): void {
    this.#abortedBeforeTurn = ctx.signal?.aborted ?? false;
    this.#newTurn = () =>
      new Turn(this.#clock, {
        allowed: () => this.#around.retrySettings().provider?.maxRetries ?? 0,
        note: (request, routine) => this.#around.guarded(() => this.#recordResent(request, routine, ctx)),
      });
    this.turn = this.#newTurn();
  }

  /** Reads the reply's error, if it has one. Returns nothing for a message that no request stands behind. */
  endReply(message: AssistantMessage, ctx: ExtensionContext): EndedReply | undefined {
    const { turn } = this;
    this.turn = this.#newTurn = undefined;
    const hadOutput = outputLength(message) > 0;
    const wasSent = turn?.underWay || hadOutput;
    const request = turn?.end();
    const failed = message.stopReason === "error";
    const cancelled = message.stopReason === "aborted" || (failed && ctx.signal?.aborted === true);
    // After an abort in a tool or in a pause of its HTTP layer, pi makes up a message for a request that never left.
    if (!request || (cancelled && (this.#abortedBeforeTurn || !wasSent))) {
      if (cancelled) this.interruption.note();
      // An import would take the message for a task of its own, with no live key to hide it.
      if (!this.#hasKeyedAttempt || this.#lastWait) this.#around.noteInSession(NO_ATTEMPT_ENTRY);
      return undefined;
    }
    this.#lastWait = undefined;
    this.#gaveUp = false;
    const reportedUsd = reportedCost(message.usage);
    const estimatedUsd =
      failed && !cancelled && reportedUsd === null ? estimatedCostOf(message, ctx, this.#session) : null;
    this.#noteAttempt(estimatedUsd);
    const limit = readLimits(request, message, !failed && !cancelled, this.#session);
    const reply = { message, request, cancelled, costUsd: reportedUsd ?? estimatedUsd, choice: this.#choice, limit };
    if (!failed || cancelled) return reply;
    const { provider, model, diagnostics, rawStopReason } = message;
    const text = providerText(message);
    const seen = { text, provider, model, diagnostics, rawStopReason, hadOutput, ...answerTo(request) };
    return { ...reply, failure: this.#session.errors.read(seen) };
  }

  /** Call it before the next turn, and before the first tool, which may run for long enough to be killed in. */
  recordReply(reply: EndedReply, ctx: ExtensionContext, handling: Handling = {}): Attempt {
    const { message, request, cancelled, failure, costUsd, choice } = reply;
    const { conversation, errors } = this.#session;
    const columns = replyColumns(message);
    this.#hasKeyedAttempt = true;
    this.compactions.failure = undefined;
    const attempt = this.recorder.addAttempt({
      ...requestColumns(request, message, ctx, this.#around),
      ...columns,
      ...(failure && errors.diagnose(failure)),
      ...limitColumns(failure?.limit ?? reply.limit),
      ...handling,
      choice,
      fix: this.recorder.lastAttempt ? null : this.#firstFix,
      outcome: cancelled ? "cancelled" : failure ? "error" : "ok",
      attempt_key: attemptKey(message, conversation.userMessageAtMs),
      estimated_cost_usd: columns.cost_usd === null ? costUsd : null,
      cache_miss_cost_usd: conversation.noteReply(message),
    });
    if (attempt.outcome === "ok") this.#countCutOff(attempt);
    const note = errorNoteOf(attempt, handling.dueRetry);
    if (note) this.#around.noteInSession(ERROR_NOTE_ENTRY, note);
    return attempt;
  }

  /** Begins one of our waits, or changes the plan of the one under way. */
  noteWait(wait: Wait): void {
    // A request that pi makes meanwhile is a cache refresh.
    this.turn = undefined;
    this.#lastWait = wait;
    this.#status.noteWait({ ...wait, cause: wait.cause ?? this.compactions.cause ?? this.recorder.lastAttempt });
  }

  endWait(): void {
    if (!this.#closeWait()) return;
    this.turn = this.#newTurn?.();
    this.#status.report();
  }

  /** How the last attempt is about to be repeated, now that the wait for it is over. */
  expectRetry(retry: PlannedRetry): void {
    if (retry.trigger !== this.recorder.dueRetry)
      this.#around.noteInSession(ERROR_NOTE_ENTRY, { dueRetry: retry.trigger });
    this.recorder.expectRetry(retry);
  }

  /**
   * The request that was due will not be sent, and the task fails. `retryAtMs` is when it would have been, if only the
   * deadline stands in the way.
   */
  giveUp(retryAtMs?: number): void {
    this.#closeWait();
    this.recorder.dropRetry(this.#clock.now());
    if (!this.#gaveUp) this.#lastWait = { untilMs: retryAtMs };
    this.#gaveUp = true;
  }

  recordDelay(delay: Delay): void {
    this.recorder.addDelay(delay);
    this.#around.noteInSession(DELAY_NOTE_ENTRY, delayNoteOf(delay));
  }

  /** Counts what a summary's request spent of recovery's budget, if anything. */
  recordSummaryCost(costUsd: number | null, failed: boolean): void {
    const spentUsd = this.#choice ? recoveryCost(costUsd, this.#choice, { trigger: "recovery", failed }) : null;
    if (spentUsd === null) return;
    this.recorder.noteRecoveryCost(spentUsd);
    this.#around.noteInSession(TASK_NOTE_ENTRY, { recovery_cost_usd: spentUsd } satisfies TaskNote);
  }

  /** pi is quitting without ending what is under way. A request that has left is an attempt all the same. */
  abandon(ctx: ExtensionContext, recorder = this.recorder): void {
    if (recorder === this.recorder) this.interruption.note();
    if (!this.turn?.underWay) return;
    this.#lastWait = undefined;
    const seen = requestColumns(this.turn.requestSoFar(), selectedModel(ctx), ctx, this.#around);
    recorder.addAttempt({ ...seen, choice: this.#choice, outcome: "cancelled" });
  }

  finish(aborted: boolean): Task {
    this.#closeWait();
    this.turn?.end();
    // Esc during pi's backoff leaves no event. All we see is pi settling with a retry outstanding.
    const { lastAttempt, dueRetry } = this.recorder;
    const cancelled = aborted || dueRetry || this.interruption.requested || lastAttempt?.outcome === "cancelled";
    // Once recovery has given up, an abort is its way of holding a request back.
    if (cancelled && !this.#gaveUp) this.recorder.noteCancellation(this.interruption.confirm());
    this.release();
    return this.#recordEnd(this.recorder);
  }

  /** Lets go of what the task holds of the process. */
  release(): void {
    this.#status.endWait();
    this.interruption.close();
    offerLink(this.recorder.start, false);
  }

  /** A copy of the recorder ends the task, in case the process outlives the signal after all. */
  #recordDeath(ctx: ExtensionContext): void {
    this.#closeWait();
    const recorder = this.recorder.copy();
    this.abandon(ctx, recorder);
    recorder.noteCancellation(this.interruption.confirm());
    this.#recordEnd(recorder);
    this.#endRecordedEarly = true;
  }

  #recordEnd(recorder: TaskRecorder): Task {
    const { cancellation } = recorder.progress;
    const { untilMs, why } = this.#lastWait ?? {};
    const wouldRetry = cancellation
      ? cancellation.by === "signal" && (untilMs ?? 0) > this.#around.clock.now()
      : this.#gaveUp;
    const task = recorder.finish(this.#clock.now(), {
      settings: settingsOf(this.#around),
      ...(wouldRetry && { retry_at: timeOrNull(untilMs), wait_reason: why }),
      ...(this.#endRecordedEarly && { revision: FINAL_REVISION + 1 }),
    });
    // A task that ends in a wait leaves no message that says so.
    const { outcome, cancelled_by, cancel_signal, retry_at } = task;
    const note: TaskNote = { outcome, cancelled_by, cancel_signal, retry_at };
    if (this.#lastWait) this.#around.noteInSession(TASK_NOTE_ENTRY, note);
    return task;
  }

  /** Returns whether there was a wait. One between two attempts needs no record: the later attempt has it. */
  #closeWait(): boolean {
    const wait = this.#status.endWait();
    if (!wait) return false;
    const { why, startedAtMs, cause = {} } = wait;
    const kind = this.compactions.underWay ? "summary wait" : why === "shared" ? "shared wait" : undefined;
    if (kind) this.recordDelay(delayNoteOf({ kind, startedAtMs, durationMs: this.#clock.now() - startedAtMs, cause }));
    else if (this.recorder.dueRetry) this.recorder.expectRetry({ trigger: this.recorder.dueRetry, waitReason: why });
    return true;
  }

  /** pi saves the reply just after this, so an import meets the note first. */
  #noteAttempt(estimated_cost_usd: number | null): void {
    const { last, ownModel } = this.recorder.progress;
    const due: Partial<PlannedRetry> | undefined = last ? last.due : { fix: this.#firstFix };
    const isOurs = isSentByRecovery(due?.trigger) || due?.fix || (due?.waitReason ?? "backoff") !== "backoff";
    const choice = this.#choice;
    if (!choice || !(isOurs || choice.onFallback || ownModel || estimated_cost_usd)) return;
    const note: AttemptNote = { ...choice, ...due, estimated_cost_usd: estimated_cost_usd ?? undefined };
    this.#around.noteInSession(ATTEMPT_NOTE_ENTRY, note);
  }

  #countCutOff({ cut_off_calls, cost_usd }: Attempt): void {
    const { replies, costUsd } = this.cutOffRun;
    this.cutOffRun = cut_off_calls
      ? { replies: replies + 1, costUsd: costUsd + (cost_usd ?? 0) }
      : { replies: 0, costUsd: 0 };
  }

  /** pi shows the status and headers of a request that it resends, and nothing of its body. */
  #recordResent(request: ProviderRequest, routine: boolean, ctx: ExtensionContext): void {
    const [origin, { errors }] = [selectedModel(ctx), this.#session];
    const diagnosis = errors.diagnose(errors.read({ text: "", ...origin, ...answerTo(request) }));
    const { http_status, error_code } = diagnosis;
    this.recorder.addAttempt({
      ...requestColumns(request, origin, ctx, this.#around),
      ...(routine ? { http_status, error_code } : { ...diagnosis, decision: "retry", next_step: "retry" }),
      choice: this.#choice,
      outcome: routine ? "resent" : "error",
      dueRetry: "provider",
    });
  }
}
