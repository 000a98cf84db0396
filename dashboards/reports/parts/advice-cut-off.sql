-- The tool calls that the output limit cut off. They waste money in tasks that do not fail.
SELECT coalesce(sum(cut_off_calls), 0) AS calls, sum(cut_off_cost_usd) AS cost_usd
FROM task_facts/*{facts}*/;
