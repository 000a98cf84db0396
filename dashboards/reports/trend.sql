-- Tasks, attempts and blocked time for each hour, in UTC. Each task, attempt and episode counts where it started.
WITH parts AS (
  SELECT
    started_at, 'all'/*{by}*/ AS label, tasks, ok, recovered, failed, lost_ms, retry_cost_usd,
    0 AS attempts, 0 AS ok_attempts, 0 AS failed_attempts, 0 AS episodes, 0 AS blocked_ms, 0 AS idle_ms
  FROM task_facts/*{facts}*/
  UNION ALL
  SELECT started_at, 'all'/*{by}*/, 0, 0, 0, 0, 0, NULL, attempts, ok_attempts, failed_attempts, 0, 0, 0
  FROM attempt_facts/*{facts}*/
  UNION ALL
  SELECT started_at, 'all'/*{by}*/, 0, 0, 0, 0, 0, NULL, 0, 0, 0, episodes, blocked_ms, idle_ms
  FROM episode_facts/*{facts}*/
)
SELECT
  substr(started_at/*{local_time}*/, 1, 13/*{period}*/) AS period, label, sum(tasks) AS tasks, sum(ok) AS ok,
  sum(recovered) AS recovered, sum(failed) AS failed, sum(lost_ms) AS lost_ms, sum(attempts) AS attempts,
  sum(ok_attempts) AS ok_attempts, sum(failed_attempts) AS failed_attempts, sum(episodes) AS episodes,
  sum(blocked_ms) AS blocked_ms, sum(idle_ms) AS idle_ms, nullif(sum(retry_cost_usd), 0) AS retry_cost_usd
FROM parts
GROUP BY period, label
ORDER BY period, label NULLS LAST;
