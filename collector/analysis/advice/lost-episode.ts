// What the record says of one episode in which pi gave up: the calls that were lost, and when each model was down.
import { groupsOf, sum } from "../../../core/common/lists.ts";
import { endOf, startOf } from "../../../core/common/time.ts";
import { readError } from "../../../core/errors/provider-error.ts";
import { faultOf } from "../../../core/policy/cool-down.ts";
import { maxDelayMs, type PiRetrySettings } from "../../../core/policy/pi-retry-settings.ts";
import type { ClassifiedError, PolicySettings } from "../../../core/policy/step.ts";
import type { Attempt } from "../../../core/recording/records.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import type { Classification } from "../../../core/rules/classification.ts";
import { classify } from "../../../core/rules/classify.ts";
import { storedClassification } from "../../../core/rules/stored-classification.ts";
import { type AttemptRow, isError, modelOf } from "../attempt.ts";

type Decided = "wait_ms" | "retry_no" | "max_retries" | "mode" | "pi_action" | "decision" | "next_step";

/** The columns of the view `attempts` that a replay reads. */
export type ReplayRow = AttemptRow & Pick<Attempt, Decided | "error_text">;

export interface SeenError {
  row: ReplayRow;
  startMs: number;
  durationMs: number;
  error: ClassifiedError;
}

/** A request fails up to `downUntilMs`, and succeeds from `backByMs`. Of the time between, nothing is known. */
export interface Outlook {
  /** In order of time. */
  errors: SeenError[];
  /** Infinite if the fault needed a person, so that no wait would have outlasted it. */
  downUntilMs: number;
  /** Infinite if the model was never seen to answer again. */
  backByMs: number;
}

export interface LostCall {
  taskId: string;
  /** As `provider/model`. */
  model: string;
  first: SeenError;
  /** Those of that model, in order of time. */
  errors: SeenError[];
}

export interface LostEpisode {
  /** In order of time, and never empty. */
  calls: LostCall[];
  /** For each model that failed or answered in the episode. */
  outlooks: Map<string, Outlook>;
  manualResumes: number;
  longestAttemptMs: number;
  /** The settings that were in force, as far as the record shows them. */
  recorded: Pick<PolicySettings, "mode" | "retry">;
}

const NEVER = Number.POSITIVE_INFINITY;
const SHIPPED = shippedRules();

/** Rows from before error classes were stored are read again, since the replay asks what would be done today. */
function classificationOf(row: ReplayRow, known: Map<string, Classification>): Classification {
  const stored = storedClassification(row);
  const { error_class, error_text: text, provider, model, http_status: status } = row;
  if (error_class || !text || stored.byUser) return stored;
  const response = status === null ? undefined : { status, headers: {} };
  const today = known.get(text) ?? classify(readError({ text, atMs: endOf(row), provider, model, response }), SHIPPED);
  // A reset that is given as a time of day makes the reading depend on when the error was seen.
  if (today.resetsAtMs === null) known.set(text, today);
  return { ...today, hintMs: stored.hintMs ?? today.hintMs };
}

function seenError(row: ReplayRow, known: Map<string, Classification>): SeenError {
  const classification = classificationOf(row, known);
  // A session file does not say what pi made of an error. Taking it to agree with the rule adds no retry of our own.
  const presumed = classification.verdict === "retryable" ? "retry" : "stop";
  const piAction = (row.pi_action ?? presumed) as ClassifiedError["piAction"];
  const error = { ...classification, piAction, blockedByPi: row.decision === "blocked_by_pi" };
  return { row, startMs: startOf(row), durationMs: row.duration_ms ?? 0, error };
}

export const resetOf = ({ startMs, durationMs, error }: SeenError): number | null =>
  error.hintMs === null ? null : startMs + durationMs + error.hintMs;

