import { askPiWith, type PiAction, type PiPredicates, predictRuling } from "../../extension/rules/decide.ts";
import type { Rule } from "../../extension/rules/schema.ts";
import { type RuleSources, rulesInForce } from "../../extension/rules/sources.ts";
import type { Filters } from "../reports/filters.ts";
import type { Queryable } from "../store/store.ts";
import {
  type Coverage,
  countCalls,
  countTasks,
  readStoredErrors,
  type StoredError,
  winnerFinder,
} from "./stored-errors.ts";

export interface Change {
  fingerprint: string | null;
  rule_id: string | null;
  was: PiAction;
  would: PiAction;
  errors: number;
  tasks: number;
  /** Calls that did recover after this error, and would have ended at it. */
  recoveries_prevented: number;
  example: string;
}

export interface Backtest extends Coverage {
  changed: number;
  recoveries_prevented: number;
  changes: Change[];
}

const ACTION_OF_DECISION: Record<string, PiAction> = {
  retry: "retry",
  exhausted: "retry",
  retry_disabled: "retry",
  compact: "overflow",
};

type Replayed = StoredError & Pick<Change, "rule_id" | "was" | "would">;

const prevented = (errors: Replayed[]): number =>
  countCalls(errors.filter((error) => error.recovered && error.would === "stop"));

/**
 * Replays stored errors through the rules in force, with `candidates` added as `rules add` would add them.
 * With candidates, only what they change is shown.
 */
export async function backtest(
  store: Queryable,
  filters: Filters,
  sources: RuleSources,
  candidates: Rule[] | undefined,
  pi: PiPredicates,
): Promise<Backtest> {
  const { errors, coverage } = await readStoredErrors(store, filters);
  const kept = sources.settings.filter((rule) => !candidates?.some(({ id }) => id === rule.id));
  const winnerNow = winnerFinder(rulesInForce(sources));
  const winnerThen = candidates
    ? winnerFinder(rulesInForce({ ...sources, settings: [...kept, ...candidates] }))
    : winnerNow;

  const changed = errors.flatMap((error): Replayed[] => {
    const rule = winnerThen(error);
    if (candidates && !candidates.includes(rule as Rule) && rule?.id === winnerNow(error)?.id) return [];
    const askPi = askPiWith(pi, error.provider ?? "");
    const { action, piAction } = predictRuling({
      text: error.error_text,
      status: error.http_status,
      rule,
      budget: "available",
      askPi,
    });
    const was = error.decision === null ? piAction : (ACTION_OF_DECISION[error.decision] ?? "stop");
    return was === action ? [] : [{ ...error, rule_id: rule?.id ?? null, was, would: action }];
  });

  const groups = Map.groupBy(
    changed,
    ({ fingerprint, rule_id, was, would }) => `${fingerprint} ${rule_id} ${was} ${would}`,
  );
  const changes = [...groups.values()].map((group): Change => {
    const [{ fingerprint, rule_id, was, would, error_text }] = group as [Replayed];
    return {
      fingerprint,
      rule_id,
      was,
      would,
      errors: group.length,
      tasks: countTasks(group),
      recoveries_prevented: prevented(group),
      example: error_text,
    };
  });
  changes.sort((a, b) => b.recoveries_prevented - a.recoveries_prevented || b.errors - a.errors);
  return { ...coverage, changed: changed.length, recoveries_prevented: prevented(changed), changes };
}
