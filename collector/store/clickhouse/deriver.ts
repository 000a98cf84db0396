import { LONGEST_TASK_MS } from "../../../core/common/time.ts";
import { type Attempt, KINDS, type Task } from "../../../core/recording/records.ts";
import { replacementOf, unfinishedRow } from "../counting.ts";
import type { Amendment } from "../derived/amendments.ts";
import { EPISODE_COLUMN_LIST, type EpisodeRow } from "../derived/episode-rows.ts";
import {
  ATTEMPT_COLUMNS,
  type AttemptRow,
  byAttemptOrder,
  DELAY_COLUMNS,
  type DelayRow,
  FAMILY_SQL,
  familyOf,
  IS_DELAY_SQL,
  inOrder,
  TASK_COLUMNS,
  type TaskRow,
} from "../derived/session-tasks.ts";
import {
  CHANGED_TASK_SQL,
  type ChangedTask,
  type Changes,
  type FamilyRange,
  joined,
  meets,
  planChanges,
  rangesAround,
} from "../derived/step.ts";
import { CLICKHOUSE } from "../dialects.ts";
import { columnList, quoted } from "../formats.ts";
import { idOf } from "../store.ts";
import { earliest, latest } from "../times.ts";
import { notHidden, ROW_TABLES } from "./layout.ts";
import { chunksOf, latestVersions, list, startedAround, type Tables, type Versioned } from "./tables.ts";

const PAGE_TASKS = 16_384;
/** How far outside its task an attempt may start, if a clock was set meanwhile. */
const SLACK_MS = 3_600_000;
/** Each round widens a range or answers another collector's write, so only a fault could need this many. */
const MAX_ROUNDS = 1000;

type StoredRow = Versioned<EpisodeRow> & { removed: number };

const keyOf = (row: EpisodeRow): string =>
  JSON.stringify([row.started_at, row.episode_id, row.share_no, row.session_key, row.task_started_at]);

/**
 * Runs derived/step.ts on ClickHouse, with no lock. Whoever changes a session's episodes reads them
 * again, until there is nothing to change. So if two collectors work on one session, the last to write puts it right.
 */
export class Deriver {
  readonly #tables: Tables;

  constructor(tables: Tables) {
    this.#tables = tables;
  }

  /** Call this with every task whose records were written or removed. */
  async update(changed: ChangedTask[]): Promise<void> {
    await this.#listUnfinished(changed.filter((task) => task.open));
    for (let ranges of chunksOf(rangesAround(changed))) {
      for (let round = 0; ranges.length > 0; round++) {
        if (round === MAX_ROUNDS) throw new Error(`The episodes of session ${ranges[0]?.family} keep changing`);
        ranges = await this.#settle(ranges);
      }
    }
  }

  /** Works everything out afresh from the records. */
  async rebuild(): Promise<void> {
    const tables = this.#tables;
    for (let after: ChangedTask | undefined; ; ) {
      const [time, id] = [after?.started_at ?? "", after?.task_id ?? ""].map(CLICKHOUSE.literal);
      const changed: ChangedTask[] = await tables.select<ChangedTask>(
        `SELECT ${CHANGED_TASK_SQL}, failed_attempts + retries + lost_ms > 0 AS troubled FROM ${tables.name("task_rows")}
         WHERE started_at >= ${time} AND (started_at > ${time} OR task_id > ${id})
         ORDER BY started_at, task_id LIMIT ${PAGE_TASKS}`,
      );
      after = changed.at(-1);
      if (!after) return;
      await this.update(changed);
    }
  }

  /** Writes the records again with the next version, which a later revision still outranks. */
  async amend(amendments: Amendment[]): Promise<void> {
    for (const kind of KINDS) {
      const ofKind = amendments.filter((amendment) => amendment.kind === kind);
      const valuesById = new Map(ofKind.map(({ id, values }) => [id, values]));
      const stored = await this.#tables.storedRecords(kind, ofKind);
      const amended = [...stored.values()].map((row) => ({ ...row, ...valuesById.get(idOf(kind, row)) }));
      await this.#tables.insertRecords(kind, amended, ({ version }) => BigInt(version) + 1n);
    }
  }

