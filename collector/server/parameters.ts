import * as v from "valibot";
import { faultsOf, formatFault } from "../../core/common/faults.ts";
import type { ClosedRange } from "../../core/common/period-before.ts";
import { isoTime } from "../../core/common/time.ts";
import { ianaZone } from "../../core/errors/time-zones.ts";
import { GROUPINGS, ORDER_NAMES, PERIODS, type Query } from "../reports/query.ts";
import { parseFilters } from "../reports/time.ts";
import { VALUE_FILTERS } from "../store/filters.ts";
import { UsageError } from "../usage-error.ts";

export type FilteredQuery = Query & Required<Pick<Query, "filters">>;

const isTimeZone = (name: string): boolean => ianaZone(name) !== undefined;

const shortText = v.pipe(v.string(), v.maxLength(256, "at most 256 characters"));
const oneOf = <const T extends string>(options: readonly T[]) => v.picklist(options, `one of ${options.join(", ")}`);
const flag = v.pipe(
  v.picklist(["1", "0", "true", "false"], "1 or 0"),
  v.transform((word) => word === "1" || word === "true"),
);
const upTo = (max: number) =>
  v.pipe(v.string(), v.regex(/^\d{1,9}$/, "a whole number"), v.transform(Number), v.maxValue(max, `at most ${max}`));

const PARAMETERS = v.partial(
  v.object({
    ...v.entriesFromList(["since", "until", "month", "before_since", "before_until", ...VALUE_FILTERS], shortText),
    ...v.entriesFromList(
      ["result", "fingerprint", "trigger", "rule", "decision", "mode", "fix", "wait_reason"],
      shortText,
    ),
    ...v.entriesFromList(["attempt_no", "min_attempt_no", "min_retry_no"], upTo(1_000_000)),
    ...v.entriesFromList(
      ["gave_up", "ended_call", "call_recovered", "no_answer", "waiting", "child", "recovery_spent"],
      flag,
    ),
    ...v.entriesFromList(["compare", "overlap", "advice", "by_failure"], flag),
    rescued_by: oneOf(["marker", "pi", "recovery", "fallback", "fix", "extension"]),
    by: oneOf(GROUPINGS),
    period: oneOf(Object.keys(PERIODS) as (keyof typeof PERIODS)[]),
    tz: v.pipe(shortText, v.check(isTimeZone, "a time zone such as Europe/Berlin")),
    order: oneOf(ORDER_NAMES),
    limit: upTo(1000),
    offset: upTo(100_000_000),
  }),
);

function rangeBeforeFrom(since: string | undefined, until: string | undefined, now: Date): ClosedRange | undefined {
  const range = parseFilters({ since, until }, now, "before_");
  if (range.since && range.until) return { since: range.since, until: range.until };
  if (range.since ?? range.until) throw new UsageError("Give both before_since and before_until, or neither");
  return undefined;
}

/** Everything from the URL is one of a few known words, a number, or a bound value. None of it becomes SQL. */
export function queryFrom(parameters: Record<string, string | undefined>, nowMs: number): FilteredQuery {
  const result = v.safeParse(PARAMETERS, parameters);
  if (!result.success) throw new UsageError(faultsOf(result.issues).map(formatFault).join("; "));
  const { output } = result;
  return {
    ...output,
    filters: parseFilters(output, new Date(nowMs), ""),
    before: rangeBeforeFrom(output.before_since, output.before_until, new Date(nowMs)),
    waiting_at: output.waiting ? isoTime(nowMs) : undefined,
  };
}
