// The verdict for CI: pass, run the job again, or fetch a person.
import { formatDuration, formatMoney, formatRate } from "../../core/common/figures.ts";
import { SECOND_MS } from "../../core/common/time.ts";
import type { Ending } from "./ending.ts";

/** 75 is `EX_TEMPFAIL`, the usual status for "try again later". */
const EXIT_CODES = { pass: 0, rerun: 75, fail: 1 } as const;

/** A row of parts/check-totals.sql. */
export interface Totals {
  tasks: number;
  recovered: number;
  failed: number;
  no_answer: number;
  interrupted: number;
  unfinished: number;
  cancelled: number;
  task_failure_rate: number | null;
  lost_ms: number;
  blocked_ms: number;
  retry_cost_usd: number | null;
  /** It overlaps `retry_cost_usd`, so the two are never added up. */
  recovery_cost_usd: number | null;
  cut_off_calls: number;
  cut_off_cost_usd: number | null;
  /** How many of the tasks ran in a pi that another's tool had started. */
  children: number;
}

export interface Thresholds {
  maxTaskFailureRate?: number;
  maxLostMs?: number;
  maxBlockedMs?: number;
  maxRetryCostUsd?: number;
  /** If absent, `maxRetryCostUsd` limits this too. */
  maxRecoveryCostUsd?: number;
  /** Tasks that went wrong count only through the thresholds. */
  thresholdsOnly?: boolean;
}

const MEASURES = [
  { option: "maxTaskFailureRate", figure: "task_failure_rate", label: "The task failure rate", format: formatRate },
  { option: "maxLostMs", figure: "lost_ms", label: "The time lost", format: formatDuration },
  { option: "maxBlockedMs", figure: "blocked_ms", label: "The time blocked", format: formatDuration },
  { option: "maxRetryCostUsd", figure: "retry_cost_usd", label: "The cost of retries", format: formatMoney },
  { option: "maxRecoveryCostUsd", figure: "recovery_cost_usd", label: "The cost of recovery", format: formatMoney },
] as const;

export const hasThreshold = (thresholds: Thresholds): boolean =>
  MEASURES.some(({ option }) => thresholds[option] !== undefined);

export interface Problem extends Ending {
  task_id: string;
  parent_task_id: string | null;
}

export interface Verdict {
  verdict: keyof typeof EXIT_CODES;
  exit_code: number;
  /** The time from which a rerun can succeed, if the errors said so. */
  retry_at: string | null;
  /** The same in seconds from now, for a shell's `sleep`. */
  retry_in_s: number | null;
  totals: Totals;
  thresholds_passed: { figure: string; value: number; limit: number; text: string }[];
  /** The tasks that did not end well, the newest first. */
  problems: Problem[];
}

function thresholdsPassed(totals: Totals, thresholds: Thresholds): Verdict["thresholds_passed"] {
  const limits = { ...thresholds, maxRecoveryCostUsd: thresholds.maxRecoveryCostUsd ?? thresholds.maxRetryCostUsd };
  return MEASURES.flatMap(({ option, figure, label, format }) => {
    const [value, limit] = [totals[figure], limits[option]];
    if (value === null || limit === undefined || value <= limit) return [];
    return { figure, value, limit, text: `${label} is ${format(value)}, above the limit of ${format(limit)}.` };
  });
}

/** Unless `problems` is `complete`, some task that was not read may need a person. */
export function verdictOn(
  totals: Totals,
  problems: Problem[],
  complete: boolean,
  thresholds: Thresholds,
  nowMs: number,
): Verdict {
  const thresholds_passed = thresholdsPassed(totals, thresholds);
  function decide(): Verdict["verdict"] {
    if (totals.tasks === 0 || thresholds_passed.length > 0) return "fail";
    if (problems.length === 0 || thresholds.thresholdsOnly) return "pass";
    return complete && problems.every(({ state, transient }) => transient && state !== "waiting") ? "rerun" : "fail";
  }
  const verdict = decide();
  const resets = problems.flatMap(
    ({ resets_at, reset_zone_known, retry_at }) => (reset_zone_known && resets_at) || retry_at || [],
  );
  const retry_at = (verdict === "rerun" && resets.sort().at(-1)) || null;
  const retry_in_s = retry_at === null ? null : Math.max(0, Math.ceil((Date.parse(retry_at) - nowMs) / SECOND_MS));
  return { verdict, exit_code: EXIT_CODES[verdict], retry_at, retry_in_s, totals, thresholds_passed, problems };
}
