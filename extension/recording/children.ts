// Links a pi that a tool starts to the task that ran the tool. TRACEPARENT would do for the trace, but it would also
// pull every other program that the tool runs into ours, so the link travels in a variable of our own.
import { isObject, tryParseJson } from "../../core/common/errors.ts";
import { sum } from "../../core/common/lists.ts";
import { hasEnded, thisHost } from "../../core/common/processes.ts";
import { startOf } from "../../core/common/time.ts";
import type { TaskStart } from "../../core/recording/task-events.ts";
import { parseTraceparent } from "../../core/spans/tracer.ts";
import type { TaskFile, TimeRange } from "./task-files.ts";

export const PARENT_VARIABLE = "PI_RETRACE_PARENT";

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

export interface PaidTool {
  ran: TimeRange;
  costUsd: number;
}

/** How much of what these tools reported is the cost of children, which have recorded it themselves. */
export function costOfChildren(tools: readonly PaidTool[], children: readonly TaskFile[]): number {
  const left = children.map(({ task, costUsd = 0 }) => ({ startMs: startOf(task), costUsd }));
  return sum(tools, ({ ran: [fromMs, untilMs], costUsd }) => {
    const started = left.filter(({ startMs }) => fromMs <= startMs && startMs <= untilMs);
    let foundUsd = 0;
    for (const child of started) {
      const takenUsd = Math.min(child.costUsd, costUsd - foundUsd);
      child.costUsd -= takenUsd;
      foundUsd += takenUsd;
    }
    return foundUsd;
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
