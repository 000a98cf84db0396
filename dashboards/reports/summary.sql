-- How often tasks and attempts fail, and what retries cost.
-- Two errors and then an answer make one recovered task and two failed attempts, so the two rates stand side
-- by side. Cancelled and unfinished work is in neither. Reported and estimated money are never added together.
WITH
  by_task AS (
    SELECT
      coalesce('all'/*{by}*/, '') AS label,
      count(*) AS tasks,
      count(*) FILTER (WHERE outcome = 'ok') AS ok,
      count(*) FILTER (WHERE outcome = 'recovered') AS recovered,
      count(*) FILTER (WHERE outcome = 'failed') AS failed,
      count(*) FILTER (WHERE outcome = 'cancelled') AS cancelled,
      count(*) FILTER (WHERE outcome = 'unfinished') AS unfinished,
      count(*) FILTER (WHERE outcome = 'recovered' AND marker_retries > 0) AS rescued_by_marker,
      sum(retries) AS retries,
      sum(marker_retries) AS marker_retries,
      sum(native_retries) AS native_retries,
      sum(lost_ms) AS lost_ms,
      sum(cost_usd) AS cost_usd,
      sum(coalesce(wasted_cost_usd + compaction_cost_usd, wasted_cost_usd, compaction_cost_usd)) AS retry_cost_usd,
      sum(estimated_cost_usd) AS estimated_cost_usd,
      sum(unpriced_attempts) AS unpriced_attempts
    FROM tasks
    WHERE TRUE /*{filters}*/
    /*{group}*/
  ),
  -- From the attempts themselves, because one task can use several models.
  by_attempt AS (
    SELECT
      coalesce('all'/*{by}*/, '') AS label,
      count(*) AS attempts,
      count(*) FILTER (WHERE outcome = 'ok') AS ok_attempts,
      count(*) FILTER (WHERE outcome = 'error') AS failed_attempts
    FROM attempts
    WHERE TRUE /*{filters}*/
    /*{group}*/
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
  coalesce(a.attempts - a.ok_attempts - a.failed_attempts, 0) AS cancelled_attempts,
  1.0 * a.failed_attempts / nullif(a.ok_attempts + a.failed_attempts, 0) AS attempt_failure_rate,
  coalesce(t.rescued_by_marker, 0) AS rescued_by_marker,
  coalesce(t.recovered - t.rescued_by_marker, 0) AS rescued_by_pi,
  coalesce(t.retries, 0) AS retries,
  coalesce(t.marker_retries, 0) AS marker_retries,
  coalesce(t.native_retries, 0) AS native_retries,
  coalesce(t.lost_ms, 0) AS lost_ms,
  t.cost_usd AS cost_usd,
  -- Failed attempts that reported nothing are not known to have been free.
  CASE WHEN t.retry_cost_usd > 0 OR coalesce(a.failed_attempts, 0) = 0 THEN t.retry_cost_usd END AS retry_cost_usd,
  t.estimated_cost_usd AS estimated_cost_usd,
  coalesce(t.unpriced_attempts, 0) AS unpriced_attempts
FROM by_task AS t
FULL JOIN by_attempt AS a ON a.label = t.label
WHERE t.tasks > 0 OR a.attempts > 0
ORDER BY 1 NULLS LAST;
