-- Why attempts were made, how many succeeded, and at what cost.
-- `marker` retries happened only because of the retry marker; `native` ones pi makes by itself.
-- Time lost is the wait before these attempts, and the length of those that failed.
WITH counts AS (
  SELECT
    trigger,
    count(*) AS attempts,
    count(*) FILTER (WHERE outcome = 'ok') AS succeeded,
    count(*) FILTER (WHERE outcome = 'error') AS failed,
    coalesce(sum(wait_ms), 0) + coalesce(sum(duration_ms) FILTER (WHERE outcome = 'error'), 0) AS lost_ms,
    sum(cost_usd) FILTER (WHERE outcome = 'error') AS wasted_cost_usd,
    sum(estimated_cost_usd) AS estimated_cost_usd
  FROM attempts
  WHERE trigger <> 'initial' /*{filters}*/
  GROUP BY trigger

  UNION ALL

  -- First tries, for comparison. They are most of the rows, and apart they need no sorting.
  SELECT
    'initial' AS trigger,
    count(*) AS attempts,
    count(*) FILTER (WHERE outcome = 'ok') AS succeeded,
    count(*) FILTER (WHERE outcome = 'error') AS failed,
    coalesce(sum(duration_ms) FILTER (WHERE outcome = 'error'), 0) AS lost_ms,
    sum(cost_usd) FILTER (WHERE outcome = 'error') AS wasted_cost_usd,
    sum(estimated_cost_usd) FILTER (WHERE outcome = 'error') AS estimated_cost_usd
  FROM attempts
  WHERE trigger = 'initial' /*{filters}*/
)
SELECT
  trigger, attempts, succeeded, failed, 1.0 * succeeded / nullif(succeeded + failed, 0) AS success_rate,
  lost_ms, wasted_cost_usd, estimated_cost_usd
FROM counts
WHERE attempts > 0
ORDER BY attempts DESC, trigger;
