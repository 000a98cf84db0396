-- Each provider's models side by side: how often they fail, how long they block people, and how fast they answer.
-- Time lost and time blocked belong to the model that failed. `report models --sql` prints this file with each task cut
-- into its models' shares; run as it is, a task counts whole under its last model, and an episode under its first.
WITH
  parts AS (
    SELECT
      provider, model, tasks, ok, recovered, failed, no_answer, retries, lost_ms, cost_usd,
      0 AS attempts, 0 AS ok_attempts, 0 AS failed_attempts, 0 AS episodes, 0 AS blocked_ms, 0 AS idle_ms
    FROM task_facts/*{facts provider model}*/
    UNION ALL
    SELECT provider, model, 0, 0, 0, 0, 0, 0, 0, NULL, attempts, ok_attempts, failed_attempts, 0, 0, 0
    FROM attempt_facts/*{facts provider model}*/
    UNION ALL
    SELECT provider, model, 0, 0, 0, 0, 0, 0, 0, NULL, 0, 0, 0, episodes, blocked_ms, idle_ms
    FROM episode_facts/*{facts provider model}*/
  ),
  sums AS (
    SELECT
      provider, model, sum(tasks) AS tasks, sum(ok) AS ok, sum(recovered) AS recovered, sum(failed) AS failed,
      sum(no_answer) AS no_answer, sum(attempts) AS attempts, sum(ok_attempts) AS ok_attempts,
      sum(failed_attempts) AS failed_attempts, sum(retries) AS retries, sum(lost_ms) AS lost_ms,
      sum(episodes) AS episodes, sum(blocked_ms) AS blocked_ms, sum(idle_ms) AS idle_ms, sum(cost_usd) AS cost_usd
    FROM parts
    GROUP BY provider, model
  )
SELECT
  *,
  1.0 * failed / nullif(ok + recovered + failed, 0) AS task_failure_rate,
  1.0 * failed_attempts / nullif(ok_attempts + failed_attempts, 0) AS attempt_failure_rate,
  100.0 * blocked_ms / nullif(tasks, 0) AS blocked_per_100_tasks_ms
FROM sums
ORDER BY attempts DESC, provider NULLS LAST, model NULLS LAST;
