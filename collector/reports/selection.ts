// Narrows a list to the rows that a figure counted. Each condition here mirrors a count in some report.
import { GAVE_UP } from "../store/facts/errors.ts";
import { type Bind, conditionSql, type Filters, filterSql } from "../store/filters.ts";
import type { Query } from "./query.ts";
import { causeFilterSql, nearbySql, taskScopeSql } from "./scope.ts";

/** All of these hold of one attempt. In a list of tasks, that attempt is what must lie in the range. */
interface AttemptSelection {
  /** The attempt's own outcome. */
  result?: string;
  fingerprint?: string;
  trigger?: string;
  /** With `trigger`, the rule that caused the retry. */
  rule?: string;
  decision?: string;
  mode?: string;
  fix?: string;
  wait_reason?: string;
  attempt_no?: number;
  min_attempt_no?: number;
  min_retry_no?: number;
  gave_up?: boolean;
  /** No later attempt at the same call was made. */
  ended_call?: boolean;
  call_recovered?: boolean;
}

type TextSelector = "result" | "fingerprint" | "trigger" | "rule" | "decision" | "mode" | "fix" | "wait_reason";

export interface Selection extends AttemptSelection {
  rescued_by?: string;
  no_answer?: boolean;
  recovery_spent?: boolean;
  /** Another task's tool started it. */
  child?: boolean;
  /** Keeps the tasks whose wait ends after this time. */
  waiting_at?: string;
}

/** A later attempt at a call may lie past the range's end, or be another model's, so the filters do not apply to it. */
const repeats = ({ since, until }: Filters, bind: Bind): string =>
  `FROM attempts WHERE attempt_no > 1 AND call_id IS NOT NULL${filterSql({ since }, bind)}${nearbySql({ until }, bind)}`;

/** Of an attempt: it was the last of its call. */
const endedCallSql = (filters: Filters, bind: Bind): string =>
  `coalesce(call_id || ' ' || (attempt_no + 1), '') NOT IN (SELECT call_id || ' ' || attempt_no ${repeats(filters, bind)})`;

function attemptConditions(selection: Query, bind: Bind): string {
  const { filters = {}, trigger, attempt_no, min_attempt_no, min_retry_no, gave_up } = selection;
  const equals = (column: string, name: TextSelector): string => conditionSql(column, "=", name, selection[name], bind);
  return [
    equals("outcome", "result"),
    equals("fingerprint", "fingerprint"),
    trigger === "other" ? " AND trigger NOT IN ('initial', 'native', 'marker')" : equals("trigger", "trigger"),
    equals(trigger ? "cause_rule_id" : "rule_id", "rule"),
    equals("decision", "decision"),
    equals("mode", "mode"),
    equals("fix", "fix"),
    equals("wait_reason", "wait_reason"),
    attempt_no !== undefined && ` AND attempt_no = ${attempt_no}`,
    min_attempt_no && ` AND attempt_no >= ${min_attempt_no}`,
    min_retry_no && ` AND retry_no >= ${min_retry_no}`,
    gave_up !== undefined && ` AND outcome = 'error' AND ${gave_up ? "" : "NOT "}${GAVE_UP}`,
    selection.ended_call && ` AND ${endedCallSql(filters, bind)}`,
    selection.call_recovered && ` AND call_id IN (SELECT call_id ${repeats(filters, bind)} AND outcome = 'ok')`,
  ]
    .filter(Boolean)
    .join("");
}

function taskConditions(selection: Selection, bind: Bind): string {
  const { rescued_by, no_answer, recovery_spent, child, waiting_at } = selection;
  return [
    rescued_by && ` AND outcome = 'recovered' AND rescued_by = ${bind("rescued_by", rescued_by)}`,
    no_answer && " AND no_answer IS NOT NULL",
    recovery_spent && " AND recovery_cost_usd > 0",
    child && " AND parent_task_id IS NOT NULL",
    conditionSql("waiting_until", ">", "waiting_at", waiting_at, bind),
    conditionSql("coalesce(alive_until, waiting_until)", ">", "waiting_at", waiting_at, bind),
  ]
    .filter(Boolean)
    .join("");
}

/** Where retries are counted, each belongs to the model whose error caused it. */
function attemptFilterSql(selection: Selection, filters: Filters, bind: Bind): string {
  const { trigger, fix, wait_reason, attempt_no, min_attempt_no, min_retry_no } = selection;
  const countsRetries = (trigger ?? fix ?? wait_reason ?? attempt_no ?? min_attempt_no ?? min_retry_no) !== undefined;
  return (countsRetries ? causeFilterSql : filterSql)(filters, bind);
}

/** Conditions on `attempts`, the filters among them. */
export function attemptListSql(query: Query, bind: Bind): string {
  const ofTask = taskConditions(query, bind);
  return [
    attemptFilterSql(query, query.filters ?? {}, bind),
    attemptConditions(query, bind),
    ofTask && ` AND task_id IN (SELECT task_id FROM tasks WHERE TRUE${ofTask})`,
  ].join("");
}

/** Conditions on `tasks`. Where an attempt is asked for, it is the attempt that must meet the filters. */
export function taskListSql(query: Query, bind: Bind): string {
  const { outcome, ...filters } = query.filters ?? {};
  const ofAttempt = attemptConditions(query, bind);
  if (!ofAttempt) return taskScopeSql(query, bind) + taskConditions(query, bind);
  return [
    nearbySql(filters, bind),
    conditionSql("outcome", "=", "outcome", outcome, bind),
    taskConditions(query, bind),
    ` AND task_id IN (SELECT task_id FROM attempts WHERE TRUE${attemptFilterSql(query, filters, bind)}${ofAttempt})`,
  ].join("");
}
