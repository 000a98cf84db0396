// Every stored field, once. The record types, the span attributes, the limits, the columns of both stores, the views
// and the tables of docs/data.md all follow from these rows. Names and attributes are public: add, and never rename.
import { integer, longText, number, text, time } from "./field-types.ts";

const required = { required: true } as const;
const orZero = { default: 0 } as const;
const format2 = { since: 2 } as const;
const format3 = { since: 3 } as const;
const local = { ...format3, local: true } as const;

// biome-ignore format: one field to a line
export const LABEL_FIELDS = {
  session_id: text("retrace.session.id"),
  project: text("retrace.project", "See [settings](settings.md)"),
  team: text("retrace.team", "See [settings](settings.md)"),
  host: text("retrace.host"),
  source: text("retrace.source", "`live` or [`import`](history.md)", { default: "live" }),
  ci_run_id: text("retrace.ci.run_id", "", format2),
  ci_run_url: text("retrace.ci.run_url", "", format2),
  commit: text("retrace.vcs.commit", 'In SQL, write it in quotes: `"commit"`', format2),
  branch: text("retrace.vcs.branch", "", format2),
};

// biome-ignore format: one field to a line
export const COMMON_FIELDS = {
  ...LABEL_FIELDS,
  provider: text("retrace.provider", "The id in pi. For a task, that of its last attempt"),
  model: text("retrace.model", "The id in pi. For a task, that of its last attempt"),
  duration_ms: integer("retrace.duration_ms"),
  revision: integer("retrace.revision", "A record is sent again when more is known of it. The highest revision wins", { default: 1, private: true }),
  precedence: integer("retrace.precedence", "Breaks a tie between imported records", { since: 2, private: true }),
  root_session_id: text("retrace.session.root_id", "In a child, the session of `root_task_id`", { since: 3, private: true }),
  reader_version: integer("retrace.reader_version", "The importer's version. A later one wins over any revision", { since: 3, private: true }),
};

// biome-ignore format: one field to a line
export const TASK_FIELDS = {
  ...COMMON_FIELDS,
  task_id: text("retrace.task.id", "Several tasks can share a trace", required),
  outcome: text("retrace.task.outcome", "See below", required),
  no_answer: text("retrace.task.no_answer", "Its last reply's, if pi saw no error", format2),
  rescued_by: text("retrace.task.rescued_by", "The first of these that a `recovered` task needed: `fallback`, `fix`, `recovery`, `marker`, `extension`, `pi`", format2),
  waiting_until: time("retrace.task.waiting_until", "When the wait of an `unfinished` task ends", format2),
  calls: integer("retrace.task.calls", "", orZero),
  attempts: integer("retrace.task.attempts", "", orZero),
  failed_attempts: integer("retrace.task.failed_attempts", "", orZero),
  retries: integer("retrace.task.retries", "Attempts with any trigger but `initial`", orZero),
  marker_retries: integer("retrace.task.marker_retries", "", orZero),
  native_retries: integer("retrace.task.native_retries", "", orZero),
  failed_ms: integer("retrace.task.failed_ms", "Time in failed attempts", orZero),
  wait_ms: integer("retrace.task.wait_ms", "Time in waits", orZero),
  compaction_ms: integer("retrace.task.compaction_ms", "Time in compactions after an overflow, and in the failures of any other", orZero),
  stalled_ms: integer("retrace.task.stalled_ms", "Time in an unanswered request that a signal ended", format2),
  lost_ms: integer("retrace.task.lost_ms", "The sum of those four", orZero),
  cost_usd: number("retrace.task.cost_usd", "What pi reported for the attempts"),
  wasted_cost_usd: number("retrace.task.wasted_cost_usd", "The part that went on failed attempts and on replies whose tool calls were cut off"),
  compaction_cost_usd: number("retrace.task.compaction_cost_usd", "What pi reported for compactions after an overflow"),
  other_cost_usd: number("retrace.task.other_cost_usd", "The rest of pi's total: other summaries, cache refreshes and tools, less what children recorded", format2),
  estimated_cost_usd: number("retrace.task.estimated_cost_usd", "[Our estimate](reports.md#time-and-money) for broken streams"),
  unpriced_attempts: integer("retrace.task.unpriced_attempts", "Attempts with tokens but no cost", orZero),
  cancelled_by: text("retrace.task.cancelled_by", "`user` or `signal`", format2),
  cancel_requested_at: time("retrace.task.cancel_requested_at", "When a stop was asked for, and when pi had stopped"),
  cancel_confirmed_at: time("retrace.task.cancel_confirmed_at", "When a stop was asked for, and when pi had stopped"),
  tools_interrupted: text("retrace.task.tools_interrupted", "The tools that were running then, with commas between"),
  parent_task_id: text("retrace.task.parent_id", "In a [child](#children), the task that started it and the topmost one", format3),
  root_task_id: text("retrace.task.root_id", "In a [child](#children), the task that started it and the topmost one", format3),
  resumed: integer("retrace.task.resumed", "1 if it carries on an earlier task", format3),
  recovery_cost_usd: number("retrace.task.recovery_cost_usd", "What [recovery spent](reports.md#time-and-money), estimates included", format3),
  cut_off_calls: integer("retrace.task.cut_off_calls", "Tool calls that the output limit cut off, and what their replies cost", format3),
  cut_off_cost_usd: number("retrace.task.cut_off_cost_usd", "Tool calls that the output limit cut off, and what their replies cost", format3),
  waiting_for: text("retrace.task.waiting_for", "The `reason` of the error that it is waiting out", format3),
  wait_reason: text("retrace.task.wait_reason", "As in `attempts`, for that wait", format3),
  alive_until: time("retrace.task.alive_until", "A waiting pi keeps moving this forward, [as a heartbeat](#unfinished-tasks)", format3),
  retry_at: time("retrace.task.retry_at", "When its wait would have ended, but for a signal or the deadline", format3),
  cancel_signal: text("retrace.task.cancel_signal", "`SIGINT`, `SIGHUP` or `SIGTERM`; NULL if pi was killed outright", format3),
  settings: longText("retrace.task.settings", "Our recovery settings and pi's retry settings, as JSON", format3),
  process_id: integer("retrace.task.process_id", "Of the pi that ran it. Never exported", local),
  folder: longText("retrace.task.folder", "Of the pi that ran it. Never exported", local),
  session_file: longText("retrace.task.session_file", "Of the pi that ran it. Never exported", local),
};

