// An episode is what the user felt of a failure: it runs from the start of a failed attempt to the start of the next
// good one in the same session, across tasks. A shared wait or a summary's failure holds the user up in the same way.
import { sum } from "../common/lists.ts";
import { endOf, isoTime } from "../common/time.ts";
import type { Attempt, Failure, Task } from "./records.ts";

/** An episode that nobody has come back to for this long is abandoned. */
export const ABANDONED_AFTER_MS = 12 * 3_600_000;

export type EndedBy = "retry" | "recovery" | "fallback" | "fix" | "extension" | "user" | "model_switch" | "cancelled";

export type EpisodeAttempt = Pick<
  Attempt,
  "started_at" | "duration_ms" | "outcome" | "trigger" | "provider" | "model" | "next_attempt_at"
> &
  Partial<Pick<Attempt, "attempt_id" | "on_fallback" | "fix">>;

/** The stages of the failures that hold a task up without being attempts. */
export const DELAY_STAGES = ["wait", "compaction"] as const;

export const isDelayStage = (stage: string): boolean => (DELAY_STAGES as readonly string[]).includes(stage);

export type EpisodeDelay = Pick<Failure, "failure_id" | "stage" | "started_at" | "duration_ms" | "provider" | "model">;

/** A task with its attempts and its failures of the `DELAY_STAGES`, each in order of time. */
export interface EpisodeTask<A extends EpisodeAttempt = EpisodeAttempt>
  extends Pick<Task, "started_at" | "duration_ms" | "outcome"> {
  attempts: readonly A[];
  failures?: readonly EpisodeDelay[];
}

type Step<T extends EpisodeTask> =
  T["attempts"][number] | (T extends { failures: readonly (infer F extends EpisodeDelay)[] } ? F : never);

const isDelay = (step: EpisodeAttempt | EpisodeDelay): step is EpisodeDelay => "failure_id" in step;

/** The time from a model's failure until the next attempt is that model's share of the episode. */
export interface Share extends Pick<Attempt, "provider" | "model"> {
  /** The start of that model's first error in the episode. */
  failedAt: string;
  blockedMs: number;
  idleMs: number;
}

type ModelOf = Pick<Attempt, "provider" | "model">;

const sameModel = (one: ModelOf, other: ModelOf): boolean =>
  one.provider === other.provider && one.model === other.model;

/** In order of credit. A call that needed one of these would have been lost to pi's own loop. */
const RESCUERS = ["fallback", "fix", "recovery", "extension"] as const;

export class Episode<T extends EpisodeTask> {
  readonly firstError: Step<T>;
  readonly firstTask: T;
  lastTask: T;
  tasks = 1;
  failedAttempts = 0;
  /** In order of each model's first failure. */
  readonly shares: Share[] = [];
  /** Null if nothing has ended it: it is open until `deadlineMs`, and abandoned after that. */
  endedBy: EndedBy | null = null;
  /** Its end. If nothing has ended it, the moment at which pi gave up or was last seen. */
  untilMs: number;
  deadlineMs = 0;
  #share!: Share;
  #lastError: EpisodeAttempt | EpisodeDelay;
  /** The triggers since the user last spoke. */
  #triggers: string[] = [];

  constructor(task: T, error: Step<T>) {
    this.firstTask = this.lastTask = task;
    this.firstError = this.#lastError = error;
    this.untilMs = Date.parse(error.started_at);
    this.#charge(error);
  }

  get id(): string {
    const error: EpisodeAttempt | EpisodeDelay = this.firstError;
    return isDelay(error) ? error.failure_id : (error.attempt_id ?? "");
  }

  get blockedMs(): number {
    return this.untilMs - Date.parse(this.firstError.started_at);
  }

  get idleMs(): number {
    return sum(this.shares, (share) => share.idleMs);
  }

  /** Each further task took a prompt from the user. */
  get manualResumes(): number {
    return this.tasks - 1;
  }

  /** The next step of the current task. */
  add(step: EpisodeAttempt | EpisodeDelay): void {
    if (isDelay(step)) {
      this.#advance(Date.parse(step.started_at));
      this.#charge(step);
    } else if (this.failedAttempts === 0 && step.outcome === "ok") this.#endWithDelay();
    else this.#addAttempt(step);
  }

