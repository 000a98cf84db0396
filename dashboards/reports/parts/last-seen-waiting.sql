-- The tasks that were last seen waiting, the one that wakes first at the top, each with the reason of its last attempt's error.
WITH
  waiting AS (SELECT * FROM tasks WHERE outcome = 'unfinished' AND waiting_until IS NOT NULL /*{task_list}*/),
  last_attempts AS (
    -- A time has 24 characters.
    SELECT task_id AS of_task, nullif(substr(max(started_at || coalesce(reason, '')), 25), '') AS last_reason
    FROM attempts
    WHERE task_id IN (SELECT task_id FROM waiting) /*{nearby}*/
    GROUP BY task_id
  )
SELECT w.*, last_reason
FROM waiting AS w
LEFT JOIN last_attempts AS a ON a.of_task = w.task_id
ORDER BY waiting_until, task_id;
