-- The models that answered where a gateway chose another than the one asked for, the dearest first.
SELECT provider, model, response_model, sum(attempts) AS attempts, sum(cost_usd) AS cost_usd
FROM attempt_facts/*{facts provider model response_model}*/
WHERE response_model IS NOT NULL
GROUP BY provider, model, response_model
ORDER BY 5 DESC NULLS LAST, 4 DESC, provider NULLS LAST, model NULLS LAST, response_model;
