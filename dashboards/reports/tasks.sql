-- Tasks, newest first.
SELECT
  task_id, started_at, outcome, project, team, host, source, provider, model, calls, attempts, failed_attempts, retries,
  marker_retries, native_retries, duration_ms, lost_ms, cost_usd, wasted_cost_usd, compaction_cost_usd,
  estimated_cost_usd
FROM tasks
WHERE TRUE /*{filters}*/ /*{task_filters}*/
ORDER BY /*{task_order}*/ started_at DESC, task_id DESC
LIMIT 50/*{limit}*/ OFFSET 0/*{offset}*/;
