// What is recorded. Field names are the columns of the SQL views; docs/data.md says what each means.
// Enumerations are plain strings here, because a collector must keep values that a later release adds.

export type Trigger = "initial" | "native" | "marker" | "provider" | "compaction" | "extension";
export type AttemptOutcome = "ok" | "error" | "cancelled";
export type Stage = "request" | "stream" | "decode" | "tool" | "resource";

export interface Labels {
  session_id: string | null;
  project: string | null;
  team: string | null;
  host: string | null;
  source: string;
}

export interface SpanIdentity {
  trace_id: string;
  span_id: string;
  parent_span_id: string | null;
  started_at: string;
}

interface Common extends Labels, SpanIdentity {
  /** Of two records with one id, the higher revision stands, whichever arrives first. */
  revision: number;
}

export interface Usage {
  input_tokens: number | null;
  output_tokens: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  cost_usd: number | null;
}

export interface Diagnosis {
  http_status: number | null;
  error_code: string | null;
  stage: string | null;
  failure_kind: string | null;
  rule_id: string | null;
  verdict: string | null;
  reason: string | null;
  pi_action: string | null;
  decision: string | null;
  retry_after_ms: number | null;
  fingerprint: string | null;
  error_text: string | null;
}

export interface Attempt extends Common, Usage, Diagnosis {
  task_id: string;
  task_started_at: string;
  attempt_id: string;
  attempt_key: string | null;
  call_id: string | null;
  repeats_span_id: string | null;
  attempt_no: number | null;
  retry_no: number | null;
  max_retries: number | null;
  trigger: string;
  outcome: string;
  finish_reason: string | null;
  duration_ms: number | null;
  wait_ms: number | null;
  provider: string | null;
  model: string | null;
  endpoint_host: string | null;
  pi_version: string | null;
  mode: string | null;
  estimated_cost_usd: number | null;
  cause_rule_id: string | null;
  cause_reason: string | null;
  cause_fingerprint: string | null;
}

export interface Totals {
  provider: string | null;
  model: string | null;
  calls: number;
  attempts: number;
  failed_attempts: number;
  retries: number;
  marker_retries: number;
  native_retries: number;
  failed_ms: number;
  wait_ms: number;
  compaction_ms: number;
  lost_ms: number;
  cost_usd: number | null;
  wasted_cost_usd: number | null;
  estimated_cost_usd: number | null;
  compaction_cost_usd: number | null;
  unpriced_attempts: number;
}

export interface Task extends Common, Totals {
  task_id: string;
  outcome: string;
  duration_ms: number | null;
  cancel_requested_at: string | null;
  cancel_confirmed_at: string | null;
  tools_interrupted: string | null;
}

/** A failed tool call, or a config file of ours that would not load. Failed attempts are attempts. */
export interface Failure extends Common {
  failure_id: string;
  task_id: string | null;
  task_started_at: string | null;
  attempt_id: string | null;
  tool_call_id: string | null;
  stage: string;
  failure_kind: string;
  name: string | null;
  provider: string | null;
  model: string | null;
  duration_ms: number | null;
}

export interface Records {
  tasks: Task[];
  attempts: Attempt[];
  failures: Failure[];
}

export type Entry =
  { kind: "tasks"; record: Task } | { kind: "attempts"; record: Attempt } | { kind: "failures"; record: Failure };
export type Kind = keyof Records;
export const KINDS: readonly Kind[] = ["attempts", "failures", "tasks"];

export const noRecords = (): Records => ({ tasks: [], attempts: [], failures: [] });

export function addEntry(records: Records, { kind, record }: Entry): void {
  (records[kind] as Entry["record"][]).push(record);
}

export function countRecords({ tasks, attempts, failures }: Records): number {
  return tasks.length + attempts.length + failures.length;
}

export const isoTime = (ms: number): string => new Date(ms).toISOString();
