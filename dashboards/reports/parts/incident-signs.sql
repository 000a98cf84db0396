-- Where incidents may be, and each day's counts, from which a provider's usual failure rate follows.
-- A call counts as failed here if its first attempt did.
SELECT sign, provider, started_at, duration_ms, calls, failed FROM (
  SELECT
    'day' AS sign, provider, min(started_at) AS started_at, 0 AS duration_ms,
    count(*) AS calls, count(*) FILTER (WHERE outcome = 'error') AS failed
  FROM attempts
  WHERE attempt_no = 1 AND outcome IN ('ok', 'error') /*{filters}*/
  GROUP BY provider, substr(started_at, 1, 10)

  UNION ALL
  -- Ten minutes with several failed calls.
  SELECT 'errors', provider, min(started_at), 600000, count(*), count(*) FILTER (WHERE outcome = 'error')
  FROM attempts
  WHERE attempt_no = 1 AND outcome IN ('ok', 'error') /*{filters}*/
  GROUP BY provider, substr(started_at, 1, 15)
  HAVING count(*) FILTER (WHERE outcome = 'error') >= 2

  UNION ALL
  -- Several calls that came to a fallback and failed there. None of them is a first attempt.
  SELECT 'other', provider, min(started_at), 600000, 0, 0
  FROM attempts
  WHERE outcome = 'error' AND trigger = 'fallback' /*{filters}*/
  GROUP BY provider, substr(started_at, 1, 15)
  HAVING count(*) >= 3

  UNION ALL
  -- A cap, with the five hours that most plans' caps last. Older rows have no error_class.
  SELECT 'other', provider, min(started_at), 18000000, 0, 0
  FROM attempts
  WHERE outcome = 'error'
    AND (error_class = 'cap' OR (error_class IS NULL AND reason = 'quota' AND verdict = 'stop')) /*{filters}*/
  GROUP BY provider, substr(started_at, 1, 15)

  UNION ALL
  -- Each provider of a session that failed for long, or that came back to a cap that still held.
  SELECT 'other', shares.provider, shares.started_at, long.blocked_ms, 0, 0
  FROM (SELECT episode_id, provider, started_at FROM episode_shares WHERE TRUE /*{filters}*/) AS shares
  JOIN (
    SELECT episode_id, blocked_ms FROM episodes
    WHERE (failed_attempts >= 6 OR (reason = 'quota' AND failed_attempts > 1 AND manual_resumes > 0)) /*{range}*/
  ) AS long ON long.episode_id = shares.episode_id
) AS signs
WHERE provider IS NOT NULL;