  #addAttempt(attempt: EpisodeAttempt): void {
    // A call's first attempt has a fix if `/retries fix` sent it.
    if (attempt.trigger === "initial") this.#triggers = attempt.fix ? ["fix"] : [];
    else this.#triggers.push(attempt.trigger);
    this.#advance(Date.parse(attempt.started_at));
    if (attempt.outcome === "error") this.#charge(attempt);
    else if (attempt.outcome === "cancelled") this.#end("cancelled", endOf(attempt));
    else this.#end(this.#creditFor(attempt), this.untilMs);
  }

  /** The current task has no more attempts. `next` is the task after it in the session. */
  leaveTask(next: T | undefined): void {
    const stoppedMs = Math.max(endOf(this.lastTask), endOf(this.#lastError));
    if (this.lastTask.outcome === "cancelled") {
      this.#end("cancelled", stoppedMs);
      return;
    }
    if (this.failedAttempts === 0) {
      this.#endWithDelay();
      return;
    }
    // Two processes can work in one session, so the next task may start before this one has stopped.
    const nextMs = next ? Date.parse(next.started_at) : Number.POSITIVE_INFINITY;
    this.#advance(Math.min(stoppedMs, nextMs));
    // A task that sleeps until a reset has not given up, however long the sleep.
    const asleep = this.lastTask.outcome === "unfinished" && !isDelay(this.#lastError);
    const wakesAt = asleep ? (this.#lastError as EpisodeAttempt).next_attempt_at : null;
    this.deadlineMs = Math.max(stoppedMs, wakesAt ? Date.parse(wakesAt) : 0) + ABANDONED_AFTER_MS;
    if (!next || nextMs > this.deadlineMs) return;
    this.#share.idleMs += this.#advance(nextMs);
    this.lastTask = next;
    this.tasks++;
    this.#triggers = [];
  }

  #charge(error: EpisodeAttempt | EpisodeDelay): void {
    const { provider, model, started_at: failedAt } = error;
    const known = this.shares.find((share) => sameModel(share, error));
    this.#share = known ?? { provider, model, failedAt, blockedMs: 0, idleMs: 0 };
    if (!known) this.shares.push(this.#share);
    this.#lastError = error;
    if (!isDelay(error)) this.failedAttempts++;
  }

  /** No attempt has failed, so the task went on as soon as the delay was over, whenever its next request left. */
  #endWithDelay(): void {
    const delay = this.#lastError;
    this.#end(isDelay(delay) && delay.stage === "wait" ? "recovery" : "retry", endOf(delay));
  }

  /** Returns by how much. Time never runs back, even if a clock did. */
  #advance(toMs: number): number {
    const passedMs = Math.max(0, toMs - this.untilMs);
    this.#share.blockedMs += passedMs;
    this.untilMs += passedMs;
    return passedMs;
  }

  #end(endedBy: EndedBy, atMs: number): void {
    this.#advance(atMs);
    this.endedBy = endedBy;
  }

  #creditFor(good: EpisodeAttempt): EndedBy {
    const isNewModel = !this.shares.some((share) => sameModel(share, good));
    const first: EpisodeAttempt | EpisodeDelay = this.firstError;
    const beganOnFallback = !isDelay(first) && Boolean(first.on_fallback);
    const switchedByUs = good.trigger === "fallback" || (good.trigger === "recovery" && beganOnFallback);
    if (isNewModel && !switchedByUs && good.trigger !== "extension") return "model_switch";
    // Rows from before `on_fallback` show a return to the user's own model only by its name.
    const onFallback = good.on_fallback || (!beganOnFallback && !sameModel(good, first));
    const credits = this.#triggers.map((trigger) => (trigger === "fallback" && !onFallback ? "recovery" : trigger));
    const rescuer = RESCUERS.find((trigger) => credits.includes(trigger));
    if (rescuer) return rescuer;
    return this.#triggers.length > 0 ? "retry" : "user";
  }
}

const SETTLED_OUTCOMES = new Set(["ok", "error", "cancelled"]);

/** A request that the adapter sent again by itself is neither good nor bad. It is the start of the attempt after it. */
function withoutResent<A extends EpisodeAttempt>(attempts: readonly A[]): A[] {
  let first: A | undefined;
  return attempts.flatMap((attempt) => {
    if (!SETTLED_OUTCOMES.has(attempt.outcome)) {
      first ??= attempt;
      return [];
    }
    if (!first) return attempt;
    const { started_at, trigger } = first;
    first = undefined;
    return { ...attempt, started_at, trigger, duration_ms: endOf(attempt) - Date.parse(started_at) };
  });
}

function stepsOf<T extends EpisodeTask>({ attempts, failures }: T): Step<T>[] {
  const settled: Step<T>[] = withoutResent(attempts);
  if (!failures?.length) return settled;
  // A shared wait of no length comes before the attempt that it held.
  return [...(failures as readonly Step<T>[]), ...settled].sort(
    (one, other) => Date.parse(one.started_at) - Date.parse(other.started_at),
  );
}

/** The episodes among consecutive tasks of one session. No episode may be open before the first of them. */
export function episodesOf<T extends EpisodeTask>(tasks: readonly T[]): Episode<T>[] {
  const episodes: Episode<T>[] = [];
  for (const [index, task] of tasks.entries()) {
    const running = (): Episode<T> | undefined => {
      const last = episodes.at(-1);
      return last?.endedBy === null && last.lastTask === task ? last : undefined;
    };
    for (const step of stepsOf(task)) {
      const episode = running();
      if (episode) episode.add(step);
      else if (isDelay(step) || step.outcome === "error") episodes.push(new Episode(task, step));
    }
    running()?.leaveTask(tasks[index + 1]);
  }
  return episodes;
}

/** The latest start of a task that could still change the episode. */
export function reachOf(episode: Episode<EpisodeTask>): string {
  return episode.endedBy ? episode.lastTask.started_at : isoTime(episode.deadlineMs);
}
