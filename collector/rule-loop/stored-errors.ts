import { plural } from "../../extension/common/text.ts";
import { type ErrorFacts, evaluate } from "../../extension/rules/match.ts";
import type { Rule } from "../../extension/rules/schema.ts";
import type { Filters } from "../reports/filters.ts";
import { runQuery } from "../reports/query.ts";
import type { Queryable } from "../store/store.ts";

const MAX_ERRORS = 50_000;

/** A row of parts/stored-errors.sql that has its text. */
export interface StoredError {
  started_at: string;
  task_id: string;
  call_id: string | null;
  host: string | null;
  provider: string | null;
  model: string | null;
  http_status: number | null;
  error_code: string | null;
  failure_kind: string | null;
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
): Promise<{ errors: StoredError[]; coverage: Coverage }> {
  const { rows } = await runQuery(store, "parts/stored-errors", { filters, limit: MAX_ERRORS });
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

export function factsOf({ error_text, http_status, provider, model, retry_after_ms }: StoredError): ErrorFacts {
  return { text: error_text, status: http_status, provider, model, retryHintMs: retry_after_ms };
}

/** Finds the winning rule for stored errors, once for each distinct one. */
export function winnerFinder(rules: readonly Rule[]): (error: StoredError) => Rule | undefined {
  const known = new Map<string, Rule | undefined>();
  return (error) => {
    const facts = factsOf(error);
    const key = JSON.stringify(facts);
    if (!known.has(key)) {
      const { winner, timedOut } = evaluate(rules, facts);
      // Fifty thousand time limits in a row would look like a hang.
      if (timedOut)
        throw new Error(`Rule "${timedOut.id}" backtracks past the time limit on a stored error; simplify its pattern`);
      known.set(key, winner);
    }
    return known.get(key);
  };
}

export const countCalls = (errors: StoredError[]): number => new Set(errors.map((error) => error.call_id)).size;
export const countTasks = (errors: StoredError[]): number => new Set(errors.map((error) => error.task_id)).size;
