-- The figures that "pi-retrace check" judges. Here and in check-problems.sql, a task brings its children with it.
SELECT
  count(*) AS tasks,
  count(*) FILTER (WHERE outcome = 'recovered') AS recovered,
  count(*) FILTER (WHERE outcome = 'failed') AS failed,
  count(*) FILTER (WHERE outcome IN ('ok', 'recovered') AND no_answer IS NOT NULL) AS no_answer,
  count(*) FILTER (WHERE cancelled_by = 'signal') AS interrupted,
  count(*) FILTER (WHERE outcome = 'unfinished') AS unfinished,
  count(*) FILTER (WHERE outcome = 'cancelled' AND coalesce(cancelled_by, '') <> 'signal') AS cancelled,
  1.0 * count(*) FILTER (WHERE outcome = 'failed')
    / nullif(count(*) FILTER (WHERE outcome IN ('ok', 'recovered', 'failed')), 0) AS task_failure_rate,
  coalesce(sum(lost_ms), 0) AS lost_ms,
  (SELECT coalesce(sum(blocked_ms), 0) FROM episode_facts/*{facts}*/) AS blocked_ms,
  sum(retry_cost_usd) AS retry_cost_usd,
  sum(recovery_cost_usd) AS recovery_cost_usd,
  coalesce(sum(cut_off_calls), 0) AS cut_off_calls,
  sum(cut_off_cost_usd) AS cut_off_cost_usd,
  count(parent_task_id) AS children
FROM tasks
WHERE (TRUE /*{task_scope}*/ OR root_task_id IN (SELECT task_id FROM tasks WHERE TRUE /*{task_scope}*/)) /*{since}*/;
