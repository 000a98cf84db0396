-- What used the limits of each provider that reports them. A request counts against all of its provider's windows.
SELECT provider, coalesce('all'/*{by}*/, '') AS label, sum(replies) AS replies, sum(tokens) AS tokens, sum(cost_usd) AS cost_usd
FROM limit_facts/*{facts provider}*/
GROUP BY provider, label
HAVING max(replies) > 0
ORDER BY 1, 5 DESC NULLS LAST, 4 DESC, 2;
