-- The values that the filters can take, busiest first. A task can use several models, so attempts are counted.
SELECT provider, model, project, team, host, sum(attempts) AS attempts
FROM attempt_facts/*{facts provider model project team host}*/
GROUP BY provider, model, project, team, host
ORDER BY 6 DESC, provider NULLS LAST, model NULLS LAST, project NULLS LAST, team NULLS LAST, host NULLS LAST
LIMIT 2000/*{limit}*/;
