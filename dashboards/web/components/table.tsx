import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  heading: string;
  cell(row: Row): ComponentChildren;
  /** The rows behind the figure. */
  link?(row: Row): string | false | null;
  /** Right-aligned unless it is `text`. A `minor` column goes in a narrow window. */
  class?: "text" | "minor" | "text minor";
}

export function Table<Row>({ columns, rows }: { columns: Column<Row>[]; rows: Row[] }): VNode {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.heading} class={column.class} scope="col">
                {column.heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {columns.map((column) => {
                const href = column.link?.(row);
                return (
                  <td key={column.heading} class={column.class}>
                    {href ? <a href={href}>{column.cell(row)}</a> : column.cell(row)}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
