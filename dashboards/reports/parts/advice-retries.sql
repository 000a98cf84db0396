-- The latest of the retries that budget.sql counts, each with its task.
SELECT
  retry.task_id AS task_id, call_id, retry_no, retry.outcome AS outcome, retry.lost_ms AS lost_ms, wasted_usd,
  task_outcome, session_id, task_started_at AS started_at, task_ms AS duration_ms, host, settings, retry_at
FROM (
  SELECT
    task_id, call_id, retry_no, outcome,
    coalesce(wait_ms, 0) + CASE WHEN outcome = 'error' THEN coalesce(duration_ms, 0) ELSE 0 END AS lost_ms,
    CASE WHEN outcome = 'error' THEN cost_usd END AS wasted_usd
  FROM attempts
  WHERE attempt_no > 1 AND retry_no > 0 /*{cause_filters}*/
  ORDER BY started_at DESC, attempt_id DESC
  LIMIT 1000/*{limit}*/
) AS retry
JOIN (
  SELECT
    task_id, outcome AS task_outcome, session_id, started_at AS task_started_at, duration_ms AS task_ms, host, settings,
    retry_at
  FROM tasks
  WHERE TRUE /*{nearby}*/
) AS task ON task.task_id = retry.task_id
ORDER BY 1, 2, 3, 4, 5, 6;
