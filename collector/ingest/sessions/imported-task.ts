import { usageOf } from "../../../core/recording/cost.ts";
import { attemptKey } from "../../../core/recording/identity.ts";
import { noAnswerIn, outputLength, type Reply, textsOf } from "../../../core/recording/messages.ts";
import { cacheAfter, cacheMissCost } from "../../../core/recording/prompt-cache.ts";
import type { Entry, Task } from "../../../core/recording/records.ts";
import type { PrivateData } from "../../../core/recording/stored-text.ts";
import type { Observation, TaskStart } from "../../../core/recording/task-events.ts";
import { type TaskProgress, TaskRecorder } from "../../../core/recording/task-recorder.ts";
import { plus } from "../../../core/recording/totals.ts";
import type { EntryOf, SessionEntry } from "./entries.ts";
import { diagnoseReply, handlingOf } from "./failed-reply.ts";
import type { Session } from "./session.ts";
import type { SessionTexts } from "./session-texts.ts";
import { type Aftermath, aftermathOf, isRetryDue, startsNextTask, type TaskPosition } from "./task-bounds.ts";
import { importedStart, precedenceOf } from "./task-identity.ts";

/** How pi's own tools, and its loop, end a result when the user stops them. */
const TOOL_ABORTED = /(?:Command|Operation) aborted\s*$/;

export interface Surroundings {
  session: Session;
  emit(entry: Entry): void;
  texts: SessionTexts;
}

interface State extends TaskPosition {
  startedAtMs?: number;
  start?: TaskStart;
  noAttemptFollows: boolean;
}

/** A task in the middle of its file, as plain data that holds no text. */
export interface Checkpoint {
  state: State;
  progress: TaskProgress;
}

/** Infers from a session file's entries what live events would have told the recorder. */
export class ImportedTask {
  readonly #around: Surroundings;
  readonly #state: State;
  #recorder?: TaskRecorder;
  /** The last reply, if it failed. It waits here until the entries after it show what was done about it. */
  #failed?: { reply: Reply; seen: Observation; privateData: PrivateData };

  constructor(around: Surroundings, checkpoint?: Checkpoint) {
    const { state, progress } = checkpoint ? structuredClone(checkpoint) : {};
    this.#around = around;
    this.#state = state ?? { lastAtMs: 0, cancelled: false, left: false, noAttemptFollows: false };
    if (state?.start) this.#recorder = this.#recorderFor(state.start, progress);
  }

