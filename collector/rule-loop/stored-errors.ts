import { plural } from "../../core/common/text.ts";
import { endOf } from "../../core/common/time.ts";
import { type ProviderError, readError } from "../../core/errors/provider-error.ts";
import type { Classification } from "../../core/rules/classification.ts";
import { classify } from "../../core/rules/classify.ts";
import type { Rule } from "../../core/rules/schema.ts";
import { runQuery } from "../reports/query.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable } from "../store/store.ts";

const MAX_ERRORS = 50_000;

/** A row of parts/stored-errors.sql that has its text. */
export interface StoredError {
  started_at: string;
  duration_ms: number | null;
  task_id: string;
  call_id: string | null;
  host: string | null;
  provider: string | null;
  model: string | null;
  http_status: number | null;
  error_code: string | null;
  failure_kind: string | null;
  rule_id: string | null;
  confidence: string | null;
  reason: string | null;
  retry_after_ms: number | null;
  fingerprint: string | null;
  decision: string | null;
  error_text: string;
  /** 1 if its call ended well. */
  recovered: number;
}

export interface Coverage {
  errors: number;
  without_error_text: number;
  /** What could not be looked at, and why. */
  notes: string[];
}

export async function readStoredErrors(
  store: Queryable,
  filters: Filters,
  fingerprint?: string,
): Promise<{ errors: StoredError[]; coverage: Coverage }> {
  const { rows } = await runQuery(store, "parts/stored-errors", { filters, fingerprint, limit: MAX_ERRORS });
  const errors = rows.filter((row) => row.error_text !== null) as unknown as StoredError[];
  const withoutText = rows.length - errors.length;
  const notes: string[] = [];
  if (withoutText > 0) {
    notes.push(
      `${plural(withoutText, "error")} came without error text and could not be judged. Set exportErrorText on the machines that send them.`,
    );
  }
  if (rows.length === MAX_ERRORS)
    notes.push(`Only the newest ${plural(MAX_ERRORS, "error")} were read. Use --until to reach older ones.`);
  return { errors, coverage: { errors: errors.length, without_error_text: withoutText, notes } };
}

export interface Replayed {
  error: ProviderError;
  classification: Classification;
}

/** Headers are never stored, so the wait and the code are put back from their own columns. */
function readStored(row: StoredError): ProviderError {
  const { error_text: text, http_status: status, retry_after_ms: hintMs, provider, model } = row;
  const atMs = endOf(row);
  const response = status === null ? undefined : { status, headers: {} };
  const error = readError({
    text,
    atMs,
    provider,
    model,
    response,
    diagnostics: [{ error: { code: row.error_code } }],
  });
  return hintMs === null ? error : { ...error, hintMs, reset: { atMs: atMs + hintMs, zoneKnown: true, quote: "" } };
}

/** Returns a function that classifies a stored error by these rules, once for each distinct error. */
export function replayer(rules: readonly Rule[]): (row: StoredError) => Replayed {
  const known = new Map<string, Replayed>();
  return (row) => {
    const { error_text, http_status, error_code, retry_after_ms, provider, model } = row;
    const key = JSON.stringify([error_text, http_status, error_code, retry_after_ms, provider, model]);
    let replayed = known.get(key);
    if (!replayed) {
      const error = readStored(row);
      replayed = { error, classification: classify(error, rules) };
      known.set(key, replayed);
    }
    const { timedOut } = replayed.classification;
    // Fifty thousand time limits in a row would look like a hang.
    if (timedOut) {
      throw new Error(`Rule "${timedOut.id}" backtracks past the time limit on a stored error; simplify its pattern`);
    }
    return replayed;
  };
}

export const countCalls = (errors: StoredError[]): number => new Set(errors.map((error) => error.call_id)).size;
export const countTasks = (errors: StoredError[]): number => new Set(errors.map((error) => error.task_id)).size;
