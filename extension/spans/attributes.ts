// Every attribute name, in one place. A `retrace.*` name is public: add, never rename.
import type { Attempt, Failure, Kind, SpanIdentity, Task } from "../recording/records.ts";

export const SCHEMA_VERSION = 1;
export const SCHEMA_VERSION_ATTRIBUTE = "retrace.schema_version";
export const ERROR_TEXT_ATTRIBUTE = "retrace.error.text";

export type FieldType = "text" | "long text" | "time" | "integer" | "number";

/** `absent` says what a missing attribute means: a value to use, or that the span is invalid. Otherwise it is NULL. */
export type Field = readonly [attribute: string, type: FieldType, absent?: "required" | { default: string | number }];

/** Ids, the start time and the link are the span's own; every other field is an attribute. */
type Fields<T> = Record<Exclude<keyof T, keyof SpanIdentity | "repeats_span_id">, Field>;

const zero = { default: 0 };

const COMMON = {
  session_id: ["retrace.session.id", "text"],
  project: ["retrace.project", "text"],
  team: ["retrace.team", "text"],
  host: ["retrace.host", "text"],
  source: ["retrace.source", "text", { default: "live" }],
  revision: ["retrace.revision", "integer", { default: 1 }],
  provider: ["retrace.provider", "text"],
  model: ["retrace.model", "text"],
  duration_ms: ["retrace.duration_ms", "integer"],
} as const;

const TASK: Fields<Task> = {
  ...COMMON,
  task_id: ["retrace.task.id", "text", "required"],
  outcome: ["retrace.task.outcome", "text", "required"],
  calls: ["retrace.task.calls", "integer", zero],
  attempts: ["retrace.task.attempts", "integer", zero],
  failed_attempts: ["retrace.task.failed_attempts", "integer", zero],
  retries: ["retrace.task.retries", "integer", zero],
  marker_retries: ["retrace.task.marker_retries", "integer", zero],
  native_retries: ["retrace.task.native_retries", "integer", zero],
  failed_ms: ["retrace.task.failed_ms", "integer", zero],
  wait_ms: ["retrace.task.wait_ms", "integer", zero],
  compaction_ms: ["retrace.task.compaction_ms", "integer", zero],
  lost_ms: ["retrace.task.lost_ms", "integer", zero],
  cost_usd: ["retrace.task.cost_usd", "number"],
  wasted_cost_usd: ["retrace.task.wasted_cost_usd", "number"],
  estimated_cost_usd: ["retrace.task.estimated_cost_usd", "number"],
  compaction_cost_usd: ["retrace.task.compaction_cost_usd", "number"],
  unpriced_attempts: ["retrace.task.unpriced_attempts", "integer", zero],
  cancel_requested_at: ["retrace.task.cancel_requested_at", "time"],
  cancel_confirmed_at: ["retrace.task.cancel_confirmed_at", "time"],
  tools_interrupted: ["retrace.task.tools_interrupted", "text"],
};

const ATTEMPT: Fields<Attempt> = {
  ...COMMON,
  task_id: ["retrace.task.id", "text", "required"],
  task_started_at: ["retrace.task.started_at", "time"],
  attempt_id: ["retrace.attempt.id", "text", "required"],
  attempt_key: ["retrace.attempt.key", "text"],
  call_id: ["retrace.call.id", "text"],
  attempt_no: ["retrace.attempt.no", "integer"],
  retry_no: ["retrace.attempt.retry_no", "integer"],
  max_retries: ["retrace.attempt.max_retries", "integer"],
  trigger: ["retrace.attempt.trigger", "text", "required"],
  outcome: ["retrace.attempt.outcome", "text", "required"],
  finish_reason: ["retrace.attempt.finish_reason", "text"],
  wait_ms: ["retrace.attempt.wait_ms", "integer"],
  endpoint_host: ["retrace.endpoint_host", "text"],
  pi_version: ["retrace.pi_version", "text"],
  mode: ["retrace.mode", "text"],
  input_tokens: ["retrace.usage.input_tokens", "integer"],
  output_tokens: ["retrace.usage.output_tokens", "integer"],
  cache_read_tokens: ["retrace.usage.cache_read_tokens", "integer"],
  cache_write_tokens: ["retrace.usage.cache_write_tokens", "integer"],
  cost_usd: ["retrace.attempt.cost_usd", "number"],
  estimated_cost_usd: ["retrace.attempt.estimated_cost_usd", "number"],
  http_status: ["retrace.error.http_status", "integer"],
  error_code: ["retrace.error.code", "text"],
  stage: ["retrace.failure.stage", "text"],
  failure_kind: ["retrace.failure.kind", "text"],
  rule_id: ["retrace.rule.id", "text"],
  verdict: ["retrace.rule.verdict", "text"],
  reason: ["retrace.rule.reason", "text"],
  pi_action: ["retrace.error.pi_action", "text"],
  decision: ["retrace.error.decision", "text"],
  retry_after_ms: ["retrace.error.retry_after_ms", "integer"],
  fingerprint: ["retrace.error.fingerprint", "text"],
  error_text: [ERROR_TEXT_ATTRIBUTE, "long text"],
  cause_rule_id: ["retrace.cause.rule_id", "text"],
  cause_reason: ["retrace.cause.reason", "text"],
  cause_fingerprint: ["retrace.cause.fingerprint", "text"],
};

const FAILURE: Fields<Failure> = {
  ...COMMON,
  failure_id: ["retrace.failure.id", "text", "required"],
  task_id: ["retrace.task.id", "text"],
  task_started_at: ["retrace.task.started_at", "time"],
  attempt_id: ["retrace.failure.attempt_id", "text"],
  tool_call_id: ["retrace.failure.tool_call_id", "text"],
  stage: ["retrace.failure.stage", "text", "required"],
  failure_kind: ["retrace.failure.kind", "text", "required"],
  name: ["retrace.failure.name", "text"],
};

export const FIELDS: Record<Kind, [column: string, field: Field][]> = {
  tasks: Object.entries(TASK),
  attempts: Object.entries(ATTEMPT),
  failures: Object.entries(FAILURE),
};

/** The attribute whose presence says what kind of record a span is. */
export const KIND_ATTRIBUTES: Record<Kind, string> = {
  attempts: ATTEMPT.attempt_id[0],
  failures: FAILURE.failure_id[0],
  tasks: TASK.outcome[0],
};

/** OpenTelemetry's conventions, for other backends. They are still moving, and outside our compatibility promise. */
export const CONVENTION = {
  operation: "gen_ai.operation.name",
  agent: "gen_ai.agent.name",
  provider: "gen_ai.provider.name",
  model: "gen_ai.request.model",
  conversation: "gen_ai.conversation.id",
  finishReasons: "gen_ai.response.finish_reasons",
  inputTokens: "gen_ai.usage.input_tokens",
  outputTokens: "gen_ai.usage.output_tokens",
  cacheReadTokens: "gen_ai.usage.cache_read.input_tokens",
  cacheWriteTokens: "gen_ai.usage.cache_write.input_tokens",
  tool: "gen_ai.tool.name",
  toolCall: "gen_ai.tool.call.id",
  server: "server.address",
  errorType: "error.type",
} as const;
