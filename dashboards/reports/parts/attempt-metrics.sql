-- For /metrics: attempts in a trailing window.
SELECT provider, model, trigger, outcome, count(*) AS attempts, sum(cost_usd) AS cost_usd
FROM attempts
WHERE TRUE /*{range}*/
GROUP BY provider, model, trigger, outcome
ORDER BY provider NULLS LAST, model NULLS LAST, trigger, outcome;
