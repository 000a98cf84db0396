// How episodes are stored, on every engine: one row for each model that failed in an episode. The row with `share_no` 0
// is that of the first error, and stands for the whole episode.
import { sum } from "../../../core/common/lists.ts";
import { isoTime, startOf } from "../../../core/common/time.ts";
import { type Episode, reachOf } from "../../../core/recording/episodes.ts";
import { quoted } from "../formats.ts";
import { latest } from "../times.ts";
import { compare, type SessionTask } from "./session-tasks.ts";

/** A `key` and a `count` are never NULL. On ClickHouse, a new column needs a new format. */
export const EPISODE_TYPES = {
  started_at: "key",
  episode_id: "key",
  share_no: "count",
  session_key: "key",
  blocked_ms: "count",
  idle_ms: "count",
  share_blocked_ms: "count",
  share_idle_ms: "count",
  tasks: "count",
  failed_attempts: "count",
  manual_resumes: "count",
  ending: "text",
  reach: "key",
  provider: "text",
  model: "text",
  project: "text",
  team: "text",
  host: "text",
  reason: "text",
  fingerprint: "text",
  rule_id: "text",
  error_class: "text",
  failure_kind: "text",
  http_status: "integer",
  last_seen_at: "key",
  task_id: "key",
  task_started_at: "key",
  last_task_id: "key",
  trace_id: "key",
  session_id: "text",
  source: "key",
  ci_run_id: "text",
  ci_run_url: "text",
  commit: "text",
  branch: "text",
  failed_at: "key",
  overlap_ms: "count",
  share_overlap_ms: "count",
  first_of_provider: "count",
  first_of_model: "count",
} as const;

type Types = { key: string; text: string | null; count: number; integer: number | null };
export type EpisodeRow = { [Column in keyof typeof EPISODE_TYPES]: Types[(typeof EPISODE_TYPES)[Column]] };

export const EPISODE_COLUMNS = Object.keys(EPISODE_TYPES) as (keyof EpisodeRow)[];
export const EPISODE_COLUMN_LIST = EPISODE_COLUMNS.map(quoted).join(", ");

/** `overlapMs` is how much of the episode's start an earlier one has counted. It comes off the first shares. */
function rowsOfEpisode(episode: Episode<SessionTask>, family: string, overlapMs: number): EpisodeRow[] {
  const { firstError: error, firstTask: task } = episode;
  let leftMs = overlapMs;
  const shares = episode.shares.map((share) => {
    const takenMs = Math.min(leftMs, share.blockedMs);
    leftMs -= takenMs;
    const blockedMs = share.blockedMs - takenMs;
    return { ...share, blockedMs, idleMs: Math.min(share.idleMs, blockedMs), overlapMs: takenMs };
  });
  const lastSeenAt = isoTime(episode.untilMs);
  return shares.map((share, index) => ({
    started_at: error.started_at,
    episode_id: episode.id,
    share_no: index,
    session_key: family,
    blocked_ms: episode.blockedMs - overlapMs,
    idle_ms: sum(shares, ({ idleMs }) => idleMs),
    share_blocked_ms: share.blockedMs,
    share_idle_ms: share.idleMs,
    tasks: episode.tasks,
    failed_attempts: episode.failedAttempts,
    manual_resumes: episode.manualResumes,
    ending: episode.endedBy,
    // A child's task that starts before this episode has ended can overlap it.
    reach: latest([reachOf(episode), lastSeenAt]),
    provider: share.provider,
    model: share.model,
    project: task.project,
    team: task.team,
    host: task.host,
    reason: error.reason,
    fingerprint: error.fingerprint,
    rule_id: "rule_id" in error ? error.rule_id : null,
    error_class: error.error_class,
    failure_kind: error.failure_kind,
    http_status: error.http_status,
    last_seen_at: lastSeenAt,
    task_id: task.task_id,
    task_started_at: task.started_at,
    last_task_id: episode.lastTask.task_id,
    trace_id: task.trace_id,
    session_id: task.session_id,
    source: task.source,
    ci_run_id: task.ci_run_id,
    ci_run_url: task.ci_run_url,
    commit: task.commit,
    branch: task.branch,
    failed_at: share.failedAt,
    overlap_ms: overlapMs,
    share_overlap_ms: share.overlapMs,
    first_of_provider: Number(shares.findIndex(({ provider }) => provider === share.provider) === index),
    first_of_model: Number(shares.findIndex(({ model }) => model === share.model) === index),
  }));
}

/** The rows of one family's episodes. Time in which several of them blocked the same prompt goes to the first. */
export function rowsOf(episodes: Episode<SessionTask>[], family: string): EpisodeRow[] {
  let countedUntilMs = 0;
  return episodes
    .toSorted((one, other) => startOf(one.firstError) - startOf(other.firstError) || compare(one.id, other.id))
    .flatMap((episode) => {
      const overlapMs = Math.max(0, Math.min(countedUntilMs, episode.untilMs) - startOf(episode.firstError));
      countedUntilMs = Math.max(countedUntilMs, episode.untilMs);
      return rowsOfEpisode(episode, family, overlapMs);
    });
}

const SHARED = `task_id, trace_id, session_id, started_at, project, team, host, source, ci_run_id, ci_run_url,
  ${quoted("commit")}, branch, episode_id, provider, model, reason, fingerprint, rule_id, error_class, failure_kind,
  http_status`;

/**
 * What the two views select. `now` is the engine's clock, spelt like `started_at`: an episode is abandoned by the passing
 * of time alone, with no write.
 */
export function episodeViewColumns(now: string): Record<"episodes" | "episode_shares", string> {
  return {
    episodes: `${SHARED},
      CASE WHEN ending IS NOT NULL OR reach < ${now} THEN last_seen_at ELSE NULL END AS ended_at,
      CASE WHEN ending IS NULL AND reach < ${now} THEN 'abandoned' ELSE ending END AS ended_by,
      failed_attempts, tasks, manual_resumes, blocked_ms, idle_ms, last_task_id, overlap_ms`,
    episode_shares: `${SHARED}, share_blocked_ms AS blocked_ms, share_idle_ms AS idle_ms,
      CASE WHEN share_no = 0 THEN manual_resumes ELSE 0 END AS manual_resumes,
      failed_at, share_overlap_ms AS overlap_ms, first_of_provider, first_of_model`,
  };
}
