// Every fact table, by the name that reports read it under.
import { LONG_WINDOW_MS } from "../../../core/limits/window-length.ts";
import { LABEL_FILTERS } from "../filters.ts";
import { ERROR_COUNT_FACTS, ERROR_FACTS } from "./errors.ts";
import { asThemselves, type Fact, oneIf, type Rollup, SHARE_FLAGS } from "./fact.ts";
import { ENDING_FACTS, TASK_FACTS } from "./tasks.ts";

/** A fleet has a host for each CI job, so rollups by host would be as large as the records. */
const OF_WORK = ["project", "team"];
const LABELS = ["provider", "model", ...OF_WORK];

const rowsOf =
  (view: string, condition = "TRUE"): Fact["rows"] =>
  ({ selected }) =>
    `SELECT * FROM ${selected(view)} AS selected WHERE ${condition}`;

const ATTEMPT_FACTS: Fact = {
  rows: rowsOf("attempts"),
  sums: {
    attempts: "1",
    ok_attempts: oneIf("outcome = 'ok'"),
    failed_attempts: oneIf("outcome = 'error'"),
    resent_attempts: oneIf("outcome = 'resent'"),
    ...asThemselves("cost_usd, cache_miss_cost_usd"),
  },
  rollups: [
    ["hour", [...LABELS, "response_model"]],
    ["hour", []],
    ["day", LABEL_FILTERS],
    ["day", [...LABELS, "response_model"]],
  ],
};

/** A retry, and the wait before it, belong to the model whose error caused them. */
const RETRY_FACTS: Fact = {
  rows: ({ selected }) => `
    SELECT
      started_at, project, team, host, coalesce(cause_provider, provider) AS provider,
      coalesce(cause_model, model) AS model, trigger, fix, wait_reason, outcome, wait_ms, recovery_cost_usd,
      CASE WHEN attempt_no > 1 OR wait_reason = 'shared' THEN cause_fingerprint END AS cause_fingerprint
    FROM ${selected("attempts")} AS a
    WHERE trigger <> 'initial' OR attempt_no > 1 OR wait_reason IS NOT NULL`,
  sums: {
    attempts: "1",
    succeeded: oneIf("outcome = 'ok'"),
    failed: oneIf("outcome = 'error'"),
    ...asThemselves("wait_ms, recovery_cost_usd"),
  },
  rollups: [
    ["day", ["trigger", "fix", "wait_reason", "cause_fingerprint", ...LABELS]],
    ["day", ["trigger", "fix", "wait_reason", "cause_fingerprint"]],
  ],
};

/** What the search for incidents starts from. A call counts as failed here if its first attempt did. */
const CALL_FACTS: Fact = {
  rows: rowsOf("attempts", "outcome IN ('ok', 'error')"),
  sums: {
    calls: oneIf("attempt_no = 1"),
    failed_calls: oneIf("attempt_no = 1 AND outcome = 'error'"),
    failed_fallbacks: oneIf("trigger = 'fallback' AND outcome = 'error'"),
  },
  least: {
    first_call_at: "CASE WHEN attempt_no = 1 THEN started_at END",
    first_failed_fallback_at: "CASE WHEN trigger = 'fallback' AND outcome = 'error' THEN started_at END",
    // Older rows have no error_class.
    first_cap_at:
      "CASE WHEN error_class = 'cap' OR (error_class IS NULL AND reason = 'quota' AND verdict = 'stop') THEN started_at END",
  },
  rollups: [["ten minutes", ["provider"]]],
};

/** Attempts that were told of a limit of an hour or more. `full_until` is the minute of the reset, if it was full. */
const LIMIT_FACTS: Fact = {
  rows: ({ selected }) => `
    SELECT *, CASE WHEN limit_used >= 1 THEN substr(limit_resets_at, 1, 16) END AS full_until
    FROM ${selected("attempts")} AS selected
    WHERE limit_window_ms >= ${LONG_WINDOW_MS}`,
  sums: {
    replies: oneIf("outcome = 'ok'"),
    tokens: ["input", "output", "cache_read", "cache_write"].map((kind) => `coalesce(${kind}_tokens, 0)`).join(" + "),
    ...asThemselves("cost_usd"),
  },
  least: { first_at: "started_at" },
  greatest: { last_at: "started_at", peak_used: "limit_used", resets_at: "limit_resets_at" },
  rollups: [["day", ["limit_window_ms", "full_until", ...LABELS]]],
};

