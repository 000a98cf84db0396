import { LONGEST_TASK_MS } from "../../../core/common/time.ts";
import { type Attempt, type Entry, KINDS, type Kind, type Records } from "../../../core/recording/records.ts";
import { readerOf, replacementOf, withFinalRevisions, withoutPruned } from "../counting.ts";
import { CHANGED_TASK_SQL, type ChangedTask, changedTasksOf } from "../derived/step.ts";
import { idOf, RECORDS } from "../store.ts";
import { earliest, latest } from "../times.ts";
import { noteChanges } from "./changes.ts";
import { ROW_TABLES } from "./layout.ts";
import { type Deletion, readCutOff } from "./prune.ts";
import { chunksOf, list, startedAround, type Tables } from "./tables.ts";

/** How far a live attempt's start may lie from its message's timestamp, or from the start of its task. */
const SLACK_MS = 86_400_000;

const isImported = (record: Entry["record"]): boolean => record.source === "import";
const timesOf = (records: { started_at: string }[]): string[] => records.map((record) => record.started_at);

/**
 * Applies the rules of "count once" with no lock and no state. Each step writes first and then reads, so of two
 * collectors with related records at least one sees both. A batch that fails midway is repaired by its resend.
 */
export class Writer {
  readonly #tables: Tables;
  readonly #remove: (deletions: Deletion[]) => Promise<void>;

  constructor(tables: Tables, remove: (deletions: Deletion[]) => Promise<void>) {
    this.#tables = tables;
    this.#remove = remove;
  }

  async write(records: Records): Promise<number> {
    const { kept, pruned } = withoutPruned(withFinalRevisions(records), await readCutOff(this.#tables));
    const keyed = kept.attempts.filter((attempt) => attempt.attempt_key !== null);
    const [imported, importedTasks] = [keyed.filter(isImported), kept.tasks.filter(isImported)];
    // A better record can move a task to another session, as when the original of a fork's copy is found.
    const former = await this.#storedTasks(changedTasksOf({ tasks: importedTasks, attempts: imported }));
    await Promise.all([
      ...KINDS.map((kind) => this.#insert(kind, kept[kind])),
      this.#tables.insert(
        "imported_keys",
        imported.map(({ attempt_key, task_id }) => ({ attempt_key, task_id })),
      ),
    ]);
    const live = keyed.filter((attempt) => !isImported(attempt));
    const wereStored = new Set(former.map((task) => task.task_id));
    const readAgain = importedTasks.filter((task) => readerOf(task) > 0 && wereStored.has(task.task_id));
    const [duplicates] = await Promise.all([
      this.#hideDuplicates(live, imported),
      ...[...Map.groupBy(readAgain, readerOf)].map(([reader, tasks]) => this.#dropOlderReadings(tasks, reader)),
    ]);
    await noteChanges(this.#tables, [...changedTasksOf(kept), ...former, ...duplicates]);
    return pruned;
  }

  /** See `Store.retract`. */
  async retract(taskIds: string[], reader: number): Promise<void> {
    const stored = await this.#tables.selectInChunks<ChangedTask, string>(
      taskIds,
      (some) => `SELECT DISTINCT ${CHANGED_TASK_SQL} FROM ${this.#tables.name("task_rows")}
        WHERE imported_task_id IN (${list(some)})`,
    );
    await this.#dropOlderReadings(stored, reader);
    await noteChanges(this.#tables, stored);
  }

  /** The version alone picks the right copy of a live record. An imported one may keep some of the stored values. */
  async #insert(kind: Kind, records: Entry["record"][]): Promise<void> {
    const wanted = records.filter(isImported).map((one) => ({ started_at: one.started_at, id: idOf(kind, one) }));
    const stored = await this.#tables.storedRecords(kind, wanted);
    const news = records.flatMap((record) => {
      const rival = stored.get(idOf(kind, record));
      return (rival ? replacementOf<Entry["record"]>(rival, record) : record) ?? [];
    });
    await this.#tables.insertRecords(kind, news);
  }

  /** What a newer reader did not write again is something that the older one took for an attempt by mistake. */
  async #dropOlderReadings(tasks: Pick<ChangedTask, "task_id" | "started_at">[], reader: number): Promise<void> {
    for (const some of chunksOf(tasks)) {
      const ofTasks = `${startedAround(timesOf(some), SLACK_MS, LONGEST_TASK_MS)}
        AND imported_task_id IN (${list(some.map((task) => task.task_id))})`;
      for (const kind of KINDS) {
        const left = await this.#tables.select(
          `SELECT 1 FROM ${this.#tables.name(ROW_TABLES[kind])} WHERE ${ofTasks}
           GROUP BY started_at, ${RECORDS[kind].id} HAVING max(ifNull(reader_version, 0)) < ${reader} LIMIT 1`,
        );
        if (left.length > 0)
          await this.#remove([[ROW_TABLES[kind], `${ofTasks} AND ifNull(reader_version, 0) < ${reader}`]]);
      }
    }
  }

  /** Where these tasks are stored, given about when they started. */
  #storedTasks(near: Pick<ChangedTask, "task_id" | "started_at">[]): Promise<ChangedTask[]> {
    return this.#tables.selectInChunks(
      near,
      (some: typeof near) => `SELECT DISTINCT ${CHANGED_TASK_SQL} FROM ${this.#tables.name("task_rows")}
        WHERE ${startedAround(timesOf(some), SLACK_MS)} AND task_id IN (${list(some.map((task) => task.task_id))})`,
    );
  }

  /** An imported task that shares an attempt with a live one is the same work, and is hidden whole. */
  async #hideDuplicates(live: Attempt[], imported: Attempt[]): Promise<ChangedTask[]> {
    const tables = this.#tables;
    const keysOf = (attempts: Attempt[]): string[] => attempts.map((attempt) => attempt.attempt_key ?? "");
    // Keys start with their time, so one look at their range nearly always shows that nothing was imported from then.
    const range = (keys: string[]): string =>
      `attempt_key BETWEEN ${list([earliest(keys)])} AND ${list([latest(keys)])}`;
    const suspects =
      live.length > 0 &&
      (await tables.select(`SELECT 1 FROM ${tables.name("imported_keys")} WHERE ${range(keysOf(live))} LIMIT 1`))
        .length > 0
        ? live
        : [];
    const duplicatesOfLive = await tables.selectInChunks<Pick<Attempt, "task_id" | "attempt_key">, Attempt>(
      suspects,
      (some) =>
        `SELECT task_id, attempt_key FROM ${tables.name("imported_keys")} WHERE attempt_key IN (${list(keysOf(some))})`,
    );
    const liveDuplicates = await tables.selectInChunks(
      imported,
      (some) => `SELECT attempt_key FROM ${tables.name("attempt_rows")}
        WHERE ${startedAround(timesOf(some), SLACK_MS)}
        AND source != 'import' AND attempt_key IN (${list(keysOf(some))})`,
    );
    const liveKeys = new Set(liveDuplicates.map((row) => row.attempt_key));
    const duplicates = [...duplicatesOfLive, ...imported.filter((attempt) => liveKeys.has(attempt.attempt_key))];
    await tables.insert(
      "hidden_tasks",
      [...new Set(duplicates.map((duplicate) => duplicate.task_id))].map((task_id) => ({ task_id })),
    );
    const starts = new Map(suspects.map((attempt) => [attempt.attempt_key, attempt.task_started_at]));
    return this.#storedTasks(
      duplicatesOfLive.map(({ task_id, attempt_key }) => ({ task_id, started_at: starts.get(attempt_key) ?? "" })),
    );
  }
}
