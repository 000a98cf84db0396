-- The tasks that "pi-retrace check" may not pass. A task that its user cancelled is none of them.
SELECT * FROM tasks
WHERE (outcome IN ('failed', 'unfinished') OR no_answer IS NOT NULL OR cancelled_by = 'signal') /*{since}*/
  AND (TRUE /*{task_scope}*/ OR root_task_id IN (SELECT task_id FROM tasks WHERE TRUE /*{task_scope}*/))
ORDER BY started_at DESC, task_id DESC
LIMIT 100/*{limit}*/;
