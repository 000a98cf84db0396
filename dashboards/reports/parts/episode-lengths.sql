-- Histograms of blocked time, and of idle time where there was any, for their medians.
SELECT measure, 'all'/*{by}*/ AS label, sum(n) AS n, min(least) AS least, max(most) AS most
FROM episode_length_facts/*{facts measure bucket}*/
GROUP BY measure, label, bucket
ORDER BY measure, label NULLS LAST, bucket;
