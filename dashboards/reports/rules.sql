-- What each rule did.
-- A hit is an error that the rule decided, whether or not pi needed telling. It caused a retry only if pi would not
-- have retried alone, and a recovery if that retry succeeded. A stop is a retry that it kept pi from making.
-- On imported history, hits are labels by the shipped rules, which were not in force then.
SELECT
  rule_id,
  max(verdict) AS verdict,
  sum(hit) AS hits,
  sum(retry) AS retries_caused,
  sum(recovery) AS recoveries,
  count(*) FILTER (WHERE decision = 'stopped_by_rule') AS stops,
  count(*) FILTER (WHERE decision = 'blocked_by_pi') AS blocked_by_pi,
  max(started_at) FILTER (WHERE hit = 1) AS last_hit
FROM (
  SELECT rule_id, verdict, decision, started_at, 1 AS hit, 0 AS retry, 0 AS recovery
  FROM attempts
  WHERE outcome = 'error' AND rule_id IS NOT NULL /*{filters}*/

  UNION ALL

  SELECT cause_rule_id AS rule_id, NULL, NULL, started_at, 0, 1, CASE WHEN outcome = 'ok' THEN 1 ELSE 0 END
  FROM attempts
  WHERE trigger = 'marker' AND cause_rule_id IS NOT NULL /*{filters}*/
) AS events
GROUP BY rule_id
ORDER BY hits DESC, rule_id;