const task_started_at = time("retrace.task.started_at", "On an attempt or a failure, its task's start", {
  private: true,
});

// biome-ignore format: one field to a line
export const ERROR_FIELDS = {
  http_status: integer("retrace.error.http_status"),
  error_code: text("retrace.error.code", "The provider's code, or the network's"),
  stage: text("retrace.failure.stage", "`request`, `stream` or `decode`"),
  failure_kind: text("retrace.failure.kind", "See [failures](#failures)"),
  rule_id: text("retrace.rule.id", "Of the [rule](rules.md) that won"),
  verdict: text("retrace.rule.verdict", "Of the [rule](rules.md) that won"),
  reason: text("retrace.rule.reason", "Of the [rule](rules.md) that won"),
  error_class: text("retrace.error.class", "See [how errors are read](errors.md)", format2),
  confidence: text("retrace.error.confidence", "See [how errors are read](errors.md)", format2),
  pi_action: text("retrace.error.pi_action", "What pi would have done alone: `retry`, `stop` or `overflow`"),
  decision: text("retrace.error.decision", "What pi did. See below"),
  next_step: text("retrace.error.next_step", "What we did: `retry`, `wait`, `switch`, `fix`, `compact` or `stop`", format2),
  next_attempt_at: time("retrace.error.next_attempt_at", "When the next attempt was due", format2),
  retry_after_ms: integer("retrace.error.retry_after_ms", "When the provider said to come back", { lenient: true }),
  resets_at: time("retrace.error.resets_at", "When the provider said to come back", format2),
  fingerprint: text("retrace.error.fingerprint", "Equal for errors that differ only in ids, numbers and times"),
  error_text: longText("retrace.error.text", "[Masked](promises.md#privacy), and without markers"),
};

// biome-ignore format: one field to a line
export const USAGE_FIELDS = {
  input_tokens: integer("retrace.usage.input_tokens", "Without cached tokens"),
  output_tokens: integer("retrace.usage.output_tokens"),
  cache_read_tokens: integer("retrace.usage.cache_read_tokens"),
  cache_write_tokens: integer("retrace.usage.cache_write_tokens"),
  cost_usd: number("retrace.attempt.cost_usd", "pi's figure; NULL where pi says 0"),
};

