-- How long failures blocked people, how often tasks and attempts fail, and what retries cost.
-- Two errors and then an answer make one recovered task and two failed attempts, so the two rates stand side
-- by side. Cancelled and unfinished work is in neither. Reported and estimated money are never added together.
WITH
  by_task AS (
    SELECT
      coalesce('all'/*{by}*/, '') AS label, sum(tasks) AS tasks, sum(ok) AS ok, sum(recovered) AS recovered,
      sum(failed) AS failed, sum(cancelled) AS cancelled, sum(unfinished) AS unfinished, sum(no_answer) AS no_answer,
      sum(ended_by_signal) AS ended_by_signal, sum(rescued_by_marker) AS rescued_by_marker,
      sum(rescued_by_pi) AS rescued_by_pi, sum(child_tasks) AS child_tasks, sum(retries) AS retries,
      sum(marker_retries) AS marker_retries, sum(native_retries) AS native_retries, sum(lost_ms) AS lost_ms,
      sum(cost_usd) AS cost_usd, sum(retry_cost_usd) AS retry_cost_usd, sum(compaction_cost_usd) AS compaction_cost_usd,
      sum(other_cost_usd) AS other_cost_usd, sum(estimated_cost_usd) AS estimated_cost_usd,
      sum(recovery_cost_usd) AS recovery_cost_usd, sum(cut_off_calls) AS cut_off_calls,
      sum(cut_off_cost_usd) AS cut_off_cost_usd, sum(unpriced_attempts) AS unpriced_attempts
    FROM task_facts/*{facts}*/
    GROUP BY label
  ),
  by_attempt AS (
    SELECT
      coalesce('all'/*{by}*/, '') AS label, sum(attempts) AS attempts, sum(ok_attempts) AS ok_attempts,
      sum(failed_attempts) AS failed_attempts, sum(resent_attempts) AS resent_attempts,
      sum(cache_miss_cost_usd) AS cache_miss_cost_usd
    FROM attempt_facts/*{facts}*/
    GROUP BY label
  ),
  by_episode AS (
    SELECT
      coalesce('all'/*{by}*/, '') AS label, sum(episodes) AS episodes, sum(blocked_ms) AS blocked_ms,
      sum(idle_ms) AS idle_ms, sum(manual_resumes) AS manual_resumes
    FROM episode_facts/*{facts}*/
    GROUP BY label
  )
SELECT
  nullif(coalesce(t.label, a.label), '') AS label,
  coalesce(t.tasks, 0) AS tasks,
  coalesce(t.ok, 0) AS ok,
  coalesce(t.recovered, 0) AS recovered,
  coalesce(t.failed, 0) AS failed,
  coalesce(t.cancelled, 0) AS cancelled,
  coalesce(t.unfinished, 0) AS unfinished,
  1.0 * t.failed / nullif(t.ok + t.recovered + t.failed, 0) AS task_failure_rate,
  coalesce(a.attempts, 0) AS attempts,
  coalesce(a.ok_attempts, 0) AS ok_attempts,
  coalesce(a.failed_attempts, 0) AS failed_attempts,
  coalesce(a.attempts - a.ok_attempts - a.failed_attempts - a.resent_attempts, 0) AS cancelled_attempts,
  1.0 * a.failed_attempts / nullif(a.ok_attempts + a.failed_attempts, 0) AS attempt_failure_rate,
  coalesce(t.rescued_by_marker, 0) AS rescued_by_marker,
  coalesce(t.rescued_by_pi, 0) AS rescued_by_pi,
  coalesce(t.retries, 0) AS retries,
  coalesce(t.marker_retries, 0) AS marker_retries,
  coalesce(t.native_retries, 0) AS native_retries,
  coalesce(t.lost_ms, 0) AS lost_ms,
  t.cost_usd AS cost_usd,
  -- Failed attempts that reported nothing are not known to have been free.
  CASE WHEN t.retry_cost_usd > 0 OR coalesce(a.failed_attempts, 0) = 0 THEN t.retry_cost_usd END AS retry_cost_usd,
  t.estimated_cost_usd AS estimated_cost_usd,
  coalesce(t.unpriced_attempts, 0) AS unpriced_attempts,
  coalesce(t.no_answer, 0) AS no_answer,
  coalesce(t.ended_by_signal, 0) AS ended_by_signal,
  coalesce(a.resent_attempts, 0) AS resent_attempts,
  coalesce(e.episodes, 0) AS episodes,
  coalesce(e.blocked_ms, 0) AS blocked_ms,
  coalesce(e.idle_ms, 0) AS idle_ms,
  coalesce(e.manual_resumes, 0) AS manual_resumes,
  t.compaction_cost_usd AS compaction_cost_usd,
  t.other_cost_usd AS other_cost_usd,
  nullif(coalesce(t.cost_usd, 0) + coalesce(t.compaction_cost_usd, 0) + coalesce(t.other_cost_usd, 0), 0) AS total_cost_usd,
  a.cache_miss_cost_usd AS cache_miss_cost_usd,
  t.recovery_cost_usd AS recovery_cost_usd,
  coalesce(t.cut_off_calls, 0) AS cut_off_calls,
  t.cut_off_cost_usd AS cut_off_cost_usd,
  coalesce(t.child_tasks, 0) AS child_tasks
FROM by_task AS t
FULL JOIN by_attempt AS a ON a.label = t.label
LEFT JOIN by_episode AS e ON e.label = coalesce(t.label, a.label)
ORDER BY 1 NULLS LAST;
