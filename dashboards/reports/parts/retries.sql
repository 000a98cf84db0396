-- Retries by trigger, for the summary. A retry belongs to the model whose error caused it.
SELECT trigger, sum(attempts) AS retries
FROM retry_facts/*{facts trigger}*/
WHERE trigger <> 'initial'
GROUP BY trigger
ORDER BY 2 DESC, trigger;
