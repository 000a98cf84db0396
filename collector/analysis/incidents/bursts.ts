// The second step of finding incidents: in one window's attempts, find the bursts of errors that chance does not explain.

import { groupsOf } from "../../../core/common/lists.ts";
import { endOf, MINUTE_MS, startOf } from "../../../core/common/time.ts";
import type { ErrorClass } from "../../../core/rules/classification.ts";
import { storedClassification } from "../../../core/rules/stored-classification.ts";
import { sessionKeyOf } from "../../store/derived/session-tasks.ts";
import { type AttemptRow, classOf, gotNoAnswer, isError } from "../attempt.ts";
import { clusters, type TimeRange } from "../time-ranges.ts";

/** A burst must be e^14 times, or about a million times, likelier with a failing provider than with a usual one. */
const EVIDENCE_NEEDED = 14;
/** A retry that fails says little more than the first error did, since errors cluster by chance too. */
const EVIDENCE_OF_FAILED_RETRY = 0.5;
/** One session's errors in a row are enough alone if they outlast pi's default retries, and are this unlikely. */
const LONG_RUN = { errors: 6, chance: 1e-5 };
/** A burst is over after this long with good replies and no error, or with no request at all. */
const QUIET_MS = 10 * MINUTE_MS;
const UNOBSERVED_MS = 6 * 60 * MINUTE_MS;
/** A cap that is over sooner than this is no incident, and bursts this close together are one. */
const BRIEF_MS = 5 * MINUTE_MS;

/** Any other class is a fault of the request or of the set-up, and says nothing of the provider's health. */
const FAILURES: ErrorClass[] = ["transient", "throttle", "unknown"];
const LIMITS: ErrorClass[] = ["cap", "balance"];

export interface Burst extends TimeRange {
  /** In order of time, and never empty. */
  errors: AttemptRow[];
}

interface Rise {
  attempts: AttemptRow[];
  evidence: number;
}

/** A call that comes here from another provider's error is no retry of this one's. */
function firstTriesAmong(attempts: AttemptRow[]): Set<AttemptRow> {
  const firstOfEachCall = groupsOf(attempts, ({ call_id }) => call_id).map(([first]) => first);
  const arrivals = new Set(firstOfEachCall.filter((attempt) => attempt?.trigger === "fallback"));
  return new Set(attempts.filter((attempt) => attempt.attempt_no === 1 || arrivals.has(attempt)));
}

/**
 * A cumulative-sum test. Each error adds to the evidence that the provider is failing, and each good reply takes from
 * it. A rise runs from the error that lifts the sum above zero to the error at which the sum is highest.
 */
function* rises(attempts: AttemptRow[], usualRate: number): Generator<Rise> {
  const failingRate = (1 + usualRate) / 2;
  const firstTries = firstTriesAmong(attempts);
  const weightOf = (attempt: AttemptRow): number => {
    if (!isError(attempt)) return Math.log((1 - failingRate) / (1 - usualRate));
    return firstTries.has(attempt) ? Math.log(failingRate / usualRate) : EVIDENCE_OF_FAILED_RETRY;
  };
  for (let first = 0; first < attempts.length; first++) {
    let [total, highest, peak, lastError] = [0, 0, first, first];
    for (let index = first; index < attempts.length; index++) {
      const attempt = attempts[index] as AttemptRow;
      const sinceErrorMs = startOf(attempt) - endOf(attempts[lastError] as AttemptRow);
      if (sinceErrorMs > (index > lastError + 1 ? QUIET_MS : UNOBSERVED_MS)) break;
      total += weightOf(attempt);
      if (total <= Math.max(0, highest - EVIDENCE_NEEDED)) break;
      if (isError(attempt)) lastError = index;
      if (total > highest) [highest, peak] = [total, index];
    }
    if (highest > 0) yield { attempts: attempts.slice(first, peak + 1), evidence: highest };
    first = peak;
  }
}

/** Whether one session failed again and again, while no other among these attempts got a reply. */
function hasLongRun(attempts: AttemptRow[], usualRate: number): boolean {
  const needed = Math.max(LONG_RUN.errors, Math.log(LONG_RUN.chance) / Math.log(usualRate));
  const runs = new Map<string, number>();
  return attempts.some((attempt) => {
    if (!isError(attempt)) runs.clear();
    else runs.set(sessionKeyOf(attempt), (runs.get(sessionKeyOf(attempt)) ?? 0) + 1);
    return (runs.get(sessionKeyOf(attempt)) ?? 0) >= needed;
  });
}

