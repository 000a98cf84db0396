import type { Database, Statement } from "better-sqlite3";
import { COLUMNS, type Entry, type Kind } from "../../../core/recording/records.ts";
import { replacementOf } from "../counting.ts";
import { quoted } from "../formats.ts";
import { RECORDS } from "../store.ts";

/** Real records have a few dozen shapes. Past this many, all are forgotten, so that odd ones cannot fill the memory. */
const MAX_SHAPES = 512;

/** The columns of a row that are not NULL. Each shape in `longer` has one column more. */
interface Shape {
  columns: string[];
  last: string | undefined;
  longer: Shape[];
  insert: Statement | undefined;
}

const shapeOf = (columns: string[]): Shape => ({ columns, last: columns.at(-1), longer: [], insert: undefined });

/** Undefined if the property is none of the columns. */
function extended(shape: Shape, column: string, columns: readonly string[]): Shape | undefined {
  for (const longer of shape.longer) if (longer.last === column) return longer;
  if (!columns.includes(column)) return undefined;
  const longer = shapeOf([...shape.columns, column]);
  shape.longer.push(longer);
  return longer;
}

/**
 * Makes a function that inserts a row unless its key is taken, and says whether it did. Binding a value is much of the
 * cost of an insert and most columns are NULL, so each shape of row has a statement that binds only the others.
 */
export function inserter<Row>(db: Database, table: string, columns: (keyof Row & string)[]): (row: Row) => boolean {
  let [empty, shapes] = [shapeOf([]), 0];
  return (row) => {
    if (shapes === MAX_SHAPES) [empty, shapes] = [shapeOf([]), 0];
    const values: unknown[] = [];
    let shape = empty;
    // In a `for…in` loop V8 reads a value by its place, which is several times faster than by its name.
    for (const column in row) {
      const value = row[column];
      const longer = value == null ? undefined : extended(shape, column, columns);
      if (!longer) continue;
      values.push(value);
      shape = longer;
    }
    if (!shape.insert) {
      const names = shape.columns.map(quoted);
      shape.insert = db.prepare(
        `INSERT INTO ${table} (${names}) VALUES (${names.map(() => "?")}) ON CONFLICT DO NOTHING`,
      );
      shapes++;
    }
    return shape.insert.run(...values).changes > 0;
  };
}

export type Upsert = (record: Entry["record"]) => "added" | "replaced" | "outranked";

/** Makes a function that stores a record unless a better one is there. */
export function upserter(db: Database, kind: Kind): Upsert {
  const { relation, id } = RECORDS[kind];
  const insert = inserter(db, relation, COLUMNS[kind] as (keyof Entry["record"])[]);
  const sameRecord = `FROM ${relation}
    WHERE (started_at = :started_at AND ${id} = :${id}) OR (task_id = :task_id AND ${id} = :${id})`;
  const find = db.prepare<[object], Entry["record"]>(`SELECT * ${sameRecord}`);
  const remove = db.prepare(`DELETE ${sameRecord}`);
  return (record) => {
    if (insert(record)) return "added";
    const replacement = replacementOf(find.get(record) as Entry["record"], record);
    if (!replacement) return "outranked";
    remove.run(record);
    insert(replacement);
    return "replaced";
  };
}
