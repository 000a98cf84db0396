// Reads the records that the advice replays.
import { batches } from "../../core/common/lists.ts";
import { endOf, isoTime, LONGEST_TASK_MS, startOf } from "../../core/common/time.ts";
import { isHostModel } from "../../core/recording/messages.ts";
import type { Task } from "../../core/recording/records.ts";
import {
  applyAnswers,
  asAttempt,
  type FailedSummary,
  type KnownErrors,
  type LostEpisode,
  lostEpisode,
  type Question,
  questionsOn,
  type ReplayRow,
} from "../analysis/advice/evidence.ts";
import type { SentTask } from "../analysis/advice/senders.ts";
import { clusters, type TimeRange } from "../analysis/time-ranges.ts";
import { SESSION_KEY_SQL, sessionKeyOf } from "../store/derived/session-tasks.ts";
import type { Queryable } from "../store/store.ts";
import { earliest, shifted } from "../store/times.ts";
import { select } from "./typed-rows.ts";

/** Both engines limit the size of a statement. */
const PER_QUERY = 100;

const COLUMNS = `started_at, duration_ms, attempt_id, task_id, session_id, call_id, host, provider, model, outcome,
  attempt_no, trigger, retry_no, max_retries, wait_ms, mode, stage, failure_kind, http_status, rule_id, verdict, reason,
  retry_after_ms, error_class, confidence, resets_at, pi_action, decision, next_step, error_text, cost_usd,
  estimated_cost_usd`;

type InSession = Pick<Task, "task_id" | "session_id" | "started_at" | "duration_ms">;

/** A row of parts/advice-tasks.sql. */
export type TaskRow = SentTask & InSession;

type EpisodeRow = InSession & { manual_resumes: number };

/** Both ends count: an episode ends at the start of its good attempt. */
const rangeOf = (record: InSession): TimeRange => ({ startMs: startOf(record), endMs: endOf(record) });
const between = ({ startMs, endMs }: TimeRange): string =>
  `started_at >= '${isoTime(startMs)}' AND started_at <= '${isoTime(endMs)}'`;
const inSessionsOf = (store: Queryable, records: InSession[]): string =>
  `${SESSION_KEY_SQL} IN (${[...new Set(records.map(sessionKeyOf))].map(store.dialect.literal).join(", ")})`;

async function inBatches<T, R>(items: T[], read: (batch: T[]) => Promise<R[]>): Promise<R[]> {
  const results: R[][] = [];
  for (const batch of batches(items, PER_QUERY)) results.push(await read(batch));
  return results.flat();
}

/** The episodes in which pi may have given one of these tasks up. An episode may have begun in a much earlier task. */
async function episodesOf(store: Queryable, tasks: TaskRow[]): Promise<EpisodeRow[]> {
  const bySession = Map.groupBy(tasks, sessionKeyOf);
  const startsOf = (batch: TaskRow[][]): string[] => batch.flat().map((task) => task.started_at);
  const ofSessions = await inBatches([...bySession.values()], (batch) =>
    select<EpisodeRow>(
      store,
      () => `SELECT task_id, session_id, started_at, blocked_ms + overlap_ms AS duration_ms, manual_resumes
        FROM episodes
        WHERE ${inSessionsOf(store, batch.flat())} AND started_at >= '${shifted(earliest(startsOf(batch)), -LONGEST_TASK_MS)}'
          AND (tasks > 1 OR coalesce(ended_by, 'open') IN ('user', 'model_switch', 'abandoned', 'open'))`,
    ),
  );
  const meets = (episode: EpisodeRow, task: TaskRow): boolean =>
    startOf(episode) <= endOf(task) && startOf(task) <= endOf(episode);
  return ofSessions
    .filter((episode) => bySession.get(sessionKeyOf(episode))?.some((task) => meets(episode, task)))
    .sort((a, b) => startOf(b) - startOf(a) || a.task_id.localeCompare(b.task_id));
}

/** The failed requests for the summaries that these overflows called for. */
async function failedSummaries(store: Queryable, overflows: ReplayRow[], ranges: string): Promise<ReplayRow[]> {
  if (overflows.length === 0) return [];
  const byId = new Map(overflows.map((row) => [row.attempt_id, row]));
  const failures = await select<FailedSummary>(
    store,
    () => `SELECT attempt_id, started_at, duration_ms, http_status, reason, error_class, error_text FROM failures
      WHERE stage = 'compaction' AND (${ranges})`,
  );
  return failures.flatMap((failure) => {
    const overflow = byId.get(failure.attempt_id);
    return overflow ? asAttempt(failure, overflow) : [];
  });
}

/** For each task or episode, its session's attempts during it, in order of time. */
export function attemptsDuring(store: Queryable, records: InSession[]): Promise<ReplayRow[][]> {
  return inBatches(records, async (batch) => {
    const ranges = clusters(batch.map(rangeOf))
      .map((range) => `(${between(range)})`)
      .join(" OR ");
    const rows = await select<ReplayRow>(
      store,
      () => `SELECT ${COLUMNS} FROM attempts
        WHERE (${ranges}) AND ${inSessionsOf(store, batch)} AND outcome IN ('ok', 'error', 'cancelled')`,
    );
    // Rows from older imports include the notes that a host of pi wrote itself, which show nothing of any provider.
    const requests = rows.filter((row) => row.outcome !== "ok" || !isHostModel(row));
    const overflows = requests.filter(({ decision }) => decision === "compact");
    const inOrder = requests
      .concat(await failedSummaries(store, overflows, ranges))
      .sort((a, b) => startOf(a) - startOf(b) || (a.attempt_no ?? 0) - (b.attempt_no ?? 0));
    const bySession = Map.groupBy(inOrder, sessionKeyOf);
    return batch.map((record) => {
      const [from, to] = [record.started_at, isoTime(endOf(record))];
      return (bySession.get(sessionKeyOf(record)) ?? []).filter(
        ({ started_at }) => started_at >= from && started_at <= to,
      );
    });
  });
}

async function firstReplies(store: Queryable, questions: Question[]): Promise<[Question, number | undefined][]> {
  const { literal } = store.dialect;
  const lookUps = questions.map(
    ({ provider, model, host, ...range }, index) => `SELECT * FROM (
      SELECT ${index} AS question, started_at FROM attempts
      WHERE ${between(range)} AND outcome = 'ok' AND provider = ${literal(provider)} AND model = ${literal(model)}
        ${host === null ? "" : `AND host = ${literal(host)}`}
      ORDER BY started_at LIMIT 1) AS reply`,
  );
  const rows = await select<{ question: number; started_at: string }>(store, () => lookUps.join(" UNION ALL "));
  const replies = new Map(rows.map((row) => [row.question, startOf(row)]));
  return questions.map((question, index) => [question, replies.get(index)]);
}

/** The episodes that these failed tasks were lost in. Their evidence may lie outside any filter that chose the tasks. */
export async function lostEpisodes(store: Queryable, tasks: TaskRow[]): Promise<LostEpisode[]> {
  const found = await episodesOf(store, tasks);
  const ids = new Set(tasks.map(({ task_id }) => task_id));
  const known: KnownErrors = new Map();
  const episodes = (await attemptsDuring(store, found)).flatMap(
    (rows, index) => lostEpisode(rows, found[index]?.manual_resumes ?? 0, known, (id) => ids.has(id)) ?? [],
  );
  applyAnswers(await inBatches(questionsOn(episodes), (batch) => firstReplies(store, batch)));
  return episodes;
}