const EPISODE_SUMS = { episodes: "1", ...asThemselves("blocked_ms, idle_ms, manual_resumes") };

const EPISODE_FACTS: Fact = {
  rows: rowsOf("episodes"),
  sums: EPISODE_SUMS,
  rollups: [
    ["hour", OF_WORK],
    ["hour", []],
    ["day", OF_WORK],
  ],
  shares: {
    rows: rowsOf("episode_shares"),
    sums: EPISODE_SUMS,
    counts: ["episodes"],
    rollups: [
      ["hour", [...LABELS, ...SHARE_FLAGS]],
      ["day", [...LABELS, ...SHARE_FLAGS]],
    ],
  },
};

/**
 * Histograms of some lengths of time, each given with the rows that have it. They add up, which exact percentiles do
 * not. A bucket spans under 5 %.
 */
function histograms(view: string, measures: Record<string, [value: string, condition: string]>, ...steps: Rollup[]) {
  const rows: Fact["rows"] = ({ selected }) =>
    Object.entries(measures)
      .map(
        ([measure, [value, condition]]) => `
    SELECT
      started_at, ${LABEL_FILTERS.join(", ")}, reason, failure_kind, http_status,
      '${measure}' AS measure, CAST(21 * ln(${value} + 1) AS BIGINT) AS bucket, ${value} AS ms
    FROM ${selected(view)} AS selected
    WHERE ${condition}`,
      )
      .join("\n    UNION ALL");
  const rollups = steps.map(([step, columns]): Rollup => [step, ["bucket", "measure", ...columns]]);
  return { rows, sums: { n: "1" }, least: { least: "ms" }, greatest: { most: "ms" }, rollups } satisfies Fact;
}

const EPISODE_LENGTHS: Parameters<typeof histograms>[1] = {
  blocked_ms: ["blocked_ms + overlap_ms", "blocked_ms >= 0"],
  idle_ms: ["idle_ms", "idle_ms > 0"],
};

export const FACTS: Record<string, Fact> = {
  task_facts: TASK_FACTS,
  ending_facts: ENDING_FACTS,
  attempt_facts: ATTEMPT_FACTS,
  retry_facts: RETRY_FACTS,
  call_facts: CALL_FACTS,
  limit_facts: LIMIT_FACTS,
  error_facts: ERROR_FACTS,
  error_count_facts: ERROR_COUNT_FACTS,
  episode_facts: EPISODE_FACTS,
  episode_length_facts: {
    ...histograms("episodes", EPISODE_LENGTHS, ["hour", []], ["day", OF_WORK], ["day", []]),
    shares: histograms("episode_shares", EPISODE_LENGTHS, ["day", ["provider", "model", "project"]]),
  },
  reply_time_facts: histograms(
    "attempts",
    {
      ttft_ms: ["ttft_ms", "outcome = 'ok' AND ttft_ms >= 0"],
      duration_ms: ["duration_ms", "outcome = 'ok' AND duration_ms >= 0"],
    },
    ["day", ["provider", "model", "project"]],
    ["day", ["provider", "model"]],
  ),
};

/** Each fact table under a name of its own, shares included. */
export const ALL_FACTS = Object.entries(FACTS).flatMap(([name, fact]): [string, Fact][] => [
  [name, fact],
  ...(fact.shares ? [[`${name}_shares`, fact.shares] satisfies [string, Fact]] : []),
]);

const NAMES = new Map(ALL_FACTS.map(([name, fact]) => [fact, name]));

/** The table of SQLite that holds a rollup. */
export const tableOf = (fact: Fact, rollup: Rollup): string =>
  `rollup_${NAMES.get(fact)}_${fact.rollups.indexOf(rollup) + 1}`;
