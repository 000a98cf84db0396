/** All that the report files need to know of the engine that runs them. */
export interface Dialect {
  name: "sqlite" | "clickhouse";
  /** A placeholder for a text value. */
  parameter(name: string): string;
  /** A text value written out, for SQL that is printed rather than run. */
  literal(text: string): string;
  /** A number as text. NULL stays NULL. */
  text(number: string): string;
  /** `YYYY-MM-DD` of the moment that comes some seconds after a `started_at`. */
  dateAfter(time: string, seconds: string): string;
  /** `YYYY-MM-DD` of the Monday that begins a date's week. */
  monday(date: string): string;
  /** The keyword that keeps a common table from being worked out twice, if the engine has one. */
  materialized: string;
  /** Ends a printed query, so that it gives the same rows in any client. */
  settings: string;
}

export const SQLITE: Dialect = {
  name: "sqlite",
  parameter: (name) => `:${name}`,
  literal: (text) => `'${text.replaceAll("'", "''")}'`,
  text: (number) => `CAST(${number} AS TEXT)`,
  dateAfter: (time, seconds) => `date(unixepoch(${time}) + ${seconds}, 'unixepoch')`,
  monday: (date) => `date(${date}, '-6 days', 'weekday 1')`,
  materialized: "MATERIALIZED",
  settings: "",
};

/** These make ClickHouse read the report files as standard SQL, which is how SQLite reads them. */
export const CLICKHOUSE_REPORT_SETTINGS = {
  prefer_column_name_to_alias: 1,
  aggregate_functions_null_for_empty: 1,
  join_use_nulls: 1,
  distributed_product_mode: "global",
} as const;

const clickHouseLiteral = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;

export const CLICKHOUSE: Dialect = {
  name: "clickhouse",
  parameter: (name) => `{${name}:String}`,
  literal: clickHouseLiteral,
  text: (number) => `toString(${number})`,
  dateAfter: (time, seconds) => `toString(toDate(toDateTime(substring(${time}, 1, 19), 'UTC') + ${seconds}, 'UTC'))`,
  monday: (date) => `toString(toMonday(toDate(${date})))`,
  materialized: "",
  settings: `\nSETTINGS ${Object.entries(CLICKHOUSE_REPORT_SETTINGS)
    .map(([name, value]) => `${name} = ${typeof value === "string" ? clickHouseLiteral(value) : value}`)
    .join(", ")}`,
};
