-- The latest attempts by model: which models answer and at what price, how long good replies stay silent, and which requests stalled.
SELECT
  provider, model, stalled_ms,
  count(*) AS attempts,
  count(*) FILTER (WHERE outcome = 'ok') AS replies,
  count(silent_ms) FILTER (WHERE outcome = 'ok') AS timed_replies,
  max(silent_ms) FILTER (WHERE outcome = 'ok') AS longest_silent_ms,
  sum(cost_usd) FILTER (WHERE outcome = 'ok') / nullif(count(DISTINCT CASE WHEN outcome = 'ok' THEN task_id END), 0) AS cost_per_task_usd
FROM (
  SELECT
    provider, model, task_id, outcome, cost_usd, silent_ms,
    CASE WHEN outcome = 'error' AND silent_ms > 30000 THEN silent_ms END AS stalled_ms
  FROM attempts
  WHERE outcome IN ('ok', 'error') /*{filters}*/
  ORDER BY started_at DESC, attempt_id DESC
  LIMIT 5000
) AS latest
GROUP BY provider, model, stalled_ms
ORDER BY replies DESC, provider NULLS LAST, model NULLS LAST, stalled_ms NULLS LAST;
