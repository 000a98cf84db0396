// The step that derives episodes from the records, for both engines. A write names the tasks that it changed, the
// engine reads back that part of their sessions, and this file says what to change. The result depends only on the
// stored records, so spans may arrive late, twice or in any order.
import { groupsOf } from "../../../core/common/lists.ts";
import { isoTime } from "../../../core/common/time.ts";
import { ABANDONED_AFTER_MS, episodesOf, isDelayStage } from "../../../core/recording/episodes.ts";
import type { Records, Task } from "../../../core/recording/records.ts";
import { earliest, latest } from "../times.ts";
import { type Amendment, amendmentsOf } from "./amendments.ts";
import { EPISODE_COLUMNS, type EpisodeRow, rowsOf } from "./episode-rows.ts";
import { FAMILY_SQL, familyOf, type SessionTask, sessionKeyOf } from "./session-tasks.ts";

/** A task where it is now, or where it was before the write. */
export interface ChangedTask extends Pick<Task, "task_id" | "started_at"> {
  family: string;
  /** Something went wrong in it, so it may have episodes that are not stored yet. */
  troubled?: boolean;
  /** The write did not have its end, so it may need an `unfinished` row. */
  open?: boolean;
}

/** The tasks of one family of sessions that started from `from` to `to`, both included. */
export interface FamilyRange {
  family: string;
  from: string;
  to: string;
  /** If not, and no stored episode meets the range, its tasks need not be read. */
  troubled: boolean;
  /** By how much it has been widened so far. */
  widenedMs: number;
}

/** Far enough that the episodes which begin in a touched task nearly always end inside the range. */
const LOOK_AHEAD_MS = 2 * ABANDONED_AFTER_MS;

/** The columns that make a `ChangedTask` of a stored one. */
export const CHANGED_TASK_SQL = `task_id, ${FAMILY_SQL} AS family, started_at`;

/** Each task of these records, once for each family and start that they give it. */
export function changedTasksOf({ tasks = [], attempts = [], failures = [] }: Partial<Records>): ChangedTask[] {
  const found = new Map<string, ChangedTask[]>();
  function note(record: Parameters<typeof familyOf>[0], started_at: string, troubled: boolean, open: boolean): void {
    const [{ task_id }, family] = [record, familyOf(record)];
    const copies = found.get(task_id) ?? [];
    const known = copies.find((task) => task.family === family && task.started_at === started_at);
    if (!known) found.set(task_id, [...copies, { task_id, family, started_at, troubled, open }]);
    else if (troubled) known.troubled = true;
  }
  // A session file is read whole, so an imported task has all its attempts even if it is unfinished.
  for (const task of tasks) {
    const { started_at, outcome, source, lost_ms, waiting_until } = task;
    // Its delays may have come first, when there was no task to give them to.
    const troubled = outcome === "recovered" || lost_ms > 0 || waiting_until !== null;
    note(task, started_at, troubled, outcome === "unfinished" && source !== "import");
  }
  for (const attempt of attempts)
    note(attempt, attempt.task_started_at, attempt.outcome === "error" || attempt.trigger !== "initial", true);
  for (const failure of failures) {
    const { task_id, task_started_at, stage } = failure;
    if (task_id && task_started_at && isDelayStage(stage)) note({ ...failure, task_id }, task_started_at, true, false);
  }
  return [...found.values()].flat();
}

/** A task that has moved to another session takes its episodes along, so it counts as troubled too. */
function troubledAmong(changed: ChangedTask[]): Set<string> {
  const [troubled, families] = [new Set<string>(), new Map<string, string>()];
  for (const { task_id, family, troubled: isTroubled } of changed) {
    if (isTroubled || (families.get(task_id) ?? family) !== family) troubled.add(task_id);
    families.set(task_id, family);
  }
  return troubled;
}

export function rangesAround(changed: ChangedTask[]): FamilyRange[] {
  if (changed.length === 0) return [];
  const to = isoTime(Date.parse(latest(changed.map((task) => task.started_at))) + LOOK_AHEAD_MS);
  const troubledTasks = troubledAmong(changed);
  const ranges = new Map<string, FamilyRange>();
  for (const task of changed) {
    const { family } = task;
    const range = ranges.get(family) ?? { family, from: task.started_at, to, troubled: false, widenedMs: 0 };
    if (task.started_at < range.from) range.from = task.started_at;
    range.troubled ||= troubledTasks.has(task.task_id);
    ranges.set(family, range);
  }
  return [...ranges.values()];
}

export const meets = (row: EpisodeRow, { from, to }: FamilyRange): boolean =>
  row.reach >= from && row.task_started_at <= to;

export interface Changes {
  added: EpisodeRow[];
  removed: EpisodeRow[];
  amendments: Amendment[];
}

export const joined = (all: Changes[]): Changes => ({
  added: all.flatMap(({ added }) => added),
  removed: all.flatMap(({ removed }) => removed),
  amendments: all.flatMap(({ amendments }) => amendments),
});

const contentOf = (row: EpisodeRow): string => JSON.stringify(EPISODE_COLUMNS.map((column) => row[column]));

function missingFrom(others: EpisodeRow[], rows: EpisodeRow[]): EpisodeRow[] {
  if (others.length === 0 || rows.length === 0) return rows;
  const present = new Set(others.map(contentOf));
  return rows.filter((row) => !present.has(contentOf(row)));
}

/** Each step goes further than it must by all the steps before it, so that a long chain of episodes takes few steps. */
function widened(range: FamilyRange, rows: EpisodeRow[]): FamilyRange | undefined {
  const from = earliest([range.from, ...rows.map((row) => row.task_started_at)]);
  const to = latest([range.to, ...rows.map((row) => row.reach)]);
  if (from === range.from && to === range.to) return undefined;
  const step = (needed: string, edge: string): number =>
    needed === edge ? 0 : Math.abs(Date.parse(needed) - Date.parse(edge)) + range.widenedMs;
  const [backMs, onMs] = [step(from, range.from), step(to, range.to)];
  return {
    family: range.family,
    from: isoTime(Math.max(0, Date.parse(range.from) - backMs)),
    to: isoTime(Date.parse(range.to) + onMs),
    troubled: true,
    widenedMs: range.widenedMs + Math.max(backMs, onMs),
  };
}

/**
 * Compares the stored episodes that meet a range with those that its tasks give. If an episode crosses an edge of
 * the range, the tasks beyond that edge matter too, and the answer is a wider range to ask about instead.
 */
export function planChanges(
  range: FamilyRange,
  stored: EpisodeRow[],
  tasks: SessionTask[],
): Changes | { wider: FamilyRange } {
  const fresh = rowsOf(groupsOf(tasks, sessionKeyOf).flatMap(episodesOf), range.family);
  const wider = widened(range, [...stored, ...fresh]);
  if (wider) return { wider };
  return {
    added: missingFrom(stored, fresh),
    removed: missingFrom(fresh, stored),
    amendments: tasks.flatMap(amendmentsOf),
  };
}
