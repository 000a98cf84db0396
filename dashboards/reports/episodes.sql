-- Each episode, from a failure to the next good attempt, across tasks, newest first.
-- With --provider or --model, these are the whole episodes in which that model failed.
SELECT
  episode_id, task_id, session_id, started_at, ended_at, ended_by, blocked_ms, idle_ms, failed_attempts, tasks,
  manual_resumes, reason, fingerprint, provider, model, project, team, host, source,
  (SELECT count(*) FROM episodes WHERE TRUE /*{episode_scope}*/ /*{fingerprint}*/) AS total
FROM episodes
WHERE TRUE /*{episode_scope}*/ /*{fingerprint}*/
ORDER BY /*{order}*/ started_at DESC, episode_id DESC
LIMIT 50/*{limit}*/ OFFSET 0/*{offset}*/;
