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
  session_id: text("retrace.session.id", "pi's session"),
  project: text("retrace.project", "See [settings](settings.md)"),
  team: text("retrace.team"),
  host: text("retrace.host", "The name of the machine that ran pi"),
  source: text("retrace.source", "`live` or [`import`](history.md)", { default: "live" }),
  ci_run_id: text("retrace.ci.run_id", "The CI run that pi was part of", format2),
  ci_run_url: text("retrace.ci.run_url", "That run's page", format2),
  commit: text("retrace.vcs.commit", 'The commit that it ran on. In SQL, write it in quotes: `"commit"`', format2),
  branch: text("retrace.vcs.branch", "The branch that it ran on", format2),
};

// biome-ignore format: one field to a line
export const COMMON_FIELDS = {
  ...LABEL_FIELDS,
  provider: text("retrace.provider", "The id in pi. For a task, that of its last attempt"),
  model: text("retrace.model", "Likewise"),
  duration_ms: integer("retrace.duration_ms"),
  revision: integer("retrace.revision", "A record is sent again, with a higher revision, when more becomes known of it. The highest wins", { default: 1, private: true }),
  precedence: integer("retrace.precedence", "Of two imported records with one revision, the one with the higher precedence wins", { since: 2, private: true }),
  root_session_id: text("retrace.session.root_id", "In a child, the session of `root_task_id`", { since: 3, private: true }),
  reader_version: integer("retrace.reader_version", "An imported record from a later version of the importer wins, whatever its revision", { since: 3, private: true }),
};

// biome-ignore format: one field to a line
export const TASK_FIELDS = {
  ...COMMON_FIELDS,
  task_id: text("retrace.task.id", "Several tasks can share a trace", required),
  outcome: text("retrace.task.outcome", "See below", required),
  no_answer: text("retrace.task.no_answer", "`empty` or `truncated`, if pi saw no error and the last reply is no answer", format2),
  rescued_by: text("retrace.task.rescued_by", "Of a `recovered` task, the first of these that it needed: `fallback` (a fallback model gave the good reply), `fix`, `recovery`, `marker`, `extension`, `pi`", format2),
  waiting_until: time("retrace.task.waiting_until", "Of an `unfinished` task, the end of the wait that it was last seen in", format2),
  calls: integer("retrace.task.calls", "", orZero),
  attempts: integer("retrace.task.attempts", "0 if pi stopped before it sent a request", orZero),
  failed_attempts: integer("retrace.task.failed_attempts", "", orZero),
  retries: integer("retrace.task.retries", "Attempts with any trigger but `initial`", orZero),
  marker_retries: integer("retrace.task.marker_retries", "", orZero),
  native_retries: integer("retrace.task.native_retries", "", orZero),
  failed_ms: integer("retrace.task.failed_ms", "Time in failed attempts", orZero),
  wait_ms: integer("retrace.task.wait_ms", "Time in waits, shared and cancelled ones included", orZero),
  compaction_ms: integer("retrace.task.compaction_ms", "Time in compactions after an overflow, and in the failed requests and waits of any other", orZero),
  stalled_ms: integer("retrace.task.stalled_ms", "Time in a request that was still unanswered when a signal ended the task", format2),
  lost_ms: integer("retrace.task.lost_ms", "The sum of those four", orZero),
  cost_usd: number("retrace.task.cost_usd", "What pi reported for the attempts"),
  wasted_cost_usd: number("retrace.task.wasted_cost_usd", "How much of that was for failed ones, and for replies whose tool calls were cut off"),
  compaction_cost_usd: number("retrace.task.compaction_cost_usd", "What pi reported for compactions after an overflow"),
  other_cost_usd: number("retrace.task.other_cost_usd", "The rest of pi's own total, until the next task: ordinary compactions, branch summaries, cache refreshes and tools, less what children recorded", format2),
  estimated_cost_usd: number("retrace.task.estimated_cost_usd", "[Our estimate](reports.md#time-and-money) for broken streams"),
  unpriced_attempts: integer("retrace.task.unpriced_attempts", "Attempts with token counts and no cost", orZero),
  cancelled_by: text("retrace.task.cancelled_by", "`user`, or `signal` if the process was told to end", format2),
  cancel_requested_at: time("retrace.task.cancel_requested_at", "When the stop was asked for. During pi's own backoff, it is the same as the next column"),
  cancel_confirmed_at: time("retrace.task.cancel_confirmed_at", "When pi had stopped"),
  tools_interrupted: text("retrace.task.tools_interrupted", "The tools that were running then, with commas between. Whatever they had changed stays changed"),
  parent_task_id: text("retrace.task.parent_id", "The task whose tool started this pi. See [children](#children)", format3),
  root_task_id: text("retrace.task.root_id", "The task at the top of that chain. NULL if it has no parent", format3),
  resumed: integer("retrace.task.resumed", "1 if it carries on an earlier task, as `/retries resume` does", format3),
  recovery_cost_usd: number("retrace.task.recovery_cost_usd", "What it spent on models that recovery chose and on failed attempts that recovery sent, estimates included", format3),
  cut_off_calls: integer("retrace.task.cut_off_calls", "Tool calls that pi did not run, because the output limit cut their reply off", format3),
  cut_off_cost_usd: number("retrace.task.cut_off_cost_usd", "What those replies cost. It is part of `wasted_cost_usd`", format3),
  waiting_for: text("retrace.task.waiting_for", "The `reason` of the error that it waits on until `waiting_until`", format3),
  wait_reason: text("retrace.task.wait_reason", "As in `attempts`, for the wait that ends at `waiting_until` or `retry_at`", format3),
  alive_until: time("retrace.task.alive_until", "A waiting pi keeps moving this forward. Once it has passed, pi is [no longer waiting](#unfinished-tasks)", format3),
  retry_at: time("retrace.task.retry_at", "If a signal or the deadline ended it in a wait, when that wait would have ended", format3),
  cancel_signal: text("retrace.task.cancel_signal", "`SIGINT` (Ctrl+C), `SIGHUP` (a closed terminal) or `SIGTERM`. NULL if pi was killed outright", format3),
  settings: longText("retrace.task.settings", "The sender's recovery settings and pi's retry settings, as JSON", format3),
  process_id: integer("retrace.task.process_id", "Of the pi that ran it. Never exported", local),
  folder: longText("retrace.task.folder", "Where pi ran. Live tasks only, and never exported", local),
  session_file: longText("retrace.task.session_file", "Likewise. NULL after `--no-session`", local),
};

