// Links a pi that a tool starts to the task that ran the tool. TRACEPARENT would do for the trace, but it would also
// pull every other program that the tool runs into ours, so the link travels in a variable of our own.
import { isObject, tryParseJson } from "../../core/common/errors.ts";
import { sum } from "../../core/common/lists.ts";
import { hasEnded, thisHost } from "../../core/common/processes.ts";
import { startOf } from "../../core/common/time.ts";
import { PARENT_VARIABLE } from "../../core/config/parent-task.ts";
import { NearbySessions, type PaidTool, type TimeRange } from "../../core/recording/nearby-sessions.ts";
import type { TaskStart } from "../../core/recording/task-events.ts";
import { parseTraceparent } from "../../core/spans/tracer.ts";
import type { TaskFile } from "./task-files.ts";

/** Some file systems keep times in whole seconds, or in pairs of them. */
const FILE_TIMES_LAG_MS = 2000;

export interface ParentLink {
  traceId: string;
  spanId: string;
  taskId: string;
  rootTaskId: string;
  rootSessionId: string | null;
}

/** The environment is the process's, and pi may load the extension many times in one process. */
const STATE = Symbol.for("pi-retrace.children");
const shared = globalThis as { [STATE]?: { inherited?: string; offered: Set<string> } };
const state = shared[STATE] ?? { inherited: process.env[PARENT_VARIABLE], offered: new Set<string>() };
shared[STATE] = state;

/** The task that started this process. A server that a tool left running, such as tmux, hands on a stale link. */
export function parentLink(): ParentLink | undefined {
  const link = tryParseJson(state.inherited ?? "");
  if (!isObject(link) || typeof link.taskId !== "string" || typeof link.rootTaskId !== "string") return undefined;
  const span = parseTraceparent(`00-${link.traceId}-${link.spanId}-01`);
  if (!span || hasEnded(String(link.host), Number(link.pid))) return undefined;
  const rootSessionId = typeof link.rootSessionId === "string" ? link.rootSessionId : null;
  return {
    traceId: span.traceId,
    spanId: span.spanId,
    taskId: link.taskId,
    rootTaskId: link.rootTaskId,
    rootSessionId,
  };
}

/** Says whether the task has tools running. While several tasks of one host have, no link is better than a wrong one. */
export function offerLink({ traceId, spanId, taskId, labels, context }: TaskStart, hasTools: boolean): void {
  const rootSessionId = labels.root_session_id ?? labels.session_id ?? null;
  const link: ParentLink = { traceId, spanId, taskId, rootTaskId: context?.root_task_id ?? taskId, rootSessionId };
  const text = JSON.stringify({ ...link, host: thisHost(), pid: process.pid });
  if (hasTools) state.offered.add(text);
  else if (!state.offered.delete(text)) return;
  const value = state.offered.size === 1 ? [...state.offered][0] : state.inherited;
  if (value === undefined) delete process.env[PARENT_VARIABLE];
  else process.env[PARENT_VARIABLE] = value;
}

/**
 * How much of what these tools reported is the cost of children, and is counted with them: of those that have recorded
 * themselves, or else of those that have left a session file, which an import will read.
 */
export function costOfChildren(
  tools: readonly PaidTool[],
  recorded: readonly TaskFile[],
  sessionsFolder: string,
  ownSessionId: string,
): number {
  const unclaimed = recorded.map(({ task, costUsd = 0 }) => ({ startMs: startOf(task), costUsd }));
  const taken = new Set<unknown>([ownSessionId, ...recorded.map(({ task }) => task.session_id)]);
  const sessions = new NearbySessions(sessionsFolder, (tools[0]?.ran[0] ?? 0) - FILE_TIMES_LAG_MS);
  return sum(tools, ({ ran, costUsd }) => {
    let leftUsd = costUsd;
    for (const child of unclaimed.filter(({ startMs }) => ran[0] <= startMs && startMs <= ran[1])) {
      const claimedUsd = Math.min(child.costUsd, leftUsd);
      child.costUsd -= claimedUsd;
      leftUsd -= claimedUsd;
    }
    const found = leftUsd > 0 ? sessions.paidBy({ ran, costUsd: leftUsd }, ({ id }) => taken.has(id)) : [];
    for (const { id } of found) taken.add(id);
    return found.length > 0 ? costUsd : costUsd - leftUsd;
  });
}

/** The time that any of the ranges covers. */
export function coveredMs(ranges: readonly TimeRange[]): number {
  let reachedMs = 0;
  return sum(
    ranges.toSorted(([one], [other]) => one - other),
    ([fromMs, untilMs]) => {
      const newMs = Math.max(0, untilMs - Math.max(fromMs, reachedMs));
      reachedMs = Math.max(reachedMs, untilMs);
      return newMs;
    },
  );
}
