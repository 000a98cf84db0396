-- The errors that calls ended on, by why no retry followed. The summary's advice comes from here.
-- A NULL decision is from a session file, which does not say.
SELECT
  decision, verdict, reason, failure_kind,
  count(*) AS calls,
  max(max_retries) AS max_retries,
  count(*) FILTER (WHERE mode = 'observe') AS in_observe_mode
FROM attempts
WHERE outcome = 'error' AND coalesce(decision, '') NOT IN ('retry', 'compact') /*{filters}*/
GROUP BY decision, verdict, reason, failure_kind
ORDER BY calls DESC, decision NULLS LAST, verdict NULLS LAST, reason NULLS LAST, failure_kind NULLS LAST;
