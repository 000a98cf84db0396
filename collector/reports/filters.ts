export const LABEL_FILTERS = ["provider", "model", "project", "team", "host"] as const;

/** `since` is inclusive and `until` exclusive, both spelt like `started_at`. */
export type Filters = Partial<Record<"since" | "until" | (typeof LABEL_FILTERS)[number], string>>;

/** Turns a value into SQL that stands for it: a placeholder, or a quoted literal. */
export type Bind = (name: string, value: string) => string;

export function conditionSql(
  column: string,
  operator: string,
  name: string,
  value: string | undefined,
  bind: Bind,
): string {
  return value === undefined ? "" : ` AND ${column} ${operator} ${bind(name, value)}`;
}

export function filterSql(filters: Filters, bind: Bind, timeColumn = "started_at"): string {
  return [
    conditionSql(timeColumn, ">=", "since", filters.since, bind),
    conditionSql(timeColumn, "<", "until", filters.until, bind),
    ...LABEL_FILTERS.map((label) => conditionSql(label, "=", label, filters[label], bind)),
  ].join("");
}
