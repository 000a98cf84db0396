// The step that derives episodes from the records, for both engines. A write names the tasks that it changed, the
// engine reads back that part of their sessions, and this file says what to change. The result depends only on the
// stored records, so spans may arrive late, twice or in any order.
import { isoTime } from "../../../core/common/time.ts";
import { ABANDONED_AFTER_MS, episodesOf } from "../../../core/recording/episodes.ts";
import type { Attempt, Records, Task } from "../../../core/recording/records.ts";
import { earliest, latest } from "../times.ts";
import { type Amendment, amendmentsOf } from "./amendments.ts";
import { EPISODE_COLUMNS, type EpisodeRow, rowsOf } from "./episode-rows.ts";
import { type SessionTask, sessionKeyOf } from "./session-tasks.ts";

/** A task where it is now, or where it was before the write. */
export interface ChangedTask extends Pick<Task, "task_id" | "session_id" | "started_at"> {
  /** Something went wrong in it, so it may have episodes that are not stored yet. */
  troubled?: boolean;
  /** The write had attempts of it, and not its end. */
  open?: boolean;
}

/** The tasks of one session that started from `from` to `to`, both included. */
export interface SessionRange {
  session: string;
  from: string;
  to: string;
  /** If not, and no stored episode meets the range, its tasks need not be read. */
  troubled: boolean;
  /** By how much it has been widened so far. */
  widenedMs: number;
}

/** Far enough that the episodes which begin in a touched task nearly always end inside the range. */
const LOOK_AHEAD_MS = 2 * ABANDONED_AFTER_MS;

/** Each task of these records, once for each session and start that they give it. */
export function changedTasksOf({ tasks, attempts }: Pick<Records, "tasks" | "attempts">): ChangedTask[] {
  const found = new Map<string, ChangedTask[]>();
  function note({ task_id, session_id }: Task | Attempt, started_at: string, troubled: boolean, open: boolean): void {
    const copies = found.get(task_id) ?? [];
    const known = copies.find((task) => task.session_id === session_id && task.started_at === started_at);
    if (known) known.troubled ||= troubled;
    else found.set(task_id, [...copies, { task_id, session_id, started_at, troubled, open }]);
  }
  for (const task of tasks) note(task, task.started_at, task.outcome === "recovered", false);
  for (const attempt of attempts)
    note(attempt, attempt.task_started_at, attempt.outcome === "error" || attempt.trigger !== "initial", true);
  return [...found.values()].flat();
}

/** A task that has moved to another session takes its episodes along, so it counts as troubled too. */
function troubledAmong(changed: ChangedTask[]): Set<string> {
  const [troubled, sessions] = [new Set<string>(), new Map<string, string | null>()];
  for (const { task_id, session_id, troubled: isTroubled } of changed) {
    const hasMoved = sessions.has(task_id) && sessions.get(task_id) !== session_id;
    if (isTroubled || hasMoved) troubled.add(task_id);
    sessions.set(task_id, session_id);
  }
  return troubled;
}

export function rangesAround(changed: ChangedTask[]): SessionRange[] {
  if (changed.length === 0) return [];
  const to = isoTime(Date.parse(latest(changed.map((task) => task.started_at))) + LOOK_AHEAD_MS);
  const troubledTasks = troubledAmong(changed);
  const ranges = new Map<string, SessionRange>();
  for (const task of changed) {
    const session = sessionKeyOf(task);
    const range = ranges.get(session) ?? { session, from: task.started_at, to, troubled: false, widenedMs: 0 };
    if (task.started_at < range.from) range.from = task.started_at;
    range.troubled ||= troubledTasks.has(task.task_id);
    ranges.set(session, range);
  }
  return [...ranges.values()];
}

export const meets = (row: EpisodeRow, { from, to }: SessionRange): boolean =>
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
function widened(range: SessionRange, rows: EpisodeRow[]): SessionRange | undefined {
  const from = earliest([range.from, ...rows.map((row) => row.task_started_at)]);
  const to = latest([range.to, ...rows.map((row) => row.reach)]);
  if (from === range.from && to === range.to) return undefined;
  const step = (needed: string, edge: string): number =>
    needed === edge ? 0 : Math.abs(Date.parse(needed) - Date.parse(edge)) + range.widenedMs;
  const [backMs, onMs] = [step(from, range.from), step(to, range.to)];
  return {
    session: range.session,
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
  range: SessionRange,
  stored: EpisodeRow[],
  tasks: SessionTask[],
): Changes | { wider: SessionRange } {
  const fresh = episodesOf(tasks).flatMap((episode) => rowsOf(episode, range.session));
  const wider = widened(range, [...stored, ...fresh]);
  if (wider) return { wider };
  return {
    added: missingFrom(stored, fresh),
    removed: missingFrom(fresh, stored),
    amendments: tasks.flatMap(amendmentsOf),
  };
}
