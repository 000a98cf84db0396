-- Tasks, newest first.
SELECT
  task_id, started_at, outcome, project, team, host, source, provider, model, calls, attempts, failed_attempts, retries,
  marker_retries, native_retries, duration_ms, lost_ms, cost_usd, wasted_cost_usd, compaction_cost_usd,
  estimated_cost_usd, retry_cost_usd, other_cost_usd, no_answer, rescued_by, cancelled_by, waiting_until, session_id,
  ci_run_id, ci_run_url, "commit", branch, parent_task_id, recovery_cost_usd, cut_off_calls, waiting_for, alive_until
FROM tasks
WHERE TRUE /*{task_list}*/
ORDER BY /*{order}*/ started_at DESC, task_id DESC
LIMIT 50/*{limit}*/ OFFSET 0/*{offset}*/;
