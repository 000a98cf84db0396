import { hostname } from "node:os";
import { basename } from "node:path";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Config, type ConfigProblem, configReader, describeProblem } from "../config/load.ts";
import { pathsIn } from "../config/paths.ts";
import { ciRepository } from "../config/settings.ts";
import { failureKind } from "../recording/classify.ts";
import { randomHex, randomId } from "../recording/identity.ts";
import { isoTime, type Labels, type Task } from "../recording/records.ts";
import { TaskRecorder } from "../recording/task-recorder.ts";
import type { PiRetrySettings } from "../rules/pi-retry-settings.ts";
import { parseTraceparent } from "../spans/tracer.ts";
import { endNotice } from "../ui/end-notice.ts";
import type { Notifier } from "../ui/notifier.ts";
import { SessionTally } from "../ui/tally.ts";
import { Conversation } from "./conversation.ts";
import type { Host } from "./host.ts";
import { type JudgedError, LiveTask, type Surroundings } from "./live-task.ts";
import { SpanSink } from "./span-sink.ts";

/** All that we hold for one pi session. An SDK host may run many at once, so nothing lives at module level. */
export class Session implements Surroundings {
  readonly host: Host;
  readonly conversation = new Conversation();
  readonly tally = new SessionTally();
  readonly sink: SpanSink;
  task?: LiveTask;
  /** The latest error of the session, for `/retries why`. */
  lastError?: JudgedError;
  readonly #pi: ExtensionAPI;
  readonly #notifier: Notifier;
  readonly #ctx: ExtensionContext;
  readonly #readConfig: () => Config;
  readonly #reportedVersions = new Map<string, string>();
  #config: Config;

  constructor(pi: ExtensionAPI, host: Host, notifier: Notifier, ctx: ExtensionContext) {
    const paths = pathsIn(host.agentFolder);
    this.host = host;
    this.#pi = pi;
    this.#notifier = notifier;
    this.#ctx = ctx;
    this.#readConfig = configReader(paths);
    this.#config = this.#readConfig();
    this.sink = new SpanSink(paths.journal, (text) => this.warn(text));
    this.sink.startExport(host.distFolder, this.#config.settings);
    this.#reportProblems();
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
    return this.#pi.getSettings().retry ?? {};
  }

  warn(text: string): void {
    this.#notifier.warnOnce(this.#ctx, text);
  }

  noteInSession(type: string, data?: object): void {
    this.#pi.appendEntry(type, data);
  }

  guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#notifier.reportFault(this.#ctx, error);
    }
  }

  /** pi starts a new run for each retry and follow-up; only the first starts a task. */
  beginRun(ctx: ExtensionContext): void {
    if (!this.task) {
      const parent = parseTraceparent(process.env.TRACEPARENT);
      const atMs = Date.now();
      const ids = { taskId: randomId(atMs), traceId: parent?.traceId ?? randomHex(32), spanId: randomHex(16) };
      const start = { ...ids, parentSpanId: parent?.spanId ?? null, atMs, labels: this.#labels() };
      this.task = new LiveTask(new TaskRecorder(start, (entry) => this.sink.write(entry)), this);
    }
    this.task.interruption.watch(ctx.signal);
  }

  recordReply(ctx: ExtensionContext): void {
    this.task?.recordReply(ctx);
    this.lastError = this.task?.lastError ?? this.lastError;
  }

  settle(aborted: boolean, ctx: ExtensionContext): void {
    const live = this.task;
    if (!live) return;
    this.task = undefined;
    const task: Task = live.settle(aborted);
    this.tally.add(task);
    this.sink.flush(this.#config.settings);
    const notice = live.lastError && endNotice(task, live.lastError, this.#config.settings);
    if (notice) this.#notifier.tell(ctx, `pi-retrace: ${notice}`, "warning");
  }

  async close(ctx: ExtensionContext, quitting: boolean): Promise<void> {
    // Older pi quits on a signal without settling the task.
    if (quitting && this.task) {
      this.task.abandon(ctx);
      this.settle(true, ctx);
    }
    const unsent = await this.sink.close(this.#config.settings);
    if (unsent) this.#notifier.warnOnce(ctx, unsent, quitting);
  }

  #labels(): Labels {
    const { project, team } = this.#config.settings;
    return {
      session_id: this.#ctx.sessionManager.getSessionId(),
      project: project ?? ciRepository(process.env) ?? basename(this.#ctx.cwd),
      team: team ?? null,
      host: hostname(),
      source: "live",
    };
  }

  #reportProblems(): void {
    for (const problem of this.#config.problems) {
      if (this.#reportedVersions.get(problem.file) === problem.version) continue;
      this.#reportedVersions.set(problem.file, problem.version);
      this.#notifier.warn(this.#ctx, describeProblem(problem));
      this.noteInSession("retry-rules-warning", { file: problem.file, faults: problem.faults });
      if (problem.ignored) this.#recordProblem(problem);
    }
  }

  #recordProblem({ file }: ConfigProblem): void {
    const nowMs = Date.now();
    const span = { trace_id: randomHex(32), span_id: randomHex(16), parent_span_id: null, started_at: isoTime(nowMs) };
    const noTask = {
      task_id: null,
      task_started_at: null,
      attempt_id: null,
      tool_call_id: null,
      provider: null,
      model: null,
      duration_ms: null,
    };
    const failure = {
      failure_id: randomId(nowMs),
      stage: "resource",
      failure_kind: failureKind({ stage: "resource" }),
      name: basename(file),
    };
    this.sink.write({ kind: "failures", record: { ...this.#labels(), ...span, ...noTask, ...failure, revision: 1 } });
  }
}
