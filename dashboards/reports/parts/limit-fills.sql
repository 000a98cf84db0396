-- When each model first found a window full, for each reset that it was told of.
SELECT provider, model, limit_window_ms AS window_ms, min(first_at) AS filled_at, max(resets_at) AS resets_at
FROM limit_facts/*{facts provider model limit_window_ms full_until}*/
WHERE full_until IS NOT NULL
GROUP BY provider, model, limit_window_ms, full_until
ORDER BY 1, 3, 5;
