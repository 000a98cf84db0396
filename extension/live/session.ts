import type { AssistantMessage } from "@earendil-works/pi-ai";
import type {
  CompactionEntry,
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeCompactEvent,
  SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import type { Clock } from "../../core/common/clock.ts";
import { isoTime } from "../../core/common/time.ts";
import { DEADLINE_VARIABLE, deadlineOf } from "../../core/config/deadline.ts";
import { type Config, configReader, describeProblem } from "../../core/config/load.ts";
import { pathsIn } from "../../core/config/paths.ts";
import type { Effect } from "../../core/policy/events.ts";
import { nameOf } from "../../core/policy/fallback-offers.ts";
import type { PiRetrySettings } from "../../core/policy/pi-retry-settings.ts";
import type { Entry } from "../../core/recording/records.ts";
import { JournalWriter } from "../export/journal-writer.ts";
import { RefusedSummary } from "../fixes/refused-summary.ts";
import { RequestFixer } from "../fixes/request-fixer.ts";
import { selectedModel } from "../recording/models.ts";
import { SessionObserver } from "../recording/session-observer.ts";
import type { RecoveryContext } from "../recovery/context.ts";
import { Recovery } from "../recovery/recovery.ts";
import { resume } from "../recovery/resume.ts";
import { carryFileListsOn, SummaryCall } from "../recovery/summary.ts";
import { Alerts } from "../ui/alerts/alerts.ts";
import { watchChildren } from "../ui/child-waits.ts";
import { endNotice } from "../ui/end-notice.ts";
import type { HandledError } from "../ui/handled-error.ts";
import { LimitWarning } from "../ui/limit-warning.ts";
import type { Notifier } from "../ui/notifier.ts";
import { SessionTally } from "../ui/tally.ts";
import type { Host } from "./host.ts";
import { LiveTask } from "./live-task.ts";
import { offerToCarryOn, restoreState } from "./restart.ts";

/** All that we hold for one pi session. An SDK host may run many at once, so nothing lives at module level. */
export class Session implements RecoveryContext {
  readonly pi: ExtensionAPI;
  readonly host: Host;
  readonly clock: Clock;
  readonly record: SessionObserver;
  readonly recovery: Recovery;
  readonly fixer: RequestFixer;
  readonly tally = new SessionTally();
  readonly journal: JournalWriter;
  task?: LiveTask;
  /** The last task ended because its context was too long. */
  endedInOverflow = false;
  readonly #notifier: Notifier;
  readonly #alerts: Alerts;
  readonly #limitWarning: LimitWarning;
  readonly #ctx: ExtensionContext;
  readonly #readConfig: () => Config;
  readonly #reportedVersions = new Map<string, string>();
  readonly #refusedSummary = new RefusedSummary(this);
  #config: Config;
  #lastError?: HandledError;
  /** Ends what the footer is watching: the silence of a request, or the children that its tools start. */
  #stopWatching?: () => void;
  #quitting = false;
  /** What we would do if the compaction that pi is making after an overflow failed. */
  #summary?: SummaryCall;
  /** How the task that `resume` is starting takes up a wait that was interrupted. */
  #resuming?: "now" | "when_due";

  constructor(pi: ExtensionAPI, host: Host, clock: Clock, notifier: Notifier, ctx: ExtensionContext) {
    const paths = pathsIn(host.agentFolder);
    this.host = host;
    this.clock = clock;
    this.pi = pi;
    this.#notifier = notifier;
    this.#ctx = ctx;
    this.#readConfig = configReader(paths);
    this.#config = this.#readConfig();
    this.journal = new JournalWriter(paths.journal, (text) => this.warn(text));
    this.journal.start(paths, host.distFolder, this.#config.settings);
    this.record = new SessionObserver(this, ctx);
    this.fixer = new RequestFixer(pi, host, (work) => this.guarded(work));
    this.recovery = new Recovery(this, ctx);
    this.#alerts = new Alerts(this, (text) => this.warn(text));
    this.#limitWarning = new LimitWarning(this.record.limits, clock);
    this.#reportProblems();
  }

  /** The latest error of the session, for `/retries why`. */
  get lastError(): HandledError | undefined {
    return this.task?.lastError ?? this.#lastError;
  }

  config(): Config {
    return this.#config;
  }

  reloadConfig(): Config {
    this.#config = this.#readConfig();
    this.#reportProblems();
    return this.#config;
  }

  retrySettings(): PiRetrySettings {
    return this.pi.getSettings().retry ?? {};
  }

  deadlineAtMs(): number | undefined {
    return deadlineOf(this.#config.settings, process.env);
  }

  write(entry: Entry): void {
    if (entry.kind === "attempts") this.tally.addAttempt(entry.record);
    this.journal.write(entry);
  }

  tell(ctx: ExtensionContext, text: string, level: "info" | "warning"): void {
    this.#notifier.tell(ctx, `pi-retrace: ${text}`, level);
  }

  announce(effect: Effect, ctx: ExtensionContext): void {
    this.guarded(() => this.#alerts.noteEffect(effect, ctx));
  }

  warn(text: string): void {
    this.#notifier.warnOnce(this.#ctx, text, this.#quitting);
  }

  noteInSession(type: string, data?: object): void {
    this.pi.appendEntry(type, data);
  }

  guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#notifier.reportFault(this.#ctx, error);
    }
  }

  guardedHandler<Event, Result>(handler: (event: Event, ctx: ExtensionContext) => Promise<Result>) {
    return (event: Event, ctx: ExtensionContext): Promise<Result | undefined> =>
      handler(event, ctx).catch((error) => void this.#notifier.reportFault(ctx, error));
  }

  async open(atStartup: boolean, ctx: ExtensionContext): Promise<void> {
    const deadlineAtMs = this.deadlineAtMs();
    // Any pi that a tool starts inherits the deadline.
    if (deadlineAtMs !== undefined) process.env[DEADLINE_VARIABLE] = isoTime(deadlineAtMs);
    this.fixer.load(ctx);
    const saved = await restoreState(this.recovery, atStartup, ctx);
    // pi is still starting, and must not wait for the user's answer.
    if (saved) void this.guardedHandler(() => offerToCarryOn(saved, this, ctx))(undefined, ctx);
  }

  changeBranch(ctx: ExtensionContext): Promise<void> {
    this.fixer.load(ctx);
    return this.recovery.carryLoanToBranch(ctx);
  }

  changeModel(ctx: ExtensionContext): void {
    this.recovery.waiter.end("look");
    this.#limitWarning.update(selectedModel(ctx), ctx);
  }

  /** Starts a task that sends the unanswered call again. */
  resume(when: "now" | "when_due"): void {
    this.#resuming = when;
    resume(this.pi);
  }

  /** Before pi builds the system prompt, which names the model. */
  prepareTask(ctx: ExtensionContext): Promise<void> {
    return this.recovery.send({ type: "task", resumes: this.#resuming }, ctx);
  }

  async beginRun(ctx: ExtensionContext): Promise<void> {
    const record = this.record.beginRun(ctx);
    if (this.task) return;
    record.noteFirstFix(this.fixer.kindOnTrial);
    this.task = new LiveTask(record, this.recovery, this);
    this.recovery.task = this.task;
    this.#alerts.beginTask(record.recorder.start);
    // Older pi does not announce a task that an extension starts.
    if (this.#resuming) await this.prepareTask(ctx);
    this.#resuming = undefined;
  }

  async beginTurn(ctx: ExtensionContext): Promise<void> {
    this.#stopWatching?.();
    await this.task?.writeDueSummary(ctx);
    await this.recovery.beforeRequest(ctx);
    this.#alerts.endWait(ctx);
    this.#stopWatching = this.task?.beginTurn(ctx);
  }

  endReply(message: AssistantMessage, ctx: ExtensionContext): AssistantMessage | undefined {
    this.#stopWatching?.();
    this.#lastError = this.lastError;
    const edited = this.task?.endReply(message, ctx);
    this.guarded(() => this.#showReply(edited ?? message, ctx));
    return edited;
  }

  async beforeCompaction(
    event: SessionBeforeCompactEvent,
    ctx: ExtensionContext,
  ): Promise<SessionBeforeCompactResult | undefined> {
    const { reason, willRetry } = event;
    if (reason !== "manual" && this.recovery.skipsCompaction(reason === "overflow", ctx)) return { cancel: true };
    carryFileListsOn(event, ctx);
    const summary = new SummaryCall(event, this.recovery, this, this.task?.record.compactions, ctx);
    // pi's own request passes no hook of ours, so it would be refused for what a fix leaves out.
    if (this.#refusedSummary.takeOver() || this.fixer.editsPayloads(ctx)) {
      const compaction = await summary.write(event.signal);
      return compaction && { compaction };
    }
    this.#summary = reason === "overflow" && willRetry ? summary : undefined;
    return undefined;
  }

  /** With no `compaction`, pi's has failed. */
  async afterCompaction(compaction: CompactionEntry | undefined, ctx: ExtensionContext): Promise<void> {
    const summary = this.#summary;
    this.#summary = undefined;
    if (!summary) this.#refusedSummary.noteEnd(this.record.summaryFailure, !this.task, ctx);
    if (compaction) await this.recovery.send({ type: "compacted", costUsd: compaction.usage?.cost.total ?? 0 }, ctx);
    else if (summary) await this.task?.rescueCompaction(summary, ctx);
  }

  async settle(aborted: boolean, ctx: ExtensionContext, quitting = false): Promise<void> {
    const live = this.task;
    await live?.recordGoodReply(ctx);
    this.#lastError = this.lastError;
    this.task = undefined;
    this.endedInOverflow = live?.lastError?.step.kind === "compact";
    live?.close();
    this.#stopWatching?.();
    const task = this.record.endTask(aborted, ctx);
    await this.recovery.endTask(quitting || task?.cancelled_by === "signal", ctx);
    if (!live || !task) return;
    this.tally.add(task, this.record.lastBlockedMs);
    this.journal.flush(this.#config.settings);
    this.#alerts.endTask(task, live.lastError?.decided.classified, ctx);
    const notice = endNotice({
      task,
      lastError: live.lastError,
      compactionFailure: live.record.compactionFailure,
      hasUI: ctx.hasUI,
      redact: (text) => this.record.conversation.redact(text),
      otherModel: () =>
        nameOf(ctx.modelRegistry.getAvailable().find(({ provider }) => provider !== task.provider)) || undefined,
    });
    if (notice) this.tell(ctx, notice, "warning");
  }

  async close(ctx: ExtensionContext, quitting: boolean): Promise<void> {
    this.#quitting = quitting;
    // Older pi quits on a signal without settling the task.
    if (quitting && this.task) {
      this.task.record.abandon(ctx);
      await this.settle(true, ctx, true);
    }
    // When pi quits it aborts the wait itself. Ending it any sooner would let a held request out.
    if (!quitting) this.recovery.waiter.end("cancelled");
    this.#stopWatching?.();
    this.#limitWarning.close();
    this.fixer.close();
    this.record.close(ctx);
    const [unsent] = await Promise.all([this.journal.close(this.#config.settings), this.#alerts.close(quitting, ctx)]);
    if (unsent) this.#notifier.warnOnce(ctx, unsent, quitting);
  }

  #showReply(message: AssistantMessage, ctx: ExtensionContext): void {
    if (message.stopReason !== "error") this.#alerts.noteGoodReply();
    if (!ctx.hasUI) return;
    this.#limitWarning.update(message, ctx);
    if (message.stopReason === "toolUse")
      this.#stopWatching = watchChildren(this.record, ctx, this.clock, (wait) => this.#alerts.noteChildWait(wait, ctx));
  }

  #reportProblems(): void {
    for (const problem of this.#config.problems) {
      if (this.#reportedVersions.get(problem.file) === problem.version) continue;
      this.#reportedVersions.set(problem.file, problem.version);
      this.#notifier.warn(this.#ctx, describeProblem(problem));
      this.noteInSession("retry-rules-warning", { file: problem.file, faults: problem.faults });
      if (problem.ignored) this.record.recordIgnoredFile(problem.file, this.#ctx);
    }
  }
}
