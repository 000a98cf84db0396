-- How many episodes are behind a figure, and their blocked time.
SELECT count(DISTINCT episode_id) AS total, coalesce(sum(blocked_ms), 0) AS blocked_ms
FROM episode_shares
WHERE TRUE /*{share_scope}*/ /*{fingerprint}*/;
