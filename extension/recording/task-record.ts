import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Clock } from "../../core/common/clock.ts";
import { randomHex } from "../../core/common/hash.ts";
import { type ErrorInput, type ProviderError, readError } from "../../core/errors/provider-error.ts";
import { maxRetries } from "../../core/policy/pi-retry-settings.ts";
import { estimateCost, usageOf } from "../../core/recording/cost.ts";
import { diagnose } from "../../core/recording/diagnosis.ts";
import { ERROR_NOTE_ENTRY, errorNoteOf } from "../../core/recording/error-note.ts";
import { attemptKey, randomId } from "../../core/recording/identity.ts";
import { NO_ATTEMPT_ENTRY, noAnswerIn, outputLength, providerText } from "../../core/recording/messages.ts";
import type { Attempt, Diagnosis, Task } from "../../core/recording/records.ts";
import type { Observation } from "../../core/recording/task-events.ts";
import type { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { type Classification, classify } from "../../core/rules/classify.ts";
import { describeTimeout } from "../../core/rules/time-limit.ts";
import type { Conversation } from "./conversation.ts";
import { Interruption } from "./interruption.ts";
import { modelOf, type Origin, selectedModel } from "./models.ts";
import type { ProviderRequest } from "./request.ts";
import type { Surroundings } from "./surroundings.ts";
import { Turn } from "./turn.ts";

/** An error together with what it means. */
export interface ErrorReading {
  error: ProviderError;
  classification: Classification;
}

/** A reply that has ended and is not recorded yet, since later extensions may still edit it. */
export interface EndedReply {
  /** pi edits it in place. */
  message: AssistantMessage;
  request: ProviderRequest;
  cancelled: boolean;
  failure?: ErrorReading;
}

/** What was done about a reply. */
export type Handling = Pick<Observation, "pi_action" | "decision" | "next_step" | "next_attempt_at" | "dueRetry">;

/** pi's own words before the error that a summary's request ended in. */
const COMPACTION_PREFIXES =
  /^(?:(?:Context overflow recovery|Auto-compaction|(?:Turn prefix s|S)ummarization) failed: )+/;

/** Turns pi's events, from the first `agent_start` to `agent_settled`, into what the recorder is told. */
export class TaskRecord {
  readonly recorder: TaskRecorder;
  readonly interruption: Interruption;
  /** The request for the next reply, from `turn_start` until that reply ends. */
  turn?: Turn;
  /** Why the compaction that followed the latest attempt failed, if it did. */
  compactionFailure?: ErrorReading;
  readonly #clock: Clock;
  readonly #conversation: Conversation;
  readonly #around: Surroundings;
  #abortedBeforeTurn = false;
  #compaction?: { startedAtMs: number; afterOverflow: boolean };
  #hasKeyedAttempt = false;

  /** `clock` dates the records. Errors are dated by the wall clock, since providers name their resets by it. */
  constructor(recorder: TaskRecorder, clock: Clock, conversation: Conversation, around: Surroundings) {
    this.recorder = recorder;
    this.interruption = new Interruption(clock);
    this.#clock = clock;
    this.#conversation = conversation;
    this.#around = around;
  }

  beginTurn(ctx: ExtensionContext): void {
    this.#abortedBeforeTurn = ctx.signal?.aborted ?? false;
    this.turn = new Turn(this.#clock, {
      allowed: () => this.#around.retrySettings().provider?.maxRetries ?? 0,
      note: (request, routine) => this.#around.guarded(() => this.#recordResent(request, routine, ctx)),
    });
  }

  /** Reads the reply's error, if it has one. Returns nothing for a message that no request stands behind. */
  endReply(message: AssistantMessage, ctx: ExtensionContext): EndedReply | undefined {
    const { turn } = this;
    this.turn = undefined;
    const hadOutput = outputLength(message) > 0;
    const wasSent = turn?.underWay || hadOutput;
    const request = turn?.end();
    const failed = message.stopReason === "error";
    const cancelled = message.stopReason === "aborted" || (failed && ctx.signal?.aborted === true);
    // After an abort in a tool or in a pause of its HTTP layer, pi makes up a message for a request that never left.
    if (!request || (cancelled && (this.#abortedBeforeTurn || !wasSent))) {
      if (cancelled) this.interruption.note();
      // An import would take the message for a task of its own, with no live key to hide it.
      if (!this.#hasKeyedAttempt) this.#around.noteInSession(NO_ATTEMPT_ENTRY);
      return undefined;
    }
    if (!failed || cancelled) return { message, request, cancelled };
    const { provider, model, diagnostics, rawStopReason } = message;
    const text = providerText(message);
    const seen = { text, provider, model, diagnostics, rawStopReason, hadOutput, ...answerTo(request) };
    return { message, request, cancelled, failure: this.#read(seen) };
  }

  /** Call it at `turn_end`, or at the first tool, which may run for long enough to be killed in. */
  recordReply(reply: EndedReply, ctx: ExtensionContext, handling: Handling = {}): Attempt {
    const { message, request, cancelled, failure } = reply;
    const usage = usageOf(message);
    this.#hasKeyedAttempt = true;
    this.compactionFailure = undefined;
    const attempt = this.recorder.addAttempt({
      ...this.#observe(request, message, ctx),
      ...usage,
      ...(failure && this.#diagnose(failure)),
      ...handling,
      outcome: cancelled ? "cancelled" : failure ? "error" : "ok",
      attempt_key: attemptKey(message, this.#conversation.userMessageAtMs),
      finish_reason: message.stopReason,
      no_answer: noAnswerIn(message),
      estimated_cost_usd: failure && usage.cost_usd === null ? this.#estimateCost(message, ctx) : null,
      cache_miss_cost_usd: this.#conversation.noteReply(message),
    });
    const note = errorNoteOf(attempt, handling.dueRetry);
    if (note) this.#around.noteInSession(ERROR_NOTE_ENTRY, note);
    return attempt;
  }

  endTool(toolCallId: string, name: string, failed: boolean): void {
    const startedAtMs = this.interruption.endTool(toolCallId);
    if (!failed) return;
    const [durationMs, aborted] = [this.#clock.now() - startedAtMs, this.interruption.requested];
    this.recorder.addToolFailure({ toolCallId, name, startedAtMs, durationMs, aborted });
  }

  beginCompaction(afterOverflow: boolean): void {
    this.#compaction = { startedAtMs: this.#clock.now(), afterOverflow };
  }

  /** Returns whether the compaction followed an overflow, in which case its cost is counted here. */
  endCompaction(costUsd: number | null, succeeded = true): boolean {
    const compaction = this.#compaction;
    this.#compaction = undefined;
    if (!compaction?.afterOverflow) return false;
    this.recorder.noteCompaction(this.#clock.now() - compaction.startedAtMs, costUsd, succeeded);
    return true;
  }

  /** With no `errorMessage`, the compaction was aborted. */
  failCompaction(errorMessage: string | undefined, ctx: ExtensionContext): void {
    // pi also reports a failure when it does not try: the context still overflows after one compaction.
    if (!this.#compaction) return;
    const { startedAtMs } = this.#compaction;
    const afterOverflow = this.endCompaction(null, false);
    if (errorMessage === undefined) {
      if (afterOverflow) this.interruption.note();
      return;
    }
    const failure = this.#read({ text: errorMessage.replace(COMPACTION_PREFIXES, ""), ...selectedModel(ctx) });
    if (afterOverflow) this.compactionFailure = failure;
    this.recorder.addCompactionFailure(startedAtMs, this.#clock.now() - startedAtMs, this.#diagnose(failure));
  }

  /** pi is quitting without ending what is under way. A request that has left is an attempt all the same. */
  abandon(ctx: ExtensionContext): void {
    this.interruption.note();
    const wasSent = this.turn?.underWay;
    const request = this.turn?.end();
    if (!request || !wasSent) return;
    this.recorder.addAttempt({ ...this.#observe(request, selectedModel(ctx), ctx), outcome: "cancelled" });
  }

  finish(aborted: boolean): Task {
    // Esc during pi's backoff leaves no event. All we see is pi settling with a retry outstanding.
    const { lastAttempt, dueRetry } = this.recorder;
    if (aborted || dueRetry || this.interruption.requested || lastAttempt?.outcome === "cancelled") {
      this.recorder.noteCancellation(this.interruption.confirm());
    }
    this.interruption.stopWatching();
    return this.recorder.finish(this.#clock.now());
  }

  #read(seen: Omit<ErrorInput, "atMs">): ErrorReading {
    const error = readError({ ...seen, atMs: this.#around.clock.now() });
    const classification = classify(error, this.#around.reloadConfig().rules);
    if (classification.timedOut) this.#around.warn(describeTimeout(classification.timedOut));
    return { error, classification };
  }

  #diagnose({ error, classification }: ErrorReading): Partial<Diagnosis> {
    return diagnose(error, classification, this.#conversation.privateData());
  }

  /** pi shows the status and headers of a request that it resends, and nothing of its body. */
  #recordResent(request: ProviderRequest, routine: boolean, ctx: ExtensionContext): void {
    const origin = selectedModel(ctx);
    const diagnosis = this.#diagnose(this.#read({ text: "", ...origin, ...answerTo(request) }));
    const { http_status, error_code } = diagnosis;
    this.recorder.addAttempt({
      ...this.#observe(request, origin, ctx),
      ...(routine ? { http_status, error_code } : { ...diagnosis, decision: "retry", next_step: "retry" }),
      outcome: routine ? "resent" : "error",
      dueRetry: "provider",
    });
  }

  #observe(request: ProviderRequest, origin: Origin, ctx: ExtensionContext): Omit<Observation, "outcome"> {
    return {
      ...request.timing(),
      attempt_id: randomId(request.startedAtMs),
      span_id: randomHex(16),
      provider: origin.provider,
      model: origin.model,
      max_retries: maxRetries(this.#around.retrySettings()),
      endpoint_host: URL.parse(modelOf(origin, ctx)?.baseUrl ?? "")?.hostname ?? null,
      pi_version: this.#around.host.version,
      mode: this.#around.config().settings.mode,
    };
  }

  #estimateCost(message: AssistantMessage, ctx: ExtensionContext): number | null {
    const prices = modelOf(message, ctx)?.cost;
    const outputChars = outputLength(message);
    if (!prices || outputChars === 0) return null;
    const { cachedTokens } = this.#conversation;
    return estimateCost({ contextTokens: ctx.getContextUsage()?.tokens ?? 0, cachedTokens, outputChars }, prices);
  }
}

function answerTo({ response, errorFrame }: ProviderRequest): Pick<ErrorInput, "response" | "streamError"> {
  return { response, streamError: errorFrame };
}
