// The parts of the API's answers that the dashboard reads. docs/dashboard.md has the routes.
import type { AdviceRow as Advice } from "../../../collector/analysis/advice/wording.ts";
import type { Ending } from "../../../collector/analysis/ending.ts";
import type { Incident as FoundIncident } from "../../../collector/analysis/incidents/incident.ts";
import type { Headline as HeadlineAnswer } from "../../../collector/reports/headline.ts";
import type { LimitRow, LimitUse } from "../../../collector/reports/limits.ts";
import type { GroupRule } from "../../../collector/rule-loop/suggest.ts";
import type { Attempt, Failure, Task as TaskRecord } from "../../../core/recording/records.ts";

export type { Advice, Attempt, Failure, LimitRow, LimitUse };
export type Task = TaskRecord & { retry_cost_usd: number | null };

type Numbers<Name extends string> = Record<Name, number>;
type MaybeNumbers<Name extends string> = Record<Name, number | null>;
type Texts<Name extends string> = Record<Name, string>;
type MaybeTexts<Name extends string> = Record<Name, string | null>;

export interface List<Row> {
  rows: Row[];
  /** Of all pages. */
  total: number;
}

export interface Comparison<Row> {
  filters: Texts<"since" | "until">;
  rows: Row[];
  /** Each also has the columns that name its row. */
  changes: (Partial<Row> & { figure: string; could_be_chance: boolean } & MaybeNumbers<"before" | "now">)[];
  new_errors: ErrorGroup[];
}

export interface Report<Row> {
  rows: Row[];
  caveat?: string;
  comparison?: Comparison<Row>;
}

export type Summary = Numbers<"tasks" | "ok" | "recovered" | "failed" | "cancelled" | "unfinished" | "no_answer"> &
  Numbers<"ok_attempts" | "failed_attempts" | "unpriced_attempts" | "lost_ms"> &
  Numbers<"episodes" | "blocked_ms" | "idle_ms" | "manual_resumes" | "child_tasks" | "cut_off_calls"> &
  MaybeNumbers<"recovery_cost_usd" | "cut_off_cost_usd"> &
  MaybeNumbers<"task_failure_rate" | "attempt_failure_rate" | "median_blocked_ms"> &
  MaybeNumbers<"total_cost_usd" | "retry_cost_usd" | "estimated_cost_usd" | "cache_miss_cost_usd">;

export type Headline = Pick<HeadlineAnswer, "before"> & {
  summary: Summary | null;
  rescues: { rescued_by: string; tasks: number }[];
};

export type Rate = "task_failure_rate" | "attempt_failure_rate";

export type ModelRow = MaybeTexts<"provider" | "model"> &
  Numbers<"tasks" | "failed" | "attempts" | "failed_attempts" | "blocked_ms"> &
  MaybeNumbers<Rate | `${Rate}_${"low" | "high"}` | "blocked_per_100_tasks_ms" | "cost_usd"> &
  MaybeNumbers<`${"median" | "p95"}_${"ttft" | "duration"}_ms`>;

export type Incident = FoundIncident &
  Numbers<"errors" | "attempts" | "tasks_hit" | "tasks_lost" | "blocked_ms"> &
  MaybeNumbers<"machines" | `${"total" | "retry" | "recovery" | "estimated"}_cost_usd`>;

export type Impact = Numbers<"errors" | "tasks_hit" | "tasks_lost">;

export type ErrorGroup = Impact &
  Texts<"first_seen" | "last_seen" | "next_check"> &
  Numbers<"recovered" | "recovered_share" | "lost_ms"> &
  Pick<Attempt, "fingerprint" | "http_status" | "error_code" | "failure_kind" | "reason"> &
  MaybeTexts<"example">;

export type TrendRow = Texts<"fingerprint" | "period"> & Numbers<"errors">;
export type ErrorPeriod = Texts<"period"> & Numbers<"errors" | "given_up" | "observed">;
/** Only the labels that it was grouped by hold for all of its errors. */
export type BreakdownRow = Impact & MaybeTexts<"provider" | "model" | "host">;

/** Why an error went the way it did. */
export type Ruling = Pick<Attempt, "decision" | "pi_action" | "rule_id" | "verdict">;

export interface ErrorDetail extends GroupRule {
  group: ErrorGroup;
  split: (Ruling & Numbers<"errors">)[];
}

export type Episode = Texts<"episode_id" | "task_id" | "started_at"> &
  MaybeTexts<"project" | "host" | "model" | "reason" | "fingerprint" | "ended_by"> &
  Numbers<"failed_attempts" | "tasks" | "manual_resumes" | "blocked_ms" | "idle_ms">;

export interface TaskDetail {
  task: Task;
  attempts: Attempt[];
  failures: Failure[];
  /** `overlap_ms` is the part that a relative's episode already counts as blocked time. */
  episodes: (Episode & Numbers<"overlap_ms">)[];
  ending: Ending;
  children: (Task & Pick<Ending, "state">)[];
}

export type Waiter = Texts<"task_id" | "waiting_until"> &
  MaybeTexts<"project" | "host" | "provider" | "model" | "reason" | "wait_reason" | "parent_task_id">;

export type Limits = Report<LimitRow> & Record<"projects" | "models", LimitUse[]>;

export type RecoveryRow = Pick<Attempt, "trigger" | "fix" | "wait_reason"> &
  Numbers<"attempts" | "succeeded" | "wait_ms">;

export type RuleEffect = Texts<"rule_id"> &
  MaybeTexts<"verdict" | "last_hit"> &
  Numbers<"hits" | "retries_caused" | "tasks_rescued" | "stops" | "blocked_by_pi">;

export type BudgetStep = MaybeNumbers<"success_rate" | "saved_cost_usd"> &
  Numbers<
    | "attempt_no"
    | "attempts"
    | "succeeded"
    | "max_retries"
    | "retries_saved"
    | "saved_ms"
    | "tasks_lost"
    | "retries_left_to_recovery"
  >;

export interface Suggestions {
  suggestions: (Texts<"evidence" | "example"> &
    MaybeTexts<"fingerprint"> & { rule: Texts<"id" | "name">; replaces: boolean })[];
  notes: string[];
}

export interface Status extends MaybeTexts<"oldest_at" | "newest_at" | "newest_past_at" | "last_arrival_at"> {
  gaps: string[];
  signed_in: boolean;
}

/** A change of a setting, or else words on why none would have helped. Null if nothing failed. */
export interface BestAdvice {
  advice: Advice | Texts<"text"> | null;
}