function outlookOf(errors: SeenError[], answeredAtMs = NEVER): Outlook {
  const faults = errors.map(({ error }) => faultOf(error));
  if (faults.some((fault) => fault !== "transient" && fault !== "cap"))
    return { errors, downUntilMs: NEVER, backByMs: NEVER };
  const last = errors.at(-1) as SeenError;
  const resetMs = resetOf(last);
  // The provider's word on its reset is believed, unless it has already failed after a reset that it announced.
  const believed = resetMs !== null && errors.every((error) => (resetOf(error) ?? NEVER) > last.startMs);
  const backByMs = Math.min(answeredAtMs, believed ? resetMs : NEVER);
  const capped = believed && faults.at(-1) === "cap" && resetMs <= answeredAtMs;
  return { errors, downUntilMs: capped ? backByMs : last.startMs + last.durationMs, backByMs };
}

function callOf(errors: SeenError[]): LostCall {
  const first = errors[0] as SeenError;
  const model = modelOf(first.row);
  return { taskId: first.row.task_id, model, first, errors: errors.filter(({ row }) => modelOf(row) === model) };
}

/** A call that was cancelled in a wait, or is still in one, was not given up. */
function wasGivenUp({ outcome, decision, next_step }: ReplayRow): boolean {
  return outcome === "error" && decision !== "retry" && decision !== "compact" && (next_step ?? "stop") === "stop";
}

/** Each pause is pi's doubled base delay and a little more, so the smallest reading is the nearest. */
function recordedRetry(rows: ReplayRow[]): PiRetrySettings {
  const delays = rows.flatMap(({ wait_ms, retry_no }, index) =>
    wait_ms && retry_no && wait_ms < maxDelayMs({}) && rows[index - 1]?.retry_after_ms === null
      ? Math.floor(wait_ms / 2 ** (retry_no - 1))
      : [],
  );
  // A session file shows pi's budget only where it ran out.
  const budget = rows[0]?.max_retries ?? rows.find(({ decision }) => decision === "exhausted")?.retry_no ?? undefined;
  return {
    ...(budget === 0 ? { enabled: false } : { maxRetries: budget }),
    baseDelayMs: delays.length > 0 ? delays.reduce((a, b) => Math.min(a, b)) : undefined,
  };
}

/**
 * `rows` are the episode's attempts in order of time, with the good one that ended it.
 * `known` holds classifications by error text, and is shared between episodes.
 */
export function lostEpisode(
  rows: ReplayRow[],
  manualResumes: number,
  known: Map<string, Classification>,
): LostEpisode | undefined {
  const errors = rows.filter(isError).map((row) => seenError(row, known));
  const lastOfCall = new Map(rows.map((row) => [row.call_id, row]));
  const calls = groupsOf(errors, ({ row }) => row.call_id)
    .map(callOf)
    .filter(({ first }) => wasGivenUp(lastOfCall.get(first.row.call_id) as ReplayRow));
  if (calls.length === 0) return undefined;

  const answer = rows.find(({ outcome }) => outcome === "ok");
  const outlooks = new Map<string, Outlook>();
  if (answer) outlooks.set(modelOf(answer), { errors: [], downUntilMs: -NEVER, backByMs: -NEVER });
  for (const [model, ofModel] of Map.groupBy(errors, ({ row }) => modelOf(row)))
    outlooks.set(model, outlookOf(ofModel, answer && modelOf(answer) === model ? startOf(answer) : undefined));
  const mode = rows[0]?.mode === "observe" ? "observe" : "enforce";
  const longestAttemptMs = errors.reduce((longest, { durationMs }) => Math.max(longest, durationMs), 0);
  return { calls, outlooks, manualResumes, longestAttemptMs, recorded: { mode, retry: recordedRetry(rows) } };
}

/** How many tasks were lost from the episode's call number `from` on. */
export const tasksLost = ({ calls }: LostEpisode, from = 0): number =>
  new Set(calls.slice(from).map(({ taskId }) => taskId)).size;

export const allTasksLost = (episodes: LostEpisode[]): number => sum(episodes, (episode) => tasksLost(episode));

/** Without this, no replay can be certain of saving a task. */
export const wasSeenBack = ({ outlooks }: LostEpisode): boolean =>
  [...outlooks.values()].some(({ backByMs }) => backByMs < NEVER);
