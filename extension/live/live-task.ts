import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext, TurnEndEvent, TurnEndEventResult } from "@earendil-works/pi-coding-agent";
import { ORIGINAL_ERROR_DIAGNOSTIC } from "../../core/errors/markers.ts";
import type { FixOffer } from "../../core/fixes/fix.ts";
import { accountOfCutOffCalls } from "../../core/policy/advice.ts";
import { providerOf } from "../../core/policy/cool-down.ts";
import type { Decided, DecideOptions, Edit } from "../../core/policy/decide.ts";
import type { Wait } from "../../core/policy/events.ts";
import { recoveryIsOn } from "../../core/policy/scene.ts";
import { isRecovery, type Stop } from "../../core/policy/step.ts";
import { outputLength } from "../../core/recording/messages.ts";
import { ERROR_NOTE_ENTRY } from "../../core/recording/notes.ts";
import { timeOrNull } from "../../core/recording/records.ts";
import type { DueRetry, ModelChoice } from "../../core/recording/task-events.ts";
import { fixedNotice } from "../fixes/notices.ts";
import type { EndedReply, ErrorReading, TaskObserver } from "../recording/task-observer.ts";
import type { RecoveryContext } from "../recovery/context.ts";
import { Continuation } from "../recovery/continuation.ts";
import { emptyReplyError } from "../recovery/empty-reply.ts";
import type { Recovery, TaskEffect, TaskLink } from "../recovery/recovery.ts";
import { StallWatch } from "../recovery/stall-watch.ts";
import type { SummaryCall } from "../recovery/summary.ts";
import type { HandledError } from "../ui/handled-error.ts";

const [FIRST_CUT_OFF_WARNING, CUT_OFF_WARNING_EVERY] = [3, 10];

function withEdit(message: AssistantMessage, edit: Edit | undefined, { error }: ErrorReading): AssistantMessage {
  const failed = { ...message, stopReason: "error", errorMessage: edit?.text ?? error.text } as const;
  if (!edit?.replaced) return failed;
  const original = { type: ORIGINAL_ERROR_DIAGNOSTIC, timestamp: error.atMs, error: { message: error.text } };
  return { ...failed, diagnostics: [...(message.diagnostics ?? []), original] };
}

function triggerAfter({ step, piAction, state }: Decided, ownModel: string): DueRetry | undefined {
  if (step.kind === "retry") return piAction === "retry" ? "native" : "marker";
  if (step.kind === "switch" && step.model !== (state.loan?.own ?? ownModel)) return "fallback";
  if (step.kind === "fix") return "fix";
  return isRecovery(step) ? "recovery" : undefined;
}

function waitOf({ retryAtMs, why, cause }: Wait): Parameters<TaskObserver["noteWait"]>[0] {
  if (why !== "shared") return { untilMs: retryAtMs, why };
  const { model: name, reason, errorClass, fingerprint, evidence } = cause;
  const provider = providerOf(name);
  const code = typeof evidence === "number" ? { http_status: evidence } : { error_code: evidence };
  const model = name.slice(provider.length + 1);
  return { untilMs: retryAtMs, why, cause: { provider, model, reason, error_class: errorClass, fingerprint, ...code } };
}

/** A failed reply, and what we made of it before later extensions had their say. */
interface FailedReply {
  reply: EndedReply;
  failure: ErrorReading;
  offer?: FixOffer;
  given: Pick<DecideOptions, "text" | "attempt">;
  decided: Decided;
}

/** Takes each reply of one task to the machine, and has the record note what came of it. */
export class LiveTask implements TaskLink {
  /** The error that the latest reply ended in, if it did. */
  lastError?: HandledError;
  readonly record: TaskObserver;
  readonly #continuation: Continuation;
  readonly #stalls: StallWatch;
  readonly #recovery: Recovery;
  readonly #around: RecoveryContext;
  /** A reply that is no error, until it is recorded. */
  #goodReply?: { reply: EndedReply; unsubscribe: () => void };
  /** The failed reply that we have taken out of the context, in order to send its call again. */
  #dropped?: { targetId: string; content: AssistantMessage["content"] };
  /** The summary that pi has failed to get, and that recovery will ask for. */
  #dueSummary?: SummaryCall;

  constructor(record: TaskObserver, recovery: Recovery, around: RecoveryContext) {
    this.record = record;
    this.#continuation = new Continuation(around.pi);
    this.#recovery = recovery;
    this.#around = around;
    this.#stalls = new StallWatch(around, (ctx) => recoveryIsOn(recovery.settings(ctx)));
  }

