-- The times in which a model blocked work.
SELECT failed_at, overlap_ms, blocked_ms
FROM episode_shares
WHERE blocked_ms > 0 /*{filters}*/
ORDER BY 1, 2, 3;
