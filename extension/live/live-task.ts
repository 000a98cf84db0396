import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Config } from "../config/load.ts";
import { estimateCost, NO_USAGE, usageOf } from "../recording/cost.ts";
import { diagnosisOf, examine } from "../recording/diagnose.ts";
import type { Response } from "../recording/evidence.ts";
import { attemptKey, randomHex, randomId } from "../recording/identity.ts";
import { NO_ATTEMPT_ENTRY, outputLength } from "../recording/messages.ts";
import type { Attempt, Task } from "../recording/records.ts";
import type { Observation, TaskRecorder } from "../recording/task-recorder.ts";
import { type Ruling, rulingOn } from "../rules/decide.ts";
import { describeTimeout } from "../rules/match.ts";
import { backoffMs, budgetAfter, maxRetries, type PiRetrySettings } from "../rules/pi-retry-settings.ts";
import { wantedWaitMs } from "../rules/retry-hint.ts";
import type { Conversation } from "./conversation.ts";
import type { Host } from "./host.ts";
import { Interruption } from "./interruption.ts";
import { type Judgement, judge } from "./judge.ts";
import { type Try, Turn } from "./turn.ts";

export interface Surroundings {
  host: Host;
  conversation: Conversation;
  /** As last read. */
  config(): Config;
  /** Looks at the files again. Only an error is worth that. */
  reloadConfig(): Config;
  retrySettings(): PiRetrySettings;
  warn(text: string): void;
  /** Adds a custom entry to the session file. It never enters the model's context. */
  noteInSession(type: string, data?: object): void;
  /** Runs work that starts outside any event handler. */
  guarded(work: () => void): void;
}

export interface JudgedError extends Judgement {
  ruling: Ruling;
  attempt: Attempt;
  atMs: number;
}

type Origin = Pick<Observation, "provider" | "model">;

interface EndedReply {
  message: AssistantMessage;
  lastTry: Try;
  atMs: number;
  cancelled: boolean;
  judgement?: Judgement;
}

/** Turns pi's events, from the first `agent_start` to `agent_settled`, into what the recorder is told. */
export class LiveTask {
  readonly interruption = new Interruption();
  /** The error that the latest attempt ended in, if it did. */
  lastError?: JudgedError;
  readonly #recorder: TaskRecorder;
  readonly #around: Surroundings;
  #turn?: Turn;
  #abortedBeforeTurn = false;
  #ended?: EndedReply;
  #compactionStartMs?: number;
  #hasKeyedAttempt = false;

  constructor(recorder: TaskRecorder, around: Surroundings) {
    this.#recorder = recorder;
    this.#around = around;
  }

  beginTurn(ctx: ExtensionContext): void {
    this.#abortedBeforeTurn = ctx.signal?.aborted ?? false;
    this.#turn = new Turn((failed) => this.#around.guarded(() => this.#recordResent(failed, ctx)));
  }

  noteRequest(): void {
    this.#turn?.noteRequest();
  }

  noteResponse(response: Response): void {
    this.#turn?.noteResponse(response, () => (this.#around.retrySettings().provider?.maxRetries ?? 0) > 0);
  }

  noteReplyBegun(): void {
    this.#turn?.noteReplyBegun();
  }

  noteInput(): void {
    this.#recorder.noteInput();
  }

