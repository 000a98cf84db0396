-- When the store's first and last records began. A task that pi could not start has no attempt, so tasks count too.
SELECT
  max(CASE WHEN kind = 'attempt' THEN started_at END) AS newest_attempt_at,
  min(started_at) AS oldest_at,
  max(started_at) AS newest_at
FROM (
  SELECT * FROM (SELECT 'attempt' AS kind, started_at FROM attempts WHERE TRUE /*{range}*/ ORDER BY started_at DESC LIMIT 1) AS last_attempt
  UNION ALL
  SELECT * FROM (SELECT 'task' AS kind, started_at FROM tasks WHERE TRUE /*{range}*/ ORDER BY started_at DESC LIMIT 1) AS last_task
  UNION ALL
  SELECT * FROM (SELECT 'task' AS kind, started_at FROM tasks WHERE TRUE /*{range}*/ ORDER BY started_at LIMIT 1) AS first_task
) AS ends;
