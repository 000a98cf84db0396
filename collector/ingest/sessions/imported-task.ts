import { attemptKey, derivedId } from "../../../core/recording/identity.ts";
import { outputLength, type Reply, replyColumns, textsOf } from "../../../core/recording/messages.ts";
import type { AttemptNote, TaskNote } from "../../../core/recording/notes.ts";
import { cacheAfter, cacheMissCost } from "../../../core/recording/prompt-cache.ts";
import type { Entry, Task } from "../../../core/recording/records.ts";
import { failedScriptRequests } from "../../../core/recording/script-requests.ts";
import type { PrivateData } from "../../../core/recording/stored-text.ts";
import type { Cancellation, Delay, Observation, TaskStart } from "../../../core/recording/task-events.ts";
import type { TaskProgress } from "../../../core/recording/task-progress.ts";
import { TaskRecorder } from "../../../core/recording/task-recorder.ts";
import { plus } from "../../../core/recording/totals.ts";
import type { Child, ChildFinder } from "./children.ts";
import type { EntryOf, SessionEntry } from "./entries.ts";
import { diagnoseReply, diagnoseText, handlingOf } from "./failed-reply.ts";
import type { Session } from "./session.ts";
import type { SessionTexts } from "./session-texts.ts";
import { type Aftermath, aftermathOf, isRetryDue, startsNextTask, type TaskPosition } from "./task-bounds.ts";
import { type ImportedParent, importedStart, MAX_DEPTH, type Origin, precedenceOf } from "./task-identity.ts";

/** How pi's own tools, and its loop, end a result when the user stops them. */
const TOOL_ABORTED = /(?:Command|Operation) aborted\s*$/;

export interface Surroundings {
  session: Session;
  parent?: ImportedParent;
  emit(entry: Entry): void;
  /** Takes back a task that an earlier release imported. */
  retract(taskId: string): void;
  texts: SessionTexts;
  children: ChildFinder;
}