  /** Undefined unless the last reply was a good one. */
  checkpoint(): Checkpoint | undefined {
    if (!this.#recorder || this.#failed || this.#state.cancelled) return undefined;
    return structuredClone({ state: this.#state, progress: this.#recorder.progress });
  }

  /** `branched`: the entry is no child of the one before it. */
  isEndedBy(entry: SessionEntry, branched: boolean): boolean {
    this.#state.left ||= branched || this.#followsFork(entry);
    return startsNextTask(entry, this.#state);
  }

  add(entry: SessionEntry): void {
    const state = this.#state;
    if (entry.type === "reply") {
      this.#addReply(entry);
      return;
    }
    if (entry.type === "user") state.startedAtMs ??= entry.sentAtMs;
    else if (entry.type === "resume") state.startedAtMs ??= entry.atMs;
    else if (entry.type === "no attempt follows") state.noAttemptFollows = true;

    const { since } = state;
    if (since && (entry.type !== "other" || entry.costUsd !== null)) since.entries++;
    if (since && !state.left) this.#addToAftermath(entry, since);
    else this.#addCost(entry);
  }

  /** `movedOn`: another task follows in the file. At its end, pi may still be at work. */
  close(movedOn: boolean): void {
    const { since, left } = this.#state;
    if (!since) return;
    const retryWasDue = this.#settle(since, false);
    if (retryWasDue && (movedOn || left)) this.#cancel(null, []);
    const midway = retryWasDue || since.input || since.stopReason === "toolUse";
    const task = this.#recorder?.summary(this.#state.lastAtMs);
    if (!task) return;
    task.precedence = precedenceOf(this.#around.session.header, since.entries, this.#recorder?.lastAttempt?.attempt_id);
    this.#around.emit({ kind: "tasks", record: midway && !this.#state.cancelled ? this.#unfinished(task) : task });
  }

  /** It keeps the revision of a finished task, so that it can replace one that an earlier read took to be over. */
  #unfinished(task: Task): Task {
    const waiting_until = this.#recorder?.lastAttempt?.next_attempt_at ?? null;
    return { ...task, outcome: "unfinished", duration_ms: null, no_answer: null, rescued_by: null, waiting_until };
  }

  #addReply({ reply, id, atMs }: EntryOf<"reply">): void {
    const [state, { session }] = [this.#state, this.#around];
    const { since } = state;
    const { stopReason, timestamp } = reply;
    const outcome = stopReason === "error" ? "error" : stopReason === "aborted" ? "cancelled" : "ok";
    state.lastAtMs = atMs;
    // After an abort in a tool, pi writes a message for a request that it never made.
    if (outcome !== "ok" && (state.noAttemptFollows || since?.abortedTools.length) && outputLength(reply) === 0) {
      this.#cancel(atMs, since?.abortedTools ?? []);
      return;
    }
    if (since) this.#settle(since, true);

    const key = attemptKey(reply, session.userMessageAtMs);
    const recorder = this.#recorder ?? this.#begin(key, timestamp);
    const { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd } = usageOf(reply);
    const seen: Observation = {
      attempt_id: key,
      span_id: key.slice(16),
      attempt_key: key,
      startedAtMs: timestamp,
      duration_ms: atMs >= timestamp ? atMs - timestamp : null,
      provider: reply.provider,
      model: reply.model,
      outcome,
      finish_reason: stopReason,
      no_answer: noAnswerIn(reply),
      input_tokens,
      output_tokens,
      cache_read_tokens,
      cache_write_tokens,
      cost_usd,
      cache_miss_cost_usd: cacheMissCost(session.cache, reply),
    };
    session.cache = cacheAfter(session.cache, reply);
    state.since = aftermathOf(id, atMs, stopReason);
    this.#failed = outcome === "error" ? { reply, seen, privateData: this.#around.texts.soFar() } : undefined;
    if (!this.#failed) recorder.addAttempt(seen);
    if (outcome === "cancelled") this.#cancel(atMs, []);
  }

  #addToAftermath(entry: Exclude<SessionEntry, { type: "reply" }>, since: Aftermath): void {
    if (entry.type === "compaction" && !since.compaction) {
      since.compaction = { atMs: entry.atMs, costUsd: entry.costUsd };
    } else this.#addCost(entry);

    if (entry.type === "user") since.input = true;
    else if (entry.type === "tool result") this.#addToolResult(entry, since);
    else if (entry.type === "omission") since.omitted ||= entry.targetId === since.replyId;
    else if (entry.type === "extension message") since.extensionSpoke = true;
    else if (entry.type === "error note") {
      since.note = { ...since.note, ...entry.note };
      since.notedAtMs = entry.atMs;
    }
  }

  #addToolResult({ toolCallId, name, failed, content, atMs }: EntryOf<"tool result">, since: Aftermath): void {
    this.#state.lastAtMs = atMs;
    if (!failed) return;
    const aborted = TOOL_ABORTED.test(textsOf(content).at(-1)?.slice(-40) ?? "");
    if (aborted) since.abortedTools.push(name);
    this.#recorder?.addToolFailure({ toolCallId, name, startedAtMs: since.replyAtMs, durationMs: null, aborted });
  }

  /** Whether the entry is a fork's own, and this task was only copied into that fork. */
  #followsFork({ atMs }: SessionEntry): boolean {
    const [{ since }, { forkedAtMs }] = [this.#state, this.#around.session.header];
    return since !== undefined && forkedAtMs !== null && since.replyAtMs < forkedAtMs && forkedAtMs <= atMs;
  }

  /** A copied task cannot take a fork's cost, since its original will replace it. */
  #addCost(entry: SessionEntry): void {
    const { costUsd } = entry;
    if (costUsd === null) return;
    const { session } = this.#around;
    if (this.#recorder && !this.#followsFork(entry)) this.#recorder.noteOtherCost(costUsd);
    else session.unclaimedCostUsd = plus(session.unclaimedCostUsd, costUsd);
  }

  /** Tells the recorder how the last reply ended. Returns whether it was about to be sent again. */
  #settle(since: Aftermath, anotherReply: boolean): boolean {
    const [recorder, failed] = [this.#recorder, this.#failed];
    const { omitted, note, compaction, extensionSpoke, replyAtMs } = since;
    const repeated = anotherReply && (isRetryDue(since) || !since.input);
    let compacted = repeated && compaction !== undefined && !note.dueRetry && (failed !== undefined || omitted);
    if (failed) {
      const { reply, seen, privateData } = failed;
      const diagnosis = diagnoseReply(reply, replyAtMs, note, privateData);
      compacted ||= !repeated && omitted && !note.dueRetry && diagnosis.verdict === "overflow";
      const retriedBefore =
        recorder?.dueRetry !== undefined && recorder.lastAttempt?.fingerprint === diagnosis.fingerprint;
      const finalText = reply.errorMessage ?? "";
      recorder?.addAttempt({
        ...seen,
        ...diagnosis,
        ...handlingOf({ finalText, note, omitted, repeated, compacted, extensionSpoke, retriedBefore }),
        precedence: precedenceOf(this.#around.session.header, since.entries + Number(anotherReply)),
      });
    }
    if (compaction && compacted)
      recorder?.noteCompaction(Math.max(0, compaction.atMs - replyAtMs), compaction.costUsd, true);
    else if (compaction) recorder?.noteOtherCost(compaction.costUsd);
    if (since.input) recorder?.noteInput();
    return recorder?.dueRetry !== undefined;
  }

  #cancel(confirmedAtMs: number | null, tools: string[]): void {
    this.#state.cancelled = true;
    this.#recorder?.noteCancellation({ by: null, requestedAtMs: null, confirmedAtMs, tools });
  }

  #begin(firstKey: string, firstReplyAtMs: number): TaskRecorder {
    const { session } = this.#around;
    const atMs = Math.min(this.#state.startedAtMs ?? firstReplyAtMs, firstReplyAtMs);
    this.#state.start = importedStart(session.header, firstKey, atMs);
    this.#recorder = this.#recorderFor(this.#state.start);
    this.#recorder.noteOtherCost(session.unclaimedCostUsd);
    session.unclaimedCostUsd = null;
    return this.#recorder;
  }

  #recorderFor(start: TaskStart, progress?: TaskProgress): TaskRecorder {
    const precedence = precedenceOf(this.#around.session.header);
    const emit = (entry: Entry): void => {
      entry.record.precedence ??= precedence;
      this.#around.emit(entry);
    };
    return new TaskRecorder(start, emit, progress);
  }
}
