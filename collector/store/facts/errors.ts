// The facts of errors, by fingerprint.
import { asThemselves, type Fact, oneIf, type Scope } from "./fact.ts";

const DECISIONS = [
  ...["retry", "compact", "exhausted", "retry_disabled"],
  ...["stopped_by_rule", "blocked_by_pi", "not_retryable"],
];

/** Of an error: no further attempt was planned, by pi or by recovery. */
export const GAVE_UP =
  "(coalesce(decision, '') NOT IN ('retry', 'compact') AND coalesce(next_step, '') NOT IN ('wait', 'switch'))";

/** Of a task's errors. Only SQLite reads in parts. */
const LASTS_INTO_ANOTHER_DAY = `max(task_ms) IS NULL OR substr(min(started_at), 1, 10) <> substr(max(task_started_at), 1, 10)
      OR date(max(task_started_at), (max(task_ms) / 1000 + 2) || ' seconds') <> substr(max(task_started_at), 1, 10)`;

/**
 * A row for the errors that one task had with one fingerprint, on one model and day. Counts of tasks add up only while
 * a task has one such row. One that may have several is named in `split_task`, so that a report can count it once.
 */
const errorsByTask = ({ selected, nearby, materialized, inParts }: Scope): string => `
WITH
  errors AS ${materialized} (
    SELECT
      a.task_id AS task_id, started_at, provider, model, project, team, host, call_id, attempt_no, duration_ms,
      fingerprint, http_status, error_code, failure_kind, reason, error_class, rule_id, decision, error_text, task_outcome,
      task_started_at, task_ms
    FROM ${selected("attempts")} AS a
    LEFT JOIN (
      SELECT task_id, outcome AS task_outcome, started_at AS task_started_at, duration_ms AS task_ms
      FROM tasks
      WHERE TRUE${nearby}
    ) AS t ON t.task_id = a.task_id
    WHERE a.outcome = 'error'
  ),
  -- Every call of a recovered task ended well, so only the other tasks need a closer look.
  lost_calls AS (
    SELECT call_id, max(attempt_no) AS last_no
    FROM attempts
    WHERE task_id IN (SELECT task_id FROM errors WHERE coalesce(task_outcome, '') <> 'recovered')${nearby}
    GROUP BY call_id
    HAVING count(*) FILTER (WHERE outcome = 'ok') = 0
  )
SELECT
  min(started_at) AS started_at, provider, model, project, team, host, fingerprint,
  CASE WHEN count(*) OVER (PARTITION BY task_id, fingerprint) > 1${inParts ? ` OR ${LASTS_INTO_ANOTHER_DAY}` : ""}
    THEN task_id END AS split_task,
  count(*) AS errors,
  count(*) FILTER (WHERE last_no IS NULL AND e.call_id IS NOT NULL) AS recovered,
  max(${oneIf("task_outcome = 'failed' AND attempt_no = last_no")}) AS tasks_lost,
  max(${oneIf("task_outcome = 'recovered'")}) AS tasks_recovered,
  sum(duration_ms) AS failed_ms,
  ${DECISIONS.map((decision) => `count(*) FILTER (WHERE decision = '${decision}') AS ${decision}`).join(",\n  ")},
  -- Rules change, so the latest error's rule is the one named.
  max(started_at || coalesce(rule_id, '')) AS latest,
  max(http_status) AS http_status, max(error_code) AS error_code, max(failure_kind) AS failure_kind,
  max(reason) AS reason, max(error_class) AS error_class, max(error_text) AS example
FROM errors AS e
LEFT JOIN lost_calls AS c ON c.call_id = e.call_id
GROUP BY task_id, fingerprint, provider, model, project, team, host, substr(started_at, 1, 10)`;

export const ERROR_FACTS: Fact = {
  rows: errorsByTask,
  sums: { tasks_hit: "1", ...asThemselves(`errors, recovered, tasks_lost, tasks_recovered, failed_ms, ${DECISIONS}`) },
  least: { first_seen: "started_at" },
  greatest: asThemselves("latest, http_status, error_code, failure_kind, reason, error_class, example"),
  rollups: [
    ["day", ["fingerprint", "split_task", "provider", "model", "project", "team"]],
    ["day", ["fingerprint", "split_task"]],
  ],
};

/** Plain counts, which unlike those above can be had for any period. */
export const ERROR_COUNT_FACTS: Fact = {
  rows: ({ selected }) => `SELECT * FROM ${selected("attempts")} AS a WHERE outcome = 'error'`,
  sums: { errors: "1", given_up: oneIf(GAVE_UP), observed: oneIf("mode = 'observe'") },
  rollups: [["hour", ["fingerprint"]]],
};