interface State extends TaskPosition {
  startedAtMs?: number;
  start?: TaskStart;
  resumed?: boolean;
  noAttemptFollows: boolean;
  /** Recovery wrote the summary that an overflow needed. pi saves that only after the reply which it made possible. */
  summaryFollows?: boolean;
  /** What the extension has noted for the next reply, and of the time before it. */
  attemptNote?: AttemptNote;
  delays: Delay[];
  childFiles: string[];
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
    this.#state = state ?? {
      lastAtMs: 0,
      cancelled: false,
      left: false,
      noAttemptFollows: false,
      delays: [],
      childFiles: [],
    };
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
    else if (entry.type === "resume") Object.assign(state, { startedAtMs: entry.atMs, resumed: true });
    else if (entry.type === "no attempt follows") state.noAttemptFollows = true;
    else if (entry.type === "attempt note") state.attemptNote = entry.note;
    else if (entry.type === "delay note" && entry.delay) this.#addDelay(entry.delay);
    else if (entry.type === "task note") this.#addTaskNote(entry.note, entry.atMs);
    else if (entry.type === "host note") this.#retractTaskOf(entry.reply);

    const { since } = state;
    if (since && (entry.type !== "other" || entry.costUsd !== null)) since.entries++;
    if (since && !state.left) this.#addToAftermath(entry, since);
    else this.#addCost(entry);
  }

  /** `movedOn`: another task follows in the file. At its end, pi may still be at work. Returns the task's children. */
  close(movedOn: boolean): Child[] {
    const [recorder, { since, left, ending }] = [this.#recorder, this.#state];
    if (!since || !recorder) return [];
    const retryWasDue = this.#settle(since, false);
    if (ending) this.#endAsNoted(ending);
    else if (retryWasDue && (movedOn || left)) this.#cancel(null, []);
    const midway = !ending && (retryWasDue || since.input || since.stopReason === "toolUse");
    const task = recorder.summary(this.#state.lastAtMs, { retry_at: ending?.retry_at });
    task.precedence = precedenceOf(this.#origin(), since.entries, recorder.lastAttempt?.attempt_id);
    this.#around.emit({ kind: "tasks", record: midway && !this.#state.cancelled ? this.#unfinished(task) : task });
    return this.#children(recorder.start);
  }

  #children(start: TaskStart): Child[] {
    const { childFiles, lastAtMs: untilMs } = this.#state;
    const paths = new Set([...childFiles, ...this.#around.children.inOwnFolder([start.atMs, untilMs])]);
    const depth = (this.#origin().parent?.depth ?? 0) + 1;
    // Whatever else is in a child's file is read for its own sake, and so are the children of that.
    const isWanted = depth <= MAX_DEPTH && (depth > 1 || !this.#around.parent);
    return isWanted ? [...paths].map((path) => ({ path, parent: { start, untilMs, depth } })) : [];
  }

  #origin(startedAtMs = this.#state.start?.atMs ?? 0): Origin {
    const { session, parent } = this.#around;
    const isChild = parent && parent.start.atMs <= startedAtMs && startedAtMs <= parent.untilMs;
    return { header: session.header, parent: isChild ? parent : undefined };
  }

  /** Earlier releases took a host's note for a reply, and named a task after it if it was the first. */
  #retractTaskOf(note: Reply): void {
    const startedAtMs = this.#recorder ? note.timestamp : (this.#state.startedAtMs ?? note.timestamp);
    const key = attemptKey(note, this.#around.session.userMessageAtMs);
    this.#around.retract(derivedId(Math.min(startedAtMs, note.timestamp), key));
  }

  #addTaskNote(note: TaskNote, atMs: number): void {
    if (note.outcome) {
      this.#state.ending = { ...note, atMs };
      this.#claimSharedWaits();
    }
    if (note.childSessions) this.#state.childFiles.push(...this.#around.children.withIds(note.childSessions));
    this.#recorder?.noteRecoveryCost(note.recovery_cost_usd ?? null);
  }

  #endAsNoted({ outcome, cancelled_by, cancel_signal, atMs }: NonNullable<State["ending"]>): void {
    this.#state.lastAtMs = Math.max(this.#state.lastAtMs, atMs);
    this.#recorder?.dropRetry(atMs);
    if (outcome !== "cancelled") return;
    const by = cancelled_by === "user" || cancelled_by === "signal" ? cancelled_by : null;
    this.#cancel(atMs, [], { by, signal: cancel_signal ?? undefined });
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
    const note = state.attemptNote;
    state.attemptNote = undefined;
    this.#claimSharedWaits();
    this.#recordDelays(recorder);
    if (note?.trigger) recorder.expectRetry({ trigger: note.trigger, waitReason: note.waitReason });
    const seen: Observation = Object.assign(replyColumns(reply), {
      attempt_id: key,
      span_id: key.slice(16),
      attempt_key: key,
      startedAtMs: timestamp,
      duration_ms: atMs >= timestamp ? atMs - timestamp : null,
      provider: reply.provider,
      model: reply.model,
      outcome,
      choice: note,
      fix: note?.fix,
      estimated_cost_usd: note?.estimated_cost_usd,
      cache_miss_cost_usd: cacheMissCost(session.cache, reply),
    } as const);
    session.cache = cacheAfter(session.cache, reply);
    state.since = aftermathOf(id, atMs, stopReason);
    this.#failed = outcome === "error" ? { reply, seen, privateData: this.#around.texts.soFar() } : undefined;
    if (!this.#failed) recorder.addAttempt(seen);
    if (outcome === "cancelled") this.#cancel(atMs, []);
  }

  #addToAftermath(entry: Exclude<SessionEntry, { type: "reply" }>, since: Aftermath): void {
    if (entry.type === "compaction" && this.#state.summaryFollows) {
      this.#state.summaryFollows = false;
      this.#recorder?.noteCompactionCost(entry.costUsd);
    } else if (entry.type === "compaction" && !since.compaction) {
      since.compaction = { atMs: entry.atMs, costUsd: entry.costUsd };
    } else if (!this.#isCostOfChildren(entry, since)) this.#addCost(entry);

    if (entry.type === "user") since.input = true;
    else if (entry.type === "tool result") this.#addToolResult(entry, since);
    else if (entry.type === "omission") since.omitted ||= entry.targetId === since.replyId;
    else if (entry.type === "extension message") since.extensionSpoke = true;
    else if (entry.type === "error note") {
      since.note = { ...since.note, ...entry.note };
      since.notedAtMs = entry.atMs;
    }
  }

  #isCostOfChildren({ type, costUsd, atMs }: SessionEntry, since: Aftermath): boolean {
    if (type !== "tool result" || costUsd === null) return false;
    const { childFiles } = this.#state;
    const found = this.#around.children.paidBy({ ran: [since.replyAtMs, atMs], costUsd }, childFiles);
    childFiles.push(...found);
    return found.length > 0;
  }

  #addDelay(delay: Delay): void {
    const { session } = this.#around;
    if (delay.kind === "shared wait") session.sharedWaits = [...session.sharedWaits, delay];
    else this.#state.delays.push(delay);
  }

  #claimSharedWaits(): void {
    const { session } = this.#around;
    if (session.sharedWaits.length === 0) return;
    this.#state.delays.push(...session.sharedWaits);
    session.sharedWaits = [];
  }

  #recordDelays(recorder: TaskRecorder): void {
    for (const delay of this.#state.delays.splice(0)) {
      recorder.addDelay(delay);
      this.#state.lastAtMs = Math.max(this.#state.lastAtMs, delay.startedAtMs + delay.durationMs);
    }
  }

  #addToolResult({ toolCallId, name, failed, content, details, atMs }: EntryOf<"tool result">, since: Aftermath): void {
    this.#state.lastAtMs = atMs;
    for (const { id, text, provider, model, ...request } of failedScriptRequests(details)) {
      const cause = { ...diagnoseText({ text, atMs, provider, model }, this.#around.texts.soFar()), provider, model };
      this.#recorder?.addToolFailure({
        ...request,
        toolCallId: id,
        startedAtMs: since.replyAtMs,
        aborted: false,
        cause,
      });
    }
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
      // Recovery may have written the summary, and then it also sent the call again.
      const wasDroppedToCompact = omitted && note.dueRetry !== undefined && (note.next_step ?? "compact") === "compact";
      compacted ||= repeated && diagnosis.verdict === "overflow" && (compaction !== undefined || wasDroppedToCompact);
      const retriedBefore =
        recorder?.dueRetry !== undefined && recorder.lastAttempt?.fingerprint === diagnosis.fingerprint;
      const finalText = reply.errorMessage ?? "";
      recorder?.addAttempt({
        ...seen,
        ...diagnosis,
        ...handlingOf({ finalText, note, omitted, repeated, compacted, extensionSpoke, retriedBefore }),
        precedence: precedenceOf(this.#origin(), since.entries + Number(anotherReply)),
      });
    }
    if (recorder) this.#recordDelays(recorder);
    this.#state.summaryFollows ||= compacted && repeated && !compaction;
    if (compaction && compacted)
      recorder?.noteCompaction(Math.max(0, compaction.atMs - replyAtMs), compaction.costUsd, true);
    else if (compaction) recorder?.noteOtherCost(compaction.costUsd);
    if (since.input) recorder?.noteInput();
    return recorder?.dueRetry !== undefined;
  }

  #cancel(confirmedAtMs: number | null, tools: string[], known?: Pick<Cancellation, "by" | "signal">): void {
    this.#state.cancelled = true;
    this.#recorder?.noteCancellation({ by: null, requestedAtMs: null, confirmedAtMs, tools, ...known });
  }

  #begin(firstKey: string, firstReplyAtMs: number): TaskRecorder {
    const { session } = this.#around;
    const atMs = Math.min(this.#state.startedAtMs ?? firstReplyAtMs, firstReplyAtMs);
    this.#state.start = importedStart(this.#origin(atMs), firstKey, atMs);
    this.#recorder = this.#recorderFor(this.#state.start);
    this.#recorder.noteOtherCost(session.unclaimedCostUsd);
    if (this.#state.resumed) this.#recorder.noteResume();
    session.unclaimedCostUsd = null;
    return this.#recorder;
  }

  #recorderFor(start: TaskStart, progress?: TaskProgress): TaskRecorder {
    const precedence = precedenceOf(this.#origin(start.atMs));
    const emit = (entry: Entry): void => {
      entry.record.precedence ??= precedence;
      this.#around.emit(entry);
    };
    return new TaskRecorder(start, emit, progress);
  }
}
