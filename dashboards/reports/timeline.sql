-- Task outcomes, retries and time lost for each hour, in UTC. A task counts where it started.
SELECT
  substr(started_at/*{local_time}*/, 1, 13/*{period}*/) AS period,
  sum(ok) AS ok, sum(recovered) AS recovered, sum(failed) AS failed, sum(cancelled) AS cancelled,
  sum(unfinished) AS unfinished, sum(marker_retries) AS marker_retries, sum(native_retries) AS native_retries,
  sum(retries - marker_retries - native_retries) AS other_retries, sum(lost_ms) AS lost_ms
FROM task_facts/*{facts}*/
GROUP BY period
ORDER BY period;
