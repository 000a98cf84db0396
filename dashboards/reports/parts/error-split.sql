-- One error group by model, and by what was decided and why.
SELECT provider, model, decision, pi_action, rule_id, verdict, count(*) AS errors
FROM attempts
WHERE outcome = 'error' /*{filters}*/ /*{fingerprint}*/
GROUP BY provider, model, decision, pi_action, rule_id, verdict
ORDER BY errors DESC, provider NULLS LAST, model NULLS LAST, decision NULLS LAST, pi_action NULLS LAST, rule_id NULLS LAST, verdict NULLS LAST
LIMIT 200/*{limit}*/;
