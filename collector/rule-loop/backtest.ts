import type { Config } from "../../core/config/load.ts";
import { isFinishReason } from "../../core/errors/error-content.ts";
import { askPiWith, decide, type PiPredicates } from "../../core/policy/decide.ts";
import type { PiAction } from "../../core/policy/step.ts";
import { shippedRule } from "../../core/rules/builtin/index.ts";
import type { Condition, Rule } from "../../core/rules/schema.ts";
import { rulesInForce } from "../../core/rules/sources.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable } from "../store/store.ts";
import {
  type Coverage,
  countCalls,
  countTasks,
  readStoredErrors,
  replayer,
  type StoredError,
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

/** Null for an imported error that nothing followed. */
function actionTaken({ decision, confidence }: StoredError): PiAction | null {
  // An error in dispute is stopped only when it comes again, and replays as the retry that it got the first time.
  if (decision === "stopped_by_rule" && confidence === "low") return "retry";
  return decision === null ? null : (ACTION_OF_DECISION[decision] ?? "stop");
}

/** Headers and finish reasons are not stored. Without them the shipped rules would seem to have changed their mind. */
function restedOnMoreThanText({ rule_id }: StoredError): boolean {
  const isNotStored = (condition: Condition): boolean =>
    condition.kind === "header" || (condition.kind === "code" && condition.anyOf.every(isFinishReason));
  return shippedRule(rule_id)?.match.some(isNotStored) ?? false;
}

type Changed = StoredError & Pick<Change, "rule_id" | "was" | "would">;

const prevented = (errors: Changed[]): number =>
  countCalls(errors.filter((error) => error.recovered && error.would === "stop"));

/**
 * Replays stored errors through the rules in force, with `candidates` added as `rules add` would add them.
 * With candidates, only what they change is shown.
 */
export async function backtest(
  store: Queryable,
  filters: Filters,
  { sources, settings }: Pick<Config, "sources" | "settings">,
  candidates: Rule[] | undefined,
  pi: PiPredicates,
): Promise<Backtest> {
  const { errors, coverage } = await readStoredErrors(store, filters);
  const kept = sources.settings.filter((rule) => !candidates?.some(({ id }) => id === rule.id));
  const replayNow = replayer(rulesInForce(sources));
  const replayThen = candidates
    ? replayer(rulesInForce({ ...sources, settings: [...kept, ...candidates] }))
    : replayNow;
  // Each error is replayed as the first of its call, with retries left, so that only the rules make a difference.
  const policy = { ...settings, mode: "enforce", retry: {} } as const;

  const changed = errors.flatMap((row): Changed[] => {
    const { error, classification } = replayThen(row);
    const { rule, byUser } = classification;
    if (candidates && !candidates.includes(rule as Rule) && rule?.id === replayNow(row).classification.rule?.id)
      return [];
    if (!byUser && restedOnMoreThanText(row)) return [];
    const { action, piAction } = decide(error, classification, {
      askPi: askPiWith(pi, row.provider ?? ""),
      settings: policy,
    });
    const was = actionTaken(row) ?? piAction;
    return was === action ? [] : [{ ...row, rule_id: rule?.id ?? null, was, would: action }];
  });

  const groups = Map.groupBy(
    changed,
    ({ fingerprint, rule_id, was, would }) => `${fingerprint} ${rule_id} ${was} ${would}`,
  );
  const changes = [...groups.values()].map((group): Change => {
    const [{ fingerprint, rule_id, was, would, error_text }] = group as [Changed];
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
