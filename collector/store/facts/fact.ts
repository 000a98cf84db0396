// A fact table has one row for each thing that reports count, with the columns to add up. It is only a query on the
// views. SQLite also stores rollups of it: the same columns, added up for each hour or day.

/** Chooses the records that a fact table is about. */
export interface Scope {
  /** A view, cut down to the range and to every filter but the provider and the model. It needs an alias. */
  selected(view: string): string;
  /** A condition for looking up the other records of the selected tasks, or nothing. */
  nearby: string;
  /** The keyword that keeps the engine from working out a common table twice, if it has one. */
  materialized: string;
  /** Other days are read apart from these records, so a task with errors on two days must be recognised as one. */
  inParts: boolean;
  /** Set if tasks are to be cut by error: all the columns that tell their shares apart. */
  reasonKey?: string[];
}

/** The steps of time that a rollup can have, each with how much of `started_at` names one. */
export const STEPS = { "ten minutes": 15, hour: 13, day: 10 };
type Step = keyof typeof STEPS;

export type Rollup = readonly [step: Step, columns: readonly string[]];

export interface Fact {
  /** A query whose rows have `started_at`, the labels and whatever else the expressions below read. */
  rows(scope: Scope): string;
  /** An expression for each column to add up. */
  sums: Record<string, string>;
  least?: Record<string, string>;
  greatest?: Record<string, string>;
  /** The largest first. A query reads the last one that has its columns, and the records if none does. */
  rollups: readonly Rollup[];
  /** Each row belongs to a task that `selected("tasks")` chose, and counts where that task started. */
  ofTasks?: true;
  /** Takes the place of this table where a query tells providers or models apart. */
  shares?: Fact;
  /**
   * Of shares: the sums that count a whole task or episode once for each provider and model. Its rows have the flags
   * `first_of_provider` and `first_of_model`, which pick one share for a query that tells only one of the two apart.
   */
  counts?: readonly string[];
}

export const SHARE_FLAGS = ["first_of_provider", "first_of_model"];

export const oneIf = (condition: string): string => `CASE WHEN ${condition} THEN 1 ELSE 0 END`;

/** Columns that are added up under their own names. */
export const asThemselves = (columns: string): Record<string, string> =>
  Object.fromEntries(columns.split(/,\s*/).map((column) => [column, column]));

export const measuresOf = ({ sums, least, greatest }: Fact): Record<string, string> => ({
  ...sums,
  ...least,
  ...greatest,
});

/** The rows of a fact table, read from the records. */
export function factSql(fact: Fact, scope: Scope, columns: readonly string[]): string {
  const measures = Object.entries(measuresOf(fact)).map(([name, sql]) => (sql === name ? name : `${sql} AS ${name}`));
  return `SELECT ${["started_at", ...columns, ...measures].join(", ")}\nFROM (${fact.rows(scope)}) AS records`;
}
