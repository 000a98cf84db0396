import type { VNode } from "preact";
import { usePageData } from "../api.ts";
import { Loaded } from "../components/loaded.tsx";
import { Badge, Card, Facts } from "../components/parts.tsx";
import { Waterfall } from "../components/waterfall.tsx";
import { count, duration, localTime, money, plural, UNKNOWN } from "../format.ts";
import type { Route } from "../route.ts";
import type { Task, TaskDetail } from "../rows.ts";

const joined = (...parts: (string | null)[]): string => parts.filter(Boolean).join(" · ") || UNKNOWN;

function Cancellation({ task }: { task: Task }): VNode {
  return (
    <p class="notice">
      Cancelling was asked for at {localTime(task.cancel_requested_at, 23)}, and pi confirmed it at{" "}
      {localTime(task.cancel_confirmed_at, 23)}.{" "}
      {task.tools_interrupted &&
        `Running then: ${task.tools_interrupted}. Nothing was undone, and nobody has checked their effects.`}
    </p>
  );
}

function TaskView(detail: TaskDetail): VNode {
  const { task, attempts } = detail;
  const missing = task.attempts - attempts.length;
  return (
    <>
      <Card title="Task" note={task.task_id}>
        <Facts
          facts={[
            ["Outcome", <Badge key="outcome" of={task.outcome} />],
            ["Started", localTime(task.started_at, 19)],
            ["Model", joined(task.provider, task.model)],
            ["Where", joined(task.project, task.team, task.host)],
            [
              "Work",
              `${plural(task.calls, "call")}, ${plural(task.attempts, "attempt")}, ${count(task.failed_attempts)} failed`,
            ],
            ["Duration", duration(task.duration_ms)],
            ["Time lost", duration(task.lost_ms)],
            ["Reported cost", money(task.cost_usd)],
            ["Estimated cost", money(task.estimated_cost_usd)],
          ]}
        />
      </Card>
      {task.outcome === "cancelled" && <Cancellation task={task} />}
      {task.outcome === "unfinished" && (
        <p class="notice">No end is recorded: it is still running, or pi was killed.</p>
      )}
      {task.source === "import" && (
        <p class="notice">This task was read from a session file, which says less than a live record.</p>
      )}
      {missing > 0 && <p class="notice problem">Incomplete: {plural(missing, "attempt")} not in the store yet.</p>}
      <Card title="Attempts">
        <Waterfall {...detail} />
      </Card>
    </>
  );
}

export function TaskPage({ id }: Route): VNode {
  const loading = usePageData((get) => get<TaskDetail>(`tasks/${id}`));
  return <Loaded from={loading}>{(detail) => <TaskView {...detail} />}</Loaded>;
}