  /** The request is leaving. Returns the function to call once it has ended. */
  beginTurn(ctx: ExtensionContext): (() => void) | undefined {
    this.#continuation.beginTurn();
    return this.record.turn && this.#stalls.watch(this.record.turn, ctx);
  }

  close(): void {
    this.#continuation.close();
  }

  /** Returns the message that pi should go on with, if that is not the one that came. */
  endReply(message: AssistantMessage, ctx: ExtensionContext): AssistantMessage | undefined {
    const reply = this.record.endReply(message, ctx);
    if (!reply) return undefined;
    const failed = reply.failure ? this.#decide(reply, reply.failure, ctx) : this.#decideOnEmpty(reply, ctx);
    if (!failed) {
      const unsubscribe = this.#atTurnEnd((_event, turnCtx) => this.recordGoodReply(turnCtx));
      this.#goodReply = { reply, unsubscribe };
      return undefined;
    }
    this.#atTurnEnd((event, turnCtx) => this.#endFailedTurn(failed, event, turnCtx));
    const { edit } = failed.decided;
    return edit || !reply.failure ? withEdit(message, edit, failed.failure) : undefined;
  }

  /** Records a reply that is no error, before its first tool and before pi tells anyone that the turn has ended. */
  async recordGoodReply(ctx: ExtensionContext): Promise<undefined> {
    if (!this.#goodReply) return;
    const { reply, unsubscribe } = this.#goodReply;
    unsubscribe();
    this.#goodReply = undefined;
    this.lastError = undefined;
    const { outcome, no_answer, provider, model, cost_usd } = this.record.recordReply(reply, ctx);
    if (outcome !== "ok") return;
    this.#warnOfCutOffCalls(ctx);
    const fixes = no_answer === "empty" ? [] : this.#around.fixer.keep(ctx);
    if (fixes.length > 0) this.#around.tell(ctx, fixedNotice(fixes), "warning");
    const facts = { servedBy: `${provider}/${model}`, costUsd: cost_usd ?? 0, noAnswer: no_answer !== null };
    await this.#recovery.endCall(facts, ctx);
  }

  carryOut(effect: TaskEffect): void {
    if (effect.type === "wait") this.record.noteWait(waitOf(effect));
    else if (effect.type === "giveUp") this.#giveUp(effect.stop);
    else if (effect.type === "resend") this.#resend(effect);
    else if (effect.step.kind === "stop" && effect.step.retryAtMs) this.record.giveUp(effect.step.retryAtMs);
  }

  endWait(): void {
    this.record.endWait();
  }

  beginRequest(choice: ModelChoice): void {
    this.record.noteModel(choice);
  }

  /** pi's own request for the summary has failed after an overflow, and pi would end the task. */
  async rescueCompaction(summary: SummaryCall, ctx: ExtensionContext): Promise<void> {
    const failure = this.record.compactionFailure;
    if (!failure || !recoveryIsOn(this.#recovery.settings(ctx)) || !(await summary.fail(failure))) return;
    // Waiting must be left to the next turn. Until then pi is compacting, and its TUI would hold a prompt back for good.
    this.#dueSummary = summary;
    this.#continuation.sendAgain();
  }

  /** Holds the turn's request until the summary that it needs is written. */
  async writeDueSummary(ctx: ExtensionContext): Promise<void> {
    const summary = this.#dueSummary;
    if (!summary) return;
    this.#dueSummary = undefined;
    const written = await summary.write(ctx.signal);
    if (written) {
      this.#continuation.addCompaction(written, summary.lastMessage, this.#around.clock.now());
      await this.#recovery.send({ type: "compacted", costUsd: written.usage?.cost.total ?? 0 }, ctx);
    } else if (!ctx.signal?.aborted) {
      // The request would only overflow again, and nothing but an abort holds it back.
      this.record.giveUp();
      ctx.abort();
    }
  }

  /** pi copies the whole session for each handler of this event, so we have one only while a reply is unrecorded. */
  #atTurnEnd(
    handle: (event: TurnEndEvent, ctx: ExtensionContext) => Promise<TurnEndEventResult | undefined>,
  ): () => void {
    const unsubscribe = this.#around.pi.on(
      "turn_end",
      this.#around.guardedHandler((event, ctx) => {
        unsubscribe();
        return handle(event, ctx);
      }),
    );
    return unsubscribe;
  }

  /** pi goes on as if nothing were wrong, and each such reply is paid for in full. */
  #warnOfCutOffCalls(ctx: ExtensionContext): void {
    const { replies, costUsd } = this.record.cutOffRun;
    if (replies !== FIRST_CUT_OFF_WARNING && (replies === 0 || replies % CUT_OFF_WARNING_EVERY !== 0)) return;
    const { cause, advice } = accountOfCutOffCalls(replies, costUsd);
    this.#around.tell(ctx, `${cause} ${advice}`, "warning");
  }

  #resend({ by, waitReason, byUser }: Extract<TaskEffect, { type: "resend" }>): void {
    this.record.endWait();
    // In the session file, this note is all that tells a prompt which ended the wait from one that followed Esc.
    if (byUser) this.#around.noteInSession(ERROR_NOTE_ENTRY, {});
    // A summary that is sent again repeats an attempt only after an overflow, and pi goes on only once it is written.
    if (by === "pi" || this.record.recorder.lastAttempt?.outcome !== "error") return;
    if (!this.record.compactions.underWay) this.#continuation.sendAgain();
    const fix = by === "fix" ? this.lastError?.offer?.kind : undefined;
    this.record.expectRetry({ trigger: by, fix, ...(waitReason && { waitReason }) });
  }

  /** The task ends on its error after all. That goes back into the context, where print mode looks for it. */
  #giveUp(stop: Stop): void {
    this.record.giveUp(stop.retryAtMs);
    // If it was a summary that waited, the task still ends on its overflow.
    if (this.lastError && this.lastError.step.kind !== "compact") this.lastError = { ...this.lastError, step: stop };
    if (!this.#dropped) return;
    const { targetId, content } = this.#dropped;
    this.#continuation.add({ type: "context_edit", targetId, replacement: { content } });
  }

  #decide(reply: EndedReply, failure: ErrorReading, ctx: ExtensionContext): FailedReply {
    const { message } = reply;
    const offer = this.#around.fixer.offer(failure, ctx);
    const attempt = {
      servedBy: `${message.provider}/${message.model}`,
      costUsd: reply.costUsd ?? 0,
      fingerprint: this.#around.record.errors.diagnose(failure).fingerprint,
      billed: !reply.failure || outputLength(message) > 0 || message.usage.output > 0,
      fix: offer?.kind,
    };
    const given = { text: message.errorMessage, attempt };
    return { reply: { ...reply, failure }, failure, offer, given, decided: this.#recovery.decide(failure, ctx, given) };
  }

  /** An empty reply becomes an error only if it will be sent again. Otherwise pi is left to end as it always has. */
  #decideOnEmpty(reply: EndedReply, ctx: ExtensionContext): FailedReply | undefined {
    const empty =
      reply.cancelled || ctx.signal?.aborted ? undefined : emptyReplyError(reply.message, ctx, this.#around);
    if (!empty || !recoveryIsOn(this.#recovery.settings(ctx))) return undefined;
    const failed = this.#decide(reply, empty, ctx);
    return isRecovery(failed.decided.step) ? failed : undefined;
  }

  /** Records the failure once every extension has had its say, and returns what to add to the session. */
  async #endFailedTurn(failed: FailedReply, event: TurnEndEvent, ctx: ExtensionContext): Promise<TurnEndEventResult> {
    const { reply, failure, offer, given } = failed;
    const { message } = reply;
    const finalText = message.stopReason === "error" ? (message.errorMessage ?? "") : null;
    const unchanged = finalText === (failed.decided.edit?.text ?? given.text ?? failure.error.text);
    const decided = unchanged ? failed.decided : this.#recovery.decide(failure, ctx, { ...given, finalText });
    const { step, decision } = decided;

    const scene = {
      state: this.#recovery.state,
      now: this.#recovery.situation(ctx),
      settings: this.#recovery.settings(ctx),
    };
    const attempt = this.record.recordReply(reply, ctx, {
      pi_action: decided.piAction,
      decision,
      next_step: step.kind,
      next_attempt_at: timeOrNull("waitMs" in step ? failure.error.atMs + step.waitMs : undefined),
      dueRetry: triggerAfter(decided, scene.now.selected),
    });
    this.lastError = { ...failure, decided, step, attempt, offer, before: scene.state, settings: scene.settings };
    await this.#recovery.commit(decided, offer, ctx);

    // The failed reply is dropped here, because a queued follow-up makes pi skip `agent_before_settle`.
    const targetId = event.messageEntryId;
    this.#dropped = isRecovery(step) ? { targetId, content: message.content } : undefined;
    const drop = this.#dropped ? [{ type: "context_edit", targetId, replacement: null } as const] : [];
    return { entries: [...event.entries, ...drop] };
  }
}
