// The OpenTelemetry metrics of one pi session, made from the same records as its spans.
import type { Attributes, Counter, Histogram, Meter } from "@opentelemetry/api";
import { type Episode, type EpisodeTask, episodesOf, isDelayStage } from "../recording/episodes.ts";
import type { Attempt, Entry, Failure, Task } from "../recording/records.ts";
import { CONVENTION } from "../spans/attributes.ts";
import { describeEntry } from "../spans/describe.ts";

/** Users name their own models and reasons. Past this many values of a label, any further one is `other`. */
const MAX_LABEL_VALUES = 30;
/** The conventions' own bucket boundaries. */
const SECONDS = Array.from({ length: 14 }, (_, power) => 0.01 * 2 ** power);
const TOKENS = Array.from({ length: 14 }, (_, power) => 4 ** power);

const LABEL = {
  provider: "retrace.provider",
  model: "retrace.model",
  outcome: "retrace.outcome",
  trigger: "retrace.trigger",
  reason: "retrace.reason",
} as const;

type Labels = Partial<Record<keyof typeof LABEL, string | null>>;

type MeasuredTask = EpisodeTask<Attempt> & { failures: Failure[] };

function createInstruments(meter: Meter) {
  const counter = (name: string, unit: string, description: string): Counter =>
    meter.createCounter(`retrace.${name}`, { unit, description });
  const histogram = (name: string, unit: string, buckets: number[], description: string): Histogram =>
    meter.createHistogram(`gen_ai.client.${name}`, {
      unit,
      description,
      advice: { explicitBucketBoundaries: buckets },
    });
  return {
    tasks: counter("tasks", "{task}", "Tasks that have ended."),
    attempts: counter("attempts", "{attempt}", "Requests to a model."),
    retries: counter("retries", "{attempt}", "Attempts that repeated another, by the error that caused them."),
    lost: counter("lost_time", "s", "Time that tasks lost to failed attempts, waits and overflow compaction."),
    blocked: counter("blocked_time", "s", "Time from a failed attempt to the next good one, across tasks."),
    idle: counter("idle_time", "s", "The part of the blocked time in which pi had given up and nobody had come back."),
    duration: histogram("operation.duration", "s", SECONDS, "The length of an attempt."),
    firstChunk: histogram("operation.time_to_first_chunk", "s", SECONDS, "From a request to its first output."),
    tokens: histogram("token.usage", "{token}", TOKENS, "Tokens of an attempt. Input includes cached tokens."),
  };
}

export class Instruments {
  readonly #instruments: ReturnType<typeof createInstruments>;
  readonly #labelValues = new Map<string, Set<unknown>>();
  #attemptsOfTask: Attempt[] = [];
  #delaysOfTask: Failure[] = [];
  #lastTaskId?: string;
  /** The tasks since the session was last unblocked, and how much of each share in their episodes has been counted. */
  #blockedTasks: MeasuredTask[] = [];
  readonly #countedShares = new Map<string, { blockedMs: number; idleMs: number }>();

  constructor(meter: Meter) {
    this.#instruments = createInstruments(meter);
  }

  /** The latest attempt or task is written again when more becomes known of it, and counts only the first time. */
  measure({ kind, record }: Entry): void {
    if (kind === "attempts" && record.attempt_id !== this.#attemptsOfTask.at(-1)?.attempt_id) {
      this.#attemptsOfTask.push(record);
      this.#measureAttempt(record);
      this.#measureOperation(record);
    } else if (kind === "failures" && record.task_id !== null && isDelayStage(record.stage)) {
      this.#delaysOfTask.push(record);
    } else if (kind === "tasks" && record.outcome !== "unfinished" && record.task_id !== this.#lastTaskId) {
      this.#lastTaskId = record.task_id;
      this.#measureTask(record);
      this.#measureEpisodes({ ...record, attempts: this.#attemptsOfTask, failures: this.#delaysOfTask });
      this.#delaysOfTask = [];
      this.#attemptsOfTask = [];
    }
  }

  #measureAttempt(attempt: Attempt): void {
    const { provider, model, outcome, trigger, reason, cause_provider, cause_model, cause_reason } = attempt;
    const ownReason = outcome === "error" ? (reason ?? "unknown") : null;
    this.#instruments.attempts.add(1, this.#labels({ provider, model, outcome, trigger, reason: ownReason }));
    if (trigger === "initial") return;
    const cause = {
      provider: cause_provider ?? provider,
      model: cause_model ?? model,
      reason: cause_reason ?? "unknown",
    };
    this.#instruments.retries.add(1, this.#labels({ ...cause, outcome, trigger }));
  }

  #measureOperation(attempt: Attempt): void {
    const { duration, firstChunk, tokens } = this.#instruments;
    const { attributes: span } = describeEntry({ kind: "attempts", record: attempt });
    const pick = (...names: string[]): Attributes => this.#bounded(names.map((name) => [name, span[name]]));
    const labels = pick(CONVENTION.operation, CONVENTION.provider, CONVENTION.model);
    if (attempt.duration_ms !== null)
      duration.record(attempt.duration_ms / 1000, { ...labels, ...pick(CONVENTION.errorType) });
    if (attempt.ttft_ms !== null) firstChunk.record(attempt.ttft_ms / 1000, labels);
    for (const [type, count] of Object.entries({
      input: span[CONVENTION.inputTokens],
      output: attempt.output_tokens,
    })) {
      if (typeof count === "number") tokens.record(count, { ...labels, [CONVENTION.tokenType]: type });
    }
  }

  #measureTask({ provider, model, outcome, lost_ms }: Task): void {
    this.#instruments.tasks.add(1, this.#labels({ provider, model, outcome }));
    if (lost_ms > 0) this.#instruments.lost.add(lost_ms / 1000, this.#labels({ outcome }));
  }

  /** An episode can go on into later tasks, so each task's end counts what its episodes have grown by. */
  #measureEpisodes(task: MeasuredTask): void {
    this.#blockedTasks.push(task);
    const episodes = episodesOf(this.#blockedTasks);
    for (const episode of episodes) this.#measureGrowth(episode);
    if (episodes.at(-1)?.endedBy === null && episodes.at(-1)?.lastTask === task) return;
    this.#blockedTasks = [];
    this.#countedShares.clear();
  }

  #measureGrowth({ id, firstError, shares }: Episode<MeasuredTask>): void {
    for (const [index, share] of shares.entries()) {
      const key = `${id} ${index}`;
      const counted = this.#countedShares.get(key) ?? { blockedMs: 0, idleMs: 0 };
      const labels = this.#labels({
        provider: share.provider,
        model: share.model,
        reason: firstError.reason ?? "unknown",
      });
      this.#instruments.blocked.add((share.blockedMs - counted.blockedMs) / 1000, labels);
      this.#instruments.idle.add((share.idleMs - counted.idleMs) / 1000, labels);
      this.#countedShares.set(key, share);
    }
  }

  #labels(labels: Labels): Attributes {
    return this.#bounded(Object.entries(labels).map(([name, value]) => [LABEL[name as keyof Labels], value]));
  }

  #bounded(labels: [name: string, value: unknown][]): Attributes {
    const attributes: Attributes = {};
    for (const [name, value] of labels) {
      if (value == null) continue;
      const seen = this.#labelValues.get(name) ?? new Set();
      if (seen.size < MAX_LABEL_VALUES) this.#labelValues.set(name, seen.add(value));
      attributes[name] = seen.has(value) ? String(value) : "other";
    }
    return attributes;
  }
}