  /** Judges an error, and returns the message that pi should go on with. Recording waits for `recordReply`. */
  endReply(message: AssistantMessage, ctx: ExtensionContext): AssistantMessage | undefined {
    const turn = this.#turn;
    this.#turn = undefined;
    turn?.noteReplyBegun();
    const failed = message.stopReason === "error";
    const cancelled = message.stopReason === "aborted" || (failed && ctx.signal?.aborted === true);
    // After an abort in a tool or in an HTTP-layer pause, pi makes up a message for a request that never left.
    if (!turn || (cancelled && (this.#abortedBeforeTurn || !(turn.underWay || outputLength(message) > 0)))) {
      if (cancelled) this.interruption.note();
      // An import would take the message for a task of its own, with no live key to hide it.
      if (!this.#hasKeyedAttempt) this.#around.noteInSession(NO_ATTEMPT_ENTRY);
      return undefined;
    }
    this.#ended = { message, lastTry: turn.currentTry, atMs: Date.now(), cancelled };
    if (!failed || cancelled) return undefined;

    const judgement = judge(message, {
      response: turn.currentTry.response,
      budget: budgetAfter(this.#recorder.nextRetryNo, this.#around.retrySettings()),
      config: this.#around.reloadConfig(),
      predicates: this.#around.host.predicates,
    });
    this.#ended.judgement = judgement;
    if (judgement.finding.timedOut) this.#around.warn(describeTimeout(judgement.finding.timedOut));
    return judgement.edited;
  }

  /**
   * Records the reply once every extension has had its say; pi edits the message in place.
   * That is at `turn_end`, or at the first tool, which may run for long enough to be killed in.
   */
  recordReply(ctx: ExtensionContext): void {
    if (!this.#ended) return;
    const { message, lastTry, atMs, cancelled, judgement } = this.#ended;
    const { conversation } = this.#around;
    this.#ended = undefined;
    this.#hasKeyedAttempt = true;
    this.lastError = undefined;
    const seen: Observation = {
      ...this.#observe(lastTry, atMs, message, ctx),
      key: attemptKey(message, conversation.userMessageAtMs(ctx)),
      outcome: cancelled ? "cancelled" : "ok",
      finishReason: message.stopReason,
      usage: usageOf(message),
    };
    if (!judgement) {
      conversation.noteUsage(this.#recorder.addAttempt(seen));
      return;
    }
    const ruling = rulingOn(message.stopReason === "error" ? (message.errorMessage ?? "") : "", judgement.situation);
    const diagnosis = diagnosisOf(judgement.finding, conversation.privateTexts());
    const attempt = this.#recorder.addAttempt({
      ...seen,
      outcome: "error",
      durationMs: lastTry.startKnown || diagnosis.stage !== "request" ? seen.durationMs : null,
      diagnosis: { ...diagnosis, pi_action: ruling.piAction, decision: ruling.decision },
      estimatedCostUsd: seen.usage.cost_usd === null ? this.#estimateCost(message, ctx) : null,
      dueRetry: ruling.decision !== "retry" ? undefined : ruling.piAction === "retry" ? "native" : "marker",
    });
    this.lastError = { ...judgement, ruling, attempt, atMs };
  }

  /** Until when to hold pi, so that with its own backoff the pause is as long as was asked for. */
  planWait(): { holdUntilMs: number; retryAtMs: number } | undefined {
    if (!this.lastError || !this.#recorder.dueRetry) return undefined;
    const { finding, atMs } = this.lastError;
    const { mode, maxWaitMs } = this.#around.config().settings;
    const backoff = backoffMs(this.#recorder.nextRetryNo, this.#around.retrySettings());
    const wanted =
      mode === "enforce" ? wantedWaitMs(finding.evidence.retryHintMs, finding.winner?.minWaitMs, maxWaitMs) : 0;
    return { holdUntilMs: atMs + wanted - backoff, retryAtMs: atMs + wanted };
  }

  endTool(toolCallId: string, name: string, failed: boolean): void {
    const startedAtMs = this.interruption.endTool(toolCallId) ?? Date.now();
    if (!failed) return;
    const aborted = this.interruption.requested;
    this.#recorder.addToolFailure({ toolCallId, name, startedAtMs, durationMs: Date.now() - startedAtMs, aborted });
  }

  beginCompaction(): void {
    this.#compactionStartMs = Date.now();
  }

  endCompaction(result: "done" | "failed" | "aborted", costUsd: number | null = null): void {
    if (this.#compactionStartMs === undefined) return;
    this.#recorder.noteCompaction(Date.now() - this.#compactionStartMs, costUsd, result === "done");
    this.#compactionStartMs = undefined;
    if (result === "aborted") this.interruption.note();
  }

  /** pi is quitting without ending what is under way. A request that has left is an attempt all the same. */
  abandon(ctx: ExtensionContext): void {
    this.interruption.note();
    if (!this.#turn?.underWay) return;
    this.#turn.noteReplyBegun();
    const origin = selectedModel(ctx);
    this.#recorder.addAttempt({
      ...this.#observe(this.#turn.currentTry, Date.now(), origin, ctx),
      outcome: "cancelled",
    });
    this.lastError = undefined;
  }

  settle(aborted: boolean): Task {
    // Esc during pi's backoff leaves no event. All we see is pi settling with a retry outstanding.
    const { lastAttempt, dueRetry } = this.#recorder;
    if (aborted || dueRetry || this.interruption.requested || lastAttempt?.outcome === "cancelled") {
      this.#recorder.noteCancellation(this.interruption.confirm());
    }
    this.interruption.stopWatching();
    return this.#recorder.finish(Date.now());
  }

  /** pi shows the status and headers of a try that it resends, and nothing of its body. */
  #recordResent(failed: Try, ctx: ExtensionContext): void {
    const origin = selectedModel(ctx);
    const atMs = failed.answeredAtMs ?? Date.now();
    const seen = this.#observe(failed, atMs, origin, ctx);
    const finding = examine({ text: "", atMs, response: failed.response }, origin, []);
    this.lastError = undefined;
    this.#recorder.addAttempt({
      ...seen,
      durationMs: failed.startKnown ? seen.durationMs : null,
      diagnosis: { ...diagnosisOf(finding, []), decision: "retry" },
      dueRetry: "provider",
    });
  }

  #observe({ startedAtMs }: Try, endedAtMs: number, origin: Origin, ctx: ExtensionContext): Observation {
    return {
      id: randomId(startedAtMs),
      spanId: randomHex(16),
      key: null,
      startedAtMs,
      durationMs: Math.max(0, endedAtMs - startedAtMs),
      provider: origin.provider,
      model: origin.model,
      outcome: "error",
      finishReason: null,
      usage: NO_USAGE,
      setting: {
        max_retries: maxRetries(this.#around.retrySettings()),
        endpoint_host: URL.parse(modelOf(origin, ctx)?.baseUrl ?? "")?.hostname ?? null,
        pi_version: this.#around.host.version,
        mode: this.#around.config().settings.mode,
      },
    };
  }

  #estimateCost(message: AssistantMessage, ctx: ExtensionContext): number | null {
    const prices = modelOf(message, ctx)?.cost;
    const outputChars = outputLength(message);
    if (!prices || outputChars === 0) return null;
    const { cachedTokens } = this.#around.conversation;
    return estimateCost({ contextTokens: ctx.getContextUsage()?.tokens ?? 0, cachedTokens, outputChars }, prices);
  }
}

function selectedModel({ model }: ExtensionContext): Origin {
  return { provider: model?.provider ?? null, model: model?.id ?? null };
}

/** The model that answered, which under a virtual model is not the one selected. */
function modelOf({ provider, model }: Origin, ctx: ExtensionContext): ExtensionContext["model"] {
  if (ctx.model?.provider === provider && ctx.model.id === model) return ctx.model;
  return ctx.modelRegistry.find(provider ?? "", model ?? "");
}
