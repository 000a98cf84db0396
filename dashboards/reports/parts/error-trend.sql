-- Errors of each of the largest groups, for each period, in UTC.
WITH errors AS (
  SELECT fingerprint, started_at FROM attempts WHERE outcome = 'error' /*{filters}*/ /*{fingerprint}*/
)
SELECT fingerprint, substr(started_at, 1, 13/*{period}*/) AS period, count(*) AS errors
FROM errors
WHERE fingerprint IN (SELECT fingerprint FROM errors GROUP BY fingerprint ORDER BY count(*) DESC, fingerprint LIMIT 50/*{limit}*/)
GROUP BY fingerprint, period
ORDER BY fingerprint, period;
