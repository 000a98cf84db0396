/** All that the report files need to know of the engine that runs them. */
export interface Dialect {
  name: "sqlite" | "clickhouse";
  /** A placeholder for a text value. */
  parameter(name: string): string;
  /** A text value written out, for SQL that is printed rather than run. */
  literal(text: string): string;
  /** `YYYY-MM-DD` of a `started_at`, in the user's time zone. */
  localDate(column: string): string;
}

export const SQLITE: Dialect = {
  name: "sqlite",
  parameter: (name) => `:${name}`,
  literal: (text) => `'${text.replaceAll("'", "''")}'`,
  localDate: (column) => `date(${column}, 'localtime')`,
};

export const CLICKHOUSE: Dialect = {
  name: "clickhouse",
  parameter: (name) => `{${name}:String}`,
  literal: (text) => `'${text.replace(/['\\]/g, "\\$&")}'`,
  localDate(column) {
    const zone = CLICKHOUSE.literal(Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC");
    return `toString(toDate(toDateTime(substring(${column}, 1, 19), 'UTC'), ${zone}))`;
  },
};

/** These make ClickHouse read the report files as standard SQL, which is how SQLite reads them. */
export const CLICKHOUSE_REPORT_SETTINGS = {
  prefer_column_name_to_alias: 1,
  aggregate_functions_null_for_empty: 1,
  join_use_nulls: 1,
  distributed_product_mode: "global",
} as const;
