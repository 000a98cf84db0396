-- What retries cost, in time and money.
-- Time lost is failed attempts, waits, overflow compaction, and a hung request that a signal ended.
-- Reported money is what pi reported for failed attempts, cut-off tool calls and those compactions, and its share
-- is of everything that pi counts. The two estimates, for broken streams and for lost prompt caches, are in no other figure.
WITH
  sums AS (
    SELECT
      coalesce('all'/*{by}*/, '') AS label, sum(tasks) AS tasks, sum(failed_ms) AS failed_ms, sum(wait_ms) AS wait_ms,
      sum(compaction_ms) AS compaction_ms, coalesce(sum(stalled_ms), 0) AS stalled_ms, sum(lost_ms) AS lost_ms,
      1.0 * sum(finished_lost_ms) / nullif(sum(duration_ms), 0) AS lost_share,
      sum(cost_usd) AS cost_usd,
      -- Failed attempts that reported nothing are not known to have been free.
      CASE WHEN sum(wasted_cost_usd) > 0 OR sum(failed_attempts) = 0 THEN sum(wasted_cost_usd) END AS wasted_cost_usd,
      CASE WHEN sum(retry_cost_usd) > 0 OR sum(failed_attempts) = 0 THEN sum(retry_cost_usd) END AS retry_cost_usd,
      sum(compaction_cost_usd) AS compaction_cost_usd,
      sum(other_cost_usd) AS other_cost_usd,
      nullif(coalesce(sum(cost_usd), 0) + coalesce(sum(compaction_cost_usd), 0) + coalesce(sum(other_cost_usd), 0), 0) AS total_cost_usd,
      sum(estimated_cost_usd) AS estimated_cost_usd, sum(unpriced_attempts) AS unpriced_attempts,
      sum(recovery_cost_usd) AS recovery_cost_usd, coalesce(sum(cut_off_calls), 0) AS cut_off_calls,
      sum(cut_off_cost_usd) AS cut_off_cost_usd
    FROM task_facts/*{facts}*/
    GROUP BY label
  ),
  caches AS (
    SELECT coalesce('all'/*{by}*/, '') AS label, sum(cache_miss_cost_usd) AS cache_miss_cost_usd
    FROM attempt_facts/*{facts}*/
    WHERE cache_miss_cost_usd IS NOT NULL
    GROUP BY label
  )
SELECT
  nullif(s.label, '') AS label, tasks, failed_ms, wait_ms, compaction_ms, lost_ms, lost_share,
  cost_usd, wasted_cost_usd, compaction_cost_usd, retry_cost_usd,
  1.0 * retry_cost_usd / total_cost_usd AS retry_cost_share,
  estimated_cost_usd, unpriced_attempts, stalled_ms, other_cost_usd, total_cost_usd, cache_miss_cost_usd,
  recovery_cost_usd, cut_off_calls, cut_off_cost_usd
FROM sums AS s
LEFT JOIN caches AS c ON c.label = s.label
ORDER BY 1 NULLS LAST;
