-- For /metrics: tasks in a trailing window.
SELECT
  provider, model, outcome,
  count(*) AS tasks,
  sum(lost_ms) AS lost_ms,
  sum(coalesce(wasted_cost_usd, 0) + coalesce(compaction_cost_usd, 0)) AS retry_cost_usd,
  sum(estimated_cost_usd) AS estimated_cost_usd
FROM tasks
WHERE TRUE /*{range}*/
GROUP BY provider, model, outcome
ORDER BY provider NULLS LAST, model NULLS LAST, outcome;
