-- The values that the filters can take, busiest first.
SELECT provider, model, project, team, host, count(*) AS tasks
FROM tasks
WHERE TRUE /*{range}*/
GROUP BY provider, model, project, team, host
ORDER BY tasks DESC, provider NULLS LAST, model NULLS LAST, project NULLS LAST, team NULLS LAST, host NULLS LAST
LIMIT 2000/*{limit}*/;
