import { KINDS } from "../../../core/recording/records.ts";
import type { Amendment } from "../derived/amendments.ts";
import { type Mask, masksOf } from "../masks.ts";
import { RECORDS } from "../store.ts";
import { Deriver } from "./deriver.ts";
import { localTable, ROW_TABLES } from "./layout.ts";
import type { Link } from "./link.ts";
import { list, type Tables } from "./tables.ts";

type TextRow = Record<"started_at" | "id", string> & Record<string, string | null>;

/**
 * Reads the tables and not the views, so that hidden rows are masked too. It writes new versions of the rows, because
 * an UPDATE would have to quote the secrets, and the server keeps its statements in logs.
 */
export async function maskErrors(tables: Tables, nodes: Link[], mask: Mask): Promise<number> {
  const deriver = new Deriver(tables);
  let changed = 0;
  for (const kind of KINDS) {
    const [table, masks] = [tables.name(ROW_TABLES[kind]), Object.entries(masksOf(kind, mask))];
    const columns = masks.map(([column]) => column);
    const hasText = columns.map((column) => `${column} IS NOT NULL`).join(" OR ");
    const days = await tables.select<{ day: string }>(
      `SELECT DISTINCT substring(started_at, 1, 10) AS day FROM ${table} WHERE ${hasText}`,
    );
    for (const { day } of days) {
      const rows = await tables.select<TextRow>(
        `SELECT started_at, ${RECORDS[kind].id} AS id, ${columns} FROM ${table} FINAL
         WHERE started_at BETWEEN ${list([`${day}T00`])} AND ${list([`${day}T24`])} AND (${hasText})`,
      );
      const amendments = rows.flatMap(({ started_at, id, ...texts }): Amendment[] => {
        const values = Object.fromEntries(
          masks.map(([column, one]) => [column, texts[column] ? one(texts[column]) : null]),
        );
        return columns.some((column) => values[column] !== texts[column]) ? [{ kind, started_at, id, values }] : [];
      });
      await deriver.amend(amendments);
      changed += amendments.length;
    }
  }
  // Episodes hold a copy of their task's URL.
  await deriver.rebuild();
  // Former versions stay on disk until their parts are merged.
  for (const table of [...Object.values(ROW_TABLES), "episode_rows"])
    for (const node of nodes) await node.run(`OPTIMIZE TABLE ${tables.name(localTable(tables.layout, table))} FINAL`);
  return changed;
}
