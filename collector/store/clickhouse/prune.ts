import { KINDS } from "../../../core/recording/records.ts";
import { DUPLICATE_SLACK_MS, firstIdAt } from "../counting.ts";
import type { ChangedTask } from "../derived/step.ts";
import { RECORDS } from "../store.ts";
import { latest } from "../times.ts";
import { Deriver } from "./deriver.ts";
import { localTable, ROW_TABLES } from "./layout.ts";
import type { Link } from "./link.ts";
import { chunksOf, list, MAX_QUERY_BYTES, type Tables } from "./tables.ts";

/** The time before which tasks are pruned. An empty cut-off lifts those before it. */
export async function readCutOff(tables: Tables): Promise<string | undefined> {
  const rows = await tables.select(`SELECT cut_off FROM ${tables.name("prunings")} ORDER BY at_ms`);
  const cutOffs = rows.map((row) => String(row.cut_off));
  return latest(cutOffs.slice(cutOffs.lastIndexOf("") + 1)) || undefined;
}

export type Deletion = [table: string, where: string];

export async function remove({ layout }: Tables, nodes: Link[], deletions: Deletion[]): Promise<void> {
  for (const node of nodes) {
    for (const [table, condition] of deletions) {
      await node.run(`ALTER TABLE ${layout.database}.${localTable(layout, table)} DELETE WHERE ${condition}`, {
        max_query_size: MAX_QUERY_BYTES,
        mutations_sync: "2",
      });
    }
  }
}

/** Each step is safe to repeat, so a prune that was cut short is finished by the next. */
export async function prune(tables: Tables, nodes: Link[], cutOff: string): Promise<void> {
  const before = list([cutOff]);
  await tables.insert("prunings", [{ at_ms: Date.now(), cut_off: cutOff }]);
  await remove(tables, nodes, [
    ...KINDS.map((kind): Deletion => [ROW_TABLES[kind], `ifNull(${RECORDS[kind].taskStart}, started_at) < ${before}`]),
    ["imported_keys", `attempt_key < ${list([firstIdAt(cutOff)])}`],
  ]);
  const cutThrough = await tables.select<Omit<ChangedTask, "started_at">>(
    `SELECT task_id, session_key AS family FROM ${tables.name("episode_rows")} WHERE task_started_at < ${before} AND reach >= ${before}`,
  );
  await new Deriver(tables).update(cutThrough.map((task) => ({ ...task, started_at: cutOff })));
  await remove(tables, nodes, [["episode_rows", `task_started_at < ${before}`]]);
}

/** The imported duplicates of pruned live tasks must stop being hidden, or those tasks could never come back. */
export async function forgetPruning(tables: Tables, nodes: Link[]): Promise<void> {
  const cutOff = await readCutOff(tables);
  if (!cutOff) return;
  const [from, to] = [firstIdAt(cutOff), firstIdAt(cutOff, DUPLICATE_SLACK_MS)].map((id) => list([id]));
  // These duplicates still have rows, and their live tasks may remain. They go until an import brings and checks them again.
  const nearCutOff = await tables.select<{ task_id: string }>(
    `SELECT task_id FROM ${tables.name("hidden_tasks")} WHERE task_id >= ${from} AND task_id < ${to}`,
  );
  const duplicateRows = chunksOf(nearCutOff.map((row) => row.task_id)).flatMap((ids) =>
    KINDS.map((kind): Deletion => [ROW_TABLES[kind], `imported_task_id IN (${list(ids)})`]),
  );
  await remove(tables, nodes, duplicateRows);
  await remove(tables, nodes, [["hidden_tasks", `task_id < ${to}`]]);
  await tables.insert("prunings", [{ at_ms: Date.now(), cut_off: "" }]);
}