export function burstOf(errors: AttemptRow[]): Burst {
  // The end is exclusive, and must lie after an error that took no time.
  const endMs = errors.reduce((latest, error) => Math.max(latest, endOf(error), startOf(error) + 1), 0);
  return { startMs: startOf(errors[0] as AttemptRow), endMs, errors };
}

/** One model or one machine can fail while the others hide it, so each is also tested by itself. */
function failingBursts(attempts: AttemptRow[], classes: ErrorClass[], usualRate: number): Burst[] {
  const counted = attempts.filter((attempt) => !isError(attempt) || classes.includes(classOf(attempt)));
  // A machine can have a network and a key of its own. The provider's other errors are the same for every machine.
  const ofMachines = counted.filter(
    (attempt) => !isError(attempt) || gotNoAnswer(attempt) || classOf(attempt) !== "transient",
  );
  return [counted, ...groupsOf(counted, ({ model }) => model), ...groupsOf(ofMachines, ({ host }) => host)]
    .flatMap((scope) => [...rises(scope, usualRate)])
    .filter((rise) => rise.evidence >= EVIDENCE_NEEDED || hasLongRun(rise.attempts, usualRate))
    .map((rise) => burstOf(rise.attempts.filter(isError)));
}

function knownResetOf(error: AttemptRow): number | null {
  const { resetsAtMs, resetZoneKnown } = storedClassification(error);
  return resetZoneKnown ? resetsAtMs : null;
}

/** One error is proof enough of a cap, which lasts until its reset or until that model answers that machine again. */
function cappedBursts(attempts: AttemptRow[]): Burst[] {
  return groupsOf(attempts, ({ host, model }) => JSON.stringify([host, model])).flatMap((scope) => {
    let nextReplyMs = Number.POSITIVE_INFINITY;
    return scope.toReversed().flatMap((attempt) => {
      if (!isError(attempt)) nextReplyMs = startOf(attempt);
      if (!isError(attempt) || classOf(attempt) !== "cap") return [];
      const resetMs = knownResetOf(attempt);
      const overByMs = Math.min(nextReplyMs, resetMs ?? nextReplyMs);
      if (overByMs - startOf(attempt) < BRIEF_MS) return [];
      return { ...burstOf([attempt]), ...(resetMs !== null && { endMs: overByMs }) };
    });
  });
}

/** One model's cap errors with no good reply or reset between them are one cap, however long nobody tried. */
function unbrokenCaps(attempts: AttemptRow[]): Burst[] {
  const runs: AttemptRow[][] = [[]];
  for (const attempt of attempts) {
    const previous = runs.at(-1)?.at(-1);
    const hasReset = previous && (knownResetOf(previous) ?? Number.POSITIVE_INFINITY) <= startOf(attempt);
    if (previous && (hasReset || !isError(attempt))) runs.push([]);
    if (isError(attempt) && classOf(attempt) === "cap") runs.at(-1)?.push(attempt);
  }
  return runs
    .filter((run) => run.length > 1)
    .map(burstOf)
    .filter(({ startMs, endMs }) => endMs - startMs >= BRIEF_MS);
}

/** `attempts` are one provider's, in order of time, each with the outcome `ok` or `error`. */
export function burstsIn(attempts: AttemptRow[], usualRate: number): Burst[] {
  return [
    ...failingBursts(attempts, FAILURES, usualRate),
    ...failingBursts(attempts, LIMITS, usualRate),
    ...cappedBursts(attempts),
    ...groupsOf(attempts, ({ model }) => model).flatMap(unbrokenCaps),
  ];
}

export const isLimit = ({ errors }: Burst): boolean => LIMITS.includes(classOf(errors[0] as AttemptRow));

/** Joins one provider's bursts that tell of the same trouble. An outage during a cap stays apart from it. */
export function joinBursts(bursts: Burst[]): Burst[] {
  return groupsOf(bursts, isLimit)
    .flatMap((alike) => clusters(alike, BRIEF_MS))
    .map(({ startMs, endMs, parts }) => ({
      startMs,
      endMs,
      errors: [...new Set(parts.flatMap((part) => part.errors))].sort((a, b) => startOf(a) - startOf(b)),
    }));
}