// biome-ignore format: one field to a line
export const ATTEMPT_FIELDS = {
  ...COMMON_FIELDS,
  task_id: TASK_FIELDS.task_id,
  task_started_at,
  attempt_id: text("retrace.attempt.id", "", required),
  attempt_key: text("retrace.attempt.key", "[Matches it to a session file](history.md#counted-once)"),
  call_id: text("retrace.call.id"),
  attempt_no: integer("retrace.attempt.no", "Its place in the call, from 1"),
  retry_no: integer("retrace.attempt.retry_no", "pi's retries so far, and its limit"),
  max_retries: integer("retrace.attempt.max_retries", "pi's retries so far, and its limit"),
  trigger: text("retrace.attempt.trigger", "See below", required),
  outcome: text("retrace.attempt.outcome", "`ok`, `error`, `cancelled` or `resent`, which is no failure: the provider had dropped some state, so pi sent everything again", required),
  finish_reason: text("retrace.attempt.finish_reason", "pi's `stopReason`"),
  no_answer: text("retrace.attempt.no_answer", "`empty` (no text or tool call, or not the announced call) or `truncated` (by the output limit)", format2),
  wait_ms: integer("retrace.attempt.wait_ms", "The pause before it"),
  ttft_ms: integer("retrace.attempt.ttft_ms", "The time to the first output", format2),
  silent_ms: integer("retrace.attempt.silent_ms", "The longest silence", format2),
  endpoint_host: text("retrace.endpoint_host"),
  pi_version: text("retrace.pi_version"),
  mode: text("retrace.mode", "`enforce` or `observe`"),
  ...USAGE_FIELDS,
  estimated_cost_usd: number("retrace.attempt.estimated_cost_usd"),
  cache_miss_cost_usd: number("retrace.attempt.cache_miss_cost_usd", "[An estimate](reports.md#time-and-money), and part of `cost_usd`", format2),
  ...ERROR_FIELDS,
  cause_rule_id: text("retrace.cause.rule_id", "Of the error that led to this retry or shared wait"),
  cause_reason: text("retrace.cause.reason", "Of the error that led to this retry or shared wait"),
  cause_fingerprint: text("retrace.cause.fingerprint", "Of the error that led to this retry or shared wait"),
  cause_provider: text("retrace.cause.provider", "Of the error that led to this retry or shared wait", format2),
  cause_model: text("retrace.cause.model", "Of the error that led to this retry or shared wait", format2),
  fix: text("retrace.attempt.fix", "The kind of [fix](fixes.md) that was tried", format3),
  wait_reason: text("retrace.attempt.wait_reason", "`backoff`, `hint`, `reset`, `probe`, `doubt` or `shared`", format3),
  recovery_cost_usd: number("retrace.attempt.recovery_cost_usd", "Its cost or estimate, if recovery chose its model, or sent it and it failed", format3),
  on_fallback: integer("retrace.attempt.on_fallback", "1 if recovery chose its model", format3),
  response_model: text("retrace.attempt.response_model", "The model that answered, if a gateway chose another", format3),
  cut_off_calls: integer("retrace.attempt.cut_off_calls", "Tool calls that the output limit cut off", format3),
  limit_window_ms: integer("retrace.limit.window_ms", "The provider's fullest [limit window](limits.md). `limit_used` is from 0 to 1", format3),
  limit_used: number("retrace.limit.used", "The provider's fullest [limit window](limits.md). `limit_used` is from 0 to 1", format3),
  limit_resets_at: time("retrace.limit.resets_at", "The provider's fullest [limit window](limits.md). `limit_used` is from 0 to 1", format3),
};

// biome-ignore format: one field to a line
export const FAILURE_FIELDS = {
  ...COMMON_FIELDS,
  task_id: text("retrace.task.id"),
  task_started_at,
  failure_id: text("retrace.failure.id", "The id of a failure that is no attempt", { ...required, private: true }),
  stage: text("retrace.failure.stage", "", required),
  failure_kind: text("retrace.failure.kind", "", required),
  name: text("retrace.failure.name", "The model, the tool or the file"),
  attempt_id: text("retrace.failure.attempt_id", "The attempt that failed, that asked for the tool, or that overflowed"),
  tool_call_id: text("retrace.failure.tool_call_id"),
  http_status: integer("retrace.error.http_status", "", format2),
  error_code: text("retrace.error.code", "", format2),
  reason: text("retrace.rule.reason", "", format2),
  error_class: text("retrace.error.class", "", format2),
  fingerprint: text("retrace.error.fingerprint", "", format2),
  error_text: longText("retrace.error.text", "", format2),
};
