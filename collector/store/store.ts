import type { Kind, Records } from "../../core/recording/records.ts";
import type { Dialect } from "./dialects.ts";

export type Value = string | number | null;
export type Row = Record<string, Value>;
export type Parameters = Record<string, string>;

export interface Result {
  columns: string[];
  rows: Row[];
}

export interface Queryable {
  readonly dialect: Dialect;
  /** Read-only. Either every row, or an error: never a part. */
  query(sql: string, parameters?: Parameters): Promise<Result>;
}

export interface Store extends Queryable {
  /** Safe to show: it holds no password. */
  readonly name: string;
  /**
   * Resolves once the records are committed, with the number left out because their tasks were pruned.
   * Writing the same records again, in any order and through any process, changes nothing.
   */
  write(records: Records): Promise<number>;
  /** Removes what a reader older than this one imported under these ids, which the newer one has found to be no tasks. */
  retract(taskIds: string[], reader: number): Promise<void>;
  /**
   * Does the deriving that writes have put off: rollups on SQLite, episodes on ClickHouse. `query` is right without it.
   * Whoever writes should call it now and then, so that reports stay quick and other SQL clients see the episodes.
   */
  catchUp(progress?: (done: number, total: number) => void): Promise<void>;
  /** Removes the tasks that started before the time, keeps them from coming back, and says how many there were. */
  prune(before: string): Promise<number>;
  /** Lets pruned tasks in again. */
  forgetPruning(): Promise<void>;
  /** Masks every stored error and URL, wipes the former texts from the disk, and says how many records changed. */
  maskErrors(mask: (text: string) => string): Promise<number>;
  /** Works out the episodes, and all else that follows from the records, afresh. */
  rederive(): Promise<void>;
  close(): Promise<void>;
}

/** The columns that hold a provider's own words. */
export const ERROR_COLUMNS = ["error_text", "error_code"] as const;

/** Private relations with one row for each record that counts. Every store has them, under its three public views. */
export const RECORDS = {
  tasks: { relation: "task_records", id: "task_id", taskStart: "started_at" },
  attempts: { relation: "attempt_records", id: "attempt_id", taskStart: "task_started_at" },
  failures: { relation: "failure_records", id: "failure_id", taskStart: "task_started_at" },
} as const satisfies Record<Kind, object>;

export const idOf = (kind: Kind, record: object): string => Reflect.get(record, RECORDS[kind].id);
