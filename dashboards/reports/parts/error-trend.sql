-- Errors of each of the largest groups, for each period.
WITH counts AS (
  SELECT fingerprint, substr(started_at/*{local_time}*/, 1, 13/*{period}*/) AS period, sum(errors) AS errors
  FROM error_count_facts/*{facts fingerprint}*/
  WHERE TRUE /*{fingerprint}*/
  GROUP BY fingerprint, period
)
SELECT fingerprint, period, errors
FROM counts
WHERE fingerprint IN (SELECT fingerprint FROM counts GROUP BY fingerprint ORDER BY sum(errors) DESC, fingerprint LIMIT 50/*{limit}*/)
ORDER BY fingerprint, period;
