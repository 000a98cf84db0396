-- Errors in each period: all of them, those after which no attempt was planned, and those that were only observed.
SELECT
  substr(started_at/*{local_time}*/, 1, 13/*{period}*/) AS period,
  sum(errors) AS errors, sum(given_up) AS given_up, sum(observed) AS observed
FROM error_count_facts/*{facts fingerprint}*/
WHERE TRUE /*{fingerprint}*/
GROUP BY period
ORDER BY period;
