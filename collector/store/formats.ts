// What the table of fields asks of a store. Format 1 is written out by hand; a later one adds the fields that name it.
import type { Field } from "../../core/recording/field-types.ts";
import { COLUMNS, FIELDS, KINDS, type Kind } from "../../core/recording/records.ts";
import { ATTEMPTS_V1, FAILED_ATTEMPTS_V1, FAILURES_V1, TASKS_V1 } from "./views.ts";

const LATEST_FORMAT = Math.max(...KINDS.flatMap((kind) => FIELDS[kind].map(([, { since = 1 }]) => since)));

/** 2, 3 and so on, up to the format of this release. */
export const LATER_FORMATS = Array.from({ length: LATEST_FORMAT - 1 }, (_, index) => index + 2);

/** Some columns, such as `commit`, are keywords. Both engines take backticks, and never read them as text. */
export const quoted = (column: string): string => `\`${column}\``;

export const columnList = (kind: Kind): string => COLUMNS[kind].map(quoted).join(", ");

export function fieldsAddedIn(format: number, kind: Kind): [column: string, field: Field][] {
  return FIELDS[kind].filter(([, { since }]) => since === format);
}

/** What failed attempts and overflow compactions cost. It is unknown only if both are. */
const RETRY_COST =
  "coalesce(wasted_cost_usd + compaction_cost_usd, wasted_cost_usd, compaction_cost_usd) AS retry_cost_usd";

/** What each view selects in a format. Added columns come last, so that `SELECT *` keeps its order. */
export function viewColumns(format: number): Record<Kind | "failedAttempts", string> {
  const added = (kind: Kind): string[] =>
    LATER_FORMATS.filter((since) => since <= format)
      .flatMap((since) => fieldsAddedIn(since, kind))
      .flatMap(([column, field]) => (field.private ? [] : [column]));
  const ofAttempt = (column: string): string =>
    COLUMNS.attempts.includes(column) ? quoted(column) : `NULL AS ${quoted(column)}`;
  return {
    tasks: [TASKS_V1, ...(format > 1 ? [RETRY_COST] : []), ...added("tasks").map(quoted)].join(", "),
    attempts: [ATTEMPTS_V1, ...added("attempts").map(quoted)].join(", "),
    failures: [FAILURES_V1, ...added("failures").map(quoted)].join(", "),
    failedAttempts: [FAILED_ATTEMPTS_V1, ...added("failures").map(ofAttempt)].join(", "),
  };
}
