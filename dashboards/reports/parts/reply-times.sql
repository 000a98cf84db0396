-- Histograms of how long good replies took to begin and to end, for their percentiles.
SELECT measure, 'all'/*{by}*/ AS label, sum(n) AS n, min(least) AS least, max(most) AS most
FROM reply_time_facts/*{facts measure bucket}*/
GROUP BY measure, label, bucket
ORDER BY measure, label NULLS LAST, bucket;
