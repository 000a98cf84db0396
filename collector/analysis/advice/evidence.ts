// What the record says of one episode in which pi gave up: the calls that were lost, and when each model was down.
import { groupsOf } from "../../../core/common/lists.ts";
import { DAY_MS, endOf, startOf } from "../../../core/common/time.ts";
import { readError } from "../../../core/errors/provider-error.ts";
import { fixKindOf } from "../../../core/fixes/complaint.ts";
import { faultOf } from "../../../core/policy/cool-down.ts";
import { maxDelayMs, type PiRetrySettings } from "../../../core/policy/pi-retry-settings.ts";
import type { ClassifiedError, PolicySettings } from "../../../core/policy/step.ts";
import type { Attempt } from "../../../core/recording/records.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import { type Classification, EMPTY_REPLY_REASON } from "../../../core/rules/classification.ts";
import { classify } from "../../../core/rules/classify.ts";
import { storedClassification } from "../../../core/rules/stored-classification.ts";
import { type AttemptRow, isError, modelOf } from "../attempt.ts";
import type { TimeRange } from "../time-ranges.ts";

type Decided = "wait_ms" | "retry_no" | "max_retries" | "mode" | "pi_action" | "decision" | "next_step";

/** The columns of the view `attempts` that a replay reads. */
export type ReplayRow = AttemptRow & Pick<Attempt, Decided | "error_text" | "cost_usd" | "estimated_cost_usd">;

/** A row of the view `failures`. Its `attempt_id` is that of the overflow which called for the summary. */
export type FailedSummary = Pick<
  ReplayRow,
  "attempt_id" | "started_at" | "duration_ms" | "http_status" | "reason" | "error_class" | "error_text"
>;

