-- Errors grouped by fingerprint: the same status, code and text once ids, numbers and times are taken out.
-- An error counts as recovered if its call ended well. Its time lost is its own length and the wait that followed it.
WITH
  troubled AS (
    SELECT
      started_at, call_id, outcome, duration_ms, wait_ms, fingerprint, cause_fingerprint,
      http_status, error_code, failure_kind, reason, rule_id, decision, error_text
    FROM attempts
    WHERE (outcome = 'error' OR attempt_no > 1) /*{filters}*/
  ),
  waits AS (
    SELECT cause_fingerprint AS fingerprint, sum(wait_ms) AS wait_ms
    FROM troubled
    WHERE cause_fingerprint IS NOT NULL
    GROUP BY cause_fingerprint
  ),
  error_groups AS (
    SELECT
      fingerprint,
      count(*) AS errors,
      count(*) FILTER (WHERE call_id IN (SELECT call_id FROM troubled WHERE outcome = 'ok')) AS recovered,
      min(started_at) AS first_seen,
      max(started_at) AS last_seen,
      sum(duration_ms) AS failed_ms,
      max(http_status) AS http_status,
      max(error_code) AS error_code,
      max(failure_kind) AS failure_kind,
      max(reason) AS reason,
      -- Rules change, so the latest error's rule is the one named. A time has 24 characters.
      nullif(substr(max(started_at || coalesce(rule_id, '')), 25), '') AS rule_id,
      count(*) FILTER (WHERE decision = 'retry') AS retry,
      count(*) FILTER (WHERE decision = 'compact') AS compact,
      count(*) FILTER (WHERE decision = 'exhausted') AS exhausted,
      count(*) FILTER (WHERE decision = 'retry_disabled') AS retry_disabled,
      count(*) FILTER (WHERE decision = 'stopped_by_rule') AS stopped_by_rule,
      count(*) FILTER (WHERE decision = 'blocked_by_pi') AS blocked_by_pi,
      count(*) FILTER (WHERE decision = 'not_retryable') AS not_retryable,
      max(error_text) AS example
    FROM troubled
    WHERE outcome = 'error' /*{fingerprint}*/
    GROUP BY fingerprint
  )
SELECT
  g.fingerprint AS fingerprint, errors, recovered, 1.0 * recovered / errors AS recovered_share,
  coalesce(failed_ms, 0) + coalesce(w.wait_ms, 0) AS lost_ms,
  first_seen, last_seen, http_status, error_code, failure_kind, reason, rule_id,
  retry, compact, exhausted, retry_disabled, stopped_by_rule, blocked_by_pi, not_retryable, example
FROM error_groups AS g
LEFT JOIN waits AS w ON w.fingerprint = g.fingerprint
ORDER BY errors DESC, g.fingerprint NULLS LAST
LIMIT 50/*{limit}*/;
