-- Where incidents may be, and each day's counts, from which a provider's usual failure rate follows.
-- A call counts as failed here if its first attempt did.
WITH ten_minutes AS /*{materialized}*/ (
  SELECT
    provider, sum(calls) AS made, sum(failed_calls) AS failed_at_once, sum(failed_fallbacks) AS failed_on_arrival,
    min(first_call_at) AS call_at, min(first_failed_fallback_at) AS arrival_at, min(first_cap_at) AS cap_at
  FROM call_facts/*{facts provider}*/
  GROUP BY provider, substr(started_at, 1, 15)
)
SELECT sign, provider, started_at, duration_ms, calls, failed FROM (
  SELECT 'day' AS sign, provider, min(call_at) AS started_at, 0 AS duration_ms, sum(made) AS calls, sum(failed_at_once) AS failed
  FROM ten_minutes
  WHERE made > 0
  GROUP BY provider, substr(call_at, 1, 10)

  UNION ALL
  SELECT 'errors', provider, call_at, 600000, made, failed_at_once FROM ten_minutes WHERE failed_at_once >= 2

  UNION ALL
  -- Several calls that came to a fallback and failed there. None of them is a first attempt.
  SELECT 'other', provider, arrival_at, 600000, 0, 0 FROM ten_minutes WHERE failed_on_arrival >= 3

  UNION ALL
  -- A cap, with the five hours that most plans' caps last.
  SELECT 'other', provider, cap_at, 18000000, 0, 0 FROM ten_minutes WHERE cap_at IS NOT NULL

  UNION ALL
  -- Each provider of a session that failed for long, or that came back to a cap that still held.
  SELECT 'other', shares.provider, shares.started_at, long.length_ms, 0, 0
  FROM (SELECT episode_id, provider, started_at FROM episode_shares WHERE TRUE /*{filters}*/) AS shares
  JOIN (
    SELECT episode_id, blocked_ms + overlap_ms AS length_ms FROM episodes
    WHERE (failed_attempts >= 6 OR (reason = 'quota' AND failed_attempts > 1 AND manual_resumes > 0)) /*{range}*/
  ) AS long ON long.episode_id = shares.episode_id
) AS signs
WHERE provider IS NOT NULL
ORDER BY 3, 2, 1, 4, 5, 6;
