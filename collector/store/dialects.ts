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

/** The user's zone's offsets from UTC, in minutes, in each month from before pi until next year. */
function zoneOffsets(): number[] {
  const months = 12 * (new Date().getFullYear() + 2 - 2024);
  return Array.from({ length: months }, (_, month) => -new Date(2024, month).getTimezoneOffset());
}

/** 'localtime' takes five times as long as all the rest of a report, so it gets only the hour that summer time moves. */
function sqliteLocalDate(column: string): string {
  const offsets = zoneOffsets();
  const [least, most] = [Math.min(...offsets), Math.max(...offsets)];
  const days = [-1, 0, 1].flatMap((shift) => {
    const [from, to] = [Math.max(0, 1440 * shift - least), Math.min(1440, 1440 * (shift + 1) - most) - 1];
    const clock = (minute: number): string => `'${new Date(minute * 60_000).toISOString().slice(11, 16)}'`;
    const date = shift === 0 ? `substr(${column}, 1, 10)` : `date(${column}, '${shift} day')`;
    return from <= to ? [`WHEN substr(${column}, 12, 5) BETWEEN ${clock(from)} AND ${clock(to)} THEN ${date}`] : [];
  });
  return `CASE ${days.join(" ")} ELSE date(${column}, 'localtime') END`;
}

export const SQLITE: Dialect = {
  name: "sqlite",
  parameter: (name) => `:${name}`,
  literal: (text) => `'${text.replaceAll("'", "''")}'`,
  localDate: sqliteLocalDate,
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
