-- What recovery and pi tried after errors: for each trigger, kind of fix and reason for waiting, how it went and what it cost.
SELECT
  trigger, fix, wait_reason, sum(attempts) AS attempts, sum(succeeded) AS succeeded,
  coalesce(sum(wait_ms), 0) AS wait_ms, sum(recovery_cost_usd) AS recovery_cost_usd
FROM retry_facts/*{facts trigger fix wait_reason}*/
GROUP BY trigger, fix, wait_reason
ORDER BY 4 DESC, trigger, fix NULLS LAST, wait_reason NULLS LAST;
