-- The failed tasks that the summary counts, the newest first.
SELECT task_id, session_id, started_at, duration_ms, host, settings, retry_at
FROM tasks
WHERE outcome = 'failed' /*{task_scope}*/
ORDER BY started_at DESC, task_id DESC
LIMIT 100/*{limit}*/;
