// The facts of tasks: whole, cut into a share for each model, and by what their failed calls ended on.
import { asThemselves, type Fact, oneIf, type Scope, SHARE_FLAGS } from "./fact.ts";

const COUNTS = {
  tasks: oneIf("outcome IS NOT NULL"),
  ok: oneIf("outcome = 'ok'"),
  recovered: oneIf("outcome = 'recovered'"),
  failed: oneIf("outcome = 'failed'"),
  cancelled: oneIf("outcome = 'cancelled'"),
  unfinished: oneIf("outcome = 'unfinished'"),
  rescued_by_marker: oneIf("outcome IS NOT NULL AND rescued_by = 'marker'"),
  rescued_by_pi: oneIf("outcome IS NOT NULL AND rescued_by = 'pi'"),
  child_tasks: oneIf("outcome IS NOT NULL AND parent_task_id IS NOT NULL"),
};

const AMOUNTS = `failed_attempts, retries, marker_retries, native_retries, failed_ms, wait_ms, compaction_ms, stalled_ms,
  duration_ms, cost_usd, wasted_cost_usd, compaction_cost_usd, other_cost_usd, estimated_cost_usd, recovery_cost_usd,
  cut_off_calls, cut_off_cost_usd, unpriced_attempts, lost_ms, retry_cost_usd`;

const IS_FINISHED = "(t.outcome <> 'unfinished' AND t.duration_ms IS NOT NULL)";

const SUMS = {
  ...COUNTS,
  ...asThemselves(AMOUNTS),
  no_answer: oneIf("no_answer IS NOT NULL"),
  ended_by_signal: oneIf("cancelled_by = 'signal'"),
  // An unfinished task is on neither side of the share of time that was lost.
  duration_ms: "CASE WHEN is_finished THEN duration_ms END",
  finished_lost_ms: "CASE WHEN is_finished THEN lost_ms END",
};

/**
 * Tasks, with each that used several models cut into shares that add up to it. A wait and the retry after it belong to
 * the attempt that failed. Only the shares that count as a task have an outcome.
 */
