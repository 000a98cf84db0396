import { basename } from "node:path";
import type { CompactionEntry, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { steadyClock } from "../../core/common/clock.ts";
import { randomHex } from "../../core/common/hash.ts";
import { isoTime } from "../../core/common/time.ts";
import { failureKind } from "../../core/errors/failure-kind.ts";
import { reportedCost } from "../../core/recording/cost.ts";
import { randomId } from "../../core/recording/identity.ts";
import { type Labels, makeRecord, type Task } from "../../core/recording/records.ts";
import type { TaskStart } from "../../core/recording/task-events.ts";
import { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { withLateCost } from "../../core/recording/totals.ts";
import { Conversation } from "./conversation.ts";
import { OtherCosts } from "./other-costs.ts";
import { obstacleToPrompt, recordSetupFailure, type SetupFailure } from "./setup-failure.ts";
import type { Surroundings } from "./surroundings.ts";
import { TaskRecord } from "./task-record.ts";
import { liveLabels, taskStart } from "./task-start.ts";

/** Records one pi session: its tasks, and what happens between them. */
export class SessionRecord {
  readonly conversation: Conversation;
  task?: TaskRecord;
  readonly #around: Surroundings;
  readonly #otherCosts: OtherCosts;
  #lastTask?: Task;
  /** A prompt that pi seems unable to send. It is forgotten if a run begins after all. */
  #doomedPrompt?: { start: TaskStart; failure: SetupFailure };

  constructor(around: Surroundings, ctx: ExtensionContext) {
    const earlier = ctx.sessionManager.getEntries();
    this.#around = around;
    this.conversation = new Conversation(earlier, around.host.agentFolder);
    this.#otherCosts = new OtherCosts(earlier);
  }

  notePrompt(ctx: ExtensionContext): void {
    if (this.task) return;
    this.#recordDoomedPrompt();
    const failure = obstacleToPrompt(ctx);
    if (failure) this.#doomedPrompt = { failure, start: taskStart(this.#around.clock.now(), this.#labels(ctx)) };
  }

  /** pi starts a new run for each retry and follow-up. Only the first starts a task. */
  beginRun(ctx: ExtensionContext): TaskRecord {
    if (!this.task) {
      this.#doomedPrompt = undefined;
      this.recordLateCosts(ctx);
      const clock = steadyClock(this.#around.clock);
      const recorder = new TaskRecorder(taskStart(clock.now(), this.#labels(ctx)), (entry) =>
        this.#around.write(entry),
      );
      this.task = new TaskRecord(recorder, clock, this.conversation, this.#around);
    }
    this.task.interruption.watch(ctx.signal);
    return this.task;
  }

  noteCompaction({ id, usage, summary }: CompactionEntry, ctx: ExtensionContext): void {
    this.conversation.noteCompaction(summary);
    if (this.task?.endCompaction(reportedCost(usage))) this.#otherCosts.leaveOut(id);
    this.recordLateCosts(ctx);
  }

  /** Returns the task as it was recorded; nothing if none was running. */
  endTask(aborted: boolean, ctx: ExtensionContext): Task | undefined {
    const { task } = this;
    if (!task) return undefined;
    this.task = undefined;
    task.recorder.noteOtherCost(this.#otherCosts.take(ctx.sessionManager.getEntries()));
    this.#lastTask = task.finish(aborted);
    return this.#lastTask;
  }

  /** What pi spends while idle, as on `/compact`, belongs to the task before. Without one, it waits for the next. */
  recordLateCosts(ctx: ExtensionContext): void {
    if (this.task || !this.#lastTask) return;
    const costUsd = this.#otherCosts.take(ctx.sessionManager.getEntries());
    if (costUsd === null) return;
    this.#lastTask = withLateCost(this.#lastTask, costUsd);
    this.#around.write({ kind: "tasks", record: this.#lastTask });
  }

  recordIgnoredFile(file: string, ctx: ExtensionContext): void {
    const nowMs = this.#around.clock.now();
    const span = { trace_id: randomHex(32), span_id: randomHex(16), parent_span_id: null, started_at: isoTime(nowMs) };
    const stage = "resource";
    const failure = { failure_id: randomId(nowMs), stage, failure_kind: failureKind({ stage }), name: basename(file) };
    this.#around.write({ kind: "failures", record: makeRecord("failures", this.#labels(ctx), span, failure) });
  }

  close(ctx: ExtensionContext): void {
    this.conversation.close();
    this.#recordDoomedPrompt();
    this.recordLateCosts(ctx);
  }

  #recordDoomedPrompt(): void {
    const doomed = this.#doomedPrompt;
    this.#doomedPrompt = undefined;
    if (doomed) recordSetupFailure(doomed.start, doomed.failure, (entry) => this.#around.write(entry));
  }

  #labels({ sessionManager, cwd }: ExtensionContext): Partial<Labels> {
    return liveLabels(sessionManager.getSessionId(), cwd, this.#around.config().settings);
  }
}
