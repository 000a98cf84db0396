-- What one incident cost. The filters are its provider, its time and, if it was one machine's alone, its host.
-- What recovery spent on a failed attempt is in both retry_cost_usd and recovery_cost_usd, and in the total once.
WITH
  of_attempts AS (
    SELECT
      count(*) FILTER (WHERE outcome = 'error') AS errors,
      count(*) AS attempts,
      count(DISTINCT CASE WHEN outcome = 'error' THEN task_id END) AS tasks_hit,
      nullif(count(DISTINCT CASE WHEN outcome = 'error' THEN host END), 0) AS machines,
      sum(cost_usd) FILTER (WHERE outcome = 'error') AS reported_usd,
      sum(estimated_cost_usd) FILTER (WHERE outcome = 'error') AS estimated_usd,
      sum(coalesce(cost_usd, estimated_cost_usd)) FILTER (WHERE outcome = 'error' AND recovery_cost_usd IS NULL) AS other_usd
    FROM attempts
    WHERE outcome IN ('ok', 'error') /*{filters}*/
  ),
  of_tasks AS (
    SELECT count(*) FILTER (WHERE outcome = 'failed') AS tasks_lost, sum(recovery_cost_usd) AS recovery_usd
    FROM tasks
    WHERE task_id IN (SELECT task_id FROM attempts WHERE outcome = 'error' /*{filters}*/) /*{nearby}*/
  )
SELECT
  errors, attempts, tasks_hit, tasks_lost, machines,
  (SELECT coalesce(sum(blocked_ms), 0) FROM episode_shares WHERE TRUE /*{share_scope}*/) AS blocked_ms,
  reported_usd AS retry_cost_usd, estimated_usd AS estimated_cost_usd, recovery_usd AS recovery_cost_usd,
  coalesce(other_usd + recovery_usd, other_usd, recovery_usd) AS total_cost_usd
FROM of_attempts CROSS JOIN of_tasks;
