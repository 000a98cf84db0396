import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  heading: string;
  cell(row: Row): ComponentChildren;
  /** Other columns hold figures, and are aligned to the right. */
  isText?: boolean;
}

interface TableProps<Row> {
  columns: (Column<Row> | false)[];
  rows: Row[];
  /** Names a row for good, so that the keyboard's focus stays with it when a refresh moves it. */
  keyOf(row: Row): string | number | null;
}

/** So many fit side by side on a phone. */
const MOST_NARROW_COLUMNS = 4;

/** The first column names the row. In a narrow window each row becomes a block, so that no column is hidden. */
export function Table<Row>({ columns, rows, keyOf }: TableProps<Row>): VNode {
  const shown = columns.filter((column) => column !== false);
  const classOf = (column: Column<Row>, index: number) => (index === 0 ? "name" : column.isText ? "text" : undefined);
  return (
    <table class={shown.length > MOST_NARROW_COLUMNS ? "wide" : undefined}>
      <thead>
        <tr>
          {shown.map((column, index) => (
            <th key={column.heading} class={classOf(column, index)} scope="col">
              {column.heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {shown.map((column, index) => (
              <td key={column.heading} class={classOf(column, index)} data-heading={column.heading}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface RowNameProps {
  href?: string | null;
  name: string;
  badge?: ComponentChildren;
  children?: ComponentChildren;
}

/** The cell that names a row: a link, with a quieter line under it. */
export function RowName({ href, name, badge, children }: RowNameProps): VNode {
  return (
    <>
      {href ? <a href={href}>{name}</a> : <b>{name}</b>} {badge}
      {children && <span class="second-line">{children}</span>}
    </>
  );
}
