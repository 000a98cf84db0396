// Turns a file of dashboards/reports/ and a query into SQL. docs/internals.md describes the slots.
import type { Dialect } from "../store/dialects.ts";
import { type Bind, bindInto, type Filters } from "../store/filters.ts";
import type { Parameters, Queryable, Result } from "../store/store.ts";
import { factSource, rolledUpDaysOf } from "./fact-source.ts";
import type { Selection } from "./selection.ts";
import { ORDERS, PERIODS, slotsOf } from "./slots.ts";
import { readSqlFile } from "./sql-files.ts";
import { OWN_ZONE } from "./zones.ts";

export { PERIODS } from "./slots.ts";

const CALENDAR_GROUPINGS = ["day", "week", "month"] as const;
export const GROUPINGS = [...CALENDAR_GROUPINGS, "provider", "model", "project", "team", "host", "reason"] as const;
export const ORDER_NAMES = [...new Set(Object.values(ORDERS).flatMap(Object.keys))];

export interface Query extends Selection {
  filters?: Filters;
  /** Only `report models` groups by both. */
  by?: (typeof GROUPINGS)[number] | "provider/model";
  period?: keyof typeof PERIODS;
  /** The IANA zone of days, weeks and months. */
  tz?: string;
  /** Also counts the tasks that began before the range and went on in it. */
  overlap?: boolean;
  /** The range of a list of episodes applies to when each model first failed in them. */
  by_failure?: boolean;
  compare?: boolean;
  /** The range to compare with, if it is not the one just before. */
  before?: { since: string; until: string };
  /** False leaves the advice out of the summary. */
  advice?: boolean;
  order?: string;
  limit?: number;
  offset?: number;
}

export const isCalendar = (by: string | undefined): boolean => CALENDAR_GROUPINGS.some((grouping) => grouping === by);

/** A slot is a comment, so each file runs as it is. The slot's SQL replaces the word or literal that it touches. */
const SLOT = /('\w*'|\w+)?\/\*\{(\w+)([\w ]*)\}\*\//g;

function fill(file: string, query: Query, dialect: Dialect, bind: Bind, rolledUpDays: string[] = []): string {
  const text = readSqlFile(file);
  const { tz, period = "hour" } = query;
  const by = text.includes("{by}") ? query.by : undefined;
  const hasPeriods = text.includes("{period}");
  const hasLocalDays = isCalendar(by) || (hasPeriods && period === "day" && tz !== undefined);
  const zone = hasLocalDays ? (tz ?? OWN_ZONE) : undefined;
  const reading = { dialect, bind, rolledUpDays, timeLength: hasPeriods ? PERIODS[period] : 0, zone };
  const slots = slotsOf(file, query, dialect);
  return text.replace(SLOT, (_slot, touched = "", name: string, columns: string) => {
    if (name === "facts") return factSource(touched, columns.match(/\w+/g) ?? [], { ...query, by }, reading);
    const slot = slots[name];
    if (!slot) throw new Error(`${file}.sql has an unknown slot, ${name}`);
    return String(slot(bind) ?? touched);
  });
}

/** The SQL with its values written out, to read or to paste. It reads no rollup, so it stays right as time passes. */
export function printQuery(file: string, query: Query, dialect: Dialect): string {
  const sql = fill(file, query, dialect, (_name, value) => dialect.literal(value));
  return sql.replace(/\n +\n/g, "\n").replace(/;\s*$/, `${dialect.settings};\n`);
}

export async function runQuery(store: Queryable, file: string, query: Query = {}): Promise<Result> {
  const parameters: Parameters = {};
  const rolledUpDays = readSqlFile(file).includes("{facts") ? await rolledUpDaysOf(store) : [];
  return store.query(fill(file, query, store.dialect, bindInto(parameters, store.dialect), rolledUpDays), parameters);
}
