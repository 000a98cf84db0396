// The parts of the API's answers that the dashboard reads. docs/dashboard.md has the routes.

type Numbers<Name extends string> = Record<Name, number>;
type MaybeNumbers<Name extends string> = Record<Name, number | null>;
type MaybeTexts<Name extends string> = Record<Name, string | null>;

export interface Report<Row> {
  filters: { since?: string; until?: string };
  rows: Row[];
  advice?: { text: string } | null;
  caveat?: string;
}

export type Outcome = "ok" | "recovered" | "failed" | "cancelled" | "unfinished";
export type Decision =
  "retry" | "compact" | "exhausted" | "retry_disabled" | "stopped_by_rule" | "blocked_by_pi" | "not_retryable";

export type Summary = MaybeTexts<"label"> &
  Numbers<Outcome | "tasks" | "ok_attempts" | "failed_attempts" | "unpriced_attempts" | "lost_ms"> &
  Numbers<"rescued_by_marker" | "rescued_by_pi" | "marker_retries" | "native_retries"> &
  MaybeNumbers<"task_failure_rate" | "attempt_failure_rate" | "cost_usd" | "retry_cost_usd" | "estimated_cost_usd">;

export type TimelineRow = { period: string } & Numbers<Outcome | "marker_retries" | "native_retries" | "other_retries">;

export type ErrorGroup = Record<"first_seen" | "last_seen" | "next_check", string> &
  Numbers<"errors" | "recovered" | "recovered_share" | "lost_ms"> &
  MaybeNumbers<"http_status"> &
  MaybeTexts<"fingerprint" | "error_code" | "failure_kind" | "reason" | "rule_id" | "example">;

export type TrendRow = { fingerprint: string; period: string; errors: number };

/** Why an error went the way it did. */
export type Ruling = MaybeTexts<"decision" | "pi_action" | "rule_id" | "verdict">;

export interface ErrorDetail {
  group: ErrorGroup;
  split: (Ruling & MaybeTexts<"provider" | "model"> & Numbers<"errors">)[];
  rule: object | null;
}

export type Task = Record<"task_id" | "started_at" | "outcome" | "source", string> &
  Numbers<"calls" | "attempts" | "failed_attempts" | "marker_retries" | "native_retries" | "wait_ms" | "lost_ms"> &
  MaybeNumbers<"duration_ms" | "cost_usd" | "wasted_cost_usd" | "compaction_cost_usd" | "estimated_cost_usd"> &
  MaybeTexts<"provider" | "model" | "project" | "team" | "host"> &
  MaybeTexts<"cancel_requested_at" | "cancel_confirmed_at" | "tools_interrupted">;

export type Attempt = Ruling &
  Record<"attempt_id" | "started_at" | "trigger" | "outcome", string> &
  MaybeNumbers<"attempt_no" | "retry_no" | "max_retries" | "duration_ms" | "wait_ms" | "http_status"> &
  MaybeNumbers<"retry_after_ms" | "cost_usd"> &
  MaybeTexts<"call_id" | "model" | "error_code" | "stage" | "failure_kind" | "fingerprint" | "error_text">;

export type ToolFailure = Record<"started_at" | "failure_kind", string> &
  MaybeTexts<"attempt_id" | "tool_call_id" | "name"> &
  MaybeNumbers<"duration_ms">;

export interface TaskDetail {
  task: Task;
  attempts: Attempt[];
  failures: ToolFailure[];
}

export type RuleEffect = { rule_id: string } & MaybeTexts<"verdict" | "last_hit"> &
  Numbers<"hits" | "retries_caused" | "recoveries" | "stops" | "blocked_by_pi">;

export type BudgetStep = MaybeNumbers<"success_rate" | "saved_cost_usd"> &
  Numbers<"attempt_no" | "attempts" | "succeeded" | "max_retries" | "retries_saved" | "saved_ms" | "tasks_lost">;

export interface Suggestions {
  suggestions: { fingerprint: string | null; evidence: string; example: string; rule: { id: string; name: string } }[];
  notes: string[];
}

export interface Status {
  newest_attempt_at: string | null;
  last_arrival_at: string | null;
  gaps: string[];
}
