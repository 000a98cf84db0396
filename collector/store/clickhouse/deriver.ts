import { groupsOf } from "../../../core/common/lists.ts";
import { type Attempt, KINDS } from "../../../core/recording/records.ts";
import { unfinishedRow } from "../counting.ts";
import type { Amendment } from "../derived/amendments.ts";
import { EPISODE_COLUMN_LIST, type EpisodeRow } from "../derived/episode-rows.ts";
import {
  ATTEMPT_COLUMNS,
  type AttemptRow,
  byAttemptOrder,
  inOrder,
  SESSION_KEY_SQL,
  sessionKeyOf,
  TASK_COLUMNS,
  type TaskRow,
} from "../derived/session-tasks.ts";
import {
  type ChangedTask,
  type Changes,
  joined,
  meets,
  planChanges,
  rangesAround,
  type SessionRange,
} from "../derived/step.ts";
import { CLICKHOUSE } from "../dialects.ts";
import { columnList, quoted } from "../formats.ts";
import { idOf } from "../store.ts";
import { earliest, LONGEST_TASK_MS, latest } from "../times.ts";
import { notHidden } from "./layout.ts";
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
        if (round === MAX_ROUNDS) throw new Error(`The episodes of session ${ranges[0]?.session} keep changing`);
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
        `SELECT task_id, session_id, started_at, failed_attempts + retries + wait_ms > 0 AS troubled FROM ${tables.name("task_rows")}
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
    const attempts = await this.#attemptsOf<Attempt>(open, columnList("attempts"));
    const byTask = groupsOf(attempts.sort(byAttemptOrder), (attempt) => attempt.task_id) as [Attempt][];
    await this.#tables.insertRecords("tasks", byTask.map(unfinishedRow));
  }

  /** Returns the ranges that need another look. */
  async #settle(ranges: SessionRange[]): Promise<SessionRange[]> {
    const rows = await this.#storedEpisodes(ranges);
    const current = latestVersions(rows, keyOf).filter((row) => !row.removed);
    const bySession = Map.groupBy(current, (row) => row.session_key);
    const storedIn = (range: SessionRange): StoredRow[] =>
      bySession.get(range.session)?.filter((row) => meets(row, range)) ?? [];
    const troubled = ranges.filter((range) => range.troubled || storedIn(range).length > 0);
    const tasks = await this.#tasksIn(troubled);
    const attempts = Map.groupBy(
      await this.#attemptsOf([...tasks.values()].flat(), ATTEMPT_COLUMNS.map(quoted).join()),
      (attempt) => attempt.task_id,
    );

    const [again, changes]: [SessionRange[], Changes[]] = [[], []];
    for (const range of troubled) {
      const inRange = inOrder(tasks.get(range.session) ?? [], (task) => attempts.get(task.task_id) ?? []);
      const plan = planChanges(range, storedIn(range), inRange);
      if ("wider" in plan) again.push(plan.wider);
      else {
        changes.push(plan);
        if (plan.added.length + plan.removed.length > 0) again.push(range);
      }
    }
    const version = rows.reduce((highest, row) => Math.max(highest, Number(row.version) + 1), Date.now() * 1000);
    const all = joined(changes);
    await Promise.all([this.#writeEpisodes(all, version), this.amend(all.amendments)]);
    return again;
  }

  #writeEpisodes({ added, removed }: Changes, version: number): Promise<void> {
    const rows = [
      ...removed.map((row) => ({ ...row, version, removed: 1 })),
      ...added.map((row) => ({ ...row, version, removed: 0 })),
    ];
    return this.#tables.insert("episode_rows", latestVersions(rows, keyOf));
  }

  /** An outdated row can come without the version that replaced it. It then widens the range, which finds that too. */
  #storedEpisodes(ranges: SessionRange[]): Promise<StoredRow[]> {
    const { from, to, sessions } = boundsOf(ranges);
    return this.#tables.select(
      `SELECT ${EPISODE_COLUMN_LIST}, removed, version FROM ${this.#tables.name("episode_rows")}
       WHERE reach >= ${from} AND task_started_at <= ${to} AND session_key IN (${sessions})`,
    );
  }

  async #tasksIn(ranges: SessionRange[]): Promise<Map<string, TaskRow[]>> {
    if (ranges.length === 0) return new Map();
    const { from, to, sessions } = boundsOf(ranges);
    const tasks = await this.#tables.select<TaskRow>(
      `SELECT ${TASK_COLUMNS.map(quoted)} FROM ${this.#tables.name("task_rows")} FINAL
       WHERE started_at BETWEEN ${from} AND ${to} AND ${SESSION_KEY_SQL} IN (${sessions})
       AND ${notHidden(this.#tables.layout)}`,
    );
    const bySession = Map.groupBy(tasks, sessionKeyOf);
    return new Map(
      ranges.map(({ session, from, to }) => [
        session,
        bySession.get(session)?.filter(({ started_at }) => started_at >= from && started_at <= to) ?? [],
      ]),
    );
  }

  async #attemptsOf<A extends AttemptRow>(tasks: (ChangedTask & Partial<TaskRow>)[], columns: string): Promise<A[]> {
    const rows = await this.#tables.selectInChunks<Versioned<A>, (typeof tasks)[number]>(tasks, (some) => {
      const starts = some.map((task) => task.started_at);
      const longestMs = Math.max(...some.map((task) => task.duration_ms ?? LONGEST_TASK_MS));
      return `SELECT ${columns}, version FROM ${this.#tables.name("attempt_rows")}
        WHERE ${startedAround(starts, SLACK_MS, longestMs + SLACK_MS)} AND task_id IN (${list(some.map((task) => task.task_id))})`;
    });
    return latestVersions(rows, (row) => `${row.task_id} ${row.attempt_id}`);
  }
}

function boundsOf(ranges: SessionRange[]): Record<"from" | "to" | "sessions", string> {
  return {
    from: list([earliest(ranges.map(({ from }) => from))]),
    to: list([latest(ranges.map(({ to }) => to))]),
    sessions: list(ranges.map(({ session }) => session)),
  };
}
