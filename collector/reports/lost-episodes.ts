// Reads the episodes that the advice replays.

import { batches } from "../../core/common/lists.ts";
import { isoTime, startOf } from "../../core/common/time.ts";
import type { Classification } from "../../core/rules/classification.ts";
import { type LostEpisode, lostEpisode, type ReplayRow } from "../analysis/advice/lost-episode.ts";
import { applyAnswers, type Question, questionsOn } from "../analysis/advice/other-sessions.ts";
import { clusters, type TimeRange } from "../analysis/time-ranges.ts";
import { SESSION_KEY_SQL, sessionKeyOf } from "../store/derived/session-tasks.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable } from "../store/store.ts";
import { rowsOf, select } from "./typed-rows.ts";

/** Both engines limit the size of a statement. */
const PER_QUERY = 100;

const COLUMNS = `started_at, duration_ms, attempt_id, task_id, session_id, call_id, host, provider, model, outcome,
  attempt_no, trigger, retry_no, max_retries, wait_ms, mode, stage, failure_kind, http_status, rule_id, verdict, reason,
  retry_after_ms, error_class, confidence, resets_at, pi_action, decision, next_step,
  CASE WHEN error_class IS NULL THEN error_text END AS error_text`;

/** A row of parts/advice-episodes.sql. */
interface EpisodeRow {
  task_id: string;
  session_id: string | null;
  started_at: string;
  ended_at: string | null;
  blocked_ms: number;
  manual_resumes: number;
}

/** Up to and with the start of the good attempt that ended it. */
const rangeOf = (episode: EpisodeRow): TimeRange => ({
  startMs: startOf(episode),
  endMs: episode.ended_at ? Date.parse(episode.ended_at) : startOf(episode) + episode.blocked_ms,
});
const between = ({ startMs, endMs }: TimeRange): string =>
  `started_at >= '${isoTime(startMs)}' AND started_at <= '${isoTime(endMs)}'`;

async function attemptsOf(store: Queryable, episodes: EpisodeRow[]): Promise<ReplayRow[][]> {
  const ranges = clusters(episodes.map(rangeOf)).map((range) => `(${between(range)})`);
  const sessions = [...new Set(episodes.map(sessionKeyOf))].map(store.dialect.literal);
  const rows = await select<ReplayRow>(
    store,
    () => `SELECT ${COLUMNS} FROM attempts
      WHERE (${ranges.join(" OR ")}) AND ${SESSION_KEY_SQL} IN (${sessions.join(", ")})
        AND outcome IN ('ok', 'error', 'cancelled')`,
  );
  const inOrder = rows.sort((a, b) => startOf(a) - startOf(b) || (a.attempt_no ?? 0) - (b.attempt_no ?? 0));
  const bySession = Map.groupBy(inOrder, sessionKeyOf);
  return episodes.map((episode) => {
    const [from, to] = [episode.started_at, isoTime(rangeOf(episode).endMs)];
    return (bySession.get(sessionKeyOf(episode)) ?? []).filter(
      ({ started_at }) => started_at >= from && started_at <= to,
    );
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

/** The newest `limit` episodes that the filters match. Their evidence may lie outside the filters. */
export async function lostEpisodes(
  store: Queryable,
  filters: Filters,
  limit: number,
): Promise<{ episodes: LostEpisode[]; complete: boolean }> {
  const found = await rowsOf<EpisodeRow>(store, "parts/advice-episodes", { filters, limit: limit + 1 });
  const known = new Map<string, Classification>();
  const episodes: LostEpisode[] = [];
  for (const batch of batches(found.slice(0, limit), PER_QUERY)) {
    const attempts = await attemptsOf(store, batch);
    episodes.push(
      ...batch.flatMap((row, index) => lostEpisode(attempts[index] ?? [], row.manual_resumes, known) ?? []),
    );
  }
  const answers: [Question, number | undefined][] = [];
  for (const batch of batches(questionsOn(episodes), PER_QUERY)) answers.push(...(await firstReplies(store, batch)));
  applyAnswers(answers);
  return { episodes, complete: found.length <= limit };
}
