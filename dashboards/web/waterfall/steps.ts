// Puts a task's attempts, waits, episodes and other failures in the order in which the waterfall shows them.
import { endOf, startOf } from "../../../core/common/time.ts";
import type { Attempt, Episode, Failure, TaskDetail } from "../data/rows.ts";

export type Step = { startMs: number; lengthMs: number } & (
  | { kind: "attempt"; attempt: Attempt; callNo: number; previous?: Attempt; repeat?: Attempt }
  /** `before` is the attempt that the wait led to, and `until` the end of one that is under way. */
  | { kind: "wait"; before?: Attempt; until?: string | null }
  | { kind: "failure"; failure: Failure }
  | { kind: "episode"; episode: Episode }
  | { kind: "folded"; attempts: number }
);

const timingOf = (row: { started_at: string; duration_ms: number | null }): Pick<Step, "startMs" | "lengthMs"> => ({
  startMs: startOf(row),
  lengthMs: row.duration_ms ?? 0,
});

/** A wait that was cancelled, or is still under way, led to no attempt. Only the task knows of it. */
function lastWait({ task, attempts, ending }: TaskDetail): Step[] {
  if (attempts.length < task.attempts) return [];
  const last = attempts.at(-1);
  // A task that joins another's wait has yet to make an attempt.
  const startMs = last ? endOf(last) : startOf(task);
  const lengthMs = ending.waiting_until
    ? Date.parse(ending.waiting_until) - startMs
    : attempts.reduce((left, attempt) => left - (attempt.wait_ms ?? 0), task.wait_ms);
  return lengthMs > 0 ? [{ kind: "wait", startMs, lengthMs, until: ending.waiting_until }] : [];
}

const overlap = (a: Step, b: Step): boolean => a.startMs < b.startMs + b.lengthMs && b.startMs < a.startMs + a.lengthMs;

export function stepsOf(detail: TaskDetail): Step[] {
  const { attempts, failures, episodes } = detail;
  const callNumbers = new Map([...new Set(attempts.map(({ call_id }) => call_id))].map((id, index) => [id, index + 1]));
  const ofAttempts = attempts.flatMap((attempt, index): Step[] => {
    const { call_id, wait_ms } = attempt;
    const step: Step = {
      kind: "attempt",
      ...timingOf(attempt),
      attempt,
      callNo: callNumbers.get(call_id) ?? 0,
      previous: attempts[index - 1],
      repeat: attempts[index + 1]?.call_id === call_id ? attempts[index + 1] : undefined,
    };
    return wait_ms
      ? [{ kind: "wait", startMs: step.startMs - wait_ms, lengthMs: wait_ms, before: attempt }, step]
      : [step];
  });
  const ofLastWait = lastWait(detail);
  const waits = [...ofAttempts, ...ofLastWait].filter(({ kind }) => kind === "wait");
  // A shared wait is stored as a failure too, and is drawn once.
  const ofFailures = failures.flatMap((failure): Step[] => {
    const step: Step = { kind: "failure", ...timingOf(failure), failure };
    if (failure.stage !== "wait") return [step];
    return waits.some((wait) => overlap(wait, step)) ? [] : [{ kind: "wait", ...timingOf(failure) }];
  });
  // The sort is stable, so an episode comes before the attempt that began it.
  return [
    ...episodes.map(
      (episode): Step => ({
        kind: "episode",
        startMs: startOf(episode),
        lengthMs: episode.blocked_ms + episode.overlap_ms,
        episode,
      }),
    ),
    ...ofAttempts,
    ...ofFailures,
    ...ofLastWait,
  ].sort((a, b) => a.startMs - b.startMs);
}

const isUneventful = (step: Step): boolean =>
  step.kind === "attempt" &&
  step.attempt.outcome === "ok" &&
  step.attempt.trigger === "initial" &&
  !step.attempt.no_answer &&
  !step.attempt.cut_off_calls;

/** Each run of calls that succeeded at the first try becomes one step. */
export function foldGoodAttempts(steps: Step[]): Step[] {
  const kept: Step[] = [];
  for (const step of steps) {
    const last = kept.at(-1);
    if (!isUneventful(step)) kept.push(step);
    else if (last?.kind !== "folded")
      kept.push({ kind: "folded", startMs: step.startMs, lengthMs: step.lengthMs, attempts: 1 });
    else Object.assign(last, { attempts: last.attempts + 1, lengthMs: step.startMs + step.lengthMs - last.startMs });
  }
  return kept;
}
