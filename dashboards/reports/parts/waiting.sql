-- The tasks that were last seen waiting, the one that wakes first at the top, each with the reason of its last attempt's error.
WITH
  unfinished AS (
    SELECT task_id FROM tasks WHERE outcome = 'unfinished' AND waiting_until IS NOT NULL /*{range}*/
  ),
  waiting AS (
    SELECT task_id, project, host, provider, model, waiting_until
    FROM tasks
    WHERE task_id IN (SELECT task_id FROM unfinished) /*{task_list}*/
  ),
  last_attempts AS (
    -- A time has 24 characters.
    SELECT task_id, nullif(substr(max(started_at || coalesce(reason, '')), 25), '') AS reason
    FROM attempts
    WHERE task_id IN (SELECT task_id FROM waiting) /*{nearby}*/
    GROUP BY task_id
  )
SELECT w.task_id AS task_id, project, host, provider, model, waiting_until, reason, count(*) OVER () AS total
FROM waiting AS w
LEFT JOIN last_attempts AS a ON a.task_id = w.task_id
ORDER BY waiting_until NULLS LAST, w.task_id
LIMIT 50/*{limit}*/;
