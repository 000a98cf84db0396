// Format 1. It is released, and must not change.
import { createTable, type Layout, MONTHLY_RECORDS, type Table, viewsOf } from "./layout.ts";

export function firstSchema(layout: Layout): string[] {
  const TYPES = {
    id: "String",
    // Read five times as fast as text. Only for what the summary reads: on every label, inserts take twice as long.
    word: "LowCardinality(String)",
    optionalWord: "LowCardinality(Nullable(String))",
    text: "Nullable(String)",
    count: "Int64",
    integer: "Nullable(Int64)",
    usd: "Nullable(Float64)",
  };
  const columns = (names: Partial<Record<keyof typeof TYPES, string>>): string =>
    Object.entries(names)
      .flatMap(([type, list]) => list.split(/\s+/).map((name) => `${name} ${TYPES[type as keyof typeof TYPES]}`))
      .join(", ");
  const ofEverySpan = columns({
    id: "started_at trace_id span_id",
    word: "source",
    text: "provider model project team host session_id parent_span_id",
    count: "revision",
    integer: "duration_ms",
  });
  // Only imported tasks are ever hidden. This is empty in live rows, so every report is spared reading their task ids.
  const importedTask = "imported_task_id String DEFAULT if(source = 'import', ifNull(task_id, ''), '')";
  const common = `${ofEverySpan}, version UInt64, ${importedTask}`;

  const tasks = columns({
    id: "task_id",
    word: "outcome",
    count:
      "calls attempts failed_attempts retries marker_retries native_retries failed_ms wait_ms compaction_ms lost_ms unpriced_attempts",
    usd: "cost_usd wasted_cost_usd estimated_cost_usd compaction_cost_usd",
    text: "cancel_requested_at cancel_confirmed_at tools_interrupted",
  });
  const attempts = columns({
    id: "task_id task_started_at attempt_id",
    word: "trigger outcome",
    optionalWord: "mode failure_kind verdict reason decision",
    text: `finish_reason endpoint_host pi_version error_code stage rule_id pi_action cause_rule_id cause_reason
      attempt_key call_id repeats_span_id fingerprint cause_fingerprint error_text`,
    integer:
      "attempt_no retry_no max_retries wait_ms input_tokens output_tokens cache_read_tokens cache_write_tokens http_status retry_after_ms",
    usd: "cost_usd estimated_cost_usd",
  });
  const failures = columns({
    id: "failure_id",
    word: "stage failure_kind",
    text: "name task_id task_started_at attempt_id tool_call_id",
  });

  const tables: Table[] = [
    {
      name: "task_rows",
      columns: `${common}, ${tasks}`,
      orderBy: "started_at, task_id",
      shardBy: "task_id",
      ...MONTHLY_RECORDS,
    },
    {
      name: "attempt_rows",
      columns: `${common}, ${attempts}`,
      orderBy: "started_at, attempt_id",
      shardBy: "task_id",
      ...MONTHLY_RECORDS,
    },
    {
      name: "failure_rows",
      columns: `${common}, ${failures}`,
      orderBy: "started_at, failure_id",
      shardBy: "ifNull(task_id, failure_id)",
      ...MONTHLY_RECORDS,
    },
    {
      name: "imported_keys",
      columns: "attempt_key String, task_id String",
      orderBy: "attempt_key, task_id",
      shardBy: "task_id",
    },
    { name: "hidden_tasks", columns: "task_id String", orderBy: "task_id", shardBy: "task_id" },
    { name: "prunings", columns: "at_ms UInt64, cut_off String", orderBy: "at_ms, cut_off", shardBy: "at_ms" },
  ];
  return [
    ...tables.flatMap((table) => createTable(layout, table)),
    ...viewsOf(layout, 1).map(([name, select]) => `CREATE VIEW IF NOT EXISTS ${name} AS ${select}`),
  ];
}
