-- The providers' limit windows of an hour or more: how often each filled, how long that blocked work, and what used it.
-- This query gives each window's highest and latest reading. The fills and the use come from parts/limit-*.sql.
WITH windows AS /*{materialized}*/ (
  SELECT provider, limit_window_ms AS window_ms, max(peak_used) AS peak_used, max(last_at) AS last_seen_at
  FROM limit_facts/*{facts provider limit_window_ms}*/
  GROUP BY provider, limit_window_ms
)
SELECT
  w.provider AS provider, window_ms, peak_used, max(a.limit_used) AS last_used, last_seen_at,
  max(a.limit_resets_at) AS resets_at
FROM windows AS w
JOIN (
  SELECT started_at, provider, limit_window_ms, limit_used, limit_resets_at
  FROM attempts
  WHERE started_at IN (SELECT last_seen_at FROM windows) /*{filters}*/
) AS a ON a.started_at = w.last_seen_at AND a.provider = w.provider AND a.limit_window_ms = w.window_ms
GROUP BY w.provider, window_ms, peak_used, last_seen_at
ORDER BY 1, 2;
