-- Errors of every group for each hour, in UTC. A comparison reads from this how much they come in bursts.
SELECT fingerprint, substr(started_at, 1, 13/*{period}*/) AS period, sum(errors) AS errors
FROM error_count_facts/*{facts fingerprint}*/
WHERE TRUE /*{fingerprint}*/
GROUP BY fingerprint, period
ORDER BY fingerprint NULLS LAST, period;
