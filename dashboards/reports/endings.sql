-- What calls ended on, and why no retry followed. Every failed task is in some row.
-- `stage` is `attempt` for the provider's error, `compaction` if the summary after an overflow failed, `setup` if pi
-- could send no request, and `signal` if the process was told to end. An attempt's NULL decision is from a session
-- file, which does not say.
SELECT
  decision, verdict, reason, failure_kind, sum(calls) AS calls, max(max_retries) AS max_retries,
  sum(in_observe_mode) AS in_observe_mode, stage
FROM ending_facts/*{facts stage decision verdict reason failure_kind}*/
GROUP BY decision, verdict, reason, failure_kind, stage
ORDER BY 5 DESC, 1 NULLS LAST, 2 NULLS LAST, 3 NULLS LAST, 4 NULLS LAST, stage;