  /** A task's own end outranks such a row, whichever is written first. */
  async #listUnfinished(open: ChangedTask[]): Promise<void> {
    const [attempts, stored] = await Promise.all([
      this.#recordsOf<Attempt>("attempts", open, columnList("attempts")),
      this.#tables.storedRecords<Task>(
        "tasks",
        open.map(({ started_at, task_id }) => ({ started_at, id: task_id })),
      ),
    ]);
    const rows = [...Map.groupBy(attempts.sort(byAttemptOrder), (attempt) => attempt.task_id)].flatMap(
      ([id, ofTask]) => {
        const [row, rival] = [unfinishedRow(ofTask as [Attempt], stored.get(id)), stored.get(id)];
        return (rival ? replacementOf<Task>(rival, row) : row) ?? [];
      },
    );
    await this.#tables.insertRecords("tasks", rows);
  }

  /** Returns the ranges that need another look. */
  async #settle(ranges: FamilyRange[]): Promise<FamilyRange[]> {
    const rows = await this.#storedEpisodes(ranges);
    const current = latestVersions(rows, keyOf).filter((row) => !row.removed);
    const byFamily = Map.groupBy(current, (row) => row.session_key);
    const storedIn = (range: FamilyRange): StoredRow[] =>
      byFamily.get(range.family)?.filter((row) => meets(row, range)) ?? [];
    const troubled = ranges.filter((range) => range.troubled || storedIn(range).length > 0);
    const tasks = await this.#tasksIn(troubled);
    const all = [...tasks.values()].flat();
    const [attempts, delays] = await Promise.all([
      this.#recordsOf<AttemptRow>("attempts", all, ATTEMPT_COLUMNS.map(quoted).join()).then(byTask),
      this.#recordsOf<DelayRow>("failures", all, DELAY_COLUMNS.join(), IS_DELAY_SQL).then(byTask),
    ]);

    const [again, changes]: [FamilyRange[], Changes[]] = [[], []];
    for (const range of troubled) {
      const inRange = inOrder(
        tasks.get(range.family) ?? [],
        (task) => attempts.get(task.task_id),
        (task) => delays.get(task.task_id),
      );
      const plan = planChanges(range, storedIn(range), inRange);
      if ("wider" in plan) again.push(plan.wider);
      else {
        changes.push(plan);
        if (plan.added.length + plan.removed.length > 0) again.push(range);
      }
    }
    const version = rows.reduce((highest, row) => Math.max(highest, Number(row.version) + 1), Date.now() * 1000);
    const { amendments, ...episodes } = joined(changes);
    await Promise.all([this.#writeEpisodes(episodes, version), this.amend(amendments)]);
    return again;
  }

  #writeEpisodes({ added, removed }: Omit<Changes, "amendments">, version: number): Promise<void> {
    const rows = [
      ...removed.map((row) => ({ ...row, version, removed: 1 })),
      ...added.map((row) => ({ ...row, version, removed: 0 })),
    ];
    return this.#tables.insert("episode_rows", latestVersions(rows, keyOf));
  }

  /** An outdated row can come without the version that replaced it. It then widens the range, which finds that too. */
  #storedEpisodes(ranges: FamilyRange[]): Promise<StoredRow[]> {
    const { from, to, families } = boundsOf(ranges);
    return this.#tables.select(
      `SELECT ${EPISODE_COLUMN_LIST}, removed, version FROM ${this.#tables.name("episode_rows")}
       WHERE reach >= ${from} AND task_started_at <= ${to} AND session_key IN (${families})`,
    );
  }

  async #tasksIn(ranges: FamilyRange[]): Promise<Map<string, TaskRow[]>> {
    if (ranges.length === 0) return new Map();
    const { from, to, families } = boundsOf(ranges);
    const tasks = await this.#tables.select<TaskRow>(
      `SELECT ${TASK_COLUMNS.map(quoted)} FROM ${this.#tables.name("task_rows")} FINAL
       WHERE started_at BETWEEN ${from} AND ${to} AND ${FAMILY_SQL} IN (${families})
       AND ${notHidden(this.#tables.layout)}`,
    );
    const byFamily = Map.groupBy(tasks, familyOf);
    return new Map(
      ranges.map(({ family, from, to }) => [
        family,
        byFamily.get(family)?.filter(({ started_at }) => started_at >= from && started_at <= to) ?? [],
      ]),
    );
  }

  async #recordsOf<R extends object>(
    kind: "attempts" | "failures",
    tasks: (Pick<TaskRow, "task_id" | "started_at"> & Partial<TaskRow>)[],
    columns: string,
    condition = "1",
  ): Promise<R[]> {
    const rows = await this.#tables.selectInChunks<Versioned<R>, (typeof tasks)[number]>(tasks, (some) => {
      const starts = some.map((task) => task.started_at);
      const lengthsMs = some.map(
        (task) => (task.outcome === "unfinished" ? null : task.duration_ms) ?? LONGEST_TASK_MS,
      );
      return `SELECT ${columns}, version FROM ${this.#tables.name(ROW_TABLES[kind])}
        WHERE ${startedAround(starts, SLACK_MS, Math.max(...lengthsMs) + SLACK_MS)} AND ${condition}
        AND task_id IN (${list(some.map((task) => task.task_id))})`;
    });
    return latestVersions(rows, (row) => `${idOf("tasks", row)} ${idOf(kind, row)}`);
  }
}

const byTask = <R extends { task_id: string | null }>(rows: R[]): Map<string | null, R[]> =>
  Map.groupBy(rows, (row) => row.task_id);

function boundsOf(ranges: FamilyRange[]): Record<"from" | "to" | "families", string> {
  return {
    from: list([earliest(ranges.map(({ from }) => from))]),
    to: list([latest(ranges.map(({ to }) => to))]),
    families: list(ranges.map(({ family }) => family)),
  };
}
