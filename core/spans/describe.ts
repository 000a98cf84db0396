import { type Attributes, type AttributeValue, SpanKind } from "@opentelemetry/api";
import { type Attempt, type Entry, type Failure, FIELDS, type Labels, type Task } from "../recording/records.ts";
import {
  CI_RESOURCE_ATTRIBUTES,
  CONVENTION,
  conventionalProvider,
  SCHEMA_VERSION,
  SCHEMA_VERSION_ATTRIBUTE,
  STATUS_SPAN_NAME,
} from "./attributes.ts";

/** A finished span as plain data: made from a record, or read back from OTLP. */
export interface SpanData {
  traceId: string;
  spanId: string;
  parentSpanId: string | null;
  /** The attempt that this one repeats, in the same trace. */
  linkedSpanId: string | null;
  name: string;
  kind: SpanKind;
  startMs: number;
  endMs: number;
  failed: boolean;
  attributes: Attributes;
}

interface Face {
  name: string;
  kind: SpanKind;
  errorType: string | null;
  conventions: Record<string, AttributeValue | null>;
}

function taskFace(task: Task): Face {
  if (task.outcome === "unfinished" && task.source !== "import") {
    return { name: STATUS_SPAN_NAME, kind: SpanKind.INTERNAL, errorType: null, conventions: {} };
  }
  return {
    name: "invoke_agent pi",
    kind: SpanKind.INTERNAL,
    errorType: task.outcome === "failed" ? "task_failed" : null,
    // No usage here: backends would add it to the attempts' own.
    conventions: { [CONVENTION.operation]: "invoke_agent", [CONVENTION.agent]: "pi" },
  };
}

function attemptFace(attempt: Attempt): Face {
  const { input_tokens: input, cache_read_tokens: cacheRead, cache_write_tokens: cacheWrite } = attempt;
  return {
    name: `chat ${attempt.model ?? ""}`.trim(),
    kind: SpanKind.CLIENT,
    errorType: attempt.outcome === "error" ? String(attempt.http_status ?? attempt.failure_kind) : null,
    conventions: {
      [CONVENTION.operation]: "chat",
      [CONVENTION.provider]: attempt.provider && conventionalProvider(attempt.provider),
      [CONVENTION.model]: attempt.model,
      [CONVENTION.responseModel]: attempt.response_model,
      [CONVENTION.server]: attempt.endpoint_host,
      [CONVENTION.finishReasons]: attempt.finish_reason === null ? null : [attempt.finish_reason],
      [CONVENTION.timeToFirstChunk]: attempt.ttft_ms === null ? null : attempt.ttft_ms / 1000,
      // The convention counts cached tokens as input; pi does not.
      [CONVENTION.inputTokens]: input === null ? null : input + (cacheRead ?? 0) + (cacheWrite ?? 0),
      [CONVENTION.outputTokens]: attempt.output_tokens,
      [CONVENTION.cacheReadTokens]: cacheRead,
      [CONVENTION.cacheWriteTokens]: cacheWrite,
    },
  };
}

const FAILED_OPERATIONS: Record<string, string> = {
  tool: "execute_tool",
  compaction: "compact",
  branch_summary: "summarize_branch",
  wait: "wait",
  setup: "prepare",
};

function failureFace({ stage, name, failure_kind, tool_call_id }: Failure): Face {
  const operation = FAILED_OPERATIONS[stage] ?? "load_config";
  return {
    name: `${operation} ${name ?? ""}`.trim(),
    kind: SpanKind.INTERNAL,
    errorType: failure_kind === "cancelled" || stage === "wait" ? null : failure_kind,
    conventions:
      stage === "tool"
        ? { [CONVENTION.operation]: operation, [CONVENTION.tool]: name, [CONVENTION.toolCall]: tool_call_id }
        : {},
  };
}

function faceOf(entry: Entry): Face {
  if (entry.kind === "tasks") return taskFace(entry.record);
  return entry.kind === "attempts" ? attemptFace(entry.record) : failureFace(entry.record);
}

/** The resource attributes that name a record's CI run and commit. Empty outside CI. */
export function describeRun(labels: Labels): Attributes {
  const pairs = Object.entries(CI_RESOURCE_ATTRIBUTES).map(([label, name]) => [name, labels[label as keyof Labels]]);
  return Object.fromEntries(pairs.filter(([, value]) => value != null));
}

export function describeEntry(entry: Entry): SpanData {
  const { record } = entry;
  const { name, kind, errorType, conventions } = faceOf(entry);
  const columns = record as unknown as Record<string, AttributeValue | null>;
  const attributes = [
    [SCHEMA_VERSION_ATTRIBUTE, SCHEMA_VERSION],
    ...FIELDS[entry.kind].map(([column, { attribute }]) => [attribute, columns[column]]),
    ...Object.entries({
      ...conventions,
      [CONVENTION.conversation]: record.session_id,
      [CONVENTION.errorType]: errorType,
    }),
  ].filter(([, value]) => value != null);
  const startMs = Date.parse(record.started_at);
  return {
    traceId: record.trace_id,
    spanId: record.span_id,
    parentSpanId: record.parent_span_id,
    linkedSpanId: entry.kind === "attempts" ? entry.record.repeats_span_id : null,
    name,
    kind,
    startMs,
    endMs: startMs + (record.duration_ms ?? 0),
    failed: errorType !== null,
    attributes: Object.fromEntries(attributes),
  };
}
