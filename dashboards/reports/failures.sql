-- Failures by stage and kind: failed attempts, failed tool calls, and config files of ours that would not load.
-- Kinds are read from statuses and codes, never from wording: they say where, not why. A task outlives a failed tool.
SELECT
  stage,
  failure_kind,
  -- Tools and files are told apart by name. For models, use --model.
  CASE WHEN stage IN ('tool', 'resource') THEN name END AS tool_or_file,
  count(*) AS failures,
  count(DISTINCT task_id) AS tasks,
  max(started_at) AS last_seen,
  max(error_class) AS error_class
FROM failures
-- A wait is time that another's error cost, and no failure of its own.
WHERE coalesce(stage, '') <> 'wait' /*{filters}*/
GROUP BY 1, 2, 3
ORDER BY 4 DESC, 1 NULLS LAST, 2, 3 NULLS LAST;
