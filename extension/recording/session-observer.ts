import { basename, join } from "node:path";
import type {
  CompactionEntry,
  ExtensionContext,
  SessionBeforeCompactEvent,
  SessionBeforeTreeEvent,
} from "@earendil-works/pi-coding-agent";
import { type Clock, steadyClock } from "../../core/common/clock.ts";
import { randomHex } from "../../core/common/hash.ts";
import { sum } from "../../core/common/lists.ts";
import { isoTime } from "../../core/common/time.ts";
import { failureKind } from "../../core/errors/failure-kind.ts";
import { LimitTracker } from "../../core/limits/tracker.ts";
import { reportedCost } from "../../core/recording/cost.ts";
import { randomId } from "../../core/recording/identity.ts";
import { livenessOf } from "../../core/recording/liveness.ts";
import { sessionsFolderOf } from "../../core/recording/nearby-sessions.ts";
import { TASK_NOTE_ENTRY, type TaskNote } from "../../core/recording/notes.ts";
import { type Failure, type Labels, makeRecord, type Part, type Task } from "../../core/recording/records.ts";
import type { TaskStart } from "../../core/recording/task-events.ts";
import { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { killedTask, withLateCost } from "../../core/recording/totals.ts";
import { BlockedTime } from "./blocked-time.ts";
import { costOfChildren, coveredMs } from "./children.ts";
import { Conversation } from "./conversation.ts";
import { ErrorReader, type ErrorReading } from "./error-reader.ts";
import { selectedModel } from "./models.ts";
import { OtherCosts } from "./other-costs.ts";
import { obstacleToPrompt, recordSetupFailure, type SetupFailure } from "./setup-failure.ts";
import { Summary } from "./summary.ts";
import type { SessionParts, Surroundings } from "./surroundings.ts";
import { type TaskFile, TaskFiles } from "./task-files.ts";
import { TaskObserver } from "./task-observer.ts";
import { liveLabels, taskStart } from "./task-start.ts";

/** pi's own words before the error that a summary's request ended in. */
const COMPACTION_PREFIXES =
  /^(?:(?:Context overflow recovery|(?:Auto-c|C)ompaction|(?:Turn prefix s|S)ummarization) failed: )+/;
/** What is left when a sum of dollars is taken from the same sum, added in another order. */
const ROUNDING_USD = 1e-9;

/** Records one pi session: its tasks, and what happens between them. */
export class SessionObserver implements SessionParts {
  readonly around: Surroundings;
  readonly conversation: Conversation;
  readonly errors: ErrorReader;
  readonly limits = new LimitTracker();
  readonly otherCosts: OtherCosts;
  readonly files: TaskFiles;
  task?: TaskObserver;
  /** The summary that pi is writing, for a compaction or a branch. */
  summary?: Summary;
  /** Why the latest compaction failed, if it did. */
  summaryFailure?: ErrorReading;
  /** For how long the task that ended last, or any of its children, was blocked. */
  lastBlockedMs = 0;
  #blockedTime = new BlockedTime();
  #clock: Clock;
  #lastTask?: Task;
  #summarisingBranch = false;
  /** A prompt that pi seems unable to send. It is forgotten if a run begins after all. */
  #doomedPrompt?: { start: TaskStart; failure: SetupFailure };

  constructor(around: Surroundings, ctx: ExtensionContext) {
    const earlier = ctx.sessionManager.getEntries();
    this.around = around;
    this.conversation = new Conversation(earlier, around.host.agentFolder);
    this.errors = new ErrorReader(around, this.conversation, this.limits);
    this.otherCosts = new OtherCosts(earlier);
    this.files = new TaskFiles(around.host.agentFolder);
    this.#clock = around.clock;
    this.#closeKilled(this.files.of(ctx.sessionManager.getSessionId()));
  }

  notePrompt(ctx: ExtensionContext): void {
    if (this.task) return;
    this.#recordDoomedPrompt();
    this.#settleBranchSummary(ctx);
    const failure = obstacleToPrompt(ctx);
    if (failure) this.#doomedPrompt = { failure, start: this.#taskStart(ctx) };
  }

  /** pi starts a new run for each retry and follow-up. Only the first starts a task. */
  beginRun(ctx: ExtensionContext): TaskObserver {
    if (!this.task) {
      this.#doomedPrompt = undefined;
      this.#settleBranchSummary(ctx);
      this.recordLateCosts(ctx);
      this.#clock = steadyClock(this.around.clock);
      this.#blockedTime = new BlockedTime();
      const recorder = new TaskRecorder(this.#taskStart(ctx), (entry) => {
        this.#blockedTime.add(entry);
        this.around.write(entry);
      });
      this.task = new TaskObserver(recorder, this.#clock, this, ctx);
    }
    this.task.interruption.watch(ctx.signal);
    return this.task;
  }

  /** Returns the task as it was recorded; nothing if none was running. */
  endTask(aborted: boolean, ctx: ExtensionContext): Task | undefined {
    const observer = this.task;
    if (!observer) return undefined;
    this.task = undefined;
    const children = this.#collectChildren(observer.recorder.start.taskId);
    const [folder, sessionId] = [this.#sessionsFolder(ctx), ctx.sessionManager.getSessionId()];
    this.readNewEntries(ctx);
    const otherUsd = (this.otherCosts.take() ?? 0) - costOfChildren(observer.tools.paid, children, folder, sessionId);
    if (otherUsd > ROUNDING_USD) observer.recorder.noteOtherCost(otherUsd);
    const task = observer.finish(aborted);

    const blocked = [...this.#blockedTime.rangesOf(task), ...children.flatMap((child) => child.blocked ?? [])];
    if (task.parent_task_id) {
      const { spanId, parentSpanId } = observer.recorder.start;
      const ownUsd = sum([task.cost_usd, task.compaction_cost_usd, task.other_cost_usd], (usd) => usd ?? 0);
      this.files.post({
        task,
        spanId,
        parentSpanId,
        blocked,
        costUsd: ownUsd + sum(children, (child) => child.costUsd ?? 0),
      });
    }
    this.lastBlockedMs = coveredMs(blocked);
    this.#lastTask = task;
    return task;
  }

  /** The latest status of each child of the running task that is in one of our waits. */
  waitingChildren(): Task[] {
    const children = this.task ? this.files.of(this.task.recorder.start.taskId).map(({ task }) => task) : [];
    return children.filter((task) => livenessOf(task, this.around.clock.now()) === "waiting");
  }

  /** A cache refresh shows only as an entry in the session. */
  readNewEntries(ctx: ExtensionContext, leafId?: string | null): void {
    for (const entry of this.otherCosts.readNew(ctx, leafId)) {
      if (entry.type === "branch_summary") this.conversation.noteCompaction(entry.summary);
      if (entry.type === "usage" && entry.kind === "cache_warm")
        this.conversation.noteCacheRefresh(Date.parse(entry.timestamp));
    }
  }

  noteRequest(): void {
    this.summary?.noteRequest(this.#clock.now());
  }

  beginCompaction({ reason, willRetry, signal, preparation }: SessionBeforeCompactEvent, ctx: ExtensionContext): void {
    this.#settleBranchSummary(ctx);
    const inTwoParts =
      preparation?.isSplitTurn &&
      preparation.turnPrefixMessages.length > 0 &&
      preparation.messagesToSummarize.length > 0;
    this.summaryFailure = undefined;
    this.summary = new Summary(this.#clock.now(), signal, inTwoParts ? 2 : 1);
    this.task?.compactions.begin(reason === "overflow" && willRetry);
  }

  endCompaction({ usage, summary: text }: CompactionEntry, ctx: ExtensionContext): void {
    const summary = this.#takeSummary();
    this.conversation.noteCompaction(text);
    if (this.task) this.task.compactions.succeed(summary, reportedCost(usage));
    else this.#recordRetried("compaction", summary, ctx);
    this.recordLateCosts(ctx);
  }

  /** With no `errorMessage`, the compaction was cancelled. */
  failCompaction(errorMessage: string | undefined, ctx: ExtensionContext): void {
    const summary = this.#takeSummary();
    // pi also reports a failure when it does not try: the context still overflows after one compaction.
    if (!summary) return;
    const text = errorMessage?.replace(COMPACTION_PREFIXES, "");
    const failure = text === undefined ? undefined : this.errors.read({ text, ...selectedModel(ctx) });
    this.summaryFailure = failure;
    if (this.task) this.task.compactions.fail(summary, failure);
    else if (failure) {
      const duration_ms = this.#clock.now() - summary.startedAtMs;
      this.#recordSummaryFailure(
        summary.startedAtMs,
        { ...this.errors.diagnose(failure), stage: "compaction", duration_ms },
        ctx,
      );
    }
  }

  beginNavigation({ preparation, signal }: SessionBeforeTreeEvent, ctx: ExtensionContext): void {
    this.#settleBranchSummary(ctx);
    if (!preparation.userWantsSummary) return;
    this.summary = new Summary(this.#clock.now(), signal);
    this.#summarisingBranch = true;
  }

  endNavigation(oldLeafId: string | null, ctx: ExtensionContext): void {
    this.#recordRetried("branch_summary", this.#takeSummary(), ctx);
    this.recordLateCosts(ctx, oldLeafId);
    this.recordLateCosts(ctx);
  }

  /** What pi spends while idle, as on `/compact`, belongs to the task before. Without one, it waits for the next. */
  recordLateCosts(ctx: ExtensionContext, leafId?: string | null): void {
    this.readNewEntries(ctx, leafId);
    if (this.task || !this.#lastTask) return;
    const costUsd = this.otherCosts.take();
    if (costUsd === null) return;
    this.#lastTask = withLateCost(this.#lastTask, costUsd);
    this.around.write({ kind: "tasks", record: this.#lastTask });
  }

  recordIgnoredFile(file: string, ctx: ExtensionContext): void {
    const stage = "resource";
    this.#recordFailure(this.#clock.now(), { stage, failure_kind: failureKind({ stage }), name: basename(file) }, ctx);
  }

  close(ctx: ExtensionContext): void {
    this.#recordDoomedPrompt();
    this.#settleBranchSummary(ctx);
    this.recordLateCosts(ctx);
    this.task?.release();
    this.conversation.close();
  }

  /** A task that was killed in a wait could not record its end, so its parent does, or the next pi in its session. */
  #closeKilled(files: readonly TaskFile[]): void {
    for (const { task, ...spans } of files) {
      if (task.outcome !== "unfinished" || livenessOf(task, this.around.clock.now()) !== "gone") continue;
      this.around.write({ kind: "tasks", record: killedTask(task, spans) });
      this.files.remove(task);
    }
  }

  /** Takes what the task's children have left at their end, and names their sessions for an import. */
  #collectChildren(taskId: string): TaskFile[] {
    const files = this.files.of(taskId);
    this.#closeKilled(files);
    const ended = files.filter(({ task }) => task.outcome !== "unfinished");
    for (const { task } of ended) this.files.remove(task);
    const childSessions = files.flatMap(({ task }) => (task.session_file && task.session_id) || []);
    if (childSessions.length > 0) this.around.noteInSession(TASK_NOTE_ENTRY, { childSessions } satisfies TaskNote);
    return ended;
  }

  #takeSummary(): Summary | undefined {
    const { summary } = this;
    this.summary = undefined;
    this.#summarisingBranch = false;
    return summary;
  }

  /** pi tells an extension nothing of a branch summary that fails. It shows only in that something else comes next. */
  #settleBranchSummary(ctx: ExtensionContext): void {
    const summary = this.#summarisingBranch ? this.#takeSummary() : undefined;
    if (summary?.lastRequestAtMs === undefined) return;
    this.#recordRetried("branch_summary", summary, ctx);
    if (!summary.aborted) this.#recordSummaryFailure(summary.lastRequestAtMs, { stage: "branch_summary" }, ctx);
  }

  #recordRetried(stage: string, summary: Summary | undefined, ctx: ExtensionContext): void {
    for (const { startedAtMs, durationMs } of summary?.retried() ?? []) {
      this.#recordSummaryFailure(startedAtMs, { stage, duration_ms: durationMs }, ctx);
    }
  }

  #recordSummaryFailure(atMs: number, failure: Part<Failure>, ctx: ExtensionContext): void {
    const origin = selectedModel(ctx);
    this.#recordFailure(atMs, { failure_kind: "unknown", ...origin, name: origin.model, ...failure }, ctx);
  }

  /** One that belongs to no task. */
  #recordFailure(atMs: number, failure: Part<Failure>, ctx: ExtensionContext): void {
    const span = { trace_id: randomHex(32), span_id: randomHex(16), started_at: isoTime(atMs) };
    const record = makeRecord("failures", this.#labels(ctx), span, { failure_id: randomId(atMs) }, failure);
    this.around.write({ kind: "failures", record });
  }

  #recordDoomedPrompt(): void {
    const doomed = this.#doomedPrompt;
    this.#doomedPrompt = undefined;
    if (doomed) recordSetupFailure(doomed.start, doomed.failure, (entry) => this.around.write(entry));
  }

  #sessionsFolder({ sessionManager }: ExtensionContext): string {
    const file = sessionManager.getSessionFile();
    return file ? sessionsFolderOf(file) : join(this.around.host.agentFolder, "sessions");
  }

  #taskStart(ctx: ExtensionContext): TaskStart {
    const place = { folder: ctx.cwd, session_file: ctx.sessionManager.getSessionFile() };
    return taskStart(this.#clock.now(), this.#labels(ctx), place);
  }

  #labels({ sessionManager, cwd }: ExtensionContext): Partial<Labels> {
    return liveLabels(sessionManager.getSessionId(), cwd, this.around.config().settings);
  }
}
