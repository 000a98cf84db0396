-- Recovered tasks, by who rescued them: pi, a marker, recovery, a fix, a fallback or another extension.
-- A task that needed several counts for the first of fallback, fix, recovery, marker and extension; pi gets the rest.
SELECT rescued_by, sum(recovered) AS tasks
FROM task_facts/*{facts rescued_by}*/
WHERE recovered > 0
GROUP BY rescued_by
ORDER BY 2 DESC, rescued_by NULLS LAST;
