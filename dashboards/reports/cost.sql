-- What retries cost, in time and money.
-- Time lost is failed attempts, waits and overflow compaction; a successful attempt is never a loss.
-- Reported money is what pi reported for failed attempts and those compactions. The estimate covers streams that broke
-- midway and reported nothing, and is in no other figure. A task counts under its last attempt's provider and model.
WITH sums AS (
  SELECT
    'all'/*{by}*/ AS label,
    count(*) AS tasks,
    sum(failed_ms) AS failed_ms,
    sum(wait_ms) AS wait_ms,
    sum(compaction_ms) AS compaction_ms,
    sum(lost_ms) AS lost_ms,
    -- An unfinished task has no duration, so it is on neither side of the share of time.
    1.0 * sum(lost_ms) FILTER (WHERE duration_ms IS NOT NULL) / nullif(sum(duration_ms), 0) AS lost_share,
    sum(cost_usd) AS cost_usd,
    -- Failed attempts that reported nothing are not known to have been free.
    CASE WHEN sum(wasted_cost_usd) > 0 OR sum(failed_attempts) = 0 THEN sum(wasted_cost_usd) END AS wasted_cost_usd,
    sum(compaction_cost_usd) AS compaction_cost_usd,
    sum(estimated_cost_usd) AS estimated_cost_usd,
    sum(unpriced_attempts) AS unpriced_attempts
  FROM tasks
  WHERE TRUE /*{filters}*/
  /*{group}*/
)
SELECT
  label, tasks, failed_ms, wait_ms, compaction_ms, lost_ms, lost_share,
  cost_usd, wasted_cost_usd, compaction_cost_usd,
  coalesce(wasted_cost_usd + compaction_cost_usd, wasted_cost_usd, compaction_cost_usd) AS retry_cost_usd,
  coalesce(wasted_cost_usd + compaction_cost_usd, wasted_cost_usd, compaction_cost_usd)
    / nullif(coalesce(cost_usd, 0) + coalesce(compaction_cost_usd, 0), 0) AS retry_cost_share,
  estimated_cost_usd, unpriced_attempts
FROM sums
WHERE tasks > 0
ORDER BY label NULLS LAST;