function taskShares({ selected, nearby, materialized, reasonKey }: Scope): string {
  const byReason = reasonKey ? "TRUE" : "FALSE";
  const isFirstOf = (key: string): string =>
    oneIf(`row_number() OVER (PARTITION BY task_id, ${key} ORDER BY errors DESC, last_place) = 1`);
  return `
WITH
  mixed AS ${materialized} (
    SELECT t.task_id AS task_id
    FROM ${selected("tasks")} AS t
    -- CROSS makes SQLite start from the tasks in range, where it would otherwise read every attempt.
    CROSS JOIN (SELECT task_id, provider, model, outcome FROM attempts WHERE TRUE${nearby}) AS a
    WHERE a.task_id = t.task_id AND (t.attempts > 1 OR t.failed_attempts > 0) AND (
      coalesce(a.model, '') <> coalesce(t.model, '') OR coalesce(a.provider, '') <> coalesce(t.provider, '')
      OR (${byReason} AND a.outcome = 'error')
    )
  ),
  tries AS (
    SELECT
      task_id, started_at || attempt_id AS place, provider, model, reason, outcome, decision, duration_ms, input_tokens,
      cost_usd, estimated_cost_usd, recovery_cost_usd, cut_off_calls,
      CASE WHEN outcome = 'error' THEN failure_kind END AS kind,
      CASE WHEN outcome = 'error' THEN http_status END AS status,
      count(*) OVER next_try AS retried,
      max(trigger) OVER next_try AS next_trigger,
      coalesce(max(wait_ms) OVER next_try, 0) AS next_wait_ms
    FROM attempts
    WHERE task_id IN (SELECT task_id FROM mixed)${nearby}
    WINDOW next_try AS (PARTITION BY task_id, call_id ORDER BY attempt_no ROWS BETWEEN 1 FOLLOWING AND 1 FOLLOWING)
  ),
  sums AS (
    SELECT
      task_id, provider, model, reason, kind AS failure_kind, status AS http_status,
      count(*) FILTER (WHERE outcome = 'error') AS errors,
      sum(retried) AS retries,
      count(*) FILTER (WHERE next_trigger = 'marker') AS marker_retries,
      count(*) FILTER (WHERE next_trigger = 'native') AS native_retries,
      coalesce(sum(duration_ms) FILTER (WHERE outcome = 'error'), 0) AS failed_ms,
      sum(next_wait_ms) AS wait_ms,
      sum(coalesce(duration_ms, 0) + next_wait_ms) AS busy_ms,
      sum(cost_usd) AS cost_usd,
      sum(cost_usd) FILTER (WHERE outcome = 'error' OR cut_off_calls > 0) AS wasted_cost_usd,
      sum(estimated_cost_usd) FILTER (WHERE outcome = 'error') AS estimated_cost_usd,
      sum(recovery_cost_usd) AS recovery_cost_usd,
      sum(cut_off_calls) AS cut_off_calls,
      sum(cost_usd) FILTER (WHERE cut_off_calls > 0) AS cut_off_cost_usd,
      count(*) FILTER (WHERE input_tokens IS NOT NULL AND cost_usd IS NULL) AS unpriced_attempts,
      max(place) AS last_place,
      max(CASE WHEN decision = 'compact' THEN '1' ELSE '0' END || place) AS overflow_place
    FROM tries
    GROUP BY task_id, provider, model, reason, kind, status
  ),
  -- What only the task knows goes to one share: a compaction to that of the overflow, and the rest to the last.
  ranked AS (
    SELECT
      *,
      ${isFirstOf(reasonKey?.join(", ") ?? "provider, model")} AS is_first,
      ${isFirstOf("provider")} AS first_of_provider,
      ${isFirstOf("model")} AS first_of_model,
      overflow_place = max(overflow_place) OVER whole AS overflowed,
      last_place = max(last_place) OVER whole AS is_last,
      sum(wait_ms) OVER whole AS all_wait_ms,
      sum(busy_ms) OVER whole AS all_busy_ms,
      sum(recovery_cost_usd) OVER whole AS all_recovery_cost_usd
    FROM sums
    WINDOW whole AS (PARTITION BY task_id)
  ),
  shares AS (
    SELECT
      t.started_at AS started_at, t.project AS project, t.team AS team, t.host AS host, s.provider AS provider,
      s.model AS model, s.reason AS reason, s.failure_kind AS failure_kind, s.http_status AS http_status,
      first_of_provider, first_of_model,
      -- A task that failed does not count against a model that did not.
      CASE WHEN is_first = 1 AND (errors > 0 OR t.failed_attempts = 0 OR NOT (t.outcome = 'failed' OR ${byReason}))
        THEN t.outcome END AS outcome,
      CASE WHEN is_last THEN t.no_answer END AS no_answer,
      CASE WHEN is_last THEN t.cancelled_by END AS cancelled_by,
      t.rescued_by AS rescued_by, t.parent_task_id AS parent_task_id, ${IS_FINISHED} AS is_finished,
      -- ClickHouse's counts are unsigned, and would not mix with the columns of tasks.
      CAST(errors AS BIGINT) AS failed_attempts, CAST(s.retries AS BIGINT) AS retries,
      CAST(s.marker_retries AS BIGINT) AS marker_retries, CAST(s.native_retries AS BIGINT) AS native_retries,
      s.failed_ms AS failed_ms,
      s.wait_ms + CASE WHEN is_last THEN t.wait_ms - all_wait_ms ELSE 0 END AS wait_ms,
      CASE WHEN overflowed THEN t.compaction_ms ELSE 0 END AS compaction_ms,
      CASE WHEN is_last THEN t.stalled_ms END AS stalled_ms,
      busy_ms + CASE WHEN overflowed THEN t.compaction_ms ELSE 0 END
        + CASE WHEN is_last THEN t.duration_ms - all_busy_ms - t.compaction_ms ELSE 0 END AS duration_ms,
      s.cost_usd AS cost_usd,
      CASE WHEN errors = 0 AND s.cost_usd IS NOT NULL THEN coalesce(s.wasted_cost_usd, 0.0) ELSE s.wasted_cost_usd END
        AS wasted_cost_usd,
      CASE WHEN overflowed THEN t.compaction_cost_usd END AS compaction_cost_usd,
      CASE WHEN is_last THEN t.other_cost_usd END AS other_cost_usd,
      s.estimated_cost_usd AS estimated_cost_usd,
      CASE WHEN is_last AND t.recovery_cost_usd > coalesce(all_recovery_cost_usd, 0) + 1e-9
        THEN t.recovery_cost_usd - coalesce(all_recovery_cost_usd, 0) + coalesce(s.recovery_cost_usd, 0)
        ELSE s.recovery_cost_usd END AS recovery_cost_usd,
      s.cut_off_calls AS cut_off_calls, s.cut_off_cost_usd AS cut_off_cost_usd,
      CAST(s.unpriced_attempts AS BIGINT) AS unpriced_attempts
    FROM (SELECT * FROM tasks WHERE TRUE${nearby}) AS t
    JOIN ranked AS s ON s.task_id = t.task_id
  )
SELECT
  *,
  failed_ms + wait_ms + compaction_ms + coalesce(stalled_ms, 0) AS lost_ms,
  coalesce(wasted_cost_usd + compaction_cost_usd, wasted_cost_usd, compaction_cost_usd) AS retry_cost_usd
FROM shares
UNION ALL
SELECT
  started_at, project, team, host, provider, model, NULL, NULL, NULL, 1, 1, outcome, no_answer, cancelled_by, rescued_by,
  parent_task_id, ${IS_FINISHED}, ${AMOUNTS}
FROM ${selected("tasks")} AS t
WHERE task_id NOT IN (SELECT task_id FROM mixed)`;
}