const task_started_at = time(
  "retrace.task.started_at",
  "On an attempt or a failure, so that a task can be listed, or pruned whole, without its own span",
  { private: true },
);

// biome-ignore format: one field to a line
export const ERROR_FIELDS = {
  http_status: integer("retrace.error.http_status", "From here to `error_text`, set on errors"),
  error_code: text("retrace.error.code", "The provider's code, or the network's"),
  stage: text("retrace.failure.stage", "`request`, `stream` or `decode`"),
  failure_kind: text("retrace.failure.kind", "See [failures](#failures)"),
  rule_id: text("retrace.rule.id", "The rule that won"),
  verdict: text("retrace.rule.verdict", "Its verdict"),
  reason: text("retrace.rule.reason", "Its label for the error"),
  error_class: text("retrace.error.class", "What kind of error it is, which decides [the next step](recovery.md#the-next-step)", format2),
  confidence: text("retrace.error.confidence", "How strong the evidence for that is: `high`, `medium` or `low`", format2),
  pi_action: text("retrace.error.pi_action", "What pi would have done unaided: `retry`, `stop` or `overflow`"),
  decision: text("retrace.error.decision", "What pi did. See below"),
  next_step: text("retrace.error.next_step", "What we did: `retry`, `wait`, `switch`, `fix`, `compact` or `stop`", format2),
  next_attempt_at: time("retrace.error.next_attempt_at", "When the wait that followed was due to end", format2),
  retry_after_ms: integer("retrace.error.retry_after_ms", "The wait that the provider asked for", { lenient: true }),
  resets_at: time("retrace.error.resets_at", "When the provider said that the error would clear", format2),
  fingerprint: text("retrace.error.fingerprint", "Equal for errors that differ only in ids, numbers and times. It starts with the recipe's version"),
  error_text: longText("retrace.error.text", "[Masked](promises.md#privacy), without markers, up to 8,192 characters. Not exported by default"),
};

// biome-ignore format: one field to a line
export const USAGE_FIELDS = {
  input_tokens: integer("retrace.usage.input_tokens", "Without cached tokens, as in pi"),
  output_tokens: integer("retrace.usage.output_tokens"),
  cache_read_tokens: integer("retrace.usage.cache_read_tokens"),
  cache_write_tokens: integer("retrace.usage.cache_write_tokens"),
  cost_usd: number("retrace.attempt.cost_usd", "pi's figure. pi's 0 means unreported or unpriced, and is stored as NULL"),
};