export interface SeenError {
  row: ReplayRow;
  startMs: number;
  durationMs: number;
  costUsd: number;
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

export interface FailedCall {
  taskId: string;
  /** As `provider/model`. */
  model: string;
  first: SeenError;
  /** Those of that model, in order of time. */
  errors: SeenError[];
}

/** What one session saw, from an error to the next good reply. */
export interface Evidence {
  /** For each model that failed or answered. */
  outlooks: Map<string, Outlook>;
  longestAttemptMs: number;
  /** The settings that were in force, as far as the attempts show them. */
  inferred: Pick<PolicySettings, "mode" | "retry">;
}

export interface LostEpisode extends Evidence {
  /** Those that were given up, in order of time. Never empty. */
  calls: FailedCall[];
  /** Those of its failed tasks that the report counts. The others lie outside its range or its filters. */
  counted: Set<string>;
  manualResumes: number;
  /** When the user went on with another model. Infinite if they did not. */
  switchedAtMs: number;
}

type Reading = Classification & Pick<ClassifiedError, "fix">;

/** What each error text was read as, shared between episodes. */
export type KnownErrors = Map<string, Reading>;

/** No setting outlasts an outage that is longer. */
const LONGEST_OUTAGE_MS = DAY_MS;
const NEVER = Number.POSITIVE_INFINITY;
const SHIPPED = shippedRules();

/**
 * Recovery carries a summary's request on as it does any other. pi's own retries lie inside the one failure, so it has
 * none left. The text is classified again where there is one, since only it tells of a reset.
 */
export function asAttempt(summary: FailedSummary, overflow: ReplayRow): ReplayRow {
  const undecided = { rule_id: null, verdict: null, confidence: null, retry_after_ms: null, resets_at: null };
  const unpaid = { wait_ms: 0, cost_usd: null, estimated_cost_usd: null };
  const error_class = summary.error_text ? null : summary.error_class;
  return { ...overflow, ...summary, ...undecided, ...unpaid, error_class, decision: "blocked_by_pi", next_step: null };
}

/** Rows from before error classes were stored are classified again, since the replay asks what would be done today. */
function readingOf(row: ReplayRow, known: KnownErrors): Reading {
  const stored = storedClassification(row);
  const { error_class, error_text: text, provider, model, http_status: status } = row;
  if (!text || stored.byUser) return { ...stored, fix: null };
  const key = `${status} ${error_class} ${text}`;
  const response = status === null ? undefined : { status, headers: {} };
  let today = known.get(key);
  if (!today) {
    const error = readError({ text, atMs: endOf(row), provider, model, response });
    const classification = error_class ? stored : classify(error, SHIPPED);
    today = { ...classification, fix: fixKindOf(error, classification) };
    // A reset that is given as a time of day makes the reading depend on when the error was seen.
    if (error_class || today.resetsAtMs === null) known.set(key, today);
  }
  return error_class ? { ...stored, fix: today.fix } : { ...today, hintMs: stored.hintMs ?? today.hintMs };
}

function seenError(row: ReplayRow, known: KnownErrors): SeenError {
  const reading = readingOf(row, known);
  // A session file does not say what pi made of an error. Taking it to agree with the rule adds no retry of our own.
  const presumed = reading.verdict === "retryable" ? "retry" : "stop";
  const costUsd = row.cost_usd ?? row.estimated_cost_usd ?? 0;
  const error: ClassifiedError = {
    ...reading,
    piAction: (row.pi_action ?? presumed) as ClassifiedError["piAction"],
    piInsistsOn: row.decision === "blocked_by_pi" ? "stop" : undefined,
    evidence: row.http_status,
    unreachable: row.http_status === null && row.stage === "request" && reading.errorClass === "transient",
    billed: costUsd > 0 || reading.reason === EMPTY_REPLY_REASON,
  };
  return { row, startMs: startOf(row), durationMs: row.duration_ms ?? 0, costUsd, error };
}

export const resetOf = ({ startMs, durationMs, error }: SeenError): number | null =>
  error.hintMs === null ? null : startMs + durationMs + error.hintMs;

/** After any other fault, a good reply shows only that somebody has put it right. */
const passesByItself = ({ error }: SeenError): boolean => ["transient", "cap"].includes(faultOf(error));

function outlookOf(errors: SeenError[], answeredAtMs = NEVER): Outlook {
  if (!errors.every(passesByItself)) return { errors, downUntilMs: NEVER, backByMs: NEVER };
  const last = errors.at(-1) as SeenError;
  const resetMs = resetOf(last);
  // The provider's word on its reset is believed, unless it has already failed after a reset that it announced.
  const believed = resetMs !== null && errors.every((error) => (resetOf(error) ?? NEVER) > last.startMs);
  const backByMs = Math.min(answeredAtMs, believed ? resetMs : NEVER);
  const capped = believed && last.error.errorClass === "cap" && resetMs <= answeredAtMs;
  return { errors, downUntilMs: capped ? backByMs : last.startMs + last.durationMs, backByMs };
}

function callOf(errors: SeenError[]): FailedCall {
  const first = errors[0] as SeenError;
  const model = modelOf(first.row);
  return { taskId: first.row.task_id, model, first, errors: errors.filter(({ row }) => modelOf(row) === model) };
}

/** A call that was cancelled in a wait, or is still in one, was not given up. */
function wasGivenUp({ outcome, decision, next_step }: ReplayRow): boolean {
  return outcome === "error" && decision !== "retry" && decision !== "compact" && (next_step ?? "stop") === "stop";
}

/** Each pause is pi's doubled base delay and a little more, so the smallest reading is the nearest. */
function inferredRetry(rows: ReplayRow[]): PiRetrySettings {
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

/** `rows` are one session's attempts in order of time, up to and with its next good one. */
function readEvidence(rows: ReplayRow[], known: KnownErrors): Evidence & { calls: FailedCall[] } {
  // An overflow that pi compacted for says nothing of whether its model was up.
  const errors = rows.filter((row) => isError(row) && row.decision !== "compact").map((row) => seenError(row, known));
  const answer = rows.find(({ outcome }) => outcome === "ok");
  const outlooks = new Map<string, Outlook>();
  if (answer) outlooks.set(modelOf(answer), { errors: [], downUntilMs: -NEVER, backByMs: -NEVER });
  for (const [model, ofModel] of Map.groupBy(errors, ({ row }) => modelOf(row)))
    outlooks.set(model, outlookOf(ofModel, answer && modelOf(answer) === model ? startOf(answer) : undefined));
  return {
    calls: groupsOf(errors, ({ row }) => row.call_id).map(callOf),
    outlooks,
    longestAttemptMs: errors.reduce((longest, { durationMs }) => Math.max(longest, durationMs), 0),
    inferred: { mode: rows[0]?.mode === "observe" ? "observe" : "enforce", retry: inferredRetry(rows) },
  };
}

/** Undefined if the episode gave up no call of a task that counts. */
export function lostEpisode(
  rows: ReplayRow[],
  manualResumes: number,
  known: KnownErrors,
  counts: (taskId: string) => boolean,
): LostEpisode | undefined {
  const evidence = readEvidence(rows, known);
  const lastOfCall = new Map(rows.map((row) => [row.call_id, row]));
  const calls = evidence.calls.filter(({ first }) => wasGivenUp(lastOfCall.get(first.row.call_id) as ReplayRow));
  const counted = new Set(calls.map(({ taskId }) => taskId).filter(counts));
  if (counted.size === 0) return undefined;
  const switched = rows.find((row) => row.trigger === "initial" && modelOf(row) !== calls[0]?.model && !isError(row));
  return { ...evidence, calls, counted, manualResumes, switchedAtMs: switched ? startOf(switched) : NEVER };
}

/** One call, whatever became of it, as if it had been lost. Undefined if it met no error. */
export function ownEpisode(rows: ReplayRow[], known: KnownErrors): LostEpisode | undefined {
  const evidence = readEvidence(rows, known);
  const counted = new Set(evidence.calls.map(({ taskId }) => taskId));
  return counted.size > 0 ? { ...evidence, counted, manualResumes: 0, switchedAtMs: NEVER } : undefined;
}

/** How many of the counted tasks were lost from the episode's call number `from` on. */
export const tasksLost = ({ calls, counted }: LostEpisode, from = 0): number =>
  new Set(calls.slice(from).flatMap(({ taskId }) => (counted.has(taskId) ? taskId : []))).size;

/** Without this, no replay can be certain of saving a task. */
export const wasSeenBack = ({ outlooks }: Evidence): boolean =>
  [...outlooks.values()].some(({ backByMs }) => backByMs < NEVER);

/**
 * A session that never came back, as in CI, does not show when its outage ended. Other sessions can, so this asks for
 * a model's first good reply in any session, within a range of time.
 */
export interface Question extends TimeRange {
  outlook: Outlook;
  provider: string;
  model: string;
  /** Set if the errors may have been this machine's alone. */
  host: string | null;
}

function questionOn(outlook: Outlook): Question | undefined {
  const { errors, downUntilMs, backByMs } = outlook;
  // One error alone cannot show that the other sessions were getting no replies either.
  if (errors.length < 2 || errors.some(({ error }) => faultOf(error) !== "transient")) return undefined;
  const { row, startMs } = errors[0] as SeenError;
  const { provider, model, host, http_status } = row;
  if (provider === null || model === null) return undefined;
  const endMs = Math.min(backByMs, downUntilMs + LONGEST_OUTAGE_MS);
  return { outlook, provider, model, host: http_status === null ? host : null, startMs, endMs };
}

export function questionsOn(episodes: LostEpisode[]): Question[] {
  return episodes.flatMap(({ outlooks }) => [...outlooks.values()].flatMap((outlook) => questionOn(outlook) ?? []));
}

/** Narrows each outlook by the time of the first good reply that was found for its question. */
export function applyAnswers(answers: [Question, replyAtMs: number | undefined][]): void {
  // If others got replies while this session failed, theirs say nothing of when it would have got one.
  const ofOutages = answers.filter(([{ outlook }, replyAtMs]) => (replyAtMs ?? Infinity) >= outlook.downUntilMs);
  for (const [{ outlook }, replyAtMs] of ofOutages) outlook.backByMs = replyAtMs ?? outlook.backByMs;

  // Sessions that waited for the same reply were in one outage, which lasted at least until the last of them failed.
  const ended = ofOutages.filter(([, replyAtMs]) => replyAtMs !== undefined);
  for (const outage of groupsOf(ended, ([{ provider, model }, replyAtMs]) => [provider, model, replyAtMs].join())) {
    const downUntilMs = Math.max(...outage.map(([{ outlook }]) => outlook.downUntilMs));
    for (const [{ outlook }] of outage) outlook.downUntilMs = downUntilMs;
  }
}
