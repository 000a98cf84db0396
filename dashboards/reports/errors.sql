-- Errors grouped by fingerprint: the same status, code and text once ids, numbers and times are taken out.
-- An error counts as recovered if its call ended well, and as losing its task if the call and the task failed with it.
-- Its time lost is its own length and the wait that followed it.
WITH
  error_groups AS (
    SELECT
      fingerprint, sum(errors) AS errors, sum(recovered) AS recovered, min(first_seen) AS first_seen,
      max(latest) AS latest, sum(failed_ms) AS failed_ms, max(http_status) AS http_status, max(error_code) AS error_code,
      max(failure_kind) AS failure_kind, max(reason) AS reason, sum(retry) AS retry, sum(compact) AS compact,
      sum(exhausted) AS exhausted, sum(retry_disabled) AS retry_disabled, sum(stopped_by_rule) AS stopped_by_rule,
      sum(blocked_by_pi) AS blocked_by_pi, sum(not_retryable) AS not_retryable, max(example) AS example,
      max(error_class) AS error_class,
      -- A task whose errors lie on several days or models has several rows, and is named in each.
      sum(CASE WHEN split_task IS NULL THEN tasks_hit ELSE 0 END) + count(DISTINCT split_task) AS tasks_hit,
      sum(CASE WHEN split_task IS NULL THEN tasks_lost ELSE 0 END)
        + count(DISTINCT CASE WHEN tasks_lost > 0 THEN split_task END) AS tasks_lost,
      sum(CASE WHEN split_task IS NULL THEN tasks_recovered ELSE 0 END)
        + count(DISTINCT CASE WHEN tasks_recovered > 0 THEN split_task END) AS tasks_recovered
    FROM error_facts/*{facts fingerprint split_task}*/
    WHERE TRUE /*{fingerprint}*/
    GROUP BY fingerprint
  ),
  waits AS (
    SELECT cause_fingerprint, sum(wait_ms) AS wait_ms FROM retry_facts/*{facts cause_fingerprint}*/ GROUP BY cause_fingerprint
  )
SELECT
  fingerprint, errors, recovered, 1.0 * recovered / errors AS recovered_share,
  coalesce(failed_ms, 0) + coalesce(wait_ms, 0) AS lost_ms,
  -- `latest` is a time, of 24 characters, and then the rule of that error.
  first_seen, substr(latest, 1, 24) AS last_seen, http_status, error_code, failure_kind, reason,
  nullif(substr(latest, 25), '') AS rule_id,
  retry, compact, exhausted, retry_disabled, stopped_by_rule, blocked_by_pi, not_retryable, example,
  tasks_hit, tasks_lost, tasks_recovered, error_class, count(*) OVER () AS total
FROM error_groups AS g
LEFT JOIN waits AS w ON w.cause_fingerprint = g.fingerprint
ORDER BY /*{order}*/ errors DESC, fingerprint NULLS LAST
LIMIT 50/*{limit}*/ OFFSET 0/*{offset}*/;
