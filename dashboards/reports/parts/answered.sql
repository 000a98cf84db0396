-- One good reply, if there was any: `rules suggest` asks whether a model answered soon after an error.
SELECT started_at FROM attempts WHERE outcome = 'ok' /*{filters}*/ ORDER BY started_at LIMIT 1;
