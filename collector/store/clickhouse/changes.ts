// The writes whose episodes are still to be derived. A write is acknowledged only once it is listed here, and it stays
// listed until some process has done the work, so a kill in between loses nothing.
import { randomUUID } from "node:crypto";
import { batches } from "../../../core/common/lists.ts";
import type { ChangedTask } from "../derived/step.ts";
import type { Table } from "./layout.ts";
import { list, type Tables } from "./tables.ts";

const WRITES_AT_ONCE = 32;

/** The row that says `done` replaces the one with the tasks. */
export const CHANGES_TABLE: Table = {
  name: "changes",
  columns: "write_id String, done UInt8, tasks String, at DateTime DEFAULT now()",
  orderBy: "write_id",
  shardBy: "write_id",
  version: "done",
  clauses: "TTL at + INTERVAL 1 HOUR DELETE WHERE done = 1",
};

export async function noteChanges(tables: Tables, tasks: ChangedTask[]): Promise<void> {
  // Ids start with their time, so that writes which lie close together are derived together.
  const write_id = `${new Date().toISOString()} ${randomUUID()}`;
  if (tasks.length > 0) await tables.insert("changes", [{ write_id, done: 0, tasks: JSON.stringify(tasks) }]);
}

/** Passes on the tasks of every write that is listed now. Two processes may both do one write, which does no harm. */
export async function takeChanges(tables: Tables, derive: (tasks: ChangedTask[]) => Promise<void>): Promise<void> {
  const changes = tables.name("changes");
  const waiting = await tables.select<{ write_id: string }>(
    `SELECT write_id FROM ${changes} GROUP BY write_id HAVING max(done) = 0 ORDER BY write_id`,
  );
  for (const some of batches(waiting, WRITES_AT_ONCE)) {
    const ids = some.map(({ write_id }) => write_id);
    const rows = await tables.select<{ tasks: string }>(
      `SELECT tasks FROM ${changes} WHERE done = 0 AND write_id IN (${list(ids)})`,
    );
    await derive(rows.flatMap(({ tasks }): ChangedTask[] => JSON.parse(tasks)));
    await tables.insert(
      "changes",
      ids.map((write_id) => ({ write_id, done: 1, tasks: "" })),
    );
  }
}
