-- Errors one by one, newest first, for `rules suggest` and `rules backtest`.
-- A try that pi's HTTP layer resent has no key: it never became a message, so no rule ever sees it.
SELECT
  started_at, duration_ms, task_id, call_id, host, provider, model, http_status, error_code, failure_kind, rule_id,
  confidence, reason, retry_after_ms, fingerprint, decision, error_text,
  CASE WHEN call_id IN (SELECT call_id FROM attempts WHERE outcome = 'ok' AND attempt_no > 1 /*{since}*/) THEN 1 ELSE 0 END AS recovered
FROM attempts
WHERE outcome = 'error' AND (attempt_key IS NOT NULL OR error_text IS NOT NULL) /*{filters}*/ /*{fingerprint}*/
ORDER BY started_at DESC, attempt_id DESC
LIMIT 50000/*{limit}*/;
