-- The attempts of one window that may hold an incident, the newest first, so that a limit cuts off the oldest.
SELECT
  started_at, duration_ms, attempt_id, call_id, task_id, session_id, host, provider, model, outcome, attempt_no, trigger,
  stage, failure_kind, http_status, rule_id, verdict, reason, retry_after_ms, error_class, confidence, resets_at
FROM attempts
WHERE outcome IN ('ok', 'error') /*{filters}*/
ORDER BY started_at DESC, attempt_id DESC
LIMIT 1000/*{limit}*/;