// biome-ignore format: one field to a line
export const ATTEMPT_FIELDS = {
  ...COMMON_FIELDS,
  task_id: TASK_FIELDS.task_id,
  task_started_at,
  attempt_id: text("retrace.attempt.id", "", required),
  attempt_key: text("retrace.attempt.key", "[Matches it to a session file](history.md#counted-once). NULL for a try that the HTTP layer resent"),
  call_id: text("retrace.call.id"),
  attempt_no: integer("retrace.attempt.no", "Its place in the call, from 1"),
  retry_no: integer("retrace.attempt.retry_no", "How much of pi's retry budget was used, counting this attempt"),
  max_retries: integer("retrace.attempt.max_retries", "That budget"),
  trigger: text("retrace.attempt.trigger", "See below", required),
  outcome: text("retrace.attempt.outcome", "`ok`, `error`, `cancelled` or `resent`", required),
  finish_reason: text("retrace.attempt.finish_reason", "pi's `stopReason`"),
  no_answer: text("retrace.attempt.no_answer", "`empty` if the reply has neither text nor a tool call, or lacks the call that it announced; `truncated` if the output limit cut it off", format2),
  wait_ms: integer("retrace.attempt.wait_ms", "The pause that came before it"),
  ttft_ms: integer("retrace.attempt.ttft_ms", "From the request to the first piece of output", format2),
  silent_ms: integer("retrace.attempt.silent_ms", "The longest time in which nothing arrived", format2),
  endpoint_host: text("retrace.endpoint_host", "The host of the model's base URL"),
  pi_version: text("retrace.pi_version"),
  mode: text("retrace.mode", "`enforce` or `observe`"),
  ...USAGE_FIELDS,
  estimated_cost_usd: number("retrace.attempt.estimated_cost_usd"),
  cache_miss_cost_usd: number("retrace.attempt.cache_miss_cost_usd", "On the first good reply after an error, an estimate of what it paid beyond a warm prompt cache. It is part of `cost_usd`", format2),
  ...ERROR_FIELDS,
  cause_rule_id: text("retrace.cause.rule_id", "On a retry, the `rule_id` of the error before it. After a shared wait, the `cause_` columns name that wait's error"),
  cause_reason: text("retrace.cause.reason", "Likewise"),
  cause_fingerprint: text("retrace.cause.fingerprint", "Likewise"),
  cause_provider: text("retrace.cause.provider", "Likewise. The wait is charged to this provider and model", format2),
  cause_model: text("retrace.cause.model", "Likewise", format2),
  fix: text("retrace.attempt.fix", "The kind of [fix](fixes.md) that was tried with it", format3),
  wait_reason: text("retrace.attempt.wait_reason", "Why the pause before it was taken: `backoff`, `hint`, `reset`, `probe`, `doubt` or `shared`", format3),
  recovery_cost_usd: number("retrace.attempt.recovery_cost_usd", "Its cost or estimate, if recovery chose its model, or sent it and it failed", format3),
  on_fallback: integer("retrace.attempt.on_fallback", "1 if recovery chose its model", format3),
  response_model: text("retrace.attempt.response_model", "The model that answered, if a gateway chose another than `model`", format3),
  cut_off_calls: integer("retrace.attempt.cut_off_calls", "Tool calls that pi did not run, because the output limit cut this reply off", format3),
  limit_window_ms: integer("retrace.limit.window_ms", "The length of the provider's limit window that was closest to full", format3),
  limit_used: number("retrace.limit.used", "How much of that window was used, from 0 to 1", format3),
  limit_resets_at: time("retrace.limit.resets_at", "When it resets", format3),
};

// biome-ignore format: one field to a line
export const FAILURE_FIELDS = {
  ...COMMON_FIELDS,
  task_id: text("retrace.task.id"),
  task_started_at,
  failure_id: text("retrace.failure.id", "The id of a failure that is no attempt", { ...required, private: true }),
  stage: text("retrace.failure.stage", "An attempt's stage, or one of those above", required),
  failure_kind: text("retrace.failure.kind", "See below", required),
  name: text("retrace.failure.name", "The model, the tool or the file"),
  attempt_id: text("retrace.failure.attempt_id", "The attempt that failed, that asked for the tool, or that overflowed"),
  tool_call_id: text("retrace.failure.tool_call_id"),
  http_status: integer("retrace.error.http_status", "From here on, as in `attempts`, where pi shows the error", format2),
  error_code: text("retrace.error.code", "", format2),
  reason: text("retrace.rule.reason", "", format2),
  error_class: text("retrace.error.class", "", format2),
  fingerprint: text("retrace.error.fingerprint", "", format2),
  error_text: longText("retrace.error.text", "", format2),
};