const SHARE_COLUMNS = ["provider", "model", ...SHARE_FLAGS, "project"];

export const TASK_FACTS: Fact = {
  rows: ({ selected }) => `SELECT *, ${IS_FINISHED} AS is_finished FROM ${selected("tasks")} AS t`,
  sums: SUMS,
  ofTasks: true,
  rollups: [
    ["hour", ["project", "team", "rescued_by"]],
    ["hour", []],
    ["day", ["project", "team", "rescued_by"]],
  ],
  shares: {
    rows: taskShares,
    sums: SUMS,
    counts: Object.keys(COUNTS),
    ofTasks: true,
    rollups: [
      ["hour", [...SHARE_COLUMNS, "team", "rescued_by"]],
      ["day", [...SHARE_COLUMNS, "team", "rescued_by"]],
      ["day", SHARE_COLUMNS],
    ],
  },
};

/** Every call of a task that ended well was answered, and those of an unfinished task may still go on. */
const endings = ({ selected, nearby, materialized }: Scope): string => `
WITH
  ended AS ${materialized} (
    SELECT task_id, started_at, project, team, host, provider, model, outcome, cancelled_by,
      CASE WHEN parent_task_id IS NOT NULL THEN 'child' WHEN cancel_signal = 'SIGHUP' THEN 'closed terminal'
        WHEN cancel_signal = 'SIGINT' THEN 'Ctrl+C' END AS signal_reason
    FROM ${selected("tasks")} AS t
    WHERE outcome IN ('failed', 'cancelled')
  ),
  tries AS (
    SELECT
      task_id, attempt_id, provider, model, outcome, decision, verdict, reason, failure_kind, max_retries, mode,
      call_id IS NULL OR coalesce(attempt_no = max(attempt_no) OVER (PARTITION BY call_id), TRUE) AS is_last
    FROM attempts
    WHERE task_id IN (SELECT task_id FROM ended)${nearby}
  ),
  others AS ${materialized} (
    SELECT task_id, attempt_id, started_at, provider, model, stage, reason, failure_kind
    FROM failure_records
    WHERE stage IN ('compaction', 'setup') AND task_id IN (SELECT task_id FROM ended)${nearby}
  ),
  -- A summary can fail several times, and ends on the last. A time has 24 characters.
  compactions AS (
    SELECT
      attempt_id, nullif(substr(max(started_at || coalesce(reason, '')), 25), '') AS its_reason,
      substr(max(started_at || failure_kind), 25) AS its_kind
    FROM others
    WHERE stage = 'compaction'
    GROUP BY attempt_id
  ),
  calls AS (
    SELECT
      task_id, provider, model, CASE WHEN its_kind IS NULL THEN 'attempt' ELSE 'compaction' END AS stage, decision,
      CASE WHEN its_kind IS NULL THEN verdict END AS verdict,
      CASE WHEN its_kind IS NULL THEN reason ELSE its_reason END AS reason,
      coalesce(its_kind, failure_kind) AS failure_kind, max_retries, mode
    FROM (SELECT *, CASE WHEN decision = 'compact' THEN attempt_id END AS overflow_id FROM tries) AS e
    LEFT JOIN compactions AS c ON c.attempt_id = e.overflow_id
    WHERE outcome = 'error' AND is_last AND (
      coalesce(decision, '') NOT IN ('retry', 'compact') OR task_id IN (SELECT task_id FROM ended WHERE outcome = 'failed')
    )
    UNION ALL
    SELECT task_id, provider, model, stage, NULL, NULL, reason, failure_kind, NULL, NULL FROM others WHERE stage = 'setup'
    UNION ALL
    SELECT task_id, provider, model, 'signal', NULL, NULL, signal_reason, 'cancelled', NULL, NULL
    FROM ended
    WHERE cancelled_by = 'signal'
  )
SELECT
  started_at, project, team, host, c.provider AS provider, c.model AS model, stage, decision, verdict, reason,
  failure_kind, max_retries, mode
FROM calls AS c
JOIN ended AS t ON t.task_id = c.task_id`;

const ENDING_COLUMNS = ["stage", "decision", "verdict", "reason", "failure_kind"];

export const ENDING_FACTS: Fact = {
  rows: endings,
  sums: { calls: "1", in_observe_mode: oneIf("mode = 'observe'") },
  greatest: asThemselves("max_retries"),
  ofTasks: true,
  rollups: [
    ["day", [...ENDING_COLUMNS, "provider", "model", "project", "team"]],
    ["day", ENDING_COLUMNS],
  ],
};
