// Small changes to a query's result.
import type { Result, Row, Value } from "../store/store.ts";

export type AddedColumn = (row: Row) => Value;

export function withColumns<R extends Result>(result: R, added: Record<string, AddedColumn>): R {
  const valuesOf = (row: Row): Row =>
    Object.fromEntries(Object.entries(added).map(([column, value]) => [column, value(row)]));
  return {
    ...result,
    columns: [...result.columns, ...Object.keys(added)],
    rows: result.rows.map((row) => ({ ...row, ...valuesOf(row) })),
  };
}

/** Readers of the CSV may go by position, so columns that a later release added go behind those that code adds. */
export function withColumnsLast<R extends Result>(result: R, last: string[]): R {
  return { ...result, columns: [...result.columns.filter((name) => !last.includes(name)), ...last] };
}

export function withoutColumn<R extends Result>(result: R, name: string): R {
  return {
    ...result,
    columns: result.columns.filter((column) => column !== name),
    rows: result.rows.map(({ [name]: _left, ...row }) => row),
  };
}

/** A query says in the column `total` how many rows it had before its limit. A report says that once. */
export function withTotal(result: Result): Result & { total: number } {
  return { ...withoutColumn(result, "total"), total: Number(result.rows[0]?.total ?? 0) };
}
