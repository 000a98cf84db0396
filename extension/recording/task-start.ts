import { hostname } from "node:os";
import { basename } from "node:path";
import { randomHex } from "../../core/common/hash.ts";
import { ciRun } from "../../core/config/ci.ts";
import type { Settings } from "../../core/config/settings.ts";
import { randomId } from "../../core/recording/identity.ts";
import type { Labels } from "../../core/recording/records.ts";
import type { TaskStart } from "../../core/recording/task-events.ts";
import { parseTraceparent } from "../../core/spans/tracer.ts";
import { parentLink } from "./children.ts";

export function liveLabels(sessionId: string | null, cwd: string, { project, team }: Settings): Partial<Labels> {
  const { repository, ...run } = ciRun(process.env);
  return {
    ...run,
    session_id: sessionId,
    project: project ?? repository ?? basename(cwd),
    team: team ?? null,
    host: hostname(),
    source: "live",
  };
}

/** A task joins the trace of the pi that started this one, or that which `TRACEPARENT` names, or else starts one. */
export function taskStart(atMs: number, labels: Partial<Labels>, place: TaskStart["context"] = {}): TaskStart {
  const link = parentLink();
  const parent = link ?? parseTraceparent(process.env.TRACEPARENT);
  return {
    taskId: randomId(atMs),
    traceId: parent?.traceId ?? randomHex(32),
    spanId: randomHex(16),
    parentSpanId: parent?.spanId ?? null,
    atMs,
    labels: { ...labels, root_session_id: link?.rootSessionId },
    context: { ...place, process_id: process.pid, parent_task_id: link?.taskId, root_task_id: link?.rootTaskId },
  };
}
