import type { VNode } from "preact";
import { Badge, Tally } from "../components/figures.tsx";
import { type Column, RowName, Table } from "../components/table.tsx";
import { TRIGGER_OPTIONS } from "../components/triggers.tsx";
import type { Task } from "../data/rows.ts";
import { retryCostOf, stateOf } from "../data/task.ts";
import { anyOf, ListPage, type Menu } from "../lists/list-page.tsx";
import { linkToTask } from "../routing/route.ts";
import { moment } from "../text/dates.ts";
import { count, dotted, duration, money } from "../text/format.ts";

const MENUS: Menu[] = [
  ["outcome", "Outcome", anyOf("failed", "recovered", "ok", "cancelled", "unfinished")],
  ["trigger", "Retry by", [["", "Any"], ...TRIGGER_OPTIONS.filter(([trigger]) => trigger !== "initial")]],
  [
    "order",
    "Order",
    [
      ["", "Newest"],
      ["lost", "Most time lost"],
      ["reported", "Most retry cost"],
      ["recovery", "Most spent by recovery"],
      ["estimated", "Most estimated cost"],
    ],
  ],
];

const COLUMNS: Column<Task>[] = [
  {
    heading: "Task",
    cell: (task) => (
      <RowName
        href={linkToTask(task.task_id)}
        name={moment(task.started_at, true)}
        badge={task.parent_task_id && <Badge of="child" />}
      >
        {dotted(task.project, task.host, task.model)}
      </RowName>
    ),
  },
  { heading: "Outcome", isText: true, cell: (task) => <Badge of={stateOf(task)} /> },
  { heading: "Attempts failed", cell: (task) => `${count(task.failed_attempts)} of ${count(task.attempts)}` },
  { heading: "Retries", cell: (task) => <Tally value={task.retries} /> },
  { heading: "Time lost", cell: (task) => <Tally value={task.lost_ms} format={duration} /> },
  { heading: "Retry cost", cell: (task) => <Tally value={retryCostOf(task)} format={money} /> },
  { heading: "Recovery spent", cell: (task) => <Tally value={task.recovery_cost_usd} format={money} /> },
  { heading: "Estimated cost", cell: (task) => <Tally value={task.estimated_cost_usd} format={money} /> },
];

const idOf = (task: Task): string => task.task_id;

export function TaskTable({ tasks }: { tasks: Task[] }): VNode {
  return <Table columns={COLUMNS} rows={tasks} keyOf={idOf} />;
}

export function Tasks(): VNode {
  return (
    <ListPage
      noun="task"
      menus={MENUS}
      columns={COLUMNS}
      keyOf={idOf}
      footnote="A range holds the tasks that began in it or made a request in it. Retry cost is what pi reported for failed attempts, cut-off tool calls and overflow compaction; the estimate is for streams that broke and reported nothing. Recovery spends on fallback models and on its own failed attempts, so the three overlap."
    />
  );
}
