// Turns a file of dashboards/reports/ and a query into SQL. docs/reports.md describes the slots and the sections.
import type { Dialect } from "../store/dialects.ts";
import { type Bind, bindInto, type Filters } from "../store/filters.ts";
import { ALL_TIME } from "../store/sqlite/slices.ts";
import type { Parameters, Queryable, Result } from "../store/store.ts";
import { carriedOverSql, startedInRangeSql } from "./scope.ts";
import type { Selection } from "./selection.ts";
import { ORDERS, type PERIODS, type Slots, shareKey, slotsOf } from "./slots.ts";
import { readSqlFile } from "./sql-files.ts";

export { PERIODS } from "./slots.ts";

const CALENDAR_GROUPINGS = ["day", "week", "month"] as const;
export const GROUPINGS = [...CALENDAR_GROUPINGS, "provider", "model", "project", "team", "host", "reason"] as const;
export const ORDER_NAMES = [...new Set(Object.values(ORDERS).flatMap(Object.keys))];

export interface Query extends Selection {
  filters?: Filters;
  /** Only `report models` groups by both. */
  by?: (typeof GROUPINGS)[number] | "provider/model";
  period?: keyof typeof PERIODS;
  /** Gives the models' rows for each period. */
  series?: boolean;
  /** The IANA zone of days, weeks and months. */
  tz?: string;
  /** Also counts the tasks that began before the range and went on in it. */
  overlap?: boolean;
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
const SLOT = /('\w*'|\w+)?\/\*\{(\w+)\}\*\//g;
/** A subquery whose rows the rest of the query only adds up. It can therefore be run on parts of the range. */
const ADDITIVE = /\/\*\{additive\}\*\/(.*?)\/\*\{end\}\*\//s;
const COUNTED_TASKS = "/*{counted}*/";

/** These filters pick a few tasks once, so nothing is gained by keeping their sums. */
const isOneOff = ({ session, ci_run_id, commit, outcome }: Filters): boolean =>
  (session ?? ci_run_id ?? commit ?? outcome) !== undefined;

/** Only a store that runs a subquery on slices of the range needs to know which tasks reach outside one. */
const CROSSES_SLICE = `task_started_at < :since OR task_ms IS NULL
  OR unixepoch(task_started_at) + task_ms / 1000 + 2 >= unixepoch(:until)`;

interface Filling {
  file: string;
  dialect: Dialect;
  bind: Bind;
  /** The text is a subquery that the store will run on slices of the range. */
  inSlice?: boolean;
}

function fill(
  text: string,
  query: Query,
  filling: Filling,
  whichTasks: typeof carriedOverSql = startedInRangeSql,
): string {
  const { file, dialect, bind, inSlice } = filling;
  const slots: Slots = {
    ...slotsOf(file, query, dialect),
    task_range: () => whichTasks(query.filters ?? {}, bind, dialect),
    crosses_slice: () => (inSlice ? CROSSES_SLICE : undefined),
    counted() {
      const shares = (): string => readSqlFile("parts/task-shares").replace(/^(--.*\n)+|;\s*$/g, "");
      const tasks = shareKey(query).length > 0 ? shares() : "SELECT * FROM tasks WHERE TRUE /*{task_range}*/";
      return `(${fill(tasks, query, filling, whichTasks)}) AS counted`;
    },
  };
  return text.replace(SLOT, (_slot, touched = "", name: string) => {
    const slot = slots[name];
    if (!slot) throw new Error(`${file}.sql has an unknown slot, ${name}`);
    return String(slot(bind) ?? touched);
  });
}

/** With `sliced`, each additive subquery reads from `:since` to `:until`, and is listed for the store. */
function build(query: Query, filling: Filling, sliced: boolean): { sql: string; additive: string[] } {
  const { filters = {}, overlap } = query;
  const { since = ALL_TIME.since, until = ALL_TIME.until } = filters;
  const overSlice = { ...query, filters: { ...filters, since, until } };
  const sliceFilling = { ...filling, inSlice: true };
  const additive: string[] = [];
  // Splitting puts the subqueries at the odd places.
  const pieces = readSqlFile(filling.file)
    .split(ADDITIVE)
    .map((piece, place) => {
      if (place % 2 === 0) return fill(piece, query, filling);
      const subquery = sliced ? fill(piece, overSlice, sliceFilling) : fill(piece, query, filling);
      if (sliced) additive.push(subquery);
      const carriesOver = overlap && filters.since !== undefined && piece.includes(COUNTED_TASKS);
      return carriesOver ? `${subquery} UNION ALL ${fill(piece, query, filling, carriedOverSql)}` : subquery;
    });
  return { sql: pieces.join(""), additive };
}

/** The SQL with its values written out, to read or to paste. */
export function printQuery(file: string, query: Query, dialect: Dialect): string {
  const { sql } = build(query, { file, dialect, bind: (_name, value) => dialect.literal(value) }, false);
  return sql.replace(/\n +\n/g, "\n").replace(/;\s*$/, `${dialect.settings};\n`);
}

export function runQuery(store: Queryable, file: string, query: Query = {}): Promise<Result> {
  const { dialect } = store;
  const parameters: Parameters = {};
  const bind = bindInto(parameters, dialect);
  const sliced = dialect.name === "sqlite" && !isOneOff(query.filters ?? {});
  const { sql, additive } = build(query, { file, dialect, bind }, sliced);
  return store.query(sql, parameters, additive);
}
