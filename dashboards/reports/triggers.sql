-- Why attempts were made, how many succeeded, and at what cost.
-- `marker` retries happened only because of the retry marker; `native` ones pi makes by itself.
-- Time lost is the wait before these attempts, and the length of those that failed.
WITH
  -- A retry and its wait belong to the model whose error caused them.
  made AS (
    SELECT
      trigger,
      count(*) AS attempts,
      count(*) FILTER (WHERE outcome = 'ok') AS succeeded,
      count(*) FILTER (WHERE outcome = 'error') AS failed,
      coalesce(sum(wait_ms), 0) AS lost_ms
    FROM attempts
    WHERE trigger <> 'initial' /*{cause_filters}*/
    GROUP BY trigger
  ),
  failed_ones AS (
    SELECT
      trigger, coalesce(sum(duration_ms), 0) AS lost_ms, sum(cost_usd) AS wasted_cost_usd,
      sum(estimated_cost_usd) AS estimated_cost_usd
    FROM attempts
    WHERE outcome = 'error' AND trigger <> 'initial' /*{filters}*/
    GROUP BY trigger
  ),
  -- For comparison. They are most of the rows, and apart they need no sorting.
  first_tries AS (
    SELECT
      'initial' AS trigger,
      count(*) AS attempts,
      count(*) FILTER (WHERE outcome = 'ok') AS succeeded,
      count(*) FILTER (WHERE outcome = 'error') AS failed,
      coalesce(sum(duration_ms) FILTER (WHERE outcome = 'error'), 0)
        + coalesce(sum(wait_ms) FILTER (WHERE wait_reason = 'shared'), 0) AS lost_ms,
      sum(cost_usd) FILTER (WHERE outcome = 'error') AS wasted_cost_usd,
      sum(estimated_cost_usd) FILTER (WHERE outcome = 'error') AS estimated_cost_usd
    FROM attempts
    WHERE trigger = 'initial' /*{filters}*/
  ),
  parts AS (
    SELECT *, NULL AS wasted_cost_usd, NULL AS estimated_cost_usd FROM made
    UNION ALL
    SELECT trigger, 0, 0, 0, lost_ms, wasted_cost_usd, estimated_cost_usd FROM failed_ones
    UNION ALL
    SELECT * FROM first_tries WHERE attempts > 0
  ),
  sums AS (
    SELECT
      trigger, sum(attempts) AS attempts, sum(succeeded) AS succeeded, sum(failed) AS failed, sum(lost_ms) AS lost_ms,
      sum(wasted_cost_usd) AS wasted_cost_usd, sum(estimated_cost_usd) AS estimated_cost_usd
    FROM parts
    GROUP BY trigger
  )
SELECT
  trigger, attempts, succeeded, failed, 1.0 * succeeded / nullif(succeeded + failed, 0) AS success_rate,
  lost_ms, wasted_cost_usd, estimated_cost_usd
FROM sums
ORDER BY attempts DESC, trigger;
